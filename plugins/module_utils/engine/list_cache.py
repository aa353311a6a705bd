"""Lists that several kinds are made from, such as servers and their ports, are read once for each look at the cloud."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any


@dataclass
class _CachedList:
    lock: threading.Lock = field(default_factory=threading.Lock)
    items: list[Any] | None = None


class ListCache:
    """A look ends with a write, a poll, a search for a lost create, or the observer's `forget`.

    It has no time limit: the larger the account, the longer a look takes and the more a second reading costs.
    """

    def __init__(self) -> None:
        self._current: dict[Hashable, _CachedList] = {}

    def shared(self, key: Hashable, read: Callable[[], list[Any]]) -> list[Any]:
        reading = self._current.setdefault(key, _CachedList())
        with reading.lock:
            if reading.items is None:
                reading.items = read()
            return reading.items

    def invalidate(self) -> None:
        self._current = {}
