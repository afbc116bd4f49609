# SPDX-License-Identifier: MIT
"""Repairs in a cross guest. Emulation is too slow for their verdicts to mean much."""

import signal

from fixing import APART, fix_until, has_journal, start, steps, wait_for_tier, wait_for_traces
from stress import LONG_PAUSE, assert_free
from test_stress_cycles import churning
from test_stress_repairs import run_repairs

from harness import TIER3
from harness.workloads import ALWAYS_TRAPPING

PATIENCE = 600


def only(workload):
    return ["-XX:CompileCommand=quiet", f"-XX:CompileCommand=compileonly,{workload}*::*", "-Xbatch"]


def repair(jitctl, jvm, finding):
    made = fix_until(jitctl, jvm, finding, "repairs", finding, *LONG_PAUSE, seconds=(4, 8, 16))
    assert made["worked"], made


def test_flags(jdk, jitctl):
    with start(jdk, "Troubles", "huge", TIER3, *only("Troubles")) as jvm:
        repair(jitctl, jvm, "huge-method")
        wait_for_tier(jvm, "Troubles::huge", 3)
        repair(jitctl, jvm, "tier-capped")
        wait_for_tier(jvm, "Troubles::huge", 1)
        assert jitctl.json("restore", jvm.pid, *LONG_PAUSE)["repairs"] == 2


def test_marks(jdk, jitctl):
    flags = [*ALWAYS_TRAPPING, "-XX:PerMethodRecompilationCutoff=0", *only("Troubles")]
    with start(jdk, "Troubles", "one-surprise", *flags) as jvm:
        wait_for_tier(jvm, "Troubles::surprising", 4)
        jvm.run_operations(20_000, PATIENCE)
        jvm.ask("start")
        quick = wait_for_tier(jvm, "Troubles::surprising", 1)
        repair(jitctl, jvm, "not-compilable")
        wait_for_tier(jvm, "Troubles::surprising", 4, after=quick)


def test_a_profile(jdk, jitctl):
    with start(jdk, "Faults", "stale", *only("Faults")) as jvm:
        stale = wait_for_tier(jvm, "Faults::sum", 4)
        jvm.run_operations(3000, PATIENCE)
        jvm.ask("start")
        repair(jitctl, jvm, "stale-profile")
        wait_for_tier(jvm, "Faults::sum", 4, after=stale)


def test_stack_traces(jdk, jitctl):
    with start(jdk, "Faults", "null", *APART, *only("Faults")) as jvm:
        wait_for_tier(jvm, "Faults::measureNames", 4)
        wait_for_traces(jvm, "false")
        with jitctl.start("fix", jvm.pid, "stack-traces", "-d", "10m", *LONG_PAUSE) as run:
            run.wait_for("have their stack traces", PATIENCE)
            assert ("discard", "Faults.measureNames") in steps(jitctl, jvm)
            wait_for_traces(jvm, "true")
            run.stop(signal.SIGINT, timeout=PATIENCE)
        wait_for_traces(jvm, "false")
        assert not has_journal(jitctl)


def test_repairs_under_churn(jdk, jitctl, tmp_path):
    with churning(jdk, "G1", tmp_path) as jvm:
        jvm.run_operations(1, PATIENCE)
        assert run_repairs(jitctl, jvm, 1, 40)["methods discarded"] > 0
        assert_free(jvm.pid)
        jvm.run_operations(1, PATIENCE)
