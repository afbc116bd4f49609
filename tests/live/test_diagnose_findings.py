# SPDX-License-Identifier: MIT
"""Provokes each finding in a real JVM with a stripped libjvm.so, and then takes its advice."""

import os
import re
import shutil
import signal
import statistics
import subprocess
from contextlib import contextmanager

import pytest
from diagnosing import (
    UNROLLING,
    SERIAL,
    by_id,
    confine,
    faults_in,
    find,
    flags_in,
    give_most_weight,
    line_of,
    report_with,
    rule_out,
    run_commands_in,
    watch_until,
)

from harness import TIER3, Cgroup, Jvm, stripped_jdk, wait_until
from harness.wait import repeating
from harness.workloads import ALWAYS_TRAPPING


@pytest.fixture(scope="session")
def bare(jdk, tmp_path_factory):
    directory = tmp_path_factory.mktemp("stripped")
    yield stripped_jdk(jdk, directory)
    shutil.rmtree(directory)


def test_huge_excluded_and_blocked(bare, jitctl):
    troubles = ["huge", "plain", *["lock"] * 7]
    ids = ["huge-method", "not-compilable", "threads-blocked"]
    with Jvm(bare, "Troubles", ["-XX:CompileCommand=exclude,Troubles::plain"], troubles) as jvm:
        huge, excluded, blocked = find(jitctl, jvm, *ids)
    assert huge["methods"] == ["Troubles.huge"]
    assert excluded["methods"] == ["Troubles.plain"]
    assert "-XX:CompileCommand" in excluded["advice"]
    assert blocked["methods"] == ["Troubles.guarded"]
    assert "On average 6 of" in blocked["summary"]
    assert f"Troubles.guarded, line {line_of('// guarded')}:" in blocked["evidence"]

    with Jvm(bare, "Troubles", flags_in(huge), troubles) as jvm:
        jvm.ask("mend")
        rule_out(jitctl, jvm, *ids, "tier-capped", seconds=0.6)


def test_a_method_that_the_optimiser_failed_on(bare, jitctl):
    flags = ["-XX:MaxNodeLimit=1000", "-XX:NodeLimitFudgeFactor=100", "-XX:+PrintCompilation"]
    flags += [
        "-XX:-DontCompileHugeMethods",
        "-XX:PerMethodTrapLimit=0",
        "-XX:PerBytecodeTrapLimit=0",
    ]
    with Jvm(bare, "Troubles", flags, ["surprises"]) as jvm:
        (finding,) = find(jitctl, jvm, "not-compilable", seconds=0.6)
        assert re.search(r"Troubles::surprising .*COMPILE SKIPPED", jvm.stderr())
    assert finding["methods"][0] == "Troubles.surprising"
    assert flags_in(finding) == ["-XX:+PrintCompilation"]


def test_megamorphic_call(bare, jitctl):
    with Jvm(bare, "Troubles", [], ["megamorphic"]) as jvm:
        jvm.run_cpu_seconds(0.3)
        (finding,) = find(jitctl, jvm, "megamorphic-call", seconds=0.6)
        assert finding["methods"] == ["Troubles.megamorphic"]
        assert f"line {line_of('// megamorphic')}," in finding["evidence"]
        assert "Troubles$$Lambda" in finding["evidence"]
        jvm.ask("mend")
        rule_out(jitctl, jvm, "megamorphic-call", seconds=0.6)


@pytest.mark.needs("patching")
def test_tier_capped_and_counter_overhead(bare, jitctl):
    """The tests that restart without the flag see tier-capped ruled out."""
    with Jvm(bare, "Loop", [TIER3, "-XX:CompileCommand=dontinline,Loop::sum"], [1]) as jvm:
        capped, counters = find(jitctl, jvm, "tier-capped", "counter-overhead", least="info")
        assert TIER3 in capped["summary"] and TIER3 in capped["advice"]
        assert "Loop.sum" in capped["methods"] and "Loop.sum" in counters["methods"]
        assert capped["cost_cpus"] > counters["cost_cpus"]
        run_commands_in(counters, jitctl, 1)
        rule_out(jitctl, jvm, "counter-overhead")
        _, patched = report_with(jitctl, jvm, "patched", seconds=0.2)
        assert patched["severity"] == "info" and "Leave them off" in patched["advice"]


