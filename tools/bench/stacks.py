# SPDX-License-Identifier: MIT
"""
Whether `record` tells the truth about real programs: methods that never ran, failed stacks.

The truth is the JVM's own list of the methods that an interpreted run touched. Each program has
over 100,000 samples in each tier for that, and 43,000 to 51,000 on each JDK for the failed stacks.
Debian's H2 does not run on JDK 8.
"""

import os
from typing import Any, Iterator, Sequence

from harness import Jdk, Jitctl, Jvm, application, find_jdks
from harness.touched import TIERS, VERSIONS, Verdict, judge, record_cpu_seconds, touched_methods

from . import print_table

SAMPLES = int(os.environ.get("STACK_SAMPLES", 100_000))
INTERVAL_SECONDS = 100e-6
WARM_UP_SECONDS = {"1": 2, "2": 2, "3": 2}  # of the JVM's CPU time, by tier
FULL_WARM_UP_SECONDS = 15
WORKLOADS = ("H2", "Rhino", "Javac")


def verdict_of(jitctl: Jitctl, jdk: Jdk, workload: str, tier: str, touched: set[str]) -> Verdict:
    verdict = Verdict()
    with Jvm(jdk, workload, TIERS[tier], [1]) as jvm:
        jvm.run_cpu_seconds(WARM_UP_SECONDS.get(tier, FULL_WARM_UP_SECONDS), timeout=600)
        while verdict.samples < SAMPLES:
            seconds = (SAMPLES - verdict.samples) * INTERVAL_SECONDS + 0.5
            judge(record_cpu_seconds(jitctl, jvm, seconds), touched, verdict)
    return verdict


def truth_rows(jitctl: Jitctl, jdk: Jdk) -> Iterator[Sequence[object]]:
    for workload in WORKLOADS:
        touched = touched_methods(jdk, workload)
        for tier in TIERS:
            verdict = verdict_of(jitctl, jdk, workload, tier, touched)
            never_ran = " ".join([str(verdict.never_ran.total()), *verdict.never_ran])
            shares = (f"{part / verdict.samples:.1%}" for part in (verdict.vague, verdict.inlined))
            yield [workload, tier, f"{verdict.samples:,}", never_ran, *shares]


def failed_share(profile: Any) -> str:
    return f"{profile['failed'] / profile['samples']:.3%} of {profile['samples']:,}"


def failed_rows(jitctl: Jitctl, jdk: Jdk) -> Iterator[Sequence[object]]:
    seconds = SAMPLES * INTERVAL_SECONDS / 2
    for workload in WORKLOADS[application(jdk) != "H2" :]:
        with Jvm(jdk, workload, args=[1]) as jvm:
            warming = record_cpu_seconds(jitctl, jvm, seconds)
            jvm.run_cpu_seconds(max(0.1, FULL_WARM_UP_SECONDS - jvm.cpu_seconds()), timeout=600)
            warm = record_cpu_seconds(jitctl, jvm, seconds)
        yield [jdk.version, workload, failed_share(warming), failed_share(warm)]


def show_truth(jitctl: Jitctl) -> None:
    for jdk in (jdk for jdk in find_jdks() if jdk.version in VERSIONS):
        print(f"The worker's samples on JDK {jdk.version}, at `-i 100us`:\n")
        headings = ["Name a method that never ran", "Marked", "End in an inlined method"]
        print_table(["Program", "Tier", "Samples", *headings], truth_rows(jitctl, jdk))


def show_failed(jitctl: Jitctl) -> None:
    print(f"Failed stacks, from the start and after {FULL_WARM_UP_SECONDS} s of CPU time:\n")
    rows = (row for jdk in find_jdks() for row in failed_rows(jitctl, jdk))
    print_table(["JDK", "Program", "Warming", "Warm"], rows)


def main() -> None:
    with Jitctl() as jitctl:
        show_truth(jitctl)
        show_failed(jitctl)
