# SPDX-License-Identifier: MIT
"""Each command runs with the capabilities that docs/security.md lists, and holds no others."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import TIER3, Jvm, wait_until, workload_classes
from harness.exporter import Exporter
from harness.perf import debug_registers

JVM_USER, OPERATOR = 60001, 60002
READING = {"sys_ptrace", "dac_read_search"}
SAMPLING = READING | {"checkpoint_restore", "perfmon"}
WRITING = {"dac_override"} if os.uname().machine == "aarch64" else set()  # for /proc/PID/mem
CHANGING = READING | WRITING | {"sys_nice"}
OUTPUT = {"dac_override", "fowner"}
PARANOID = Path("/proc/sys/kernel/perf_event_paranoid")


def as_user(user, capabilities=()):
    granted = ",".join(["-all", *(f"+{name}" for name in capabilities)])
    identity = [f"--reuid={user}", f"--regid={user}", "--clear-groups"]
    return ["setpriv", *identity, f"--inh-caps={granted}", f"--ambient-caps={granted}"]


def for_events():
    """What this kernel adds to the documented sets."""
    return {"sys_admin"} if int(PARANOID.read_text()) > 2 else set()


def for_maps():
    release = tuple(map(int, re.match(r"(\d+)\.(\d+)", os.uname().release).groups()))
    disabled = int(Path("/proc/sys/kernel/unprivileged_bpf_disabled").read_text())
    return {"bpf"} if disabled and release < (5, 19) else set()


def held(status):
    """The permitted capabilities, provided that no program run from there could have more."""
    fields = dict(line.split(":\t", 1) for line in status.splitlines() if ":\t" in line)
    if fields["NoNewPrivs"] != "1" or int(fields["CapInh"], 16):
        return {"all"}
    names = subprocess.check_output(["capsh", f"--decode={fields['CapPrm']}"], text=True)
    return set(re.findall(r"cap_(\w+)", names))


def assert_holds(run, expected):
    """The main thread comes to hold just these, and no thread holds more."""
    last = {}

    def settled():
        assert run.alive(), run.stderr()
        last.clear()
        for task in Path(f"/proc/{run.pid}/task").iterdir():
            try:
                last[int(task.name)] = held((task / "status").read_text())
            except (FileNotFoundError, ProcessLookupError):
                pass
        return last[run.pid] == expected and all(each <= expected for each in last.values())

    try:
        wait_until(settled, "the capabilities are dropped", 20)
    except TimeoutError:
        pytest.fail(f"expected {expected}, but the threads hold {last}")
    return last


@pytest.fixture(scope="module")
def public():
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        yield Path(directory)


@pytest.fixture(scope="module")
def jvm(any_jdk, public):
    classes = shutil.copytree(workload_classes("Loop"), public / "classes")
    flags, launch = [TIER3, "-Xbatch", "-XX:-UsePerfData"], ["-cp", str(classes), "Loop"]
    with Jvm(any_jdk, "Loop", flags, launch=launch, prefix=as_user(JVM_USER)) as loop:
        loop.run_operations(5000)
        yield loop


@pytest.fixture
def operator(jitctl, public):
    """Runs jitctl as a user who is neither root nor the JVM's."""
    home = Path(tempfile.mkdtemp(dir=public))
    os.chown(home, OPERATOR, OPERATOR)
    jitctl.path = shutil.copy(jitctl.path, home)
    jitctl.env["JITCTL_STATE_DIR"] = str(home / "state")
    return jitctl


def test_reading_and_patching_take_only_ptrace(jvm, operator):
    def run(command, *args):
        more = WRITING if command in ("patch", "restore") else set()
        return operator.json(command, *args, prefix=as_user(OPERATOR, {"sys_ptrace"} | more))

    assert "not permitted" in operator.fails("status", jvm.pid, prefix=as_user(OPERATOR))
    assert {entry["pid"]: entry["main"] for entry in run("ps")["jvms"]}[jvm.pid] == "Loop"
    assert "Workload.serve" in str(run("threads", jvm.pid))
    assert run("counters", jvm.pid, "Loop.sum", "-d", "0.1")["methods"][0]["invocations"] > 0
    if WRITING:
        prefix = as_user(OPERATOR, ["sys_ptrace"])
        assert "CAP_DAC_OVERRIDE" in operator.fails("patch", jvm.pid, "--all", prefix=prefix)
        assert "CAP_DAC_OVERRIDE" in operator("check", jvm.pid, prefix=prefix, status=1).stderr
    sites = run("patch", jvm.pid, "Loop.sum")["sites"]
    assert run("status", jvm.pid)["patched_sites"] == sites > 0
    assert run("restore", jvm.pid)["sites"] == sites


def test_promoting_takes_only_ptrace(any_jdk, operator):
    with Jvm(any_jdk, "Lukewarm", ["-Xbatch"]) as jvm:
        jvm.ask("calls 1500")
        prefix = as_user(OPERATOR, {"sys_ptrace"} | WRITING)
        run = operator.start("promote", jvm.pid, "Lukewarm.chosen", "-d", 60, prefix=prefix)
        run.wait_for("Waiting")
        jvm.ask("calls 1100")
        run.wait()
        assert ("Lukewarm.chosen", 4) in [(body.name, body.tier) for body in jvm.codelist()]