def test_every_capping_flag_is_named(bare, jitctl):
    flags = ["-Xint", "-XX:TieredStopAtLevel=0", "-XX:TieredStopAtLevel=1"]
    flags += ["-XX:+NeverActAsServerClassMachine"] if 11 <= bare.version < 27 else []
    flags += ["-XX:CompilationMode=quick-only"] if bare.version >= 17 else []
    for flag in flags:
        with Jvm(bare, "Idle", [flag]) as jvm:
            (finding,) = find(jitctl, jvm, "tier-capped", seconds=0.01, least="info")
            assert finding["summary"].startswith(f"{flag} keeps")


def test_starved_compiler(bare, jitctl):
    with Jvm(bare, "Rhino", ["-XX:CICompilerCount=2"], [1]) as jvm:
        compiler = jvm.thread_id("C2 Comp")
        confine(jvm)
        os.sched_setscheduler(compiler, os.SCHED_IDLE, os.sched_param(0))
        (finding,) = find(jitctl, jvm, "compiler-stalled", seconds=1.3)
        assert "optimising compiler is starved" in finding["summary"]
        assert f"chrt --other -p 0 {compiler}`" in finding["advice"]
        run_commands_in(finding, jitctl, 2)
        rule_out(jitctl, jvm, "compiler-stalled")


def test_stuck_compiler(bare, jitctl):
    flags = [*UNROLLING, "-XX:CICompilerCount=2"]
    with Jvm(bare, "Troubles", flags, ["unrolled"]) as jvm:
        compiler = jvm.thread_id("C2 Comp")
        wait_until(lambda: jvm.cpu_seconds(compiler) > 0.2, "the optimiser has started on it")
        jvm.ask("pause")
        (finding,) = find(jitctl, jvm, "compiler-stalled", seconds=4.5)
        if bare.version > 8:
            working, waiting = jvm.jcmd("Compiler.queue").split("C1 compile queue")
            assert "Troubles::unrolled" in working
            queue = waiting.split("C2 compile queue")[1].count("::")
            assert f"Methods in its queue: {queue}." in finding["evidence"]
    assert finding["methods"][0] == "Troubles.unrolled"
    with Jvm(bare, "Troubles", flags + flags_in(finding), ["unrolled"]) as jvm:
        jvm.run_operations(100)
        jvm.ask("pause")
        rule_out(jitctl, jvm, "compiler-stalled")


def ruled_out(jitctl, jvm):
    return by_id(jitctl.json("diagnose", jvm.pid, "-d", 0.3)["ruled_out"])


def test_compiler_backlog(bare, jitctl):
    """Thousands of methods get hot at once, and the VM does not raise its thresholds."""
    flags = ["-XX:CICompilerCount=2", "-XX:Tier4LoadFeedback=100000", "-XX:Tier3DelayOn=100000"]
    flags += ["-XX:Tier4InvocationThreshold=10", "-XX:Tier3InvokeNotifyFreqLog=4"]
    with Jvm(bare, "Javac", flags, [1]) as jvm:
        (finding,) = find(jitctl, jvm, "compiler-backlog", seconds=0.3, least="info")
        assert "Lower the load" in finding["advice"]
        jvm.ask("pause")
        wait_until(lambda: "compiler-backlog" in ruled_out(jitctl, jvm), "the queue drains", 120)


def test_code_cache_nearly_full(bare, jitctl):
    flags = ["-XX:ReservedCodeCacheSize=3m"]
    with Jvm(bare, "ManyMethods", flags, [6000, 0]) as jvm:
        jvm.run_cpu_seconds(0.7)
        (finding,) = find(jitctl, jvm, "code-cache-full", seconds=0.5)
    assert "has 3.0 MB" in finding["evidence"]
    with Jvm(bare, "ManyMethods", flags + flags_in(finding), [6000, 0]) as jvm:
        rule_out(jitctl, jvm, "code-cache-full", seconds=0.5)


