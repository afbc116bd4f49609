# SPDX-License-Identifier: MIT
"""
`diagnose`: how long it takes, whether its predicted gain holds, and its false alarms.

The gain is predicted from a 2 s watch of a JVM that is held in tier 3. It is measured as the work
per CPU second after `patch --all` over that after `restore`, which alternate three times.
"""

import math
from typing import Any, Iterator, Sequence

from bench import Series, alternate, print_table, run_measured
from harness import TIER3, Jdk, Jitctl, Jvm, application, find_jdks, nearest_jdk

Row = Sequence[object]


def timing(jitctl: Jitctl) -> Iterator[Row]:
    with Jvm(nearest_jdk(17), "ManyMethods", ["-Xbatch", TIER3], [10000, 0]) as jvm:
        runs = [run_measured([jitctl.path, "diagnose", jvm.pid]) for _ in range(3)]
    yield (
        Series([run.seconds - 5 for run in runs]).text(" s"),
        Series([run.cpu_seconds for run in runs]).text(" s"),
        Series([run.peak_megabytes for run in runs]).text(" MB"),
    )


def finding(jitctl: Jitctl, jvm: Jvm, name: str) -> Any:
    findings = jitctl.json("diagnose", jvm.pid, "-d", 2)["findings"]
    return next(entry for entry in findings if entry["id"] == name)


def gain(jitctl: Jitctl, jdk: Jdk, workload: str, threads: int) -> Row:
    def speed(*command: object) -> float:
        jitctl(*command)
        cpu, start = jvm.cpu_seconds(), jvm.progress()
        jvm.run_cpu_seconds(0.5 * threads)
        return (jvm.progress().operations - start.operations) / (jvm.cpu_seconds() - cpu)

    with Jvm(jdk, workload, [TIER3], [threads]) as jvm:
        jvm.run_cpu_seconds(0.5 if workload == "Loop" else 5)
        counters = finding(jitctl, jvm, "counter-overhead")
        off, on = alternate(
            lambda: speed("patch", jvm.pid, "--all"), lambda: speed("restore", jvm.pid), rounds=3
        )
    low, high = counters["gain_low"], counters.get("gain_high", math.inf)
    within = "yes" if low <= (off / on).median <= high else "no"
    share = f"{counters['share']:.0%}"
    predicted = f"{low:g}× or more" if high == math.inf else f"{low:g}-{high:g}×"
    return jdk.version, workload, threads, share, predicted, (off / on).text("×"), within


def gains(jitctl: Jitctl, jdks: Sequence[Jdk]) -> Iterator[Row]:
    for jdk in jdks:
        for workload in ("Loop", application(jdk)):
            for threads in (1, 2):
                yield gain(jitctl, jdk, workload, threads)


def healthy(jitctl: Jitctl, jdks: Sequence[Jdk]) -> Iterator[Row]:
    for jdk in jdks:
        for workload in sorted({application(jdk), "Rhino", "Javac"}):
            with Jvm(jdk, workload, [], [1]) as jvm:
                jvm.run_cpu_seconds(20)
                findings = jitctl.json("diagnose", jvm.pid)["findings"]
            listed = ", ".join(f"{entry['id']} ({entry['severity']})" for entry in findings)
            yield jdk.version, workload, listed or "none"


def main() -> None:
    with Jitctl() as jitctl:
        print("A 5 s watch of a busy JVM with 10,000 compiled methods:\n")
        print_table(["Time beyond the watch", "CPU time", "Peak memory"], timing(jitctl))
        print("The gain from `patch --all` in tier 3, in work per CPU second:\n")
        print_table(
            ["JDK", "Workload", "Threads", "In counters", "Predicted", "Measured", "Within"],
            gains(jitctl, find_jdks()),
        )
        print("Healthy applications after 20 s of CPU time:\n")
        print_table(["JDK", "Workload", "Findings"], healthy(jitctl, find_jdks()))
