# SPDX-License-Identifier: MIT
"""
How quickly the flame graph answers in Chromium with over 100,000 distinct stacks.

An action ends when its pixels can be read back.
"""

import re
import tempfile
from pathlib import Path
from typing import Any

from bench import Series, print_table
from harness import Jitctl, Jvm, nearest_jdk
from harness.viewers import chromium

STACKS = 100_000
ROUNDS = 7

# Each action ends when its pixels can be read back.
TIMED = """
const part = (selector) => document.querySelector(selector);
const round = arguments[0];
const { left, top, width } = part("canvas").getBoundingClientRect();
const mouse = (type, x, row) =>
  part("canvas").dispatchEvent(
    new MouseEvent(type, { clientX: left + x, clientY: top + 18 * row + 9 }));
const start = performance.now();
%s;
part("canvas").getContext("2d").getImageData(0, 0, 1, 1);
return performance.now() - start;
"""
ACTIONS = {
    "Point at a frame": "mouse('mousemove', width / 2, 2 + round)",
    "Zoom": "mouse('click', width / 3, 8 + 2 * round)",
    "Search": "part('.search').value = 'north'.slice(round % 3);"
    "part('.search').dispatchEvent(new Event('input'))",
    "Reverse, or turn back": "part('.reverse').click()",
}


def record(page: Path) -> int:
    """Returns the number of distinct stacks."""
    with Jitctl() as jitctl, Jvm(nearest_jdk(17), "Maze") as jvm:
        run = jitctl.start("record", jvm.pid, "-i", "100us", "-d", "10m", "-o", page)
        jvm.run_cpu_seconds(1.3 * STACKS * 100e-6)
        run.stop()
    leaves: str = re.findall(r'"leaves":\[(.*)\]', page.read_text())[0]
    return (leaves.count(",") + 1) // 4


def load(browser: Any, page: Path) -> float:
    browser.get(page.as_uri())
    return float(
        browser.execute_script("return performance.getEntriesByType('navigation')[0].duration")
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        page = Path(directory, "flame.html")
        stacks = record(page)
        with chromium() as browser:
            rows = [["Load", Series([load(browser, page) for _ in range(3)]).text(" ms")]]
            for name, action in ACTIONS.items():
                times = [browser.execute_script(TIMED % action, i) for i in range(ROUNDS)]
                rows.append([name, Series(times).text(" ms")])
        print_table([f"{stacks:,} stacks, {page.stat().st_size / 2**20:.1f} MB", "Time"], rows)
