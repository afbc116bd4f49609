# SPDX-License-Identifier: MIT
"""
Runs the tests that take `jdk` on each release that is named, or on all, and prints a table.

`sudo make releases RELEASES="23 24"` picks some; all take half an hour on two CPUs. WORKERS says
how many tests run at a time (3), and PYTEST_FLAGS adds options. The logs are in build/releases/.
The stress tests run in their short form on each release, and other tests that name their JDKs keep
to those.
"""

import os
import re
import shlex
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from harness import BUILD, TIER3, Jdk, Jitctl, Jvm
from harness.jdk import load_jdk

from .install import OF_CI, OF_HOST, RELEASES, install

LOGS = BUILD / "releases"
NO_TESTS = 5  # pytest's exit status


@dataclass
class Row:
    version: str
    denied: list[str]  # the ids of `jitctl check`
    outcomes: Counter[str]

    def __str__(self) -> str:
        counts = [str(self.outcomes[name]) for name in ("passed", "failed", "skipped")]
        return f"| {' | '.join([self.version, *counts, ', '.join(self.denied)])} |"


def ask_jitctl(jdk: Jdk) -> tuple[str, list[str]]:
    """The release's full version, and what jitctl says that it cannot do there."""
    with Jitctl() as jitctl, Jvm(jdk, "Idle", [TIER3]) as jvm:
        checks = jitctl.json("check", jvm.pid, status=None)["checks"]
        fix = jitctl("fix", jvm.pid, "--dry-run", "-d", "0.1", status=None)
    first = [check["id"] for check in checks].index("jvm")
    denied = [check["id"] for check in checks[first:] if check["status"] != "ok"]
    if "proved only for" in fix.stderr and "repairs" not in denied:
        denied.append("repairs")
    said = subprocess.run([jdk.tool("java"), "-version"], capture_output=True, text=True).stderr
    return re.findall(r'version "(.+?)"', said)[0], denied


def outcome_of(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags else "passed"


def run_pass(jdk: Jdk, name: str, *options: str) -> Counter[str]:
    """A run of pytest that breaks down counts as a failure."""
    report = LOGS / f"{jdk}-{name}.xml"
    report.unlink(missing_ok=True)
    command = [sys.executable, "-m", "pytest", "tests/live", "-p", "releases.plugin"]
    command += [f"--release={jdk.version}", f"--junitxml={report}", *options]
    command += shlex.split(os.environ.get("PYTEST_FLAGS", ""))
    with open(report.with_suffix(".log"), "w") as log:
        status = subprocess.run(command, stdout=log, stderr=subprocess.STDOUT).returncode
    cases = ElementTree.parse(report).iter("testcase") if report.exists() else []
    outcomes = Counter(map(outcome_of, cases))
    if status not in (0, NO_TESTS):
        outcomes["failed"] = max(outcomes["failed"], 1)
        print(f"{jdk} fails: see {log.name}", file=sys.stderr)
    return outcomes


def try_release(home: Path) -> Row:
    jdk = load_jdk(home)
    together = run_pass(jdk, "together", "-m", "not alone", "-n", os.environ.get("WORKERS", "3"))
    return Row(*ask_jitctl(jdk), together + run_pass(jdk, "alone", "-m", "alone"))


def main(names: list[str]) -> int:
    if unknown := set(names) - set(map(str, RELEASES)):
        sys.exit(f"no JDK {min(unknown)} can be installed: choose from {RELEASES}")
    chosen = sorted(set(map(int, names))) or RELEASES
    # Those of CI compile the workloads, and are the other JVM where a test needs two.
    homes = {release: install(release) for release in {*chosen, *OF_CI, OF_HOST}}
    os.environ["JITCTL_TEST_JDKS"] = ":".join(map(str, homes.values()))
    os.environ["JITCTL_EVERY_JDK"] = "true"
    LOGS.mkdir(exist_ok=True)

    print("| JDK | Passed | Failed | Skipped | Refused |\n|---|---|---|---|---|", flush=True)
    holds = True
    for release in chosen:
        row = try_release(homes[release])
        print(row, flush=True)
        holds &= row.outcomes["passed"] > 0 and not row.outcomes["failed"]
    return 0 if holds else 1


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except RuntimeError as error:
        sys.exit(str(error))
