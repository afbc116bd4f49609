# SPDX-License-Identifier: MIT
"""Speeds up running JVMs from outside, with `jitctl tune` and with `jitctl fix`."""

import argparse
import os
import statistics
import sys
import textwrap
from typing import Optional

from harness import TIER3, Background, Jitctl, Jvm, nearest_jdk

BAR_WIDTH = 50
LONGEST_WAIT = 30  # seconds for tune's first decision


def say(text: str) -> None:
    print(f"\n{textwrap.fill(text, 96)}", flush=True)


class Meter:
    """Prints the workload's throughput once a second, among the lines that tune prints."""

    def __init__(self, jvm: Jvm) -> None:
        self.jvm = jvm
        self.tune: Optional[Background] = None
        self.baseline = 0.0
        self._shown = {"out": 0, "err": 0}

    def show_tune(self) -> None:
        if not self.tune:
            return
        for stream, text in (("err", self.tune.stderr()), ("out", self.tune.stdout())):
            lines = text.split("\n")[:-1]
            for line in lines[self._shown[stream] :]:
                print(f"  | {line}", flush=True)
            self._shown[stream] = len(lines)

    def measure(self, label: str, seconds: int) -> float:
        """The median rate."""
        rates = []
        for _ in range(seconds):
            rates.append(self.jvm.throughput(1))
            self.baseline = self.baseline or rates[0]
            self.show_tune()
            bar = "#" * min(BAR_WIDTH, max(1, round(rates[-1] / self.baseline)))
            print(f"  {label:<8} {rates[-1]:>11,.0f} operations/s  {bar}", flush=True)
        return statistics.median(rates)


def measure_under_tune(jitctl: Jitctl, meter: Meter, seconds: int) -> float:
    meter.tune = tune = jitctl.start("tune", meter.jvm.pid)
    for _ in range(LONGEST_WAIT):
        meter.measure("watching", 1)
        if tune.stdout() or not tune.alive():
            break
    if not tune.alive():
        meter.show_tune()
        sys.exit("\ntune ended early. `sudo build/jitctl check` says what this machine lacks.")
    rate = meter.measure("tuned", seconds)

    say("Ctrl-C for tune, which puts the original bytes back:")
    tune.stop()
    meter.show_tune()
    return rate


def demonstrate_tune(seconds: int) -> None:
    jdk = nearest_jdk()
    say(
        f"Starting tests/workloads/Loop.java on JDK {jdk.version}: two threads in one small loop. "
        f"The flag {TIER3} holds it in profiled code on purpose. A real JVM stays there when its "
        "optimising compiler is starved, stuck or out of code cache; a healthy one does not, and "
        "gains nothing from what follows."
    )
    if len(os.sched_getaffinity(0)) < 2:
        say("With one CPU the threads cannot fight over the counters, so the gain will be small.")

    with Jvm(jdk, "Loop", [TIER3]) as jvm, Jitctl() as jitctl:
        jvm.run_cpu_seconds(1)
        meter = Meter(jvm)
        say(f"The JVM, process {jvm.pid}, on its own:")
        before = meter.measure("before", seconds)
        say(f"$ jitctl tune {jvm.pid}")
        during = measure_under_tune(jitctl, meter, 2 * seconds)
        after = meter.measure("after", seconds)

        say("Medians, on one JVM that was never restarted and has no agent:")
        for label, rate in (("before", before), ("tuned", during), ("after", after)):
            print(f"  {label:<8} {rate:>11,.0f} operations/s  {rate / before:.1f}x")
        say(f"All {jvm.progress().operations:,} operations gave the right answer.")


def demonstrate_fix(seconds: int) -> None:
    say(
        "Now tests/workloads/Troubles.java, with no flags. Its hot method has over 8,000 bytes of "
        "bytecode, as generated code often has, so the JVM never compiles it."
    )
    with Jvm(nearest_jdk(), "Troubles", args=["huge"]) as jvm, Jitctl() as jitctl:
        meter = Meter(jvm)
        before = meter.measure("huge", seconds)
        say(f"$ jitctl fix {jvm.pid} -d 1")
        print(textwrap.indent(jitctl("fix", jvm.pid, "-d", 1).stdout, "  | "), end="", flush=True)
        say(f"The repair won {meter.measure('fixed', seconds) / before:.1f}x, without a restart.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--seconds",
        type=int,
        choices=range(1, 61),
        metavar="N",
        default=5,
        help="how long to measure before and after tune; twice that under it (default: 5)",
    )
    try:
        seconds = parser.parse_args().seconds
        demonstrate_tune(seconds)
        demonstrate_fix(min(seconds, 3))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
