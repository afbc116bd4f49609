# SPDX-License-Identifier: MIT
"""
What `tune` costs a JVM that needs nothing of it: H2 and the field trial's applications, or those
that FIELD_APPLICATIONS names.

Runs that follow each other can differ by a fifth, and the cost is about a hundredth. So twins take
turns on the whole machine many times a second, and meet the same noise. The one that waits is
frozen, and its `tune` with it.
"""

import json
import math
import os
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, Iterator, Sequence

from harness import Background, Cgroup, Jitctl
from harness.applications import DATABASE, Application, Running, chosen_applications
from harness.process import cpu_seconds, thread_names

from . import Series, number, print_table

SLICE, SLICE_A_THREAD = 0.05, 100e-6  # freezing wakes every thread
WARM_UP = float(os.environ.get("WARM_UP", 6))  # seconds of each twin's own
PAIRS = int(os.environ.get("PAIRS", 10))
STRETCH, ROUNDS = 1, 8
LEAD = 0.3
MANY_THREADS = 500


@dataclass
class Twin:
    running: Running
    freezer: Cgroup
    pauses: bool = False  # its workers wait, and only its `tune` is frozen

    def operations(self) -> int:
        with self.awake():
            return self.running.jvm.progress().operations

    @contextmanager
    def awake(self) -> Iterator[None]:
        self.freezer.thaw()
        if self.pauses:
            self.running.jvm.ask("resume")
        yield
        if self.pauses:
            self.running.jvm.ask("pause")
        self.freezer.freeze(wait=False)

    def threads(self) -> int:
        return len(thread_names(self.running.jvm.pid))

    def pause_from_now_on(self) -> None:
        """For a JVM that has no more to compile, and too many threads to freeze quickly."""
        self.freezer.remove(self.running.jvm.pid)
        self.running.jvm.ask("pause")
        self.pauses = True


class Tuning:
    """Runs `tune` on request, and adds up what it did."""

    def __init__(self, jitctl: Jitctl) -> None:
        self.jitctl = jitctl
        self.summaries: list[Any] = []

    @contextmanager
    def on(self, twin: Twin) -> Iterator[Background]:
        pid = twin.running.jvm.pid
        with self.jitctl.start("tune", pid, "--json", prefix=twin.freezer.prefix) as tune:
            try:
                yield tune
            finally:
                twin.freezer.thaw()
            used = cpu_seconds(tune.pid)
            summary = json.loads(tune.stop().stderr.splitlines()[-1])["summary"]
        twin.freezer.freeze()
        self.summaries.append({**summary, "cpu_seconds": used})

    def mean(self, key: str) -> float:
        return float(sum(summary[key] for summary in self.summaries)) / len(self.summaries)

    def __str__(self) -> str:
        if not self.mean("stops") + self.mean("abandoned_stops"):
            return "nothing"
        return (
            f"{number(self.mean('off'))} off, {self.mean('promoted'):.2g} promoted, "
            f"{1000 * self.mean('pause_seconds'):.2g} ms stopped"
        )


@contextmanager
def twins(application: Application) -> Iterator[list[Twin]]:
    with ExitStack() as stack:
        pair = []
        for _ in range(2):
            running = stack.enter_context(application.start())
            freezer = stack.enter_context(Cgroup("freezer"))
            freezer.add(running.jvm.pid)
            freezer.freeze()
            pair.append(Twin(running, freezer))
        yield pair


def race(one: Twin, other: Twin, seconds: float) -> float:
    """The first one's speed over the other's. Under quotas there is room for both at once."""
    starts, times = [one.operations(), other.operations()], [0.0, 0.0]
    if one.running.limited:
        with one.awake(), other.awake():
            time.sleep(seconds)
        times = [seconds, seconds]
    length = SLICE + (0 if one.pauses else SLICE_A_THREAD * one.threads())
    while times[1] < seconds:
        for index, twin in enumerate((one, other)):
            with twin.awake():
                start = time.monotonic()
                time.sleep(length)
                times[index] += time.monotonic() - start
    return (one.operations() - starts[0]) / (other.operations() - starts[1]) * times[1] / times[0]


def gain(pair: Sequence[Twin], tuned: int, seconds: float) -> float:
    """The order of turns stays the same, so that any edge in going first falls to each side."""
    ratio = race(pair[0], pair[1], seconds)
    return 1 / ratio if tuned else ratio


def warm_up(application: Application, tuning: Tuning) -> Series:
    """`tune` starts within the time that is measured."""
    ratios = []
    for index in range(PAIRS):
        with twins(application) as pair, tuning.on(pair[index % 2]):
            ratios.append(gain(pair, index % 2, WARM_UP))
    return Series(ratios)


def steady_state(application: Application, tuning: Tuning) -> Series:
    """`tune` changes twins in each round, which cancels how the JIT happened to compile them."""

    def stretch(tuned: int) -> float:
        with tuning.on(pair[tuned]) as tune:
            with pair[tuned].awake():
                tune.wait_for("Tuning")
            gain(pair, tuned, LEAD)
            return gain(pair, tuned, STRETCH)

    with twins(application) as pair:
        for twin in pair:
            with twin.awake():
                twin.running.settle(tuning.jitctl)
            if twin.threads() > MANY_THREADS:
                twin.pause_from_now_on()
        firsts = (index % 2 for index in range(ROUNDS))
        return Series([math.sqrt(stretch(first) * stretch(1 - first)) for first in firsts])


def rows(applications: Sequence[Application], jitctl: Jitctl) -> Iterator[Sequence[object]]:
    everything: tuple[list[float], list[float]] = ([], [])
    for application in applications:
        early, late = Tuning(jitctl), Tuning(jitctl)
        ratios = warm_up(application, early), steady_state(application, late)
        for values, series in zip(everything, ratios):
            values += series.values
        title = f"{application.name}, {application.jdk.version}, {application.kind}"
        used = number(early.mean("cpu_seconds"))
        yield [title, early, used, *figures(ratios[0]), late, *figures(ratios[1])]
    yield ["All", "", "", *figures(Series(everything[0])), "", *figures(Series(everything[1]))]


def figures(ratios: Series) -> list[str]:
    mean, margin = ratios.geometric_mean()
    return [ratios.text("×"), f"{mean:.3f} ± {margin:.3f}"]


def main() -> None:
    os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(1))
    headings = ["Application, JDK, kind", "A run in warm-up", "Its CPU s", "Speed", "Mean"]
    headings += ["At steady state", "Speed", "Mean"]
    with Jitctl() as jitctl:
        print_table(headings, rows(chosen_applications(DATABASE), jitctl))
