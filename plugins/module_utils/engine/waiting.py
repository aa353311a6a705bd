"""Waits for a condition by polling. Threads that wait on the same list share its requests."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ..model.errors import About, TimedOut
from .deadline import Deadline
from .list_cache import ListCache
from .progress import Progress

T = TypeVar("T")


@dataclass
class _LatestRead:
    """The latest reading of one list, and when it was made."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    value: Any = None
    read_began: float = 0.0
    read_ended: float = 0.0


def pause(waited: float) -> float:
    """Return the seconds until the next poll, given the seconds waited so far.

    The pause grows from 0.3 s to 1 s. Later it is a tenth of the time waited, up to 10 s. So the delay that polling
    adds stays small in proportion to the wait.
    """
    at_first = min(0.3 + waited / 2, 1.0)
    later = min(waited / 10, 10.0)
    return max(at_first, later)


class Watcher:
    """Does all the polling of one module call."""

    def __init__(self, deadline: Deadline, progress: Progress, list_cache: ListCache) -> None:
        self._deadline, self._progress, self._list_cache = deadline, progress, list_cache
        self._latest_reads: dict[Hashable, _LatestRead] = {}

    def until(
        self,
        key: Hashable,
        read: Callable[[], T],
        waiting_for: Callable[[T], str | None],
        subject: str | About,
        remedy: str = "",
        max_wait: float | None = None,
    ) -> T:
        """Call `read` repeatedly until `waiting_for` returns None for its result, and return that result.

        Until then, `waiting_for` returns what is still pending, for the progress line and for the error at the
        deadline. Callers with the same `key` share their readings, so their `read` must return the same thing.

        After `max_wait` seconds, multiplied by the pace, the latest result is returned although something is pending.
        """
        latest = self._latest_reads.setdefault(key, _LatestRead())
        began = last_read = time.monotonic()
        situation = "not yet seen"
        name = subject.resource.label if isinstance(subject, About) else subject  # only an error needs the id
        while self._deadline.remaining:
            try:
                value, last_read = self._reading_after(latest, read, last_read, began)
            except TimedOut:
                break
            pending = waiting_for(value)
            waited = time.monotonic() - began
            if pending is None or (max_wait is not None and waited >= max_wait * self._deadline.pace):
                return value
            situation = pending
            self._progress.say(str(key), f"waiting for {name}: {situation}, {waited:.0f} s")
        raise self._deadline.timeout_error(subject, f"still {situation}", remedy)

    def _reading_after(
        self, latest: _LatestRead, read: Callable[[], T], moment: float, began: float
    ) -> tuple[T, float]:
        """Return a reading that began after `moment`, and when it began. Use another thread's if there is one."""
        pace = self._deadline.pace
        with latest.lock:
            if latest.read_began <= moment:
                now = time.monotonic()
                due = max(latest.read_ended, began) + pause((now - began) / pace) * pace
                self._deadline.sleep(due - now)
                started = time.monotonic()
                self._list_cache.invalidate()
                latest.value = read()
                self._list_cache.invalidate()  # lists that other threads read meanwhile may be older than this one
                latest.read_began, latest.read_ended = started, time.monotonic()
            return latest.value, latest.read_began
