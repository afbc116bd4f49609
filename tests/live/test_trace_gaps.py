# SPDX-License-Identifier: MIT
"""`trace` on a method that is called many millions of times a second."""

import statistics
from pathlib import Path

import pytest
from tracing import C1, STEADY, finish, start_trace

from harness import Jvm, wait_until
from harness.calls import logged
from harness.perf import debug_registers

LATENCY = 0.010
ONLY_SLOW = "Only slow calls are timed"


@pytest.fixture(autouse=True)
def one_at_a_time():
    with debug_registers():
        yield


def rush(jvm, count, threads=1, nanos=15_000_000):
    return logged(jvm.ask(f"rush {count} {threads} {nanos}"))


@pytest.mark.alone
@pytest.mark.jdks(only=[8, 25])
def test_each_slow_call_is_found_among_millions(jdk, jitctl):
    with Jvm(jdk, "Traced", STEADY) as jvm:
        rush(jvm, 4000, nanos=20_000)
        trace = start_trace(jitctl, jvm, "rushed", "--latency", "10ms", wait="tier 4", guard=[])
        wait_until(lambda: rush(jvm, 2) and ONLY_SLOW in trace.stderr(), "gaps begin")
        log = rush(jvm, 101)[2:]  # its new thread takes a moment to get breakpoints
        reports, summary = finish(trace, log)

    slow = [call for call in log if call.left - call.entered >= 1.2 * LATENCY]
    pairs = [(report, call) for report in reports for call in log if call.is_told_by(report)]
    assert len(slow) >= 100
    assert all(call.after - call.before >= 0.8 * LATENCY for _, call in pairs)
    assert statistics.mean(call.is_close_to(report) for report, call in pairs) > 0.9

    # The host may take a CPU away. That holds up any call, or jitctl, which then says so.
    others = [report for report in reports if not any(call.is_told_by(report) for call in log)]
    missed = [call for call in slow if not any(call.is_told_by(report) for report in reports)]
    assert len(others) <= 3 and len(missed) <= 10
    assert not missed or summary["untimed"] or summary["backed_off_seconds"] > LATENCY
    assert summary["slow_only_seconds"] > 2 and summary["slow"] >= len(reports)

    parked = [report for report, call in pairs if call.sleep]
    assert statistics.median(report["off_cpu_seconds"] for report in parked) > LATENCY
    assert any(wait["state"] == "parked" for report in parked for wait in report["waits"])
    assert all(report["stack"][-2:] == ["Traced.rush", "Traced.rushed"] for report in reports)


def test_each_call_is_timed_again_once_they_are_few(any_jdk, jitctl):
    with Jvm(any_jdk, "Traced", C1, [1]) as jvm:
        jvm.run_operations(100_000)
        start_with = ["--latency", "50ms"]
        trace = start_trace(jitctl, jvm, "tiny", *start_with, wait=ONLY_SLOW, guard=[])
        jvm.ask("pause")
        wait_until(lambda: not has_thread(trace.pid, "gaps"), "gaps end")
        _, summary = finish(trace)
    assert summary["slow_only_seconds"] < summary["watched_seconds"]


def has_thread(pid, name):
    return any(path.read_text() == f"{name}\n" for path in Path(f"/proc/{pid}/task").glob("*/comm"))


def test_a_recursive_method_gets_no_gaps(any_jdk, jitctl):
    """An exit could then be that of an outer call, which began in an earlier gap."""
    with Jvm(any_jdk, "Traced", C1) as jvm:
        jvm.ask("warm recurse 8000")
        trace = start_trace(jitctl, jvm, "recurse", "--latency", "50ms", guard=[])
        wait_until(lambda: jvm.ask("warm recurse 8000") and "Backing" in trace.stderr(), "a pause")
        _, summary = finish(trace)
    assert "since it calls itself" in trace.stderr() and summary["slow_only_seconds"] == 0
