# SPDX-License-Identifier: MIT
"""
What `trace` adds to a call below the threshold, and what its guard leaves of a JVM's speed.

There are five rounds, on a method that is not inlined. jitctl's own CPU time is included. In each
round, 100 calls of 15 ms and as many of 5 ms are planted among hundreds of millions that take
nanoseconds.
"""

import os
from contextlib import ExitStack
from functools import partial
from typing import Callable, Iterator

from harness import Jitctl, Jvm, nearest_jdk, wait_until
from harness.calls import logged
from harness.peers import async_profiler, flight_recording, has_async_profiler
from harness.perf import breakpoint_event

from . import Series, alternate, print_table, process_seconds

FLAGS = ["-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Traced::tiny"]
BUSY_CALLS, FAST_CALLS, SLOW_CALLS = 100_000_000, 3_000_000, 20_000
SLOW = 15_000_000  # nanoseconds
DROP_FRAME = bytes.fromhex("4883c4105d")  # add rsp, 16; pop rbp


def nanos_a_call(jvm: Jvm, calls: int) -> float:
    return float(jvm.ask(f"time {calls}"))


def warm(jvm: Jvm) -> Jvm:
    for _ in range(200):
        nanos_a_call(jvm, 5000)
    return jvm


def with_bare_breakpoints(jvm: Jvm) -> float:
    body = next(m for m in jvm.codelist() if (m.name, m.tier, m.state) == ("Traced.tiny", 4, 0))
    with open(f"/proc/{jvm.pid}/mem", "rb") as memory:
        code = os.pread(memory.fileno(), body.code_end - body.code_begin, body.code_begin)
    with ExitStack() as events:
        for offset in (0, code.index(DROP_FRAME) + len(DROP_FRAME)):
            for cpu in os.sched_getaffinity(jvm.pid):
                events.enter_context(breakpoint_event(-1, body.code_begin + offset, cpu))
        nanos = nanos_a_call(jvm, SLOW_CALLS)
    return nanos


def with_jitctl(jvm: Jvm, jitctl: Jitctl) -> float:
    options = ["--latency", "1s", "--max-overhead", "100%", "--json", "--summary"]
    trace = jitctl.start("trace", jvm.pid, "Traced.tiny", *options)
    trace.wait_for("Watching")
    nanos = nanos_a_call(jvm, SLOW_CALLS)
    if trace.stop().json()["summary"]["timed"] != SLOW_CALLS:
        raise RuntimeError(f"jitctl did not time every call:\n{trace.stderr()}")
    return nanos


def with_gaps(jvm: Jvm, jitctl: Jitctl) -> float:
    """With jitctl's own CPU time, which may be on another CPU."""
    with jitctl.start("trace", jvm.pid, "Traced.tiny") as trace:
        wait_until(lambda: jvm.ask("time 100000") and "Only slow" in trace.stderr(), "gaps begin")
        before = process_seconds(trace.pid)
        nanos = nanos_a_call(jvm, BUSY_CALLS)
        nanos += (process_seconds(trace.pid) - before) * 1e9 / BUSY_CALLS
        if "Backing off" in trace.stop().stderr:
            raise RuntimeError(f"jitctl did not watch all the time:\n{trace.stderr()}")
    return nanos


def cost_of_a_call(jitctl: Jitctl) -> None:
    jdk = nearest_jdk(25)
    with ExitStack() as stack:

        def new_jvm() -> Jvm:
            return stack.enter_context(Jvm(jdk, "Traced", FLAGS))

        jvm = warm(new_jvm())
        sides: dict[str, Callable[[], float]] = {
            "nothing": partial(nanos_a_call, jvm, BUSY_CALLS),
            "two bare breakpoints": partial(with_bare_breakpoints, jvm),
            "jitctl, timing each call": partial(with_jitctl, jvm, jitctl),
            "jitctl, with its defaults": partial(with_gaps, jvm, jitctl),
        }
        # These rewrite the class, so each has a JVM of its own.
        if jdk.version >= 25:
            settings = ["enabled=true", "filter=Traced::tiny", "threshold=1s"]
            jvm = new_jvm()
            stack.enter_context(flight_recording(jvm, *(f"+jdk.MethodTrace#{s}" for s in settings)))
            sides["JFR method tracing"] = partial(nanos_a_call, warm(jvm), FAST_CALLS)
        if has_async_profiler():
            jvm = new_jvm()
            stack.enter_context(async_profiler(jvm, "--trace", "Traced.tiny:1s"))
            sides["async-profiler"] = partial(nanos_a_call, warm(jvm), FAST_CALLS)
        results = alternate(*sides.values())
    print_table(
        ["Traced by", "A call takes", "Over two bare breakpoints"],
        ([name, s.text(" ns"), (s / results[1]).text("×")] for name, s in zip(sides, results)),
    )


def speed_under_the_guard(jitctl: Jitctl) -> None:
    watched = []

    def traced(jvm: Jvm) -> float:
        trace = jitctl.start("trace", jvm.pid, "Traced.tiny", "--json", "--summary")
        trace.wait_for("Watching")
        speed = jvm.throughput(2)
        summary = trace.stop().json_lines()[-1]["summary"]
        watched.append(summary["watched_seconds"] / summary["elapsed_seconds"])
        return speed

    with Jvm(nearest_jdk(25), "Traced", FLAGS, [2]) as jvm:
        jvm.run_operations(1_000_000)
        free, guarded = alternate(partial(jvm.throughput, 1), partial(traced, jvm))
    print_table(
        ["Calls a second, on two threads", "Speed while traced", "Time watched"],
        [[free.text("M", 100 / 1e6), (guarded / free).text("×"), Series(watched).text("%", 100)]],
    )


def planted_rounds(jitctl: Jitctl, jvm: Jvm) -> Iterator[list[object]]:
    for _ in range(5):
        with jitctl.start("trace", jvm.pid, "Traced.rushed", "--latency", "10ms", "--json") as run:
            wait_until(lambda: jvm.ask(f"rush 2 1 {SLOW}") and "Only slow" in run.stderr())
            log = logged(jvm.ask(f"rush 101 1 {SLOW}"))[2:]  # a new thread is not seen at once
            reports = [
                it for it in run.stop().json_lines() if it.get("start", 0) > log[0].before - 0.002
            ]
        planted = [call for call in log if call.spin + call.sleep > SLOW / 2e9]
        close = [c for c in planted if any(map(c.is_close_to, filter(c.is_told_by, reports)))]
        truly_slow = [call for call in log if call.after - call.before >= 0.010]
        yield [
            len(planted),
            sum(any(map(call.is_told_by, reports)) for call in planted),
            len(close),
            sum(not any(call.is_told_by(it) for call in truly_slow) for it in reports),
        ]


def planted_calls(jitctl: Jitctl) -> None:
    """Calls of 15 ms, as many of 5 ms, and hundreds of millions that take nanoseconds."""
    flags = [*FLAGS, "-XX:CompileCommand=dontinline,Traced::rushed"]
    with Jvm(nearest_jdk(25), "Traced", flags) as jvm:
        jvm.ask("rush 4000 1 20000")
        headings = ["Slow calls planted", "Reported", "Within 1 ms or 10%", "Other reports"]
        print_table(headings, planted_rounds(jitctl, jvm))


def main() -> None:
    with Jitctl() as jitctl:
        cost_of_a_call(jitctl)
        speed_under_the_guard(jitctl)
        planted_calls(jitctl)
