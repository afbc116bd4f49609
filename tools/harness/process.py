# SPDX-License-Identifier: MIT
"""What /proc says of a process."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Optional


def _stat(pid: int, tid: Optional[int] = None) -> list[str]:
    """The fields after the name, so the state is field 0."""
    path = Path(f"/proc/{pid}/stat" if tid is None else f"/proc/{pid}/task/{tid}/stat")
    return path.read_text(errors="replace").rpartition(")")[2].split()


def process_state(pid: int, tid: Optional[int] = None) -> str:
    """One letter, as ps shows it: R, S, D, T, t or Z."""
    return _stat(pid, tid)[0]


def cpu_seconds(pid: int, tid: Optional[int] = None) -> float:
    """User and system time of a process or of one thread, in steps of a clock tick."""
    fields = _stat(pid, tid)
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def thread_names(pid: int) -> dict[int, str]:
    """The kernel's name for each thread, which is at most 15 bytes long."""
    names = {}
    for task in Path(f"/proc/{pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            names[int(task.name)] = (task / "comm").read_text(errors="replace")[:-1]
    return names


def descendants(pid: int) -> list[int]:
    """Children, their children and so on, nearest first."""
    children: dict[int, list[int]] = {}
    for other in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(FileNotFoundError, ProcessLookupError):
            children.setdefault(int(_stat(other)[1]), []).append(other)
    found = [pid]
    for parent in found:
        found += children.pop(parent, [])
    return found[1:]
