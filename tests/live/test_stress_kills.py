# SPDX-License-Identifier: MIT
"""kill -9 of jitctl at any instant, and proof that these tests notice a missing safeguard."""

import random
import time
from collections import Counter

import pytest
from stress import (
    LONG_PAUSE,
    PATIENCE,
    SEED,
    Witnessed,
    assert_code_is,
    assert_free,
    program,
    read_code,
    scaled,
    stopped_threads,
    tripwire,
)

from harness import TIER3, Jvm, process_state, wait_until

pytestmark = pytest.mark.needs("patching")


def intercept_a_signal(wire, jvm, count):
    """Has a thread stop with a signal in hand, which happens if it comes just after the seize."""
    tid = wire.hold_at("interrupt", count)
    jvm.send_counted_signal(tid)
    wait_until(lambda: process_state(jvm.pid, tid) == "t", "it stops", PATIENCE, 0.001)


def kill_at_a_random_instant(jitctl, jvm, command, chance, measured):
    with jitctl.start(*command) as run:
        end = time.monotonic() + chance.uniform(0, measured["seconds"])
        while time.monotonic() < end:
            jvm.send_counted_signal(chance.choice([None, jvm.worker, chance.choice(jvm.threads)]))
            time.sleep(0.0005)
        run.kill()
    return "kills at a random instant" if run.process.returncode == -9 else None


def kill_at_a_random_call(jitctl, jvm, command, chance, measured):
    threads = len(jvm.threads)
    point, least, most = chance.choice(
        [("seize", 2, threads), ("write", 1, measured["sites"]), ("detach", 1, threads)] * 3
        + [("rename", 1, 1)]
    )
    with tripwire(jitctl, *command) as wire:
        if point in ("write", "detach"):
            intercept_a_signal(wire, jvm, chance.randint(1, threads))
        if wire.run_to(point, chance.randint(least, most)) is None:
            return None
        for tid in [None, *chance.sample(jvm.threads, 3)]:
            jvm.send_counted_signal(tid)
        stopped = stopped_threads(jvm.pid)
        if point == "write":
            assert sorted(stopped) == jvm.threads, "it writes while a thread runs"
        wire.run.kill()
    return f"kills at {point}, with threads seen stopped" if stopped else f"kills at {point}"


def test_kills_leave_the_jvm_running_and_restorable(jdk, jitctl, tmp_path, tally):
    tally(kill_often(jdk, jitctl, tmp_path, scaled(8, 400)))


def kill_often(jdk, jitctl, tmp_path, count):
    chance = random.Random(SEED + jdk.version)
    kills = Counter()
    with Witnessed(jdk, tmp_path) as jvm:
        patch = ["patch", jvm.pid, "--all", *LONG_PAUSE]
        restore = ["restore", jvm.pid, *LONG_PAUSE]
        start = time.monotonic()
        sites = jitctl.json(*patch, timeout=PATIENCE)["sites"]
        # A freeze of the machine must not stretch all the rounds that follow.
        measured = {"sites": sites, "seconds": min(time.monotonic() - start, 0.2)}
        assert read_code(jvm.pid) != jvm.code
        jitctl(*restore, timeout=PATIENCE)

        while kills.total() < count:
            command = chance.choice([patch, restore])
            if command is restore:
                jitctl(*patch, timeout=PATIENCE)
            kill = chance.choice([kill_at_a_random_instant, kill_at_a_random_call])
            if when := kill(jitctl, jvm, command, chance, measured):
                kills[when] += 1
            assert_free(jvm.pid)
            jvm.assert_no_signal_lost()
            jvm.let_work(0.001)  # with whatever part of the edits is in
            jitctl(*restore, timeout=PATIENCE)
            jvm.assert_untouched()
        jvm.run_operations(100, PATIENCE)
    return {"kills": kills.total(), **kills, "signals sent and received": jvm.sent}


def kill_with_a_signal_in_hand(jitctl, jvm):
    with tripwire(jitctl, "patch", jvm.pid, "--all", *LONG_PAUSE) as wire:
        intercept_a_signal(wire, jvm, len(jvm.threads))
        wire.hold_at("write")
        wire.run.kill()


def test_a_signal_in_hand_is_lost_only_by_a_mutant(any_jdk, jitctl, tmp_path):
    with Witnessed(any_jdk, tmp_path) as jvm:
        with tripwire(jitctl, "patch", jvm.pid, "Loop.sum", *LONG_PAUSE) as wire:
            intercept_a_signal(wire, jvm, 1)
            wire.let_go()
            wire.run.wait(timeout=PATIENCE)
        jvm.assert_no_signal_lost()
        kill_with_a_signal_in_hand(jitctl, jvm)
        jvm.assert_no_signal_lost()

        jitctl.path = program("jitctl-no-wnowait")
        kill_with_a_signal_in_hand(jitctl, jvm)
        with pytest.raises(AssertionError, match="signals were lost"):
            jvm.assert_no_signal_lost(timeout=0.5)


def patch_while_the_body_is_replaced(jitctl, jvm):
    """Between planning and writing, the JVM frees the body and puts another in its memory."""
    method = "Churn$Payload.choose"

    def body():
        (found,) = [found for found in jvm.codelist() if found.name == method]
        return found

    planned = body()
    with tripwire(jitctl, "patch", jvm.pid, method, "--json", *LONG_PAUSE) as wire:
        wire.hold_at("seize")
        jvm.ask("reload")
        newcomer = body()
        assert newcomer.header == planned.header and newcomer.compile_id != planned.compile_id
        code = read_code(jvm.pid)
        wire.let_go()
        result = wire.run.wait(timeout=PATIENCE).json()
    assert_code_is(jvm.pid, code)
    assert (result["gone_bodies"], result["sites"]) == (1, 0)


@pytest.mark.jdks(min=21)  # where one collection frees a body
def test_reused_memory_is_written_only_by_a_mutant(jdk, jitctl):
    flags = [TIER3, "-Xbatch", "-XX:+UseSerialGC", "-XX:CompileCommand=quiet"]
    flags += ["-XX:CompileCommand=compileonly,Churn$Payload::choose"]
    with Jvm(jdk, "Reload", flags) as jvm:
        jvm.ask("reload")
        patch_while_the_body_is_replaced(jitctl, jvm)

        jitctl.path = program("jitctl-no-identity-check")
        with pytest.raises(AssertionError, match="bytes of the code cache changed"):
            patch_while_the_body_is_replaced(jitctl, jvm)
