# SPDX-License-Identifier: MIT
"""A pytest plugin that prints the stress tests' seed, and the sums of what they counted."""

from collections import Counter

import pytest
from stress import SEED

totals = Counter()


@pytest.fixture
def tally(record_property):
    return lambda counts: record_property("stress", dict(counts))


def pytest_report_header():
    return f"stress seed: {SEED}"


def pytest_runtest_logreport(report):
    for name, counts in report.user_properties:
        if name == "stress" and report.when == "call":
            totals.update(counts)


def pytest_terminal_summary(terminalreporter):
    if totals:
        terminalreporter.section(f"stress totals, seed {SEED}")
        for name, count in sorted(totals.items()):
            terminalreporter.line(f"{count:>14,}  {name}")
