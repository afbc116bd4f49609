# SPDX-License-Identifier: MIT
"""
`record` on real programs: failed stacks, the first sample, and memory and time as it goes on.

The cost is of five runs. About a third of it is loading the BPF programs, and most of the rest is
the first look at each address. The time of the first sample is an upper bound: from before the exec
to the end of a 30 ms recording that has a sample, while H2 warms up. The CPU time includes jitctl's
start. Distinct stacks are lines of collapsed output.
"""

import json
import tempfile
import time
from pathlib import Path
from typing import Any, Iterator, Sequence

from harness import Jdk, Jitctl, Jvm, application, find_jdks, nearest_jdk

from . import Series, number, print_table, run_measured

WARM_UP_SECONDS = 3  # of the JVM's CPU time
USUAL_SECONDS = 3


def from_start(jitctl: Jitctl, jdk: Jdk, workload: str, flags: Sequence[str]) -> Any:
    prefix = [jitctl.path, "record", "-i", "500us", "-o", "profile.json", "--"]
    with Jvm(jdk, workload, flags, [1], prefix=prefix) as jvm:
        jvm.run_cpu_seconds(max(0.5, WARM_UP_SECONDS - jvm.cpu_seconds()))
        jvm.ask("pause")
        jvm.send("quit")
        jvm.process.wait(60)
        return json.loads((jvm.directory / "profile.json").read_text())


def failed_shares(jitctl: Jitctl) -> Iterator[Sequence[object]]:
    def cell(jdk: Jdk, workload: str, flags: Sequence[str] = ()) -> str:
        if workload == "H2" and application(jdk) != "H2":
            return "needs JDK 11"
        profile = from_start(jitctl, jdk, workload, flags)
        return f"{profile['failed'] / profile['samples']:.2%} of {profile['samples']:,}"

    for jdk in find_jdks():
        cells = [cell(jdk, workload) for workload in ("H2", "Rhino", "Javac")]
        yield [jdk.version, *cells, cell(jdk, application(jdk), ["-Xint"])]


def first_sample(jitctl: Jitctl, jvm: Jvm) -> float:
    """From before the exec until the end of a very short recording that has a sample."""
    start = time.time()
    profile = jitctl.json("record", "-d", "30ms", jvm.pid)
    if not profile["samples"]:
        return float("inf")
    return float(profile["start"] + profile["duration_seconds"] - start)


def usage(jitctl: Jitctl, jvm: Jvm, seconds: int) -> Sequence[object]:
    with tempfile.TemporaryDirectory() as directory:
        output = Path(directory, "profile.collapsed")
        used = run_measured(
            [jitctl.path, "record", "-d", seconds, "-i", "1ms", "-o", output, jvm.pid]
        )
        counts = [int(line.rsplit(" ", 1)[1]) for line in output.read_text().splitlines()]
    per_sample = f"{number(1e6 * used.cpu_seconds / sum(counts))} µs"
    return [f"{seconds} s", f"{sum(counts):,}", f"{len(counts):,}", used.peak_megabytes, per_sample]


def show_failed(jitctl: Jitctl) -> None:
    print(f"Failed stacks, from the exec through {WARM_UP_SECONDS} s of CPU time, at `-i 500us`:\n")
    print_table(["JDK", "H2", "Rhino", "javac", "`-Xint`"], failed_shares(jitctl))


def show_usage(jitctl: Jitctl) -> None:
    jdk = nearest_jdk(17)
    with Jvm(jdk, application(jdk), args=[1]) as jvm:
        jvm.run_cpu_seconds(4)
        delays = Series([first_sample(jitctl, jvm) for _ in range(5)])
        print(f"The first sample is taken within {delays.text(' ms', 1000)} of the start.\n")
        jvm.run_cpu_seconds(10)
        command = [jitctl.path, "record", "-d", 10, jvm.pid]
        shares = Series([run_measured(command).cpu_seconds / 10 for _ in range(5)])
        print(f"With its defaults, for 10 s, it takes {shares.text('%', 100)} of one core.\n")
        print(f"{application(jdk)} on JDK {jdk.version}, at `-i 1ms`:\n")
        print_table(
            ["Length", "Samples", "Distinct stacks", "Peak MB", "jitctl's CPU time a sample"],
            (usage(jitctl, jvm, seconds) for seconds in (USUAL_SECONDS, 10 * USUAL_SECONDS)),
        )


def main() -> None:
    with Jitctl() as jitctl:
        show_usage(jitctl)
        show_failed(jitctl)
