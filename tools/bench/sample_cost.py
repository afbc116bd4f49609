# SPDX-License-Identifier: MIT
"""
What one sample costs a thread that is 150 frames deep, and what it costs in all.

In five rounds, the thread notes each gap of 1.5 us or more. Most of what jitctl adds to a bare
interrupt is the copy of the stack, at about 0.2 us a KB. Without BPF, each thread has a clock of
its own. JFR 25 is run but cannot be compared: it gave 550 gaps a second where the others gave about
5,400, so most of its gaps are the machine's own interrupts.
"""

import os
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Callable, ContextManager, Iterator

from harness import Jitctl, Jvm, nearest_jdk
from harness.peers import async_profiler, flight_recording, has_async_profiler
from harness.perf import clock_event

from . import Series, alternate, print_table, process_seconds

FRAMES = 150
PERIOD_MICROS = 200
ROUNDS = 5
QUIET = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,ClockGaps::*"]
STACKS = {
    "compiled": QUIET,
    "interpreted": [*QUIET, "-XX:CompileCommand=exclude,ClockGaps::descend"],
}

# Samples the JVM while it is open, and gives the ids of the other processes that work for that.
Sampling = Callable[[Jvm], ContextManager[list[int]]]


@contextmanager
def bare_interrupt(jvm: Jvm) -> Iterator[list[int]]:
    with ExitStack() as events:
        for cpu in os.sched_getaffinity(jvm.pid):
            events.enter_context(clock_event(cpu, PERIOD_MICROS * 1000))
        yield []


@contextmanager
def with_jitctl(jvm: Jvm, sampler: str = "") -> Iterator[list[int]]:
    with Jitctl() as jitctl:
        jitctl.env["JITCTL_SAMPLER"] = sampler
        record = jitctl.start("record", jvm.pid, "-i", f"{PERIOD_MICROS}us", "--json")
        record.wait_for("recording")
        yield [record.pid]
        profile = record.stop().json()
        deepest = max(len(stack["frames"]) for stack in profile["stacks"])
        if profile["lost"] + profile["failed"] > profile["samples"] / 100 or deepest < FRAMES:
            raise RuntimeError(f"jitctl did not unwind every sample:\n{record.stderr()}")


@contextmanager
def with_async_profiler(jvm: Jvm) -> Iterator[list[int]]:
    with async_profiler(jvm, "-e", "cpu", "-i", f"{PERIOD_MICROS}us"):
        yield []


@contextmanager
def with_jfr(jvm: Jvm) -> Iterator[list[int]]:
    settings = ["+jdk.CPUTimeSample#enabled=true", f"+jdk.CPUTimeSample#throttle={PERIOD_MICROS}us"]
    with flight_recording(jvm, *settings):
        yield []


@dataclass
class Side:
    jvm: Jvm
    sampling: Sampling
    rates: list[float]
    totals: list[float]

    def __call__(self) -> float:
        """The median gap in microseconds. The total adds the CPU time of all other threads."""
        with self.sampling(self.jvm) as helpers:
            self.jvm.ask(f"spin {FRAMES} 150")
            before = sum(map(process_seconds, [self.jvm.pid, *helpers]))
            gaps, median, own = map(int, self.jvm.ask(f"spin {FRAMES} 500").split())
            others = sum(map(process_seconds, [self.jvm.pid, *helpers])) - before - own / 1e9
        self.rates.append(gaps / 0.5)
        self.totals.append(median / 1e3 + others / gaps * 1e6)
        return median / 1e3


def compare(stack: str) -> Iterator[list[object]]:
    jdk = nearest_jdk(25)
    ways: dict[str, Sampling] = {"bare `cpu-clock`": bare_interrupt, "jitctl": with_jitctl}
    ways["jitctl without BPF"] = lambda jvm: with_jitctl(jvm, "perf")
    if has_async_profiler():
        ways["async-profiler"] = with_async_profiler
    if jdk.version >= 25:
        ways["JFR"] = with_jfr

    flags = [*STACKS[stack], "-XX:FlightRecorderOptions=stackdepth=2048"]
    with Jvm(jdk, "ClockGaps", flags if jdk.version >= 25 else STACKS[stack]) as jvm:
        sides = [Side(jvm, sampling, [], []) for sampling in ways.values()]
        gaps = alternate(*sides, rounds=ROUNDS)
    for name, side, gap in zip(ways, sides, gaps):
        total = Series(side.totals)
        yield [
            stack,
            name,
            Series(side.rates).median,
            gap.text(" µs"),
            (gaps[1] / gap).text("×"),
            total.text(" µs"),
            (Series(sides[1].totals) / total).text("×"),
        ]


def main() -> None:
    headings = ["Frames", "Sampler", "Gaps a second", "Median gap", "jitctl's over it"]
    rows = (row for stack in STACKS for row in compare(stack))
    print_table([*headings, "With other threads' CPU", "jitctl's over it"], rows)