def test_compiler_switched_off(bare, jitctl):
    flags = ["-XX:ReservedCodeCacheSize=3m", "-XX:-UseCodeCacheFlushing", "-Xbatch"]
    flags += ["-XX:IncreaseFirstTierCompileThresholdAt=99"]
    if bare.version >= 17:  # in segments, or the JVM could die for want of room for an adapter
        flags += ["-XX:+SegmentedCodeCache", "-XX:ReservedCodeCacheSize=9m"]
        flags += ["-XX:NonNMethodCodeHeapSize=8m", "-XX:ProfiledCodeHeapSize=512k"]
        flags += ["-XX:NonProfiledCodeHeapSize=512k"]
    with Jvm(bare, "ManyMethods", flags, [5000]) as jvm:
        assert "is full. Compiler has been disabled" in jvm.stderr()
        (finding,) = find(jitctl, jvm, "code-cache-full", seconds=0.1)
    assert "for good" in finding["summary"]
    assert flags_in(finding) == ["-XX:ReservedCodeCacheSize=240m", "-XX:+UseCodeCacheFlushing"]
    with Jvm(bare, "ManyMethods", ["-Xbatch", *flags_in(finding)], [5000]) as jvm:
        rule_out(jitctl, jvm, "code-cache-full", seconds=0.1)


def test_recompiling_again_and_again(bare, jitctl):
    with Jvm(bare, "Troubles", [], ["surprises"]) as jvm:
        jvm.ask("start")
        (finding,) = find(jitctl, jvm, "deopt-storm", least="info")
    assert finding["methods"][0] == "Troubles.surprising"
    assert "discarded" in finding["evidence"] and "unstable_if" in finding["evidence"]
    assert f"At lines: {line_of('p == 1)')}," in finding["evidence"]
    with Jvm(bare, "Troubles", flags_in(finding), ["surprises"]) as jvm:
        jvm.ask("start")
        rule_out(jitctl, jvm, "deopt-storm")


def names_a_place(report):
    """The traps begin only after some recompilations, and samples must then fall into them."""
    finding = by_id(report["findings"]).get("deopt-storm")
    return finding and finding["severity"] != "info" and "costliest place" in finding["evidence"]


def test_trapping_again_and_again(bare, jitctl):
    with Jvm(bare, "Troubles", ALWAYS_TRAPPING, ["surprises"]) as jvm:
        jvm.ask("start")
        jvm.run_cpu_seconds(0.4)
        report = watch_until(jitctl, jvm, names_a_place, 0.6)
    finding = by_id(report["findings"])["deopt-storm"]
    assert finding["methods"][0] == "Troubles.surprising"
    assert "falling back to the interpreter" in finding["evidence"]
    line = int(re.search(r"now is Troubles.surprising, line (\d+)", finding["evidence"])[1])
    assert line_of("p == 1)") <= line <= line_of("p == 80)")
    with Jvm(bare, "Troubles", ALWAYS_TRAPPING + flags_in(finding), ["surprises"]) as jvm:
        jvm.ask("start")
        jvm.run_cpu_seconds(0.4)
        rule_out(jitctl, jvm, "deopt-storm", seconds=0.6)


@pytest.mark.alone
@pytest.mark.jdks(only=[8, 25])
def test_code_that_a_call_site_invalidates(bare, jitctl):
    flags = ["-XX:CompileCommand=dontinline,Troubles::relinked"]
    with Jvm(bare, "Troubles", flags, ["relinked", "relink"]) as jvm:
        (finding,) = find(jitctl, jvm, "deopt-storm", seconds=2, least="info")
        assert "Troubles.relinked" in finding["methods"]
        assert "call site" in finding["advice"]
        jvm.ask("mend")
        rule_out(jitctl, jvm, "deopt-storm", seconds=2)


def test_gc_bound(bare, jitctl):
    with Jvm(bare, "Troubles", ["-Xmx36m", SERIAL], ["garbage"]) as jvm:
        (finding,) = find(jitctl, jvm, "gc-bound", seconds=0.6)
    assert "of at most 36 MB" in finding["evidence"] and "nearly full" in finding["advice"]
    with Jvm(bare, "Troubles", [*flags_in(finding), SERIAL], ["garbage"]) as jvm:
        rule_out(jitctl, jvm, "gc-bound", seconds=0.6)


@pytest.mark.alone
def test_a_thread_that_is_late_for_safepoints(bare, jitctl):
    """On a busy machine any thread may be late, and then no loop is blamed."""
    with Jvm(bare, "Troubles", [SERIAL], ["spin", "dump"]) as jvm:
        jvm.run_cpu_seconds(0.2)
        jvm.ask("start")
        _, finding = report_with(jitctl, jvm, "safepoint-pauses", "long loop")
    assert finding["methods"][0] == "Troubles.spin"
    with Jvm(bare, "Troubles", [SERIAL, *flags_in(finding)], ["spin", "dump"]) as jvm:
        jvm.run_cpu_seconds(0.2)
        jvm.ask("start")
        watch_until(jitctl, jvm, lambda report: "Troubles.spin" not in str(faults_in(report)), 1)


