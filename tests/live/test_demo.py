# SPDX-License-Identifier: MIT
"""`make demo`, shortened. How large the gain is belongs to the benchmarks."""

import re
import subprocess
import sys

import pytest

from harness import ROOT, TIER3


def run_demo():
    """Returns whether the workload was quickest under tune."""
    command = [sys.executable, ROOT / "tools/demo.py", "--seconds", "1"]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    print(output)
    assert TIER3 in output
    assert re.search(r"^  \| .*\boff\b.*Loop\.sum", output, re.MULTILINE)
    shares = re.search(r"([\d.]+)% of CPU time before, ([\d.]+)% after", output)
    assert float(shares[2]) < float(shares[1]) / 2
    assert re.search(r"^  \| +It worked: .* interpreted", output, re.MULTILINE)
    ratios = dict(re.findall(r"^  (\w+) .* ([\d.]+)x$", output, re.MULTILINE))
    return float(ratios["tuned"]) > max(float(ratios["before"]), float(ratios["after"]))


@pytest.mark.alone
def test_the_demo_shows_a_gain_that_ends_with_tune():
    """While a host runs both virtual CPUs on one core, the gain is within the noise."""
    assert run_demo() or run_demo()
