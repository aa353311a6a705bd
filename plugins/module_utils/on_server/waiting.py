"""The one way in which a module on a server waits. A deadline is a value of `time.monotonic`."""

from __future__ import annotations

import fcntl
import time
from collections.abc import Callable, Iterator


def attempts(deadline: float) -> Iterator[None]:
    """Yield at once, and again after each pause, until the deadline has passed. The pauses grow slowly."""
    began = time.monotonic()
    yield
    while (now := time.monotonic()) < deadline:
        time.sleep(min(0.5 + (now - began) / 20, 5, deadline - now))
        yield


def wait_until(is_done: Callable[[], bool], deadline: float) -> bool:
    """Poll until the condition holds, and return false if the deadline passes first."""
    return any(is_done() for _attempt in attempts(deadline))


def wait_for_lock(descriptor: int, seconds: float) -> bool:
    """Lock this open file, and return false if another process still holds the lock after that time."""

    def is_locked() -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    return wait_until(is_locked, time.monotonic() + seconds)
