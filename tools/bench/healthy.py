# SPDX-License-Identifier: MIT
"""
What `tune` costs a JVM that needs nothing of it: H2 and the field trial's applications, or those
that FIELD_APPLICATIONS names.

Runs that follow each other can differ by a fifth, and the cost is about a hundredth. So twins take
turns on the whole machine many times a second, and meet the same noise. The one that waits is
frozen, and its `tune` with it.

A turn lasts 50 ms. A mean is geometric, with two standard errors. Sampling interrupts reach both
twins, so their cost is left out.

Warm-up is the first WARM_UP seconds (6) of PAIRS fresh pairs (10), and includes `tune`'s start, of
which loading its BPF programs is a third of the CPU time. The twin that is behind then runs on, and
their times for the same work are compared. It takes about a hundred pairs to tell 3%. At steady
state `tune` changes twins within each of eight rounds, which cancels how the JIT happened to
compile them.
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
LEAD, GLANCE = 0.3, 0.01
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


@dataclass
class Runner:
    """What a twin has done since a race began, and in how many seconds of its own."""

    twin: Twin
    start: int
    seconds: float = 0

    def work(self) -> int:
        return self.twin.operations() - self.start

    def take_turn(self, length: float) -> None:
        with self.twin.awake():
            start = time.monotonic()
            time.sleep(length)
            self.seconds += time.monotonic() - start

    def seconds_for(self, goal: int) -> float:
        """Runs on until it has done that much. Asking for its progress takes its time too."""
        with self.twin.awake():
            start = time.monotonic()
            while self.twin.running.jvm.progress().operations - self.start < goal:
                time.sleep(GLANCE)
            return self.seconds + time.monotonic() - start


def race(pair: Sequence[Twin], seconds: float) -> list[Runner]:
    """
    The order of turns stays the same, so that any edge in going first falls to each side. Under
    quotas there is room for both at once.
    """
    runners = [Runner(twin, twin.operations()) for twin in pair]
    if pair[0].running.limited:
        with pair[0].awake(), pair[1].awake():
            time.sleep(seconds)
        runners[0].seconds = runners[1].seconds = seconds
    length = SLICE + (0 if pair[0].pauses else SLICE_A_THREAD * pair[0].threads())
    while runners[1].seconds < seconds:
        for runner in runners:
            runner.take_turn(length)
    return runners


def gain(pair: Sequence[Twin], tuned: int, seconds: float) -> float:
    speeds = [runner.work() / runner.seconds for runner in race(pair, seconds)]
    return speeds[tuned] / speeds[1 - tuned]


def warm_up(application: Application, tuning: Tuning) -> Series:
    """
    `tune` starts within the time that is measured. A JVM gets many times faster in these seconds,
    so a small delay makes a large gap in the work done. Times for the same work are compared.
    """
    ratios = []
    for index in range(PAIRS):
        tuned = index % 2
        with twins(application) as pair, tuning.on(pair[tuned]):
            runners = race(pair, WARM_UP)
            goal = max(runner.work() for runner in runners)
            times = [runner.seconds_for(goal) for runner in runners]
            ratios.append(times[1 - tuned] / times[tuned])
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
