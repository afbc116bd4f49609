# SPDX-License-Identifier: MIT
"""Time on a CPU by perf's clock. Unlike CPU time, it includes what a hypervisor steals."""

import ctypes
import os
import platform
import struct
from contextlib import suppress

from .process import thread_names

_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241, "s390x": 331}
_SOFTWARE, _TASK_CLOCK, _ATTRIBUTES_SIZE = 1, 1, 64


def _open(tid: int) -> int:
    attributes = struct.pack("=IIQ", _SOFTWARE, _ATTRIBUTES_SIZE, _TASK_CLOCK)
    libc = ctypes.CDLL(None, use_errno=True)
    call = _PERF_EVENT_OPEN[platform.machine()]
    event: int = libc.syscall(call, attributes.ljust(_ATTRIBUTES_SIZE, b"\0"), tid, -1, -1, 0)
    if event < 0:
        raise OSError(ctypes.get_errno(), f"cannot open the task clock of thread {tid}")
    return event


class TaskClock:
    """Counts from now, for the threads that a process has now."""

    def __init__(self, pid: int) -> None:
        self.events: list[int] = []
        for tid in thread_names(pid):
            with suppress(ProcessLookupError):
                self.events.append(_open(tid))

    def seconds(self) -> float:
        return sum(int(struct.unpack("=Q", os.read(event, 8))[0]) for event in self.events) / 1e9

    def close(self) -> None:
        for event in self.events:
            os.close(event)
