# SPDX-License-Identifier: MIT
"""
Whether a JVM that jitctl has changed during its warm-up still reaches the peak of untouched twins.

Two JVMs that were left alone can differ by a tenth, so several are compared. Speed is operations a
CPU second of the worker, and the JVMs take turns, so that they meet the same noise.

`patch --all --force` or `tune` is in force for 3 s of CPU time. Once warm, the JVM is compared with
three twins, in nine turns. LateHeat is the path that turns hot only later.
"""

import statistics
import time
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Callable, ContextManager, Iterator, Sequence

from harness import Jitctl, Jvm, nearest_jdk
from harness.turns import starved

from . import Series, alternate, print_table

FROZEN, TURN = 3, 0.3  # CPU seconds
WARM_UP = {"H2": 24, "Rhino": 24, "Javac": 54}  # after 24 s, javac is still a fifth below its peak
TWINS, ROUNDS = 3, 9

Treatment = Callable[[Jitctl, Jvm], ContextManager[object]]


@contextmanager
def patched(jitctl: Jitctl, jvm: Jvm) -> Iterator[None]:
    jitctl("patch", jvm.pid, "--all", "--force", "--max-pause", "2s")
    yield
    jitctl("restore", jvm.pid)


@contextmanager
def tuned(jitctl: Jitctl, jvm: Jvm) -> Iterator[None]:
    """The cold rule applies at once, as it does in a `tune` that has run for a minute."""
    with jitctl.start("tune", jvm.pid, "--age-cutoff", 0, "--batch", 1) as tune:
        tune.wait_for("Tuning")
        yield
        tune.stop()


@contextmanager
def tuned_while_starved(jitctl: Jitctl, jvm: Jvm) -> Iterator[None]:
    with tuned(jitctl, jvm):
        with starved(jvm.thread_ids("C2 CompilerThread")):
            yield
        jvm.run_cpu_seconds(FROZEN)


def untouched(jitctl: Jitctl, jvm: Jvm) -> ContextManager[None]:
    return nullcontext()


TREATMENTS: dict[str, tuple[Treatment, float]] = {
    "patch at the start": (patched, 0),
    "at 2 s": (patched, 2),
    "at 6 s": (patched, 6),
    "tune at the start": (tuned, 0),
    "starved, at 1 s": (tuned_while_starved, 1),
}


def warmed(stack: ExitStack, jitctl: Jitctl, name: str, treatment: Treatment, at: float) -> Jvm:
    """On one CPU, where an idle optimiser does starve."""
    flags, prefix = ["-XX:ActiveProcessorCount=2", "-Xms512m", "-Xmx512m"], ["taskset", "-c", "0"]
    jvm = stack.enter_context(Jvm(nearest_jdk(17), name, flags, [1], prefix=prefix))
    jvm.run_cpu_seconds(at)
    with treatment(jitctl, jvm):
        jvm.run_cpu_seconds(FROZEN)
    jvm.run_cpu_seconds(WARM_UP[name] - jvm.cpu_seconds(), timeout=600)
    jvm.ask("pause")
    return jvm


def speed(jvm: Jvm) -> float:
    worker = jvm.thread_id("worker-")
    operations, start = jvm.progress().operations, jvm.cpu_seconds(worker)
    jvm.ask("resume")
    jvm.run_cpu_seconds(TURN)
    jvm.ask("pause")
    return (jvm.progress().operations - operations) / (jvm.cpu_seconds(worker) - start)


def shares(speeds: Sequence[Series]) -> list[str]:
    """The first are the untouched."""
    usual = Series([statistics.median(each) for each in zip(*(s.values for s in speeds[:TWINS]))])
    spread = Series([(series / usual).median for series in speeds[:TWINS]])
    return [spread.text("×"), *((series / usual).text("×") for series in speeds[TWINS:])]


def application(jitctl: Jitctl, name: str) -> Sequence[object]:
    with ExitStack() as stack:
        plan = [*[(untouched, 0.0)] * TWINS, *TREATMENTS.values()]
        # The untouched are warmed among the others, since the machine's load drifts.
        order = sorted(range(len(plan)), key=lambda index: index % TWINS)
        made = {index: warmed(stack, jitctl, name, *plan[index]) for index in order}
        jvms = [made[index] for index in range(len(plan))]
        speeds = alternate(*(partial(speed, jvm) for jvm in jvms), rounds=ROUNDS)
    return [name, *shares(speeds)]


def late_heat(jitctl: Jitctl, early: str) -> Sequence[object]:
    with ExitStack() as stack:
        jvms = []
        for treatment in [*[untouched] * TWINS, patched, tuned]:
            jvms.append(stack.enter_context(Jvm(nearest_jdk(17), "LateHeat")))
            jvms[-1].ask(early)
            with treatment(jitctl, jvms[-1]):
                time.sleep(2)
                jvms[-1].ask("hot 30000000")
            jvms[-1].ask("hot 30000000")
        sides = (partial(lambda jvm: 1 / int(jvm.ask("hot 20000000")), jvm) for jvm in jvms)
        speeds = alternate(*sides, rounds=ROUNDS)
    return [early, *shares(speeds)]


def main() -> None:
    with Jitctl() as jitctl:
        profiles = ("early 700 true", "early 3500 false")
        rows = (late_heat(jitctl, early) for early in profiles)
        print_table(["LateHeat after", "Untouched", "patch", "tune"], rows)
        rows = (application(jitctl, name) for name in ("H2", "Rhino", "Javac"))
        print_table(["Application", "Untouched", *TREATMENTS], rows)
