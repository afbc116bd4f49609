# SPDX-License-Identifier: MIT
"""
`record -e alloc`: its accuracy, its cost, and its stacks beside async-profiler's.

The cost is of 20 rounds. For the stacks, each profiler runs for 6 s in turn, and they are compared
by class and last three frames. Each cell of the accuracy is the worst of four recordings of
ALLOC_MEGABYTES (4,000; 30,000 takes 4 s): of small objects, of arrays of 4 MB, and of both
mixtures. Small objects have 64 bytes, and 1 KB in the last three columns.
"""

import os
import tempfile
import time
from collections import Counter
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Callable, ContextManager, Iterator, Sequence

from harness import Jdk, Jitctl, Jvm, find_jdks, nearest_jdk
from harness.allocation import SHAPES, measure
from harness.peers import async_profiler, has_async_profiler

from . import alternate, print_table

COLLECTORS = {"Serial": 8, "Parallel": 8, "G1": 8, "Z": 11, "Shenandoah": 17}  # since which JDK
TIERS = {"0": "-Xint", "1": "-XX:TieredStopAtLevel=1", "3": "-XX:TieredStopAtLevel=3"}
MEGABYTES = int(os.environ.get("ALLOC_MEGABYTES", 4000))  # in each recording
TOP_FRAMES = 3  # that make a stack, for the comparison
ROUNDS, SECONDS = 20, 0.5
SETTLING = 6.5  # seconds in which jitctl reads libraries, and samples more than later


def worst_errors(jitctl: Jitctl, jdk: Jdk, flags: Sequence[str], small: int = 64) -> str:
    flags = ["-Xmx256m", "-XX:+UnlockExperimentalVMOptions", *flags]
    with Jvm(jdk, "Allocators", flags, [1, small, small, "random"]) as jvm:
        jvm.run_operations(100)
        shapes = [(max(a, small), max(b, small)) for a, b in SHAPES.values()]
        runs = [measure(jitctl, jvm, sizes, MEGABYTES) for sizes in shapes]
    split, total = max(run.split_error for run in runs), max(run.total_error for run in runs)
    return f"{100 * split:.1f}, {total:.1%}"


def accuracy(jitctl: Jitctl) -> Iterator[Sequence[object]]:
    for jdk in find_jdks():
        collectors = [
            worst_errors(jitctl, jdk, [f"-XX:+Use{name}GC"]) if jdk.version >= since else "-"
            for name, since in COLLECTORS.items()
        ]
        tiers = [worst_errors(jitctl, jdk, [flag], 1024) for flag in TIERS.values()]
        yield [jdk.version, *collectors, *tiers]


@contextmanager
def recording(jitctl: Jitctl, jvm: Jvm, *options: object) -> Iterator[None]:
    with jitctl.start("record", "-e", "alloc", *options, jvm.pid) as run:
        run.wait_for("recording")
        time.sleep(SETTLING)
        yield
        run.stop()


def gigabytes_a_second(jvm: Jvm) -> float:
    before, start = int(jvm.ask("allocated")), time.monotonic()
    time.sleep(SECONDS)
    return (int(jvm.ask("allocated")) - before) / (time.monotonic() - start) / 1e9


def show_cost(jitctl: Jitctl) -> None:
    def under(profiler: Callable[[], ContextManager[None]]) -> Callable[[], float]:
        def side() -> float:
            with profiler():
                time.sleep(0.15)
                return gigabytes_a_second(jvm)

        return side

    with Jvm(nearest_jdk(17), "Allocators", ["-Xms512m", "-Xmx512m"], [1, 64, 64, "random"]) as jvm:
        work = 500.0
        for _ in range(6):
            jvm.ask(f"work {work:.0f}")
            work *= gigabytes_a_second(jvm) / 2
        sides = {"jitctl": under(lambda: recording(jitctl, jvm))}
        if has_async_profiler():
            sides["async-profiler"] = under(lambda: async_profiler(jvm, "-e", "alloc"))
        bare, *rest = alternate(under(nullcontext), *sides.values(), rounds=ROUNDS)
    print(f"One thread at {bare.text(' GB/s')}, under G1 on JDK 17:\n")
    rows = [(name, series / bare) for name, series in zip(sides, rest)]
    print_table(
        ["Profiler", "Throughput lost, median", "Mean, with two standard errors"],
        (
            [name, f"{1 - ratio.median:.1%}", f"{1 - mean:.1%} ± {error:.1%}"]
            for name, ratio in rows
            for mean, error in [ratio.geometric_mean()]
        ),
    )


def shares_in(path: Path) -> dict[str, float]:
    """Of a collapsed file, by the class and the last Java frames."""
    sums: Counter[str] = Counter()
    for line in path.read_text().splitlines():
        stack, value = line.rsplit(" ", 1)
        *frames, leaf = stack.replace("/", ".").split(";")
        name = (
            leaf[1:-1] if leaf.startswith("[") else leaf.removesuffix("_[i]").removesuffix("_[k]")
        )
        methods = [".".join(frame.split(".")[-2:]) for frame in reversed(frames[-TOP_FRAMES:])]
        sums[f"{name.split('.')[-1]} in {' < '.join(methods)}"] += int(value)
    return {key: value / sums.total() for key, value in sums.most_common()}


def show_stacks(jitctl: Jitctl, workload: str) -> None:
    """In turn, since async-profiler shortens the buffers, and would hand jitctl its own samples."""
    with Jvm(nearest_jdk(17), workload, args=[1]) as jvm, tempfile.TemporaryDirectory() as place:
        ours, theirs = Path(place, "ours.collapsed"), Path(place, "theirs.collapsed")
        jvm.run_cpu_seconds(10)
        with recording(jitctl, jvm, "-o", ours):
            time.sleep(6)
        with async_profiler(
            jvm, "-e", "alloc", output=["--total", "-o", "collapsed", "-f", theirs]
        ):
            time.sleep(6)
        a, b = shares_in(ours), shares_in(theirs)
    print(f"{workload}, async-profiler's top ten:\n")
    print_table(
        ["Stack", "jitctl", "async-profiler"],
        ([f"`{key}`", f"{a.get(key, 0):.1%}", f"{b[key]:.1%}"] for key in list(b)[:10]),
    )


def main() -> None:
    parts = os.environ.get("ALLOC_PARTS", "accuracy cost stacks").split()
    with Jitctl() as jitctl:
        if "accuracy" in parts:
            print("The worst error of the split, in points, and of the total, over four shapes:\n")
            headings = ["JDK", *COLLECTORS, *(f"Tier {tier}" for tier in TIERS)]
            print_table(headings, accuracy(jitctl))
        if "cost" in parts:
            show_cost(jitctl)
        for workload in ("H2", "Javac") if "stacks" in parts and has_async_profiler() else ():
            show_stacks(jitctl, workload)
