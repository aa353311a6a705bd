"""One deadline for a whole task, shared by its threads."""

from __future__ import annotations

import os
import threading
import time

from ..model.errors import About, TimedOut

# Scales every pause between polls and between retries: below 1 for a local cloud, above 1 for a strained one.
PACE_VARIABLE = "SLIPWAY_PACE"


class Cancelled(Exception):
    """The task was interrupted; its threads stop before their next request."""


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.pace = _pace()
        self._end = time.monotonic() + seconds
        self._cancelled = threading.Event()

    @property
    def remaining(self) -> float:
        return max(0.0, self._end - time.monotonic())

    def cancel(self) -> None:
        self._cancelled.set()

    def raise_if_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise Cancelled

    def sleep(self, seconds: float) -> None:
        """Never past the deadline."""
        self._cancelled.wait(max(0.0, min(seconds, self.remaining)))
        self.raise_if_cancelled()

    def timeout_error(self, subject: str | About, situation: str, remedy: str = "") -> TimedOut:
        cause = f"{situation} when the task's timeout of {self.seconds:g} s ran out"
        return TimedOut(subject, cause, remedy or "Run again to continue, or raise timeout")


def _pace() -> float:
    try:
        return min(max(float(os.environ.get(PACE_VARIABLE, "1")), 0.01), 10.0)
    except ValueError:
        return 1.0
