# SPDX-License-Identifier: MIT
"""How long `patch --all --max-pause` stops a JVM with many threads, as seen from inside it.

There are five rounds, on H2 beside parked threads.
"""

import json
import re
import time

from harness import TIER3, Jitctl, Jvm, nearest_jdk

from . import Series, print_table

ROUNDS = 5


def longest_gap(jvm: Jvm) -> float:
    return int(jvm.ask("gap")) / 1e6


def bodies_left_on(jitctl: Jitctl, jvm: Jvm) -> set[int]:
    """By id, since the JVM goes on compiling new ones."""
    bodies = jitctl.json("status", jvm.pid)["bodies"]
    return {body["id"] for body in bodies if body["patched_sites"] < body["sites"]}


def patch_rounds(jitctl: Jitctl, jvm: Jvm, max_pause: str) -> list[object]:
    gaps, idle_gaps, stops, outcomes = [], [], [], set()
    for _ in range(ROUNDS):
        wanted = bodies_left_on(jitctl, jvm)
        longest_gap(jvm)
        start = time.monotonic()
        run = jitctl("patch", jvm.pid, "--all", "--json", "--max-pause", max_pause, status=None)
        elapsed = time.monotonic() - start
        gaps.append(longest_gap(jvm))
        time.sleep(elapsed)
        idle_gaps.append(longest_gap(jvm))
        if run.status == 0:
            stops.append(json.loads(run.stdout)["stops"])
            assert wanted and not wanted & bodies_left_on(jitctl, jvm)
        outcomes.add("all in" if run.status == 0 else re.sub(r".*; ", "refused: ", run.stderr)[:-1])
        jitctl("restore", jvm.pid, "--max-pause", "1s")
    return [
        max_pause,
        min(outcomes) if len(outcomes) == 1 or not stops else "; ".join(sorted(outcomes)),
        Series(stops) if stops else "-",
        Series(gaps).text(" ms"),
        Series(idle_gaps).text(" ms"),
    ]


def main() -> None:
    """The workers rest meanwhile, or the witness would be timing their collections."""
    rows = []
    for threads, limits in ((200, ["10ms"]), (2000, ["10ms", "100ms"])):
        with Jitctl() as jitctl, Jvm(nearest_jdk(17), "Crowd", [TIER3], [2, threads]) as jvm:
            jvm.run_cpu_seconds(3)
            jvm.ask("pause")
            time.sleep(0.5)
            rows += [[f"{threads:,}", *patch_rounds(jitctl, jvm, limit)] for limit in limits]
    headings = ["Threads", "`--max-pause`", "Edits", "Stops", "Longest gap", "Gap without jitctl"]
    print_table(headings, rows)
