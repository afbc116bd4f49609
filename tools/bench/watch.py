# SPDX-License-Identifier: MIT
"""
What `tune` costs while it only watches.

It is measured over 20 s.
"""

import time

from harness import Jitctl, Jvm, nearest_jdk
from harness.process import cpu_seconds

from . import peak_megabytes, print_table

SETTLE, WINDOW = 3, 20


def watching(methods: int) -> list[object]:
    # The load is light, and the thresholds keep it from taking the methods out of tier 3.
    flags = ["-Xbatch", "-XX:ReservedCodeCacheSize=512m", "-XX:Tier4InvocationThreshold=2000000000"]
    flags += ["-XX:Tier4CompileThreshold=2000000000"]
    with Jitctl() as jitctl, Jvm(nearest_jdk(17), "ManyMethods", flags, [methods]) as jvm:
        tune = jitctl.start("tune", jvm.pid, "--min-overhead", "100%")
        tune.wait_for("Tuning")
        time.sleep(SETTLE)
        before = cpu_seconds(tune.pid)
        time.sleep(WINDOW)
        share = (cpu_seconds(tune.pid) - before) / WINDOW
        megabytes = peak_megabytes(tune.pid)
        bodies = tune.stop().stdout.split()[1]
    return [bodies, f"{100 * share:.2f}%", f"{megabytes:.0f} MB"]


def main() -> None:
    print_table(["Bodies with counters", "Of one core", "Memory"], map(watching, (10_000, 100_000)))
