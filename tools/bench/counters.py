# SPDX-License-Identifier: MIT
"""
What `counters` takes to print the busiest 30 of 100,000 compiled methods.

Any of them may turn out busiest, so the counts of all are followed. There are three runs.
"""

from harness import TIER3, Jitctl, Jvm, nearest_jdk

from . import Series, print_table, run_measured

FLAGS = ["-Xbatch", TIER3, "-XX:ReservedCodeCacheSize=512m"]
OUTPUTS: dict[str, list[str]] = {"The table": [], "With branches and calls": ["Many*"]}


def main() -> None:
    rows = []
    with Jitctl() as jitctl, Jvm(nearest_jdk(17), "ManyMethods", FLAGS, [100_000]) as jvm:
        for name, patterns in OUTPUTS.items():
            command = [jitctl.path, "counters", jvm.pid, *patterns]
            runs = [run_measured(command) for _ in range(3)]
            times = Series([run.cpu_seconds for run in runs]).text(" s")
            peak = f"{max(run.peak_megabytes for run in runs):.0f} MB"
            rows.append([name, times, peak])
    print_table(["Output", "CPU time", "Peak memory"], rows)
