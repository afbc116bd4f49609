# SPDX-License-Identifier: MIT
"""Locks that change hands all the time, and move, give no deadlock and no false owner."""

import json
import subprocess

from stress import PATIENCE, program, scaled

from harness import Jvm

COLLECTORS = {8: "Parallel", 11: "G1", 17: "Shenandoah", 21: "G1", 25: "Z"}


def test_no_false_deadlock(jdk, tally):
    flags = [f"-XX:+Use{COLLECTORS.get(jdk.version, 'G1')}GC", "-Xmx64m"]
    command = [program("dumps")]
    with Jvm(jdk, "Handovers", [*flags, "-Djdk.virtualThreadScheduler.parallelism=4"]) as jvm:
        command += map(str, [jvm.pid, scaled(100, 10_000)])
        totals = json.loads(subprocess.check_output(command, timeout=3 * PATIENCE))
    tally(totals)
    assert totals["deadlocks"] == totals["strangers"] == 0
    assert totals["owners"] > totals["waits"] / 3 > 0
