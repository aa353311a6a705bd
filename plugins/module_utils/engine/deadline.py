"""The time limit of one module call, which all its threads share."""

from __future__ import annotations

import os
import threading
import time

from ..model.errors import About, TimedOut

# A factor for every pause between polls and retries. Use less than 1 for a local cloud, more for an overloaded one.
PACE_VARIABLE = "SLIPWAY_PACE"


class Cancelled(Exception):
    """The task was interrupted; its threads stop before their next request."""


class Deadline:
    """Tells how much of the task's timeout is left, and lets an interrupt stop every thread."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.pace = _pace()
        self._end = time.monotonic() + seconds
        self._cancelled = threading.Event()

    @property
    def remaining(self) -> float:
        """The seconds that are left, or 0 once the deadline has passed."""
        return max(0.0, self._end - time.monotonic())

    def cancel(self) -> None:
        """Wake every sleeping thread, and make each thread raise `Cancelled` before its next request."""
        self._cancelled.set()

    def raise_if_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise Cancelled

    def sleep(self, seconds: float) -> None:
        """Sleep for this long, but never past the deadline. Raise `Cancelled` if the task is interrupted."""
        self._cancelled.wait(max(0.0, min(seconds, self.remaining)))
        self.raise_if_cancelled()

    def timeout_error(self, subject: str | About, situation: str, remedy: str = "") -> TimedOut:
        """Return the error for a passed deadline. `situation` says what was pending, such as "still busy"."""
        cause = f"{situation} when the task's timeout of {self.seconds:g} s ran out"
        return TimedOut(subject, cause, remedy or "Run again to continue, or raise timeout")


def _pace() -> float:
    try:
        return min(max(float(os.environ.get(PACE_VARIABLE, "1")), 0.01), 10.0)
    except ValueError:
        return 1.0