def test_a_pause_that_does_not_end(bare, jitctl):
    """Such a JVM no longer answers jcmd. Only the threads' marks show it."""
    flags = [SERIAL, "-XX:-UsePerfData"]
    with Jvm(bare, "Troubles", flags, ["spin-on", "plain", "dump"]) as jvm:
        jvm.run_cpu_seconds(0.4)
        jvm.ask("start")
        (finding,) = find(jitctl, jvm, "safepoint-pauses", seconds=1.05)
    assert "and still does" in finding["summary"]
    assert finding["methods"] == ["Troubles.spin"]


def test_frequent_safepoints(bare, jitctl):
    with Jvm(bare, "Troubles", [], ["dump-often", *["deep"] * 20]) as jvm:
        jvm.ask("start")
        report_with(jitctl, jvm, "safepoint-pauses", "dumps in Troubles.dumpThreads", seconds=0.5)
        jvm.ask("mend")
        rule_out(jitctl, jvm, "safepoint-pauses", seconds=0.5)


@pytest.mark.jdks(only=[8, 17])
def test_the_log_names_pauses_that_no_thread_asks_for(bare, jitctl):
    @contextmanager
    def signalled(*flags):
        with Jvm(bare, "Troubles", [SERIAL, *flags], ["deep"] * 20) as jvm:
            with repeating(0.01, lambda: os.kill(jvm.pid, signal.SIGQUIT)):
                yield jvm

    def logs():
        return jvm.stderr() + "".join(log.read_text() for log in jvm.directory.glob("*.log"))

    with signalled() as jvm:
        _, finding = report_with(jitctl, jvm, "safepoint-pauses", "After a restart", seconds=0.5)
    assert finding["advice"].startswith("The cause is unknown") and not finding["methods"]
    with signalled(*flags_in(finding)) as jvm:
        wait_until(lambda: "PrintThreads" in logs(), "the log has it")


@pytest.mark.alone
def test_throttled_and_then_starved(bare, jitctl):
    with Cgroup("cpu") as group, Jvm(bare, "Troubles", [], ["plain"]) as jvm:
        cpu = confine(jvm)
        with subprocess.Popen(
            ["taskset", "-c", str(cpu), "sh", "-c", "while :; do :; done"]
        ) as hog:
            try:
                (starved,) = find(jitctl, jvm, "cpu-starved", seconds=0.5)
                assert "Other processes" in starved["advice"]
                give_most_weight(group)
                group.add(jvm.pid)
                rule_out(jitctl, jvm, "cpu-starved", seconds=0.5)
                group.limit_cpu(0.1)
            finally:
                hog.kill()

        (throttled,) = find(jitctl, jvm, "cpu-throttled", seconds=0.6)
        assert "quota of 0.1 CPUs" in throttled["summary"]
        group.limit_cpu(int(re.search(r"limit to (\d+)", throttled["advice"])[1]))
        rule_out(jitctl, jvm, "cpu-throttled", seconds=0.6)


@pytest.mark.alone
@pytest.mark.parametrize("threads", [1, 2])
def test_the_predicted_gain_holds(any_jdk, jitctl, threads):
    """In work per CPU second, with a tenth to spare for the noise in measuring it."""

    def speed(*command):
        jitctl(*command)
        cpu, start = jvm.cpu_seconds(), jvm.progress()
        jvm.run_cpu_seconds(0.2 * threads)
        return (jvm.progress().operations - start.operations) / (jvm.cpu_seconds() - cpu)

    with Jvm(any_jdk, "Loop", [TIER3], [threads]) as jvm:
        (finding,) = find(jitctl, jvm, "counter-overhead", least="info")
        gains = [speed("patch", jvm.pid, "--all") / speed("restore", jvm.pid) for _ in range(9)]
    assert ("gain_high" in finding) == (threads == 1)
    assert statistics.median(gains) >= finding["gain_low"] / 1.1
    assert threads > 1 or statistics.median(gains) <= finding["gain_high"] * 1.1
