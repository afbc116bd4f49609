# SPDX-License-Identifier: MIT
"""Each repair."""

import re
import signal
from collections import Counter

import pytest
from diagnosing import find, rule_out
from fixing import (
    AHEAD,
    APART,
    FILLING,
    compilations,
    fill_until,
    is_filling,
    fix_until,
    flag,
    has_helper,
    has_journal,
    on_some,
    repaired,
    start,
    steps,
    wait_for_tier,
    wait_for_traces,
)

from harness import TIER3
from harness.workloads import ALWAYS_TRAPPING

pytestmark = pytest.mark.needs("repairs")


@on_some(17)
def test_a_huge_method_is_compiled(jdk, jitctl):
    with start(jdk, "Troubles", "huge") as jvm:
        if jdk.version == 17:
            plan = fix_until(jitctl, jvm, "huge-method", "repairs", "--dry-run")
            assert (plan["worked"], plan["helper"]) == (None, False)
            assert not has_journal(jitctl) and not compilations(jvm, "Troubles::huge")

        repair = repaired(jitctl, jvm, "huge-method")
        assert repair["methods"] == ["Troubles.huge"]
        assert repair["restart_flag"] == "-XX:-DontCompileHugeMethods"
        wait_for_tier(jvm, "Troubles::huge", 4)
        assert steps(jitctl, jvm) == {("compile-huge", "-XX:-DontCompileHugeMethods")}
        assert not has_helper(jvm)

        restored = jitctl("restore", jvm.pid)
        assert "Put back 1 " in restored.stdout
        assert flag(jvm, "DontCompileHugeMethods") == "true" and not has_journal(jitctl)
        if jdk.version == 17:
            kept = wait_for_tier(jvm, "Troubles::huge", 4)
            exact = jitctl("record", jvm.pid, "--exact", "-d", 0.1, status=None)
            assert "would not compile it again" in exact.stderr
            assert kept in compilations(jvm, "Troubles::huge")


@on_some(8, 17, 25)
def test_a_method_past_the_cutoff_is_optimised_again(jdk, jitctl):
    flags = [*ALWAYS_TRAPPING, "-XX:PerMethodRecompilationCutoff=0"]
    with start(jdk, "Troubles", "one-surprise", *flags) as jvm:
        wait_for_tier(jvm, "Troubles::surprising", 4)
        jvm.run_cpu_seconds(0.3)
        jvm.ask("start")
        quick = wait_for_tier(jvm, "Troubles::surprising", 1)
        assert "Troubles.surprising" in repaired(jitctl, jvm, "not-compilable")["methods"]
        wait_for_tier(jvm, "Troubles::surprising", 4, after=quick)
        assert {"unbar", "forgive", "discard"} <= {step for step, _ in steps(jitctl, jvm)}
        jitctl("restore", jvm.pid)
        assert flag(jvm, "PerMethodRecompilationCutoff") == "0" and not has_journal(jitctl)


@on_some(11)
def test_a_method_that_traps_for_ever_is_recompiled(jdk, jitctl):
    with start(jdk, "Troubles", "surprises", *ALWAYS_TRAPPING) as jvm:
        wait_for_tier(jvm, "Troubles::surprising", 4)
        jvm.ask("start")
        jvm.run_cpu_seconds(1.5)
        jvm.ask("mend")  # it stays in a phase whose branch the code lacks
        last = wait_for_tier(jvm, "Troubles::surprising", 4)
        assert repaired(jitctl, jvm, "deopt-storm")["methods"] == ["Troubles.surprising"]
        wait_for_tier(jvm, "Troubles::surprising", 4, after=last)
        assert last not in compilations(jvm, "Troubles::surprising")


@on_some(8, 21)
def test_a_stale_profile_is_made_anew(jdk, jitctl):
    fault, method = ("stale", "sum") if jdk.version in (11, 25) else ("stale-inlined", "sidesOf")
    inlining = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+PrintInlining"]
    with start(jdk, "Faults", fault, *inlining) as jvm:
        find(jitctl, jvm, "megamorphic-call", seconds=0.5, least="info")
        assert jitctl.json("fix", jvm.pid, "stale-profile", "-d", 0.3)["repairs"] == []
        jvm.ask("start")
        (finding,) = find(jitctl, jvm, "stale-profile", seconds=0.5)
        assert "only Faults$Square" in finding["evidence"] and "`jitctl fix" in finding["advice"]

        seen = len(jvm.stderr())
        assert repaired(jitctl, jvm, "stale-profile")["methods"] == [f"Faults.{method}"]
        assert "counts) = Faults$Square" in jvm.stderr()[seen:]
        jvm.run_operations(10)


@on_some(8, 25)
def test_a_cap_is_lowered_to_the_tier_without_counters(jdk, jitctl):
    with start(jdk, "Faults", "loops", *APART, TIER3, prefix=AHEAD) as jvm:
        wait_for_tier(jvm, "Faults::threeLoops", 3)
        repaired(jitctl, jvm, "tier-capped")
        wait_for_tier(jvm, "Faults::threeLoops", 1)
        assert flag(jvm, "TieredStopAtLevel") == "1"

        refusal = fix_until(jitctl, jvm, "tier-capped", "unrepaired", "tier-capped")
        assert "no thread for the optimiser" in refusal["reason"]
        jitctl("restore", jvm.pid)
        assert flag(jvm, "TieredStopAtLevel") == "3"
        jvm.ask("fill 20")
        wait_for_tier(jvm, "Faults$Filler::applyAsInt", 3)


