# SPDX-License-Identifier: MIT
"""What the tests of `diagnose` share."""

import os
import re
import subprocess
from contextlib import suppress

import pytest

from harness import ROOT, thread_names

SERIAL = "-XX:+UseSerialGC"
UNROLLING = [
    "-XX:LoopUnrollLimit=1000000",
    "-XX:MaxNodeLimit=10000000",
    "-XX:NodeLimitFudgeFactor=200000",
]


def by_id(entries):
    return {entry["id"]: entry for entry in entries}


def faults_in(report):
    return [finding for finding in report["findings"] if finding["id"] != "hot-code"]


def watch_until(jitctl, jvm, satisfied, seconds):
    """A JVM on a loaded machine needs longer to get where it is going, and to show it."""
    for factor in (1, 1, 2, 4):
        report = jitctl.json("diagnose", jvm.pid, "-d", seconds * factor)
        if satisfied(report):
            return report
    seen = [f"{f['id']}: {f['severity']}: {f['summary']}" for f in report["findings"]]
    pytest.fail(f"not as expected: {seen}, {report['cpu_shares']}, {report['not_examined']}")


def find(jitctl, jvm, *ids, seconds=1, least="warning"):
    """Returns the findings of one report that has them all."""
    severities = ["info", "warning", "critical"]

    def has_all(report):
        strong = severities[severities.index(least) :]
        return {f["id"] for f in report["findings"] if f["severity"] in strong} >= set(ids)

    findings = by_id(watch_until(jitctl, jvm, has_all, seconds)["findings"])
    return [findings[name] for name in ids]


def rule_out(jitctl, jvm, *ids, seconds=1):
    """Stricter than not being found: a rule that was not examined does not count."""
    watch_until(jitctl, jvm, lambda report: by_id(report["ruled_out"]).keys() >= set(ids), seconds)


def flags_in(finding):
    return [flag.rstrip(".,") for flag in re.findall(r"-X\S+", finding["advice"])]


def run_commands_in(finding, jitctl, count):
    for command in re.findall("`(.*?)`", finding["advice"])[:count]:
        program, *arguments = command.split()
        if program == "jitctl":
            jitctl(*arguments)
        else:
            subprocess.run([program, *arguments], check=True, capture_output=True)


def line_of(text, workload="Troubles"):
    lines = (ROOT / f"tests/workloads/{workload}.java").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def each_thread(jvm, change):
    for tid in thread_names(jvm.pid):
        with suppress(ProcessLookupError):
            change(tid)


def confine(jvm):
    """Moves the JVM to one CPU, and returns that."""
    cpu = sorted(os.sched_getaffinity(0))[jvm.pid % len(os.sched_getaffinity(0))]
    each_thread(jvm, lambda tid: os.sched_setaffinity(tid, {cpu}))
    return cpu


def report_with(jitctl, jvm, name, part="", seconds=1):
    """The first report whose finding of that id has `part` in it, and the finding."""

    def has_it(report):
        finding = by_id(report["findings"]).get(name)
        return finding and any(part in str(value) for value in finding.values())

    report = watch_until(jitctl, jvm, has_it, seconds)
    return report, by_id(report["findings"])[name]


def give_most_weight(group):
    name, most = ("cpu.weight", 10_000) if group.version == 2 else ("cpu.shares", 102_400)
    (group.path / name).write_text(str(most))
