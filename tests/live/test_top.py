# SPDX-License-Identifier: MIT
"""`top` through a pipe, as JSON, and in a terminal that tmux provides."""

import re
import shlex
import subprocess

import pytest

from harness import TIER3, Jvm, wait_until, workload_jar

OWN_PIDS = ["unshare", "--pid", "--fork", "--mount-proc"]
QUICKLY = ("--refresh", "200ms", "-i", "1ms")


class Terminal:
    """One pane of a tmux server of its own. The shell that outlives `top` shows its status."""

    def __init__(self, socket, command, env):
        self.tmux = ["tmux", "-u", "-f", "/dev/null", "-S", socket]
        script = f"{shlex.join(map(str, command))}; echo status $?; stty -a; exec sleep 600"
        start = [*self.tmux, "new-session", "-d", "-x", "100", "-y", "24", "sh", "-c", script]
        subprocess.run(start, env={**env, "LC_ALL": "C.UTF-8"}, check=True)

    def run(self, *arguments):
        return subprocess.check_output([*self.tmux, *arguments], encoding="utf-8")

    def press(self, *keys):
        self.run("send-keys", *keys)

    def screen(self, *options):
        return self.run("capture-pane", "-p", *options)

    def shows(self, pattern, without="^(?!)"):
        def check():
            screen = self.screen()
            found = re.search(pattern, screen, re.MULTILINE)
            return screen if found and not re.search(without, screen, re.MULTILINE) else None

        try:
            return wait_until(check, f"the screen shows {pattern!r}", 20)
        except TimeoutError as error:
            raise AssertionError(f"{error}:\n{self.screen()}") from None


@pytest.fixture
def terminal(jitctl, tmp_path):
    started = []

    def start(*arguments, prefix=(), env=None):
        command = [*prefix, jitctl.path, "top", *QUICKLY, *arguments]
        inherited = {name: value for name, value in jitctl.env.items() if name != "NO_COLOR"}
        started.append(Terminal(tmp_path / "tmux", command, {**inherited, **(env or {})}))
        return started[-1]

    yield start
    for one in started:
        one.run("kill-server")


def test_shares_tiers_and_rates(jdk, jitctl):
    with Jvm(jdk, "Loop", [TIER3, "-Xbatch"], [1]) as jvm:
        jvm.run_operations(80_000)  # the worker's own loop is the last to be compiled
        (seen,) = jitctl.json("top", jvm.pid, "-d", "0.8", "-i", "1ms")["jvms"]
    assert (seen["pid"], seen["main"], seen["exited"]) == (jvm.pid, "Loop", False)
    # JDK 8 finds the three steps trivial, and compiles them in tier 1.
    assert seen["shares"]["3"] + seen["shares"]["1"] > 0.8 and seen["shares"]["4"] == 0
    assert sum(row["share"] for row in seen["methods"] + seen["other"]) == pytest.approx(1, 0.01)
    assert "TieredStopAtLevel=3" in seen["trouble"]
    assert 0 < seen["code_cache_free_bytes"] < seen["code_cache_bytes"]

    total = seen["methods"][0]
    assert (total["method"], total["tier"], total["counters"]) == ("Loop.sum", 3, "on")
    assert total["loops_per_second"] / total["invocations_per_second"] == pytest.approx(999, 0.01)


def test_native_code_is_shown_with_its_java_caller(jdk, jitctl):
    caller = "java.io.FileInputStream.readBytes"
    with Jvm(jdk, "Scenes", args=[1, "kernel"]) as jvm:
        jvm.run_cpu_seconds(0.5)
        options = [jvm.pid, "-d", "1", "-i", "500us"]
        runs = [jitctl.start(*it, *options) for it in (["top", "--json"], ["top"], ["record"])]
        as_json, text, summary = (run.wait() for run in runs)
    other = as_json.json()["jvms"][0]["other"]
    by_name = {row["name"]: row for row in other}
    assert len(by_name) == len(other)
    for name in ["[libc.so.6]", "[kernel]"]:
        assert by_name[name]["callers"][0]["method"] == caller
        assert re.search(rf"% +{re.escape(name)} from \S+readBytes$", text.stdout, re.M)
    assert by_name["[kernel]"]["callers"][0]["share"] > by_name["[kernel]"]["share"] / 2
    assert re.search(rf"% +- +kernel +\S+ from {caller}", summary.stdout)