def test_an_endless_loop_leaves_its_counters_too(any_jdk, jitctl):
    with start(any_jdk, "Faults", "endless", TIER3, prefix=AHEAD) as jvm:
        wait_for_tier(jvm, "Faults::endless", 3)
        repaired(jitctl, jvm, "tier-capped")
        wait_for_tier(jvm, "Faults::endless", 1)


@on_some(17, 21)
def test_flushing_keeps_the_compiler(jdk, jitctl):
    with start(jdk, "Faults", "idle", *FILLING, "-XX:TieredStopAtLevel=1") as jvm:
        fill_until(jvm, lambda: is_filling(jitctl, jvm))
        repaired(jitctl, jvm, "code-cache-full")
        held = len(compilations(jvm, "Faults$Filler::applyAsInt"))
        fill_until(jvm, lambda: jvm.stderr().count("Filler::applyAsInt (") > 2 * held)
        assert flag(jvm, "UseCompiler") == "true"


@pytest.mark.jdks(only=[8])
def test_a_paused_compiler_is_given_room(jdk, jitctl):
    flags = [*FILLING, "-XX:+UseCodeCacheFlushing", *APART, "-XX:TieredStopAtLevel=1"]
    with start(jdk, "Faults", "idle", *flags) as jvm:
        fill_until(jvm, lambda: "CodeCache is full" in jvm.stderr(), "warm")
        jvm.ask("start")
        repair = fix_until(jitctl, jvm, "code-cache-full", "repairs", seconds=(2, 4))
        assert repair["worked"] and ("reclaim", "the code cache") in steps(jitctl, jvm)
        wait_for_tier(jvm, "Faults::threeLoops", 1)


def test_a_compiler_that_has_exited_is_left_so(any_jdk, jitctl):
    with start(any_jdk, "Faults", "idle", *FILLING, "-XX:TieredStopAtLevel=1") as jvm:
        fill_until(jvm, lambda: "CodeCache is full" in jvm.stderr())
        refusal = fix_until(jitctl, jvm, "code-cache-full", "unrepaired")
        assert "threads have exited" in refusal["reason"] and not has_journal(jitctl)


@on_some(11, 21, 25)
def test_stack_traces_come_back_for_a_while(jdk, jitctl):
    end = signal.SIGKILL if jdk.version in (11, 21) else signal.SIGINT
    with start(jdk, "Faults", "null") as jvm:
        wait_for_tier(jvm, "Faults::measureNames", 4)
        wait_for_traces(jvm, "false")
        with jitctl.start("fix", jvm.pid, "stack-traces", "-d", "10m") as run:
            run.wait_for("have their stack traces")
            assert ("keep-traces", "-XX:-OmitStackTraceInFastThrow") in steps(jitctl, jvm)
            jvm.run_cpu_seconds(0.5)
            assert all(jvm.ask("traced") == "true" for _ in range(20))
            run.stop(end, status=0 if end == signal.SIGINT else -end)
        if end == signal.SIGKILL:
            again = ["fix", jvm.pid, "stack-traces", "-d", 0.1]
            jitctl(*(again if jdk.version == 11 else ["restore", jvm.pid]))
        wait_for_traces(jvm, "false")
        assert not {"keep-traces", "owe-discard"} & {step for step, _ in steps(jitctl, jvm)}


@on_some(8, 25)
def test_an_exact_record_splits_inlined_loops(jdk, jitctl):
    with start(jdk, "Faults", "loops", *APART, "-XX:+UnlockDiagnosticVMOptions") as jvm:
        wait_for_tier(jvm, "Faults::threeLoops", 4)
        leaves = Counter()
        while leaves.total() < 4000:
            options = ["--exact", "-d", 2, "-i", "250us", "--format", "collapsed", "-o", "-"]
            for line in jitctl("record", jvm.pid, *options).stdout.splitlines():
                stack, count = line.rsplit(" ", 1)
                if "threeLoops" in stack:
                    leaves[re.findall(r"[^;]*Faults\.\w+", stack)[-1]] += int(count)
        shares = [
            leaves[f"Faults.{name}"] / leaves.total() for name in ("first", "second", "third")
        ]
        assert shares == pytest.approx([0.6, 0.3, 0.1], abs=0.03), leaves
        assert flag(jvm, "DebugNonSafepoints") == "false" and not has_journal(jitctl)


def test_an_exception_storm_names_the_application(any_jdk, jitctl):
    with start(any_jdk, "Faults", "parse") as jvm:
        (finding,) = find(jitctl, jvm, "exception-storm")
        assert finding["methods"][0] == "Faults.isNumber"
    with start(any_jdk, "Faults", "loops") as jvm:
        rule_out(jitctl, jvm, "exception-storm", "stale-profile")
