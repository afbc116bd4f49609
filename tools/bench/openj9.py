# SPDX-License-Identifier: MIT
"""
What patching gains on OpenJ9, and how true its stacks are. JITCTL_TEST_JDKS must name one.

JProfiling is on and recompilation is inhibited. Two threads run five alternating rounds of 1 s,
after 15 s (Loop) or 60 s (H2) of CPU time. H2's figure with blocks and values off is from nine
rounds after 70 s. `record` runs for 3 s, and failed stacks are a share of the worker's samples. The
split is of three loops in three methods.

The figures under class churn are those of the live tests `-k class_churn`, with JITCTL_STRESS=full.
"""

import os
from functools import partial
from typing import Callable, Iterator, Sequence

from harness import Jdk, Jitctl, Jvm, find_openj9s, jprofiled

from . import alternate, print_table

WARM_UP_SECONDS = {"Loop": 15, "H2": int(os.environ.get("JITCTL_WARM_UP", 60))}


def throughput(jitctl: Jitctl, jvm: Jvm, kind: Sequence[str]) -> float:
    jitctl("restore", jvm.pid)
    if kind:
        jitctl("patch", jvm.pid, "--all", *kind)
    return jvm.throughput(1)


def rows(jdk: Jdk) -> Iterator[Sequence[object]]:
    for workload, seconds in WARM_UP_SECONDS.items():
        with Jitctl() as jitctl, jprofiled(jdk, workload, [2]) as jvm:
            jvm.run_cpu_seconds(seconds, timeout=600)
            kinds = [[], ["--kind", "blocks"], ["--kind", "both"]]
            on, blocks, both = alternate(*(partial(throughput, jitctl, jvm, k) for k in kinds))
            status = jitctl.json("status", jvm.pid)
            gains = [(side / on).text("×") for side in (blocks, both)]
            yield workload, status["sites"], status["refused_sites"], *gains


def stack_rows(jdk: Jdk) -> Iterator[Sequence[object]]:
    """With default flags. Shares are of the workers' samples, and any failure counts as theirs."""
    flags = ["-Xshareclasses:none"]

    def record(jvm: Jvm) -> Callable[[str], int]:
        stacks = jitctl.json("record", "-d", "3", "-i", "530us", jvm.pid)["stacks"]
        return lambda name: sum(
            stack["count"] for stack in stacks if any(f["name"] == name for f in stack["frames"])
        )

    with Jitctl() as jitctl:
        with Jvm(jdk, "Scenes", flags, [1, "split"]) as jvm:
            jvm.run_cpu_seconds(8)
            samples = record(jvm)
            parts = (samples(f"Scenes.{name}") for name in ("sixty", "thirty", "ten"))
            shares = (f"{100 * part / samples('Scenes.split'):.1f}" for part in parts)
            yield "A 60/30/10 split", "/".join(shares)
        with Jvm(jdk, "H2", flags, [1]) as jvm:
            for phase, seconds in {"starting": 0, "warm": 25}.items():
                jvm.run_cpu_seconds(seconds)
                samples = record(jvm)
                failed, whole = samples("[failed]"), samples("Workload$Worker.run")
                yield f"Failed stacks of H2, {phase}", f"{failed / (failed + whole):.2%}"


def main() -> None:
    if not find_openj9s():
        print("Not run: JITCTL_TEST_JDKS names no OpenJ9.\n")
        return
    headings = ["Workload", "Sites", "Refused", "Blocks off", "Blocks and values off"]
    print_table(headings, rows(find_openj9s()[0]))
    print_table(["Measure", "Result"], stack_rows(find_openj9s()[0]))
