# SPDX-License-Identifier: MIT
"""
The CPU time that `top` uses on a JVM with 10,000 compiled methods.

It runs with its defaults on a terminal of 120 by 50. One busy thread calls the tier 3 methods in
turn, so nearly every sample meets a method that is new to `top`. The figure is jitctl's own CPU
time over 6 s, after 1 s of start-up, in three runs.
"""

import os
import pty
import subprocess
import termios
import threading
import time
from contextlib import suppress
from pathlib import Path

from bench import alternate, peak_megabytes, print_table
from harness import TIER3, Jitctl, Jvm, nearest_jdk

METHODS = 10_000
WARM_UP, WATCH = 1.0, 6.0  # seconds; the watch spans three refreshes


def cpu_time(pid: int) -> float:
    """Unlike /proc/PID/stat, this is not rounded to clock ticks."""
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def discard(terminal: int) -> None:
    with suppress(OSError):
        while os.read(terminal, 1 << 16):
            pass
    os.close(terminal)


def core_share(jitctl: Jitctl, jvm: Jvm, peaks: list[float]) -> float:
    """Runs `top` with its defaults on a terminal of 120 by 50."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (50, 120))
    command, env = [jitctl.path, "top", str(jvm.pid)], {**jitctl.env, "TERM": "xterm-256color"}
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, env=env) as top:
        os.close(theirs)
        threading.Thread(target=discard, args=[ours]).start()
        time.sleep(WARM_UP)
        before, start = cpu_time(top.pid), time.monotonic()
        time.sleep(WATCH)
        share = (cpu_time(top.pid) - before) / (time.monotonic() - start)
        peaks.append(peak_megabytes(top.pid))
        top.terminate()
    if top.returncode != 0:
        raise RuntimeError(f"top exited with {top.returncode}")
    return share


def measure(title: str, patch: bool) -> list[object]:
    peaks: list[float] = []
    with Jitctl() as jitctl, Jvm(
        nearest_jdk(17), "ManyMethods", [TIER3, "-Xbatch"], [METHODS, 0]
    ) as jvm:
        if patch:
            jitctl("patch", jvm.pid, "--all")
        (share,) = alternate(lambda: core_share(jitctl, jvm, peaks), rounds=3)
    return [title, share.text("%", 100), max(peaks)]


def main() -> None:
    cases = (("All with counters", False), ("All patched", True))
    print_table(
        [f"{METHODS:,} methods, all running", "CPU of one core", "Peak MB"],
        (measure(title, patch) for title, patch in cases),
    )
