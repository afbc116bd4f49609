# SPDX-License-Identifier: MIT
"""tune and promote."""

import json
import re
import signal
import time


import pytest

from harness import BUILD, TIER3, Jvm, application, wait_until
from harness.turns import starved
from inside import Memory, journal_edits, journal_path

pytestmark = pytest.mark.needs("patching")

STEPS = {"Loop.sum", "Loop$Add.apply", "Loop$Triple.apply", "Loop$Negate.apply"}
# The thresholds would rise while another thread's method is in a compiler's queue.
EXACT = ["-Xbatch", "-XX:Tier3LoadFeedback=1000000", "-XX:Tier4LoadFeedback=1000000"]
LOGGED = [*EXACT, "-XX:+PrintCompilation"]


def decided(tune, action):
    return {line["method"] for line in tune.json_lines() if line["action"] == action}


def summary(result):
    return json.loads(result.stderr.splitlines()[-1])["summary"]


def patched(jitctl, jvm):
    return {b["method"] for b in jitctl.json("status", jvm.pid)["bodies"] if b["patched_sites"]}


def optimised(jvm, prefix):
    """By the VM's own account. Up to JDK 9 only its log gives that."""
    if jvm.jdk.version > 9:
        return {m.name for m in jvm.codelist() if m.tier == 4 and m.name.startswith(prefix)}
    names = re.findall(r" 4 +(\S+)::(\S+) ", jvm.stderr())
    return {".".join(name) for name in names if ".".join(name).startswith(prefix)}


def test_switches_hot_bodies_off_and_restores(jdk, jitctl):
    with Jvm(jdk, "Loop", [TIER3], [1]) as jvm:
        jvm.run_operations(5000)
        hot = [b for b in jitctl.json("status", jvm.pid)["bodies"] if b["method"] in STEPS]
        memory = Memory(jvm.pid)
        original = {body["code"]: memory.code(body) for body in hot}
        start = time.time()
        tune = jitctl.start("tune", jvm.pid, "--json")
        names = {body["method"] for body in hot}
        wait_until(lambda: names <= decided(tune, "off"), "the hot methods are off", 20)
        assert "Loop.sum" in names and names <= patched(jitctl, jvm)
        edits = journal_edits(jitctl)
        jvm.run_cpu_seconds(0.6)

        result = tune.stop()
        line = next(line for line in result.json_lines() if line["method"] == "Loop.sum")
        assert start < line["time"] < time.time() and TIER3 in line["reason"]
        totals = summary(result)
        assert totals["overhead_after"] < totals["overhead_before"] / 2
        assert totals["restored"] == totals["off"] == len(result.json_lines())
        for address, code in original.items():
            for edit in edits[address]:
                size = len(edit.edited)
                assert memory.read(edit.address, size) == code[edit.address - address :][:size]
        jvm.run_operations(100)


@pytest.fixture
def loop(any_jdk):
    with Jvm(any_jdk, "Loop", [TIER3], [1]) as jvm:
        jvm.run_operations(5000)
        yield jvm


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_other_signals_restore_too(loop, jitctl, number):
    tune = jitctl.start("tune", loop.pid, prefix=["env", "--default-signal"])
    tune.wait_for("off      Loop.sum")
    assert re.search(r"Restored: +[1-9]", tune.stop(number).stdout)
    assert patched(jitctl, loop) == set()


def test_a_closed_pipe_restores_too(loop, jitctl):
    pipe = ["sh", "-c", '"$0" "$@" | true']
    jitctl("tune", loop.pid, prefix=pipe)
    assert patched(jitctl, loop) == set() and list(jitctl.state_dir.glob("*.lock"))


def test_dry_run_decides_once_and_writes_nothing(loop, jitctl):
    tune = jitctl.start("tune", loop.pid, "--dry-run", "--json")
    wait_until(lambda: STEPS <= decided(tune, "off"), "it would switch the hot methods off")
    loop.run_cpu_seconds(1)
    result = tune.stop()
    ids = [line["id"] for line in result.json_lines()]
    assert len(ids) == len(set(ids)) and summary(result)["stops"] == 0
    assert patched(jitctl, loop) == set() and not list(jitctl.state_dir.iterdir())