def test_sampling_takes_bpf_and_perfmon_too(jvm, operator):
    least = {"sys_ptrace", "bpf", "perfmon"} | for_events()
    prefix = as_user(OPERATOR, least)
    for command in ["record", "top", "diagnose", "threads"]:
        result = operator(command, jvm.pid, "-d", "1", "--json", prefix=prefix)
        assert "Loop.sum" in result.stdout and "without CPU samples" not in result.stderr
    with debug_registers():
        run = operator.start("trace", jvm.pid, "Loop.sum", "--latency=0", "--json", prefix=prefix)
        run.wait_for("duration_seconds")
        run.stop()
    run = operator.start("tune", jvm.pid, "--json", prefix=as_user(OPERATOR, least | WRITING))
    run.wait_for('"off"')
    run.stop()

    for lacking in ["bpf", "perfmon"]:
        prefix = as_user(OPERATOR, least - {lacking, "sys_admin"})
        refusal = operator.fails("record", "-e", "wall", jvm.pid, prefix=prefix)
        assert f"CAP_{lacking.upper()}" in refusal


def test_the_exporter_runs_without_root(jvm, operator):
    prefix = as_user(OPERATOR, {"sys_ptrace", "bpf", "perfmon"} | for_events())
    with Exporter(operator, "--pid", jvm.pid, prefix=prefix) as exporter:
        scrape = exporter.wait_for("cpu_seconds_total", 0.5, pid=jvm.pid, tier=3)
    # This JVM's work is all in tier 3. What it used before the first sample has no tier.
    by_tier = {each.labels["tier"]: each.value for each in scrape.find("cpu_seconds_total")}
    del by_tier["unknown"]
    assert by_tier["3"] > 0.7 * sum(by_tier.values()) and by_tier["4"] == 0


@pytest.mark.parametrize(
    "command, expected",
    [
        ("counters PID -d 60", READING),
        ("top PID", SAMPLING),
        ("record PID", SAMPLING),
        ("record PID -o FILE", SAMPLING | OUTPUT),
        ("diagnose PID -d 60", SAMPLING),
        ("trace PID Loop.sum", SAMPLING | {"sys_nice"}),
        ("exporter --listen 127.0.0.1:0 --pid PID", SAMPLING),
        ("exporter --listen 127.0.0.1:0 --pid PID --tune --dry-run", SAMPLING | CHANGING),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_root_still_holds(jvm, jitctl, tmp_path, command, expected):
    words = {"PID": jvm.pid, "FILE": tmp_path / "profile.html"}
    with debug_registers(), jitctl.start(*(words.get(w, w) for w in command.split())) as run:
        assert_holds(
            run, expected | for_maps() | (for_events() if "perfmon" in expected else set())
        )


def test_the_workers_hold_less(jvm, jitctl):
    run = jitctl.start("tune", jvm.pid, "--json")
    run.wait_for('"off"')
    threads = assert_holds(run, SAMPLING | CHANGING | for_maps() | for_events())
    run.stop()
    del threads[run.pid]
    assert len(threads) >= 2 and all(each - for_maps() == CHANGING for each in threads.values())


@pytest.mark.parametrize("command", ["ps", "status PID", "patch PID --all --dry-run"])
def test_what_the_brief_commands_hold(jvm, jitctl, command):
    """A full pipe holds each at its last step."""
    full = "import os, sys, fcntl; r, w = os.pipe(); os.set_inheritable(r, True); os.dup2(w, 1); "
    full += "os.write(1, bytes(fcntl.fcntl(1, fcntl.F_GETPIPE_SZ))); "
    full += "os.execv(sys.argv[1], sys.argv[1:])"
    words = command.replace("PID", str(jvm.pid)).split()
    run = jitctl.start(*words, prefix=["/usr/bin/python3", "-c", full])
    assert_holds(run, CHANGING if "patch" in words else READING)


def test_admin_stays_where_perf_events_take_it(jvm, jitctl, tmp_path):
    """Only jitctl's view of the setting is changed."""
    (tmp_path / "level").write_text("3\n")
    script = f'mount --bind {tmp_path}/level {PARANOID} && exec "$@"'
    run = jitctl.start("record", jvm.pid, prefix=["unshare", "--mount", "sh", "-c", script, "sh"])
    assert_holds(run, SAMPLING | {"sys_admin"})


def test_admin_stands_in_for_bpf_and_perfmon(jvm, operator):
    prefix = as_user(OPERATOR, ["sys_ptrace", "sys_admin", "net_admin"])
    run = operator.start("record", jvm.pid, prefix=prefix)
    run.wait_for("recording")
    assert_holds(run, {"sys_ptrace", "sys_admin"})


def test_root_still_writes_among_other_users_files(jvm, jitctl, tmp_path):
    page = tmp_path / "profile.html"
    page.touch(0o600)
    for path, mode in [(page, 0o600), (tmp_path, 0o1700)]:
        os.chown(path, OPERATOR, OPERATOR)
        path.chmod(mode)
    jitctl("record", jvm.pid, "-d", "0.1", "-o", page)
    assert page.stat().st_size > 0
    jitctl("restore", jvm.pid, env={"JITCTL_STATE_DIR": str(tmp_path / "state")})


@pytest.mark.parametrize("who", ["root", "root without new privileges", "operator"])
def test_a_recorded_command_starts_as_it_would_alone(operator, who):
    prefix = {
        "root": [],
        "root without new privileges": ["setpriv", "--no-new-privs"],
        "operator": as_user(OPERATOR, {"sys_ptrace", "bpf", "perfmon", "net_raw"} | for_events()),
    }[who]
    show = ["grep", "-E", "^(Cap|NoNewPrivs|Seccomp|Uid|Gid)", "/proc/self/status"]
    alone = subprocess.check_output([*prefix, *show], text=True)
    assert operator("record", "--", *show, prefix=prefix).stdout.startswith(alone)


def test_record_drops_the_rest_once_its_command_runs(jitctl):
    run = jitctl.start("record", "--", "sleep", "30")
    try:
        assert_holds(run, SAMPLING | {"kill"} | for_maps() | for_events())
    finally:
        run.stop(status=None)
