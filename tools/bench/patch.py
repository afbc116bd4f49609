# SPDX-License-Identifier: MIT
"""
What switching counters off wins in a JVM that is held in tier 3, and what `patch` costs.

Each of two threads is pinned to a CPU, and the sides take seven turns of 0.25 s. What counters cost
depends on how far apart the host puts the two CPUs, so the share of tier 1 is the steadier figure.

Patched code keeps tier 3's layout, which is 2.2 times as large as tier 1's. With no profiling code
at all it reaches 95% of tier 1. No-ops over whole sites would help Loop, but add only 2% to H2, and
a stopped thread could be inside one. Removing the loads of the profile's address gains one point,
and is unsafe.
"""

import json
import time
from contextlib import ExitStack
from functools import partial
from typing import Iterator

from harness import TIER3, Jdk, Jitctl, Jvm, application, find_jdks, nearest_jdk
from harness.turns import pin_workers, turn

from . import Series, alternate, print_table, run_measured

TURN = 0.25
ROUNDS = 7


def warmed(stack: ExitStack, jdk: Jdk, workload: str, flag: str, seconds: float) -> Jvm:
    jvm = stack.enter_context(Jvm(jdk, workload, [flag]))
    pin_workers(jvm)
    time.sleep(seconds)
    jvm.ask("pause")
    return jvm


def gains(jitctl: Jitctl, jdk: Jdk, workload: str) -> list[object]:
    """One JVM is measured untouched, patched and under `tune`; one in tier 1 is the limit."""
    warm_up = 0.5 if workload == "Loop" else 3
    with ExitStack() as stack:
        limit = warmed(stack, jdk, workload, "-XX:TieredStopAtLevel=1", warm_up / 2)
        jvm = warmed(stack, jdk, workload, TIER3, warm_up)

        def patched() -> float:
            jitctl("patch", jvm.pid, "--all")
            rate = turn(jvm, TURN)
            jitctl("restore", jvm.pid)
            return rate

        sides = partial(turn, jvm, TURN), patched, partial(turn, limit, TURN)
        untouched, off, tier1 = alternate(*sides, rounds=ROUNDS)
        with jitctl.start("tune", jvm.pid):
            turn(jvm, 1 + warm_up / 2)
            tuned = Series([turn(jvm, TURN) for _ in range(ROUNDS)])
    return [
        workload,
        jdk.version,
        (off / untouched).text("×"),
        (tuned / untouched).text("×"),
        (off / tier1).text("%", 100),
    ]


def costs(jitctl: Jitctl) -> Iterator[list[object]]:
    with ExitStack() as stack:
        jvm = warmed(stack, nearest_jdk(17), "H2", TIER3, 2)
        runs = []
        for _ in range(ROUNDS):
            command = [jitctl.path, "patch", jvm.pid, "--all", "--json"]
            runs.append(run_measured(command, jitctl.env))
            jitctl("restore", jvm.pid)
    results = [json.loads(run.stdout) for run in runs]
    yield [
        f"{results[-1]['methods']:,}",
        f"{results[-1]['sites']:,}",
        f"{results[-1]['refused_sites']:,}",
        Series([run.seconds for run in runs]).text(" s"),
        Series([result["longest_pause_seconds"] for result in results]).text(" ms", 1000),
        Series([run.peak_megabytes for run in runs]).text(" MB"),
    ]


def main() -> None:
    with Jitctl() as jitctl:
        cases = [(jdk, "Loop") for jdk in find_jdks()]
        cases += [(jdk, application(jdk)) for jdk in find_jdks()]
        print_table(
            ["Workload", "JDK", "`patch --all`", "`tune`", "Patched, as a share of tier 1"],
            (gains(jitctl, *case) for case in cases),
        )
        print_table(["Methods", "Sites", "Refused", "Time", "Pause", "Memory"], costs(jitctl))
