# SPDX-License-Identifier: MIT
"""Faults that look like others, or that `diagnose` cannot see: nothing false may be said."""

import os
import signal
import socket
import subprocess
from contextlib import contextmanager

import pytest
from diagnosing import SERIAL, by_id, line_of, report_with, rule_out, run_commands_in
from tables import Tables

from harness import TIER3, Cgroup, Jvm, wait_until

UNKNOWN = "The cause is unknown"


def claims(report):
    """The ids that were found or ruled out."""
    return {entry["id"] for entry in report["findings"] + report["ruled_out"]}


@contextmanager
def debugged(jdk, *commands):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = "127.0.0.1:%d" % spare.getsockname()[1]
    agent = f"-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,quiet=y,address={address}"
    with Jvm(jdk, "Troubles", [agent], ["debugged"]) as jvm:
        command = [jdk.tool("jdb"), "-attach", address]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as debugger:
            try:
                debugger.stdin.write("".join(f"{line}\n" for line in commands).encode())
                debugger.stdin.write(b"classpath\n")
                debugger.stdin.flush()
                assert any(b"base directory" in line for line in debugger.stdout)
                yield jvm
            finally:
                debugger.kill()


def test_a_breakpoint_is_named_or_unexplained(jdk, jitctl):
    with debugged(jdk, "stop at Troubles:%d" % line_of("// never reached")) as jvm:
        _, named = report_with(jitctl, jvm, "debugger", "critical", seconds=0.5)
        with Tables(jvm.pid).without("MethodCounters::_number_of_breakpoints"):
            report, finding = report_with(jitctl, jvm, "unexplained", "critical")
    assert named["summary"].startswith("Troubles.debugged has a breakpoint")
    assert finding["methods"][0] == "Troubles.debugged"
    assert not claims(report) & {"not-compilable", "debugger"}
    assert "passes by itself" not in str(report)


@pytest.mark.jdks(only=[8, 25])
def test_a_debugger_that_watches_calls(jdk, jitctl):
    with debugged(jdk, "exclude *", "trace go methods") as jvm:
        report, finding = report_with(jitctl, jvm, "debugger", "told of events", seconds=0.5)
    assert finding["severity"] == "critical" and "warming-up" not in by_id(report["findings"])


def test_a_pause_that_outlasts_the_watch_rules_nothing_out(jdk, jitctl):
    with Jvm(jdk, "Troubles", [SERIAL], ["spin-on", "dump"]) as jvm:
        jvm.run_cpu_seconds(0.4)
        jvm.ask("start")
        report, finding = report_with(jitctl, jvm, "safepoint-pauses", "and still does", 1.05)
    assert finding["severity"] == "critical" and finding["methods"] == ["Troubles.spin"]
    assert 'The late thread, "worker-0",' in finding["evidence"]
    assert not claims(report) & {"compiler-stalled", "warming-up", "threads-blocked", "gc-bound"}


@pytest.mark.jdks(only=[17, 21])
def test_a_thread_that_is_late_in_the_vm_blames_no_loop(jdk, jitctl):
    with Jvm(jdk, "Troubles", [SERIAL, "-Xmx1g", "-Xmn800m"], ["vast", "dump"]) as jvm:
        jvm.ask("start")
        _, finding = report_with(jitctl, jvm, "safepoint-pauses", "the JVM's own code")
        wait_until(lambda: "allocateVast" in str(jitctl.json("record", jvm.pid, "-d", 0.5)))
    assert finding["methods"] == ["Troubles.allocateVast"]
    assert "loop" not in finding["advice"] and "smaller arrays" in finding["advice"]
    assert '"worker-0"' in finding["evidence"] and "zeroes" in finding["evidence"]


def test_explicit_collections_ask_for_no_heap(jdk, jitctl):
    with Jvm(jdk, "Troubles", ["-Xmx1g"], ["collect"]) as jvm:
        _, finding = report_with(jitctl, jvm, "gc-bound", "calls System.gc() in", seconds=0.5)
        assert finding["methods"] == ["Troubles.collect"]
        assert "Stop the calls of System.gc()" in finding["advice"]
        assert "-Xmx" not in finding["advice"] and "at most 1024 MB" in finding["evidence"]
        jvm.ask("mend")
        rule_out(jitctl, jvm, "gc-bound", seconds=0.3)


def test_the_traps_of_exceptions_are_no_deopt_storm(jdk, jitctl):
    with Jvm(jdk, "Troubles", ["-XX:-OmitStackTraceInFastThrow"], ["null"]) as jvm:
        report, finding = report_with(jitctl, jvm, "exception-storm", "back to the interpreter")
    assert finding["methods"][0] == "Troubles.nameLength"
    assert "without -XX:-OmitStackTraceInFastThrow" in finding["advice"]
    assert "deopt-storm" not in [other["id"] for other in report["findings"]]


@pytest.mark.jdks(only=[8, 11])
def test_work_in_an_initialiser_is_not_offered_a_repair(jdk, jitctl):
    with Jvm(jdk, "Troubles", [], ["initialiser"]) as jvm:
        _, finding = report_with(jitctl, jvm, "deopt-storm", "initialiser of Troubles$Table,")
        assert "jitctl fix" not in finding["advice"] and "-XX" not in finding["advice"]
        jvm.ask("mend")
        jvm.run_operations(100_000)
        rule_out(jitctl, jvm, "deopt-storm")


