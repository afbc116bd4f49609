# SPDX-License-Identifier: MIT
"""The profilers that the benchmarks compare jitctl with."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator, Sequence

from .jvm import Jvm


def has_async_profiler() -> bool:
    """ASYNC_PROFILER names its `asprof`, or the directory that has bin/asprof."""
    return bool(os.environ.get("ASYNC_PROFILER"))


def _asprof(*arguments: object) -> None:
    path = Path(os.environ["ASYNC_PROFILER"])
    program = path / "bin/asprof" if path.is_dir() else path
    subprocess.run([program, *map(str, arguments)], check=True, capture_output=True)


@contextmanager
def async_profiler(jvm: Jvm, *options: str, output: Sequence[object] = ()) -> Iterator[None]:
    _asprof("start", *options, jvm.pid)
    yield
    _asprof("stop", *output, jvm.pid)


@contextmanager
def flight_recording(jvm: Jvm, *settings: str) -> Iterator[None]:
    """A JFR recording with nothing but these settings."""
    answer = jvm.jcmd("JFR.start", "name=bench", "settings=none", *settings)
    if "Started recording" not in answer:
        raise RuntimeError(f"JFR did not start: {answer}")
    yield
    jvm.jcmd("JFR.stop", "name=bench")