def test_keep_leaves_edits_for_the_next_run(loop, jitctl):
    tune = jitctl.start("tune", loop.pid, "--keep", "--json")
    wait_until(lambda: STEPS <= decided(tune, "off"), "the hot methods are off")
    tune.stop()
    assert STEPS <= patched(jitctl, loop)
    assert "Taking over" in jitctl("tune", loop.pid, "-d", "0.3").stderr
    assert patched(jitctl, loop) == set()


def test_the_jvm_exits_midway(loop, jitctl):
    tune = jitctl.start("tune", loop.pid)
    tune.wait_for("off      Loop.sum")
    loop.send("quit")
    result = tune.wait()
    assert "has exited" in result.stderr and "Decisions:" in result.stdout


def test_a_healthy_jvm_is_left_alone(any_jdk, jitctl):
    with Jvm(any_jdk, "Loop", [], [1]) as jvm:
        jvm.run_operations(500_000)
        result = jitctl("tune", jvm.pid, "-d", 2, "--age-cutoff", "0", "--json")
        assert result.stdout == "" and summary(result)["stops"] == 0


def test_cold_bodies_go_off_in_a_batch_and_on_when_they_warm_up(any_jdk, jitctl):
    never_hot = ["--recompile-count", 2_000_000_000, "--min-overhead", 0]
    no_tier4 = [f"-XX:Tier4{name}Threshold=2000000000" for name in ("Invocation", "Compile")]
    with Jvm(any_jdk, "Loop", [*no_tier4, "-XX:Tier4BackEdgeThreshold=2000000000"], [1]) as jvm:
        jvm.run_operations(2000)
        jvm.ask("pause")
        tune = jitctl.start("tune", jvm.pid, "--json", *never_hot, "--age-cutoff", 0, "--batch", 5)
        wait_until(lambda: "Loop.sum" in decided(tune, "off"), "Loop.sum is off")
        assert all("cold" in line["reason"] for line in tune.json_lines())
        jvm.ask("resume")
        wait_until(lambda: "Loop.sum" in decided(tune, "on"), "Loop.sum is on again")
        assert "Loop.sum" not in {
            b["method"]
            for b in jitctl.json("status", jvm.pid)["bodies"]
            if b["patched_sites"] and not b["osr"]
        }
        tune.stop()


def test_age_is_cpu_time(any_jdk, jitctl):
    with Jvm(any_jdk, "Idle", [TIER3]) as jvm:
        options = ["--min-overhead", 0, "--batch", 1, "--json", "-d", 1.5]
        assert jitctl("tune", jvm.pid, "--age-cutoff", "1s", *options).stdout == ""
        assert jitctl("tune", jvm.pid, "--age-cutoff", "0", *options).stdout != ""


def test_promote_optimises_a_method_and_not_its_twin(jdk, jitctl):
    with Jvm(jdk, "Lukewarm", LOGGED) as jvm:
        jvm.ask("calls 400")
        assert "too thin" in jitctl.fails("promote", jvm.pid, "Lukewarm.chosen")
        jvm.ask("calls 1000")
        assert jitctl.json("promote", jvm.pid, "Lukewarm.chosen", "--dry-run")["methods"] == 1
        jvm.ask("calls 1100")
        assert optimised(jvm, "Lukewarm") == set()

        promote = jitctl.start("promote", jvm.pid, "Lukewarm.chosen", "--json", "-d", 60)
        promote.wait_for("Waiting")
        jvm.ask("calls 1100")
        (request,) = promote.wait().json()["requests"]
        assert request["requested"] and request["recompiled"]
        assert optimised(jvm, "Lukewarm") == {"Lukewarm.chosen"}

        (request,) = jitctl.json("promote", jvm.pid, "Lukewarm.passedOver", "-d", 0.2)["requests"]
        assert request["requested"] and not request["recompiled"]


def test_a_request_is_journalled_and_restore_takes_it_back(any_jdk, jitctl):
    with Jvm(any_jdk, "Lukewarm", EXACT) as jvm:
        jvm.ask("calls 1500")
        for _ in range(2):
            (request,) = jitctl.json("promote", jvm.pid, "Lukewarm.chosen", "-d", 0.1)["requests"]
            assert request["requested"]
        assert "\ns " in journal_path(jitctl).read_text()
        jitctl("restore", jvm.pid)
        jvm.ask("calls 2200")
        assert optimised(jvm, "Lukewarm") == set() and not list(jitctl.state_dir.glob("*.journal"))


