# SPDX-License-Identifier: MIT
"""JVMs that take turns on the machine, so that each is measured alone, at nearly one time."""

import os
import time
from contextlib import contextmanager
from typing import Iterator, Sequence

from .jvm import Jvm


def turn(jvm: Jvm, seconds: float) -> float:
    """Lets a paused workload run for that long, and returns its operations a second."""
    jvm.ask("resume")
    rate = jvm.throughput(seconds)
    jvm.ask("pause")
    return rate


def cpu_turn(jvm: Jvm, seconds: float) -> float:
    """The same by CPU time, which a busy machine disturbs less."""
    clock = ~jvm.pid << 3 | 2  # as clock_getcpuclockid makes it
    operations, cpu = jvm.progress().operations, time.clock_gettime(clock)
    jvm.ask("resume")
    jvm.run_cpu_seconds(seconds, 600)
    jvm.ask("pause")
    return (jvm.progress().operations - operations) / (time.clock_gettime(clock) - cpu)


@contextmanager
def starved(tids: Sequence[int]) -> Iterator[None]:
    """Gives the threads idle priority, so that they hardly run while the CPUs are busy."""
    for tid in tids:
        os.sched_setscheduler(tid, os.SCHED_IDLE, os.sched_param(0))
    yield
    for tid in tids:
        os.sched_setscheduler(tid, os.SCHED_OTHER, os.sched_param(0))


def pin_workers(jvm: Jvm) -> None:
    """Gives each worker a CPU of its own, as far as there are enough."""
    cpus = sorted(os.sched_getaffinity(0))
    for index, tid in enumerate(jvm.thread_ids("worker-")):
        os.sched_setaffinity(tid, {cpus[index % len(cpus)]})