@pytest.mark.parametrize("trouble", ["relinked", "relinked-loop"])
def test_invalidation_is_no_warm_up(jdk, jitctl, trouble):
    with Jvm(jdk, "Troubles", [], [trouble, "relink"]) as jvm:
        report, finding = report_with(jitctl, jvm, "deopt-storm", "discarded", seconds=1.5)
    assert "call site" in finding["advice"] and "-XX" not in finding["advice"]
    assert "passes by itself" not in str(report)


def test_counters_that_cannot_be_found_are_not_ruled_out(any_jdk, jitctl):
    with Jvm(any_jdk, "Loop", [TIER3], [1]) as jvm:
        with Tables(jvm.pid).without("oopDesc::_metadata._klass"):
            report, _ = report_with(jitctl, jvm, "tier-capped", "Loop.sum", seconds=0.5)
    assert "cannot be found" in by_id(report["not_examined"])["counter-overhead"]["reason"]


def share_in(finding):
    return int(finding["evidence"].split("%")[0].split()[-1]) if "%" in str(finding) else 0


def holds_code_back(jitctl, jvm, least_share=11):
    report, finding = report_with(jitctl, jvm, "patched", "keeps it from the optimiser")
    assert share_in(finding) >= least_share and "jitctl patch %d" % jvm.pid not in str(report)
    if share_in(finding) > 10:
        assert finding["severity"] != "info" and finding["methods"]
        assert "warming-up" not in by_id(report["findings"])
        assert "passes by itself" not in str(report)
    run_commands_in(finding, jitctl, 1)
    rule_out(jitctl, jvm, "patched", seconds=0.1)


def test_its_own_patches_are_no_warm_up(any_jdk, jitctl):
    """Tier 3 reports its counts so rarely that there is time to patch it."""
    flags = ["-XX:Tier3InvokeNotifyFreqLog=20", "-XX:Tier3BackedgeNotifyFreqLog=30"]
    flags += ["-XX:CompileCommand=dontinline,*::plain", "-Xbatch"]

    def tiers():
        return {body.tier for body in jvm.codelist() if body.name == "Troubles.plain"}

    with Jvm(any_jdk, "Troubles", flags, ["plain"]) as jvm:
        jvm.run_operations(10_000)
        jvm.ask("pause")
        wait_until(lambda: 3 in tiers(), "it is compiled")
        jitctl("patch", jvm.pid, "--all", "--force")
        jvm.ask("resume")
        holds_code_back(jitctl, jvm)
        wait_until(lambda: 4 in tiers(), "it is optimised", 120)


def test_the_patches_of_a_killed_tune(any_jdk, jitctl):
    cpu = str(min(os.sched_getaffinity(0)))
    flags = ["-XX:CICompilerCount=2", "-XX:ActiveProcessorCount=2", "-XX:+UseG1GC"]
    with Jvm(any_jdk, "H2", flags, [1], prefix=["taskset", "-c", cpu]) as jvm:
        compiler = jvm.thread_id("C2 Comp")
        os.sched_setscheduler(compiler, os.SCHED_IDLE, os.sched_param(0))
        with jitctl.start("tune", jvm.pid) as tune:
            wait_until(lambda: patched_share(jitctl, jvm) >= 30, "tune has patched hot code", 90)
            os.kill(tune.pid, signal.SIGKILL)
            tune.wait(-signal.SIGKILL)
        os.sched_setscheduler(compiler, os.SCHED_OTHER, os.sched_param(0))
        # The optimiser now takes what was queued already, which may be most of that code.
        holds_code_back(jitctl, jvm, least_share=0)


def patched_share(jitctl, jvm):
    finding = by_id(jitctl.json("diagnose", jvm.pid, "-d", 1)["findings"]).get("patched")
    assert not finding or finding["severity"] == "info"
    return share_in(finding)


def v1_controllers():
    """Those that share the hierarchy of "cpu"."""
    lists = [line.split(":")[1] for line in open("/proc/self/cgroup")]
    return next(names for names in lists if "cpu" in names.split(","))


def in_container(group):
    """As a runtime does it: a cgroup namespace, with only its own cgroup mounted."""
    kind = "-t cgroup2" if group.version == 2 else f"-t cgroup -o {v1_controllers()}"
    mount = f'umount -R /sys/fs/cgroup && mount {kind} none /sys/fs/cgroup && exec "$@"'
    return [*group.prefix, "unshare", "--cgroup", "--mount", "sh", "-c", mount, "sh"]


@pytest.mark.parametrize("jvm_has_mount", [True, False])
def test_a_quota_seen_from_another_cgroup_namespace(any_jdk, jitctl, jvm_has_mount):
    hidden = ["unshare", "--mount", "sh", "-c", 'umount -R /sys/fs/cgroup && exec "$@"', "sh"]
    with Cgroup("cpu") as own, Cgroup("cpu") as group:
        prefix = in_container(group) if jvm_has_mount else group.prefix + hidden
        with Jvm(any_jdk, "Troubles", [], ["plain"], prefix=prefix) as jvm:
            jvm.run_cpu_seconds(0.3)
            group.limit_cpu(0.1)
            report = jitctl.json("diagnose", jvm.pid, "-d", 1, prefix=in_container(own))
            group.limit_cpu(None)
    findings = by_id(report["findings"])
    assert "cpu-starved" not in claims(report)
    if jvm_has_mount:
        assert "quota of 0.1 CPUs" in findings["cpu-throttled"]["summary"]
    else:
        assert "cpu-throttled" not in claims(report)
        assert "quota that cannot be seen" in findings["unexplained"]["evidence"]
