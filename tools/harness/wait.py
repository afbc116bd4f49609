# SPDX-License-Identifier: MIT
"""Waiting for a condition rather than for a time."""

import threading
import time
from contextlib import contextmanager
from typing import Callable, Iterator, Optional, TypeVar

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


@contextmanager
def repeating(pause: float, action: Callable[[], object]) -> Iterator[None]:
    """Calls `action` on another thread, with that many seconds between two calls."""
    ended = threading.Event()

    def run() -> None:
        while not ended.wait(pause):
            action()

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
