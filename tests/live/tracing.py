# SPDX-License-Identifier: MIT
"""Runs `trace` on the workload Traced, and matches its reports with that workload's own log."""

from harness.calls import CLOCK_ERROR, logged

LATENCY = 0.002
TRACED = ["handle", "locked", "manyExits", "recurse", "rushed", "tiny"]
STEADY = ["-Xbatch", "-XX:CompileCommand=quiet"]
STEADY += [f"-XX:CompileCommand=dontinline,Traced::{name}" for name in TRACED]
C1 = [*STEADY, "-XX:TieredStopAtLevel=1"]
# The guard goes by the clock, so one hit during which the host takes the CPU away would set it off.
UNGUARDED = ["--max-overhead", "100%"]


def run_calls(jvm, method, count=60, threads=2, kind="platform"):
    return logged(jvm.ask(f"run {method} {count} {threads} {kind}"))


def warm(jvm, method, count, kind="platform"):
    """A first run loads classes, which may discard bodies, so it comes before the compilation."""
    run_calls(jvm, method, count=7, threads=1, kind=kind)
    jvm.ask(f"warm {method} {count}")


def start_trace(jitctl, jvm, method, *options, wait="Watching", holder="Traced", guard=UNGUARDED):
    options = ["--latency", "2ms", "--json", "--summary", *guard, *options]
    trace = jitctl.start("trace", jvm.pid, f"{holder}.{method}", *options)
    trace.wait_for(wait)
    return trace


def finish(trace, log=()):
    """The reports since the log began, and the summary."""
    result = trace.stop()
    print(result.stderr)
    *reports, last = result.json_lines()
    since = min((call.before for call in log), default=0) - CLOCK_ERROR
    return [report for report in reports if report["start"] >= since], last["summary"]


def pair(reports, log):
    """Each report with its call. Fails for one that tells of no call, or of a quick one."""
    pairs = []
    for report in reports:
        calls = [call for call in log if call.is_told_by(report)]
        assert calls, f"no call matches {report}"
        assert report["duration_seconds"] >= LATENCY
        pairs.append((report, calls))
    return [(report, calls[0]) for report, calls in pairs]


def slow_calls(log):
    return [call for call in log if call.left - call.entered >= LATENCY]


def unreported(reports, log):
    return [call for call in slow_calls(log) if not any(map(call.is_told_by, reports))]
