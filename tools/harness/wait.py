# SPDX-License-Identifier: MIT
"""Waiting for a condition rather than for a time."""

import time
from typing import Callable, Optional, TypeVar

T = TypeVar("T")


def wait_until(
    condition: Callable[[], Optional[T]],
    what: str = "the condition holds",
    timeout: float = 60,
    interval: float = 0.05,
) -> T:
    """Polls until `condition` returns something true, and returns that."""
    deadline = time.monotonic() + timeout
    while True:
        if value := condition():
            return value
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s until {what}")
        time.sleep(interval)