def test_keys_patches_resizing_and_an_exit(any_jdk, jitctl, terminal):
    with Jvm(any_jdk, "Loop", [TIER3, "-Xbatch"], [1]) as jvm:
        top = terminal(jvm.pid)
        screen = top.shows(r"% +3 +[\d.]+[kM] +[\d.]+[kM] +on +Loop\.sum$")
        assert re.search(r"^Queues +baseline \d+ +optimiser", screen, re.MULTILINE)
        assert re.search(r"\x1b\[33m", top.screen("-e")), "tier 3 is yellow"

        top.press("s", "s", "s")
        top.shows(r"\*METHOD(\n.*)*Add\.apply(\n.*)*Negate\.apply(\n.*)*Triple\.apply")
        top.press("/", "loop.SUM", "Enter")
        top.shows(r"Loop\.sum$", without="apply")
        top.press("Enter")
        top.shows(r"call apply +[\d,]+ +33\.\d% .* Loop\$\w+$")
        top.press("Escape")
        top.shows("METHOD")

        top.press("p")
        paused = top.shows("^PAUSED")
        jitctl("patch", jvm.pid, "Loop.sum")
        jvm.run_cpu_seconds(0.5)
        assert top.screen() == paused
        top.press("p")
        top.shows(r"patched +Loop\.sum$")

        top.run("resize-window", "-x", "30", "-y", "8")
        top.shows(r"% +3 +Loop\.sum\n(.*\n)*/loop\.SUM", without="CALLS")
        top.run("resize-window", "-x", "120", "-y", "40")
        top.shows("LOOPS/S")

        jvm.kill()
        top.shows(r"^EXITED(.*\n)*.*Loop\.sum$")
        top.press("q")
        top.shows(r"has exited\nstatus 0(.*\n)*.* icanon .* echo ")


def test_the_list_of_jvms_with_a_hostile_name_and_no_colour(any_jdk, terminal, tmp_path):
    jar = workload_jar("Loop", tmp_path / "\x1b[31m\x1b[2J\a注文.jar", {"Main-Class": "Loop"})
    options = {"launch": ["-jar", str(jar)], "prefix": OWN_PIDS, "env": {"LC_ALL": "C.UTF-8"}}
    with Jvm(any_jdk, "Loop", ["-XX:-UsePerfData"], [1], **options) as jvm:
        inside = ["nsenter", "--target", jvm.pid, "--pid", "--mount"]
        top = terminal(prefix=inside, env={"NO_COLOR": "1"})
        top.shows(r"^1 JVM (.*\n)* +1 +\d+% .*\\u001b\[2J\\u0007注文\.jar$")
        top.press("Enter")
        top.shows(r"^JVM 1 (.*\n)*.*% +4i? +- +- +- +Loop\.sum$")
        assert not re.search(r"\x1b\[3[1-6]m", top.screen("-e"))
        top.press("Escape")
        top.shows("^1 JVM")
        top.press("q")
        top.shows("^status 0")


def test_the_view_by_thread(any_jdk, jitctl, terminal):
    with Jvm(any_jdk, "Troubles", [], ["deadlock", "deadlock", "megamorphic"]) as jvm:
        screen = terminal(jvm.pid)
        screen.shows("SHARE")
        screen.press("t")
        screen.shows(r"deadlock +worker-0 in Troubles.lockBoth, held up by worker-1")
        screen.press("/", "worker-2", "Enter")
        screen.shows(r"\d% +running +worker-2 in Troubles", without="worker-0")
        screen.press("t")
        screen.shows("SHARE")
        (seen,) = jitctl.json("top", jvm.pid, "--threads", "-d", 0.3)["jvms"]
        busy = next(thread for thread in seen["threads"] if thread["name"] == "worker-2")
        assert busy["tid"] == jvm.thread_id("worker-2") and 0 < busy["cores"] < 1.1
    stuck = {t["name"]: t["owner"] for t in seen["threads"] if t["deadlocked"]}
    assert stuck == {"worker-0": "worker-1", "worker-1": "worker-0"}
    assert "PID" in jitctl.fails("top", "--threads", status=2)


def test_plain_snapshots_and_bad_input(any_jdk, jitctl):
    with Jvm(any_jdk, "Loop", [TIER3, "-Xbatch"], [1]) as jvm:
        run = jitctl.start("top", jvm.pid, "-n", "2", *QUICKLY)
        wait_until(lambda: run.stdout().count("Loop.sum") >= 2, "two snapshots are out")
        text = run.stop().stdout
        assert "\x1b" not in text and text.count("SHARE") == text.count(f"JVM {jvm.pid} ") >= 2
        assert max(len(part.split("\n\n")[0].splitlines()) for part in text.split("SHARE")[1:]) == 3

        script = f"{shlex.quote(jitctl.path)} top {jvm.pid} --refresh 100ms | head -1"
        head = subprocess.run(["bash", "-o", "pipefail", "-c", script], capture_output=True)
        assert (head.returncode, head.stderr) == (0, b"")

        assert "--refresh" in jitctl.fails("top", jvm.pid, "--refresh", "1ms", status=2)
        assert "--interval" in jitctl.fails("top", jvm.pid, "-i", "often", status=2)

        run = jitctl.start("top", jvm.pid, *QUICKLY)
        run.wait_for("SHARE")
        jvm.kill()
        assert "has exited" in run.wait().stderr
