"""The one way to wait. Threads that wait on the same list share each reading of it."""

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
class _Source:
    lock: threading.Lock = field(default_factory=threading.Lock)
    value: Any = None
    read_began: float = 0.0
    read_ended: float = 0.0


def pause(waited: float) -> float:
    """Quick at first, then every second, then a tenth of the time waited: the overshoot stays in proportion."""
    return min(max(min(0.3 + waited / 2, 1.0), waited / 10), 10.0)


class Watcher:
    def __init__(self, deadline: Deadline, progress: Progress, list_cache: ListCache) -> None:
        self._deadline, self._progress, self._list_cache = deadline, progress, list_cache
        self._sources: dict[Hashable, _Source] = {}

    def until(
        self,
        key: Hashable,
        read: Callable[[], T],
        waiting_for: Callable[[T], str | None],
        subject: str | About,
        remedy: str = "",
        max_wait: float | None = None,
    ) -> T:
        """Read until `waiting_for` names nothing left to wait for, and return that reading.

        `key` says which callers may share a reading. After `max_wait` seconds the latest reading is returned as it is.
        """
        source = self._sources.setdefault(key, _Source())
        began = seen = time.monotonic()
        situation = "not yet seen"
        while self._deadline.remaining:
            try:
                value, seen = self._reading_after(source, read, seen, began)
            except TimedOut:
                break
            found = waiting_for(value)
            waited = time.monotonic() - began
            if found is None or (max_wait is not None and waited >= max_wait * self._deadline.pace):
                return value
            situation = found
            self._progress.say(str(key), f"waiting for {subject}: {situation}, {waited:.0f} s")
        raise self._deadline.timeout_error(subject, f"still {situation}", remedy)

    def _reading_after(self, source: _Source, read: Callable[[], T], moment: float, began: float) -> tuple[T, float]:
        """A reading that began after `moment`: another thread's if there is one, else a new one."""
        pace = self._deadline.pace
        with source.lock:
            if source.read_began <= moment:
                now = time.monotonic()
                due = max(source.read_ended, began) + pause((now - began) / pace) * pace
                self._deadline.sleep(due - now)
                started = time.monotonic()
                self._list_cache.invalidate()
                source.value = read()
                self._list_cache.invalidate()  # what others read meanwhile may be older than what this poll saw
                source.read_began, source.read_ended = started, time.monotonic()
            return source.value, source.read_began
