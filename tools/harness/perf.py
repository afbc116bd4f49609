# SPDX-License-Identifier: MIT
"""Bare perf events, which run no program: the yardstick for jitctl's own."""

import ctypes
import fcntl
import os
import struct
from contextlib import contextmanager
from typing import ContextManager, Iterator

from .paths import BUILD

_PERF_EVENT_OPEN = 298  # on x86-64
_SOFTWARE, _BREAKPOINT = 1, 5
_EXECUTE = 4
_USER_ONLY = 0x60
_CLOEXEC = 8


@contextmanager
def _event(attributes: bytes, tid: int, cpu: int) -> Iterator[int]:
    numbers = map(ctypes.c_long, (tid, cpu, -1, _CLOEXEC))
    event = ctypes.CDLL(None, use_errno=True).syscall(_PERF_EVENT_OPEN, attributes, *numbers)
    if event < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    try:
        yield event
    finally:
        os.close(event)


def _attributes(
    kind: int, period: int, flags: int = 0, trigger: int = 0, address: int = 0
) -> bytes:
    """The first 72 bytes of a struct perf_event_attr."""
    length = 8 if address else 0
    return struct.pack("II5QIIQQ", kind, 72, 0, period, 0, 0, flags, 0, trigger, address, length)


def clock_event(cpu: int, period_nanos: int) -> ContextManager[int]:
    """A cpu-clock interrupt on one CPU."""
    return _event(_attributes(_SOFTWARE, period_nanos), -1, cpu)


def breakpoint_event(tid: int, address: int, cpu: int = -1) -> ContextManager[int]:
    """A hardware execute breakpoint for one thread, or with a `tid` of -1 for one CPU."""
    return _event(_attributes(_BREAKPOINT, 1, _USER_ONLY, _EXECUTE, address), tid, cpu)


@contextmanager
def debug_registers() -> Iterator[None]:
    """A lock for whatever needs the CPUs' debug registers, of which one trace takes most."""
    BUILD.mkdir(exist_ok=True)
    with open(BUILD / "debug-registers.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