def test_promote_optimises_a_running_loop(jdk, jitctl):
    with Jvm(jdk, "Lukewarm", LOGGED) as jvm:
        jvm.ask("loop")
        jvm.ask("turns 70000")
        promote = jitctl.start("promote", jvm.pid, "Lukewarm.chosenLoop", "--json", "-d", 60)
        promote.wait_for("Waiting")
        jvm.ask("turns 17000")
        assert promote.wait().json()["recompiled"] >= 1
        assert optimised(jvm, "Lukewarm") - {"Lukewarm.awaitTurn"} == {"Lukewarm.chosenLoop"}


def test_promote_refuses_what_cannot_work(loop, any_jdk, jitctl):
    assert "TieredStopAtLevel" in jitctl.fails("promote", loop.pid, "Loop.sum")
    with Jvm(any_jdk, "Lukewarm", EXACT) as jvm:
        jvm.ask("calls 1500")
        jitctl("patch", jvm.pid, "Lukewarm.chosen")
        assert "restore it first" in jitctl.fails("promote", jvm.pid, "Lukewarm.chosen")


def test_tune_promotes_what_is_hot(any_jdk, jitctl):
    late = ["-XX:Tier4InvocationThreshold=500000", "-XX:Tier4CompileThreshold=500000"]
    with Jvm(any_jdk, "Lukewarm", late) as jvm:
        jvm.ask("calls 3000")
        tune = jitctl.start("tune", jvm.pid, "--json", "--min-overhead", 0)

        def answered():
            jvm.ask("calls 200")
            return [line for line in tune.json_lines() if line["method"] == "Lukewarm.chosen"]

        (line,) = wait_until(answered, "Lukewarm.chosen is promoted")
        assert (line["action"], line["recompiled"]) == ("promote", True)
        assert "Lukewarm.chosen" in optimised(jvm, "Lukewarm")
        tune.stop()


@pytest.mark.alone
def test_off_while_the_optimiser_starves_and_on_when_it_runs(any_jdk, jitctl):
    flags = ["-XX:ActiveProcessorCount=2"]
    with Jvm(any_jdk, application(any_jdk), flags, prefix=["taskset", "-c", "0"]) as jvm:
        tune = jitctl.start("tune", jvm.pid, "--json")
        with starved(jvm.thread_ids("C2 Comp")):
            wait_until(lambda: len(decided(tune, "off")) > 100, "the hot methods are off")
            assert decided(tune, "on") == set()
        off = decided(tune, "off")
        assert all("starved" in n["reason"] for n in tune.json_lines() if n["action"] == "off")
        wait_until(lambda: len(decided(tune, "on")) > 0.8 * len(off), "they are on again")
        wait_until(lambda: len(off & optimised(jvm, "")) > 20, "they get optimised")
        tune.stop()


def test_no_data_race(any_jdk, jitctl):
    """`make test` builds this copy with ThreadSanitizer."""
    program = BUILD / "tsan/jitctl"
    assert program.exists(), "run `make unit-tsan` first"
    jitctl.path = str(program)
    options = ["--workers", 4, "--min-overhead", 0, "--age-cutoff", 0, "--batch", 1, "--json"]
    with Jvm(any_jdk, application(any_jdk), [TIER3], [1]) as jvm:
        prefix, env = ["setarch", "--addr-no-randomize"], {"G_SLICE": "always-malloc"}
        tune = jitctl.start("tune", jvm.pid, *options, prefix=prefix, env=env)
        wait_until(lambda: len({n["time"] // 1 for n in tune.json_lines()}) > 1, "two batches")
        assert "ThreadSanitizer" not in tune.stop().stderr
        jvm.run_operations(5)


def test_bad_options(loop, jitctl):
    for option, value in [
        ("--workers", "0"),
        ("--batch", "many"),
        ("--min-overhead", "0.5"),
        ("--age-cutoff", "50"),
        ("--recompile-count", "-1"),
        ("-d", "0"),
    ]:
        assert option in jitctl.fails("tune", loop.pid, option, value, status=2)
