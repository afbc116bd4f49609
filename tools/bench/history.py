# SPDX-License-Identifier: MIT
"""
The size of a day of 20 busy JVMs, on a simulated clock, and the time to open an hour of it.

The samples are drawn from real profiles of H2, Rhino and javac.
"""

import random
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Iterator, Sequence

from harness import BUILD, ROOT, Jitctl, Jvm, nearest_jdk
from harness.exporter import Exporter

from . import Series, peak_megabytes, print_table

DAY = BUILD / "tests/stress/day"
ROUNDS = 5
ASKED = {
    "One JVM's page": "/?pid={pid}&",
    "One JVM's pprof": "/debug/pprof/profile?pid={pid}&",
    "The page of all 20": "/?",
    "pprof of all 20": "/debug/pprof/profile?",
}


def real_profile(jitctl: Jitctl, workload: str, directory: Path) -> Path:
    path = directory / f"{workload}.pb.gz"
    with Jvm(nearest_jdk(17), workload, args=[1]) as jvm:
        jvm.run_cpu_seconds(5)
        jitctl("record", jvm.pid, "-d", "10", "-i", "200us", "-o", path)
    return path


def opening_rows(exporter: Exporter) -> Iterator[Sequence[object]]:
    choices = random.Random(1)
    for title, path in ASKED.items():
        seconds, sizes = [], []
        for pid in range(1, ROUNDS + 1):
            start = time.time() - choices.uniform(2, 23) * 3600
            began = time.monotonic()
            answer = exporter.fetch(f"{path.format(pid=pid)}from={start}&until={start + 3600}")
            seconds.append(time.monotonic() - began)
            sizes.append(len(answer) / 2**20)
            assert b'role="alert"' not in answer
        yield [title, Series(seconds).text(" s"), Series(sizes).text(" MB")]


def measure(jitctl: Jitctl, storage: Path) -> None:
    megabytes = sum(path.stat().st_size for path in storage.iterdir()) / 2**20
    print(f"The day takes {megabytes:.0f} MB.\n")
    with Exporter(jitctl, "--match", "no such JVM", "--storage", storage) as exporter:
        print_table(["A random hour as", "Is served in", "Size"], opening_rows(exporter))
        print(f"The exporter's memory peaked at {peak_megabytes(exporter.run.pid):.0f} MB.\n")


def main() -> None:
    subprocess.run(["make", "-s", "-C", ROOT, DAY.relative_to(ROOT)], check=True)
    with Jitctl() as jitctl, tempfile.TemporaryDirectory(dir=BUILD) as name:
        directory = Path(name)
        profiles = [real_profile(jitctl, each, directory) for each in ("H2", "Rhino", "Javac")]
        subprocess.run([DAY, directory / "store", *profiles], check=True)
        measure(jitctl, directory / "store")
