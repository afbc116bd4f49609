# SPDX-License-Identifier: MIT
"""The log that the workload Traced keeps of its own calls."""

import time
from dataclasses import dataclass
from typing import Any

CLOCK_ERROR = 20e-6  # between the clock of the log and the epoch


@dataclass(frozen=True)
class Logged:
    thread: str
    before: float
    entered: float
    left: float
    after: float
    spin: float
    sleep: float
    threw: bool

    def is_told_by(self, report: Any) -> bool:
        """Within the error that the report states."""
        start, end = report["start"], report["start"] + report["duration_seconds"]
        error = report["start_error_seconds"] + CLOCK_ERROR
        return bool(
            report["thread"] == self.thread
            and self.before - error <= start <= self.entered + error
            and self.left - CLOCK_ERROR <= end <= self.after + CLOCK_ERROR
        )

    def is_close_to(self, report: Any) -> bool:
        """Its start and duration, to within a millisecond or a tenth."""
        duration = self.left - self.entered
        errors = [report["start"] - self.entered, report["duration_seconds"] - duration]
        return all(abs(error) <= max(0.001, duration / 10) for error in errors)


def epoch_offset() -> float:
    readings = [(time.monotonic(), time.time(), time.monotonic()) for _ in range(20)]
    before, epoch, after = min(readings, key=lambda reading: reading[2] - reading[0])
    return epoch - (before + after) / 2


def logged(answer: str) -> list[Logged]:
    offset = epoch_offset()

    def call_of(row: list[str]) -> Logged:
        before, entered, left, after = (int(instant) / 1e9 + offset for instant in row[1:5])
        spin, sleep = (int(duration) / 1e9 for duration in row[5:7])
        return Logged(row[0], before, entered, left, after, spin, sleep, row[7] == "1")

    return [call_of(row.split(",")) for row in answer.split()]
