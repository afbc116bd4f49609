# SPDX-License-Identifier: MIT
"""Takes the advice that test_diagnose_findings.py and test_diagnose_honesty.py leave untaken."""

import os
import re
import subprocess
import sys

import pytest
from diagnosing import (
    UNROLLING,
    SERIAL,
    confine,
    each_thread,
    find,
    flags_in,
    give_most_weight,
    report_with,
    rule_out,
    run_commands_in,
)

from harness import TIER3, Cgroup, Jvm, process_state, wait_until

TRACER = """
import ctypes, signal, sys
for request in (0x4206, 0x4207):  # PTRACE_SEIZE, PTRACE_INTERRUPT
    ctypes.CDLL(None).ptrace(request, int(sys.argv[1]), None, None)
signal.pause()
"""


@pytest.mark.parametrize(
    "name, troubles, advice",
    [
        ("huge-method", ["huge-until-split"], "Split it"),
        ("threads-blocked", ["lock-until-brief"] * 5, "Hold the monitor for less time"),
    ],
)
def test_a_change_to_the_code(any_jdk, jitctl, name, troubles, advice):
    with Jvm(any_jdk, "Troubles", [], troubles) as jvm:
        report_with(jitctl, jvm, name, advice, seconds=0.5)
        jvm.ask("mend")
        rule_out(jitctl, jvm, name, seconds=0.5)


def test_a_simpler_method_frees_a_stuck_compiler(any_jdk, jitctl):
    """Inlined, the method may get no body of its own."""
    flags = [*UNROLLING, "-XX:CompileCommand=dontinline,*::stepped"]
    with Jvm(any_jdk, "Troubles", flags, ["simplified"]) as jvm:
        wait_until(lambda: ("Troubles.stepped", 4) in {(it.name, it.tier) for it in jvm.codelist()})
        rule_out(jitctl, jvm, "compiler-stalled")


def surprise(jvm):
    wait_until(lambda: ("Troubles.surprising", 4) in {(it.name, it.tier) for it in jvm.codelist()})
    jvm.ask("start")


def test_lifting_the_cutoff(any_jdk, jitctl):
    flags = ["-XX:PerMethodRecompilationCutoff=0", "-XX:CompileCommand=dontinline,*::surprising"]
    with Jvm(any_jdk, "Troubles", flags, ["one-surprise"]) as jvm:
        surprise(jvm)
        _, finding = report_with(jitctl, jvm, "not-compilable", "the cutoff is 0", seconds=0.5)
    with Jvm(any_jdk, "Troubles", flags + flags_in(finding), ["one-surprise"]) as jvm:
        surprise(jvm)
        rule_out(jitctl, jvm, "not-compilable", seconds=0.5)


def test_tune_takes_the_counters_away(any_jdk, jitctl):
    with Jvm(any_jdk, "Loop", [TIER3], [1]) as jvm:
        _, finding = report_with(jitctl, jvm, "counter-overhead", f"`jitctl tune {jvm.pid}`")
        with jitctl.start("tune", jvm.pid):
            rule_out(jitctl, jvm, "counter-overhead")


@pytest.mark.jdks(only=[8, 17])
def test_the_log_names_an_unknown_cause(jdk, jitctl):
    def logs():
        return jvm.stderr() + "".join(log.read_text() for log in jvm.directory.glob("*.log"))

    flags = [SERIAL, "-XX:-UsePerfData", "-Xmx36m"]
    with Jvm(jdk, "Troubles", flags, ["garbage"]) as jvm:
        jvm.ask("start")
        _, finding = report_with(jitctl, jvm, "gc-bound", "After a restart", seconds=0.5)
    with Jvm(jdk, "Troubles", [*flags, *flags_in(finding)], ["garbage"]) as jvm:
        jvm.ask("start")
        wait_until(lambda: "Allocation Failure" in logs(), "the log has it")


@pytest.mark.alone
def test_a_compiler_among_too_many_threads(any_jdk, jitctl):
    """Collections are kept rare, since the compilers have the CPU while threads stop for one."""
    flags = ["-XX:CICompilerCount=2", "-XX:+UseSerialGC", "-Xmx1g", "-Xmn800m"]
    with Cgroup("cpu") as group, Jvm(any_jdk, "Rhino", flags, [64]) as jvm:
        group.add(jvm.pid)
        confine(jvm)
        _, finding = report_with(jitctl, jvm, "compiler-stalled", "renice -n -10", seconds=1.3)
        run_commands_in(finding, jitctl, 1)
        rule_out(jitctl, jvm, "compiler-stalled")


@pytest.fixture
def favoured():
    """A prefix for commands that the rest of the machine is not to keep waiting."""
    with Cgroup("cpu") as group:
        give_most_weight(group)
        yield group.prefix


@pytest.mark.alone
def test_more_cpus_or_fewer_rivals(any_jdk, jitctl, favoured):
    with Jvm(any_jdk, "Troubles", [], ["plain"] * 2, prefix=favoured) as jvm:
        confine(jvm)
        report_with(jitctl, jvm, "cpu-starved", "more busy threads than CPUs", seconds=0.5)
        each_thread(jvm, lambda tid: os.sched_setaffinity(tid, os.sched_getaffinity(0)))
        rule_out(jitctl, jvm, "cpu-starved", seconds=0.5)
    with Jvm(any_jdk, "Troubles", [], ["plain"], prefix=favoured) as jvm:
        command = ["taskset", "-c", str(confine(jvm)), "sh", "-c", "while :; do :; done"]
        with subprocess.Popen(favoured + command) as rival:
            try:
                report_with(jitctl, jvm, "cpu-starved", "Other processes", seconds=0.5)
            finally:
                rival.kill()
        rule_out(jitctl, jvm, "cpu-starved", seconds=0.5)


def test_a_frozen_jvm_is_thawed(any_jdk, jitctl):
    with Cgroup("freezer") as group, Jvm(any_jdk, "Loop", [], [1]) as jvm:
        group.add(jvm.pid)
        with group.frozen():
            report, finding = report_with(jitctl, jvm, "cpu-starved", "Thaw", seconds=0.2)
        jvm.run_operations(1)
    assert "kill" not in finding["advice"]
    assert "safepoint-pauses" in [entry["id"] for entry in report["not_examined"]]


def test_a_tracer_is_detached(any_jdk, jitctl):
    with Jvm(any_jdk, "Idle") as jvm:
        with subprocess.Popen([sys.executable, "-c", TRACER, str(jvm.pid)]) as tracer:
            try:
                wait_until(lambda: process_state(jvm.pid) == "t")
                (finding,) = find(jitctl, jvm, "cpu-starved", seconds=0.3)
                command = re.search("`(.*?)`", finding["advice"])[1].split()
                assert int(subprocess.check_output(command).split()[1]) == tracer.pid
            finally:
                tracer.kill()
        wait_until(lambda: process_state(jvm.pid) != "t")
        rule_out(jitctl, jvm, "cpu-starved", seconds=0.3)
