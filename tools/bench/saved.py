# SPDX-License-Identifier: MIT
"""
What `report` takes to read a large profile in each format, and to refuse a bomb.

Nearly each sample has a stack of its own. There are three runs.
"""

import subprocess
import tempfile
import time
import zlib
from pathlib import Path

from harness import Jitctl, Jvm, nearest_jdk

from . import Series, print_table, run_measured

SAMPLES = 50_000
ROUNDS = 3


def record(jitctl: Jitctl, path: Path) -> None:
    """Nearly each sample of this workload has a stack of its own."""
    with Jvm(nearest_jdk(17), "Maze") as jvm:
        run = jitctl.start("record", jvm.pid, "-i", "100us", "-o", path)
        run.wait_for("recording JVM")
        jvm.run_cpu_seconds(SAMPLES * 100e-6)
        run.stop()


def reading(jitctl: Jitctl, path: Path) -> list[object]:
    runs = [run_measured([jitctl.path, "report", path]) for _ in range(ROUNDS)]
    return [
        path.suffix[1:],
        f"{path.stat().st_size / 2**20:.1f} MB",
        Series([run.cpu_seconds for run in runs]).text(" s"),
        f"{max(run.peak_megabytes for run in runs):.0f} MB",
    ]


def refusing(jitctl: Jitctl, path: Path) -> float:
    start = time.monotonic()
    done = subprocess.run([jitctl.path, "report", path], capture_output=True, text=True)
    assert "bomb" in done.stderr, done.stderr
    return time.monotonic() - start


def write_bomb(path: Path) -> None:
    """20 GB of zeros."""
    packer = zlib.compressobj(wbits=31)
    first, later = (packer.compress(bytes(2**20)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in "12")
    path.write_bytes(first + later * 20 * 2**10)


def main() -> None:
    with tempfile.TemporaryDirectory() as directory, Jitctl() as jitctl:
        names = ["jfr", "pprof", "html", "collapsed", "json"]
        first, *others = [Path(directory, f"profile.{name}") for name in names]
        record(jitctl, first)
        for path in others:
            jitctl("report", first, "-o", path)
        print(jitctl("report", first).stdout.splitlines()[1], end="\n\n")
        rows = (reading(jitctl, path) for path in [first, *others])
        print_table(["Format", "Size", "CPU time", "Peak memory"], rows)
        write_bomb(first)
        times = Series([refusing(jitctl, first) for _ in range(ROUNDS)])
        print(f"A bomb of 20 GB is refused in {times.text(' s')}.\n")
