# SPDX-License-Identifier: MIT
"""
How long `threads` takes on many threads, beside the JVM's own dump.

The threads have 30 (platform) or 10 (virtual) frames of their own, and there are five rounds. jcmd
runs Thread.print, or for virtual threads Thread.dump_to_file.
"""

import json
import time

from bench import Series, Usage, print_table, run_measured
from harness import Jitctl, Jvm, nearest_jdk

ROUNDS = 5


def measure(jitctl: Jitctl, version: int, workload: str, count: int) -> list[object]:
    ours: list[Usage] = []
    theirs = []
    with Jvm(nearest_jdk(version), workload, ["-Xmx1g"], [f"crowd={count}"]) as jvm:
        is_virtual = workload == "Virtuals"
        own = ["Thread.dump_to_file", "-overwrite", "dump"] if is_virtual else ["Thread.print"]
        jvm.ask("churn")
        for _ in range(ROUNDS):
            ours.append(run_measured([jitctl.path, "threads", jvm.pid, "--json"], jitctl.env))
            start = time.monotonic()
            jvm.jcmd(*own)
            theirs.append(time.monotonic() - start)
    threads = json.loads(ours[-1].stdout)["threads"]
    assert sum(f"{workload}.descend" in thread["stack"] for thread in threads) == count
    return [
        f"{count:,} {'virtual' if is_virtual else 'platform'}, JDK {version}",
        Series([usage.seconds for usage in ours]).text(" s"),
        f"{max(usage.peak_megabytes for usage in ours):.0f} MB",
        Series(theirs).text(" s"),
    ]


def main() -> None:
    cases = [(17, "Stuck", 2000), (21, "Virtuals", 100_000), (25, "Virtuals", 100_000)]
    with Jitctl() as jitctl:
        rows = (measure(jitctl, *case) for case in cases)
        print_table(["Threads", "`threads --json`", "Peak memory", "`jcmd`"], rows)
