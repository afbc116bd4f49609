# SPDX-License-Identifier: MIT
"""
The benchmarks. Each other module here is one, with a `main()` that prints Markdown. This file has
what they share.
"""

import math
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterable, Mapping, Optional, Sequence


def number(value: float) -> str:
    """Three significant digits, or all those before the point."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


@dataclass(frozen=True)
class Series:
    """One figure for each round. `a / b` divides round by round, so slow drift cancels out."""

    values: Sequence[float]

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    def geometric_mean(self) -> tuple[float, float]:
        """Of ratios, with two standard errors."""
        logs = [math.log(value) for value in self.values]
        mean = math.exp(statistics.mean(logs))
        return mean, 2 * mean * statistics.stdev(logs) / math.sqrt(len(logs))

    def __truediv__(self, other: "Series") -> "Series":
        return Series([a / b for a, b in zip(self.values, other.values, strict=True)])

    def text(self, unit: str = "", scale: float = 1) -> str:
        """The median and the range: "2.1× (1.9-2.4)"."""
        low, high = (number(scale * value) for value in (min(self.values), max(self.values)))
        between = " to " if min(self.values) < 0 else "-"
        return f"{number(scale * self.median)}{unit} ({low}{between}{high})"

    def __str__(self) -> str:
        return self.text()


def alternate(*sides: Callable[[], float], rounds: int = 5) -> list[Series]:
    """Measures each side once a round, in an order that reverses from one round to the next."""
    results: list[list[float]] = [[] for _ in sides]
    order = list(range(len(sides)))
    for _ in range(rounds):
        for side in order:
            results[side].append(sides[side]())
        order.reverse()
    return [Series(values) for values in results]


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints each row as it comes, so `rows` may be a generator that measures."""
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|", flush=True)
    for row in rows:
        cells = (number(cell) if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
    print()


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float  # resident; a megabyte is 2**20 bytes
    stdout: str


def run_measured(command: Sequence[object], env: Optional[Mapping[str, str]] = None) -> Usage:
    """Runs a command to its end, which must be a success."""
    # A child's peak starts at its parent's size, so the parent is GNU time rather than Python.
    with tempfile.NamedTemporaryFile("r") as report:
        timed = ["/usr/bin/time", "--format=%M", f"--output={report.name}", *map(str, command)]
        before, start = os.times(), time.monotonic()
        done = subprocess.run(timed, env=env, capture_output=True, text=True, errors="replace")
        seconds, after = time.monotonic() - start, os.times()
        if done.returncode != 0:
            raise RuntimeError(f"{command[0]} exited with {done.returncode}:\n{done.stderr}")
        cpu = after.children_user + after.children_system
        cpu -= before.children_user + before.children_system
        return Usage(seconds, cpu, int(report.read()) / 1024, done.stdout)


def peak_megabytes(pid: int) -> float:
    """The most memory that a running process has had resident."""
    words = Path(f"/proc/{pid}/status").read_text(errors="replace").split()
    return int(words[words.index("VmHWM:") + 1]) / 1024


def process_seconds(pid: int) -> float:
    """From the process's CPU clock, since the ticks of /proc are too coarse."""
    return time.clock_gettime(~pid << 3 | 2)
