# SPDX-License-Identifier: MIT
"""
`tune` on H2 with two threads and default flags but too little CPU, against an untouched twin.

There are three rounds. C2 is starved by putting its thread in the idle scheduling class.
"""

import json
import statistics
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Callable, Iterator, Sequence

from harness import Background, Cgroup, Jitctl, Jvm, nearest_jdk
from harness.process import cpu_seconds
from harness.turns import starved, turn

from . import Series, alternate, print_table

TICK = 0.25
WARM_UP = 8
QUOTA_WARM_UP = 14


def start(workload: str = "H2", args: Sequence[object] = (), prefix: Sequence[str] = ()) -> Jvm:
    return Jvm(nearest_jdk(17), workload, [], args, prefix=prefix)


def starve_and_feed(stack: ExitStack, tuned: bool) -> tuple[float, Jvm]:
    """The workers never rest here, since the starved thread would get the CPU that they leave."""
    jitctl = stack.enter_context(Jitctl())
    jvm = stack.enter_context(Jvm(nearest_jdk(17), "H2", wait_ready=False))
    with starved([jvm.thread_id("C2 CompilerThread")]):
        jvm.wait_ready()
        if tuned:
            jitctl.start("tune", jvm.pid)
        time.sleep(4)
        hungry = jvm.throughput(2)
    time.sleep(WARM_UP + 2)
    jvm.ask("pause")
    return hungry, jvm


def starvation(rounds: int = 3) -> Iterator[list[object]]:
    hungry: dict[bool, list[float]] = {True: [], False: []}
    peaks: dict[bool, list[float]] = {True: [], False: []}
    for number in range(rounds):
        with ExitStack() as stack:
            order = (True, False) if number % 2 else (False, True)
            twins = [starve_and_feed(stack, tuned) for tuned in order]
            rates = alternate(*(partial(turn, jvm, TICK) for _, jvm in twins), rounds=9)
            for tuned, (rate, _), peak in zip(order, twins, rates):
                hungry[tuned].append(rate)
                peaks[tuned].append(peak.median)
    yield row("C2 starved: operations a second", Series(hungry[True]), Series(hungry[False]))
    yield row("C2 running again: operations a second", Series(peaks[True]), Series(peaks[False]))


def both(measure: Callable[[bool], Sequence[float]], rounds: int) -> list[tuple[Series, Series]]:
    """For each figure that `measure` returns: its series with `tune`, and without."""
    results: dict[bool, list[Sequence[float]]] = {True: [], False: []}
    for number in range(rounds):
        for tuned in (True, False) if number % 2 else (False, True):
            results[tuned].append(measure(tuned))
    columns = zip(zip(*results[True]), zip(*results[False]))
    return [(Series(with_tune), Series(without)) for with_tune, without in columns]


def row(title: str, with_tune: Series, without: Series) -> list[object]:
    return [title, without, with_tune, (with_tune / without).text("×")]


def curve(jvm: Jvm, seconds: float) -> list[float]:
    return [jvm.throughput(TICK) for _ in range(round(seconds / TICK))]


def time_to_peak(rates: Sequence[float]) -> float:
    """Until a whole second first reaches 90% of the best one."""
    width = round(1 / TICK)
    means = [statistics.mean(rates[i : i + width]) for i in range(len(rates) - width + 1)]
    return next(i for i, mean in enumerate(means) if mean >= 0.9 * max(means)) * TICK + 0.5


def doings(tune: Background | None) -> tuple[float, float, float]:
    """Ends `tune`. Gives its CPU seconds, its stops, and those that it abandoned."""
    if not tune:
        return 0, 0, 0
    used = cpu_seconds(tune.pid)
    summary = json.loads(tune.stop().stderr.splitlines()[-1])["summary"]
    return used, summary["stops"], summary["abandoned_stops"]


def doings_rows(case: str, figures: Sequence[tuple[Series, Series]]) -> Iterator[list[object]]:
    titles = ("CPU seconds of `tune`", "stops", "abandoned stops")
    for title, (with_tune, _) in zip(titles, figures, strict=True):
        yield [f"{case}: {title}", "-", with_tune, "-"]


@contextmanager
def under_quota(
    tuned: bool, workload: str = "H2", args: Sequence[object] = ()
) -> Iterator[tuple[Jvm, Background | None]]:
    with ExitStack() as stack:
        jitctl, group = stack.enter_context(Jitctl()), stack.enter_context(Cgroup("cpu"))
        group.limit_cpu(1)
        jvm = stack.enter_context(start(workload, args, group.prefix))
        yield jvm, jitctl.start("tune", jvm.pid, "--json") if tuned else None


def warm_up(tuned: bool) -> Sequence[float]:
    with under_quota(tuned) as (jvm, tune):
        rates = curve(jvm, QUOTA_WARM_UP)
        return time_to_peak(rates), sum(rates) * TICK, *doings(tune)


def tail_latency(tuned: bool) -> Sequence[float]:
    with under_quota(tuned, "Paced", [2, 15]) as (jvm, tune):
        time.sleep(10)
        return int(jvm.ask("p99")) / 1e6, *doings(tune)


def quota(rounds: int = 3) -> Iterator[list[object]]:
    seconds, operations, *others = both(warm_up, rounds)
    yield row("One CPU's quota: seconds to 90% of peak", *seconds)
    yield row(f"One CPU's quota: operations in the first {QUOTA_WARM_UP} s", *operations)
    yield from doings_rows("One CPU's quota", others)


def paced(rounds: int = 3) -> Iterator[list[object]]:
    latency, *others = both(tail_latency, rounds)
    yield row("One CPU's quota, 30 requests a second: 99th percentile, ms", *latency)
    yield from doings_rows("One CPU's quota, 30 requests a second", others)


def main() -> None:
    parts = (starvation, quota, paced)
    rows = (line for part in parts for line in part())
    print_table(["Case", "Untouched", "Under `tune`", "Ratio"], rows)
