# SPDX-License-Identifier: MIT
"""
`record -e wall`: how true its split is, and what it costs beside async-profiler's wall mode.

For the split, a thread computes, sleeps, reads a loopback socket and waits for a monitor, for about
20%, 30%, 10% and 40% of 15 s. Its own clock is the truth. For the sleepers, the cost is the CPU
time that is added in the JVM and the profiler together, over 4 s after the first second. For the
switches, two threads on one CPU pass a byte to and fro, in 21 rounds.
"""

import json
import time
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Iterator

from harness import Jitctl, Jvm, find_jdks, nearest_jdk
from harness.exporter import Exporter
from harness.peers import async_profiler, has_async_profiler

from . import Series, alternate, print_table, process_seconds
from .sample_cost import Sampling

PHASES = ["compute", "sleep", "read", "enter"]
SLEEPERS = 2000
SECONDS = 4


def split_row(jvm: Jvm, jitctl: Jitctl) -> list[object]:
    """At the default interval, against the worker's own clock."""
    jvm.run_operations(10)
    before = json.loads(jvm.ask("times"))
    profile = jitctl.json("record", "-e", "wall", "-d", 15, jvm.pid)
    own = [b - a for a, b in zip(before, json.loads(jvm.ask("times")))]
    sampled = [
        sum(
            stack["value"]
            for stack in profile["stacks"]
            if any(frame["name"] == f"Phases.{phase}" for frame in stack["frames"])
        )
        for phase in PHASES
    ]
    shares = [[100 * part / sum(times) for part in times] for times in (own, sampled)]
    return [
        *(" / ".join(f"{share:.1f}" for share in each) for each in shares),
        f"{max(abs(a - b) for a, b in zip(*shares)):.1f}",
        profile["lost"],
    ]


def split_rows() -> Iterator[list[object]]:
    for jdk in find_jdks():
        for millis in (30, 1):
            with Jitctl() as jitctl, Jvm(
                jdk, "Phases", [], [millis, "monitor", "sleeps", 0]
            ) as jvm:
                yield [jdk.version, f"{millis} ms", *split_row(jvm, jitctl)]


@contextmanager
def with_record(interval: str, jvm: Jvm) -> Iterator[list[int]]:
    with Jitctl() as jitctl:
        record = jitctl.start("record", "-e", "wall", "-i", interval, "--json", jvm.pid)
        record.wait_for("recording")
        yield [record.pid]
        profile = record.stop().json()
        if profile["lost"] + profile["failed"] > profile["samples"] / 100:
            raise RuntimeError(f"jitctl did not unwind every sample:\n{record.stderr()}")


@contextmanager
def with_exporter(jvm: Jvm) -> Iterator[list[int]]:
    with Jitctl() as jitctl, Exporter(jitctl, "--pid", jvm.pid) as exporter:
        exporter.wait_for("jvm_up")
        yield [exporter.run.pid]


@contextmanager
def with_peer(interval: str, jvm: Jvm) -> Iterator[list[int]]:
    with async_profiler(jvm, "-e", "wall", "-i", interval):
        yield []


def samplers(interval: str) -> dict[str, Sampling]:
    ways: dict[str, Sampling] = {
        "none": lambda _: nullcontext([]),
        "jitctl": partial(with_record, interval),
    }
    if has_async_profiler():
        ways["async-profiler"] = partial(with_peer, interval)
    return ways


def sleeper_rows() -> Iterator[list[object]]:
    def switches() -> int:
        tasks = (Path(f"/proc/{jvm.pid}/task/{tid}/schedstat") for tid in sleepers)
        return sum(int(task.read_text().split()[2]) for task in tasks)

    def share(name: str) -> float:
        before = switches()
        with ways[name](jvm) as helpers:
            time.sleep(1)
            starts[name].append(sum(map(process_seconds, helpers)))
            start, used = time.monotonic(), -sum(map(process_seconds, [jvm.pid, *helpers]))
            time.sleep(SECONDS)
            used += sum(map(process_seconds, [jvm.pid, *helpers]))
            elapsed = time.monotonic() - start
        woken[name].append(switches() - before)
        return used / elapsed

    ways = samplers("50ms")
    woken: dict[str, list[float]] = {name: [] for name in ways}
    starts: dict[str, list[float]] = {name: [] for name in ways}
    with Jvm(nearest_jdk(17), "Phases", [], [30, "monitor", "sleeps", SLEEPERS]) as jvm:
        jvm.ask("pause")
        sleepers = jvm.thread_ids("sleeper")
        none, *shares = alternate(*(partial(share, name) for name in ways))
    added = [Series([a - b for a, b in zip(each.values, none.values)]) for each in shares]
    for name, each in zip(list(ways)[1:], added):
        first = Series(starts[name]).text(" ms", 1000) if any(starts[name]) else ""
        yield [name, each.text("%", 100), (added[0] / each).text("×"), Series(woken[name]), first]


def switch_rows() -> Iterator[list[object]]:
    """Two threads that do nothing but pass a byte to and fro, on one CPU."""

    def speed(sampling: Sampling) -> float:
        with sampling(jvm):
            time.sleep(0.5)
            return jvm.throughput(0.5)

    ways = samplers("10ms")
    ways["jitctl exporter"] = with_exporter
    args = [0, "lock", "sleeps", 0]
    with Jvm(nearest_jdk(17), "Phases", [], args, prefix=["taskset", "-c", "0"]) as jvm:
        jvm.run_operations(200_000)
        speeds = alternate(*(partial(speed, sampling) for sampling in ways.values()), rounds=21)
    for name, each in zip(ways, speeds):
        yield [name, each, (each / speeds[0]).text("%", 100)]


def main() -> None:
    headings = ["JDK", "A sleep lasts", "Own clock (%)", "jitctl (%)", "Largest gap", "Lost"]
    print_table(headings, split_rows())
    headings = ["Sampler", "Added, of one core", "jitctl's over it", "Wake-ups", "First second"]
    print_table(headings, sleeper_rows())
    print_table(["Sampler", "Round trips a second", "Of the speed without"], switch_rows())
