"""The one cache for lists that were read from a cloud."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass
class _CachedList:
    lock: threading.Lock = field(default_factory=threading.Lock)
    items: list[Any] | None = None

    def get(self, read: Callable[[], list[Any]]) -> list[Any]:
        with self.lock:
            if self.items is None:
                self.items = read()
            return self.items


class ListCache:
    """Reads each list once, however many adapters and threads need it. Servers and ports, for example, share one.

    The lists are a snapshot of the cloud. Every write, every poll, every search for a lost create and
    `Observer.invalidate` ends the snapshot. There is no time limit, because in a large project a snapshot takes long to
    read, and reading it again costs the most there.
    """

    def __init__(self) -> None:
        self._snapshot: dict[tuple[Hashable, Hashable], _CachedList] = {}
        self._catalogues: dict[Hashable, _CachedList] = {}

    def get(
        self, source: Hashable, read: Callable[[], list[Any]], filters: Mapping[str, Hashable] | None = None
    ) -> list[Any]:
        """Return the list of this source (an API path) with these filters. Call `read` if it is not in the snapshot."""
        key = (source, frozenset((filters or {}).items()))
        return self._snapshot.setdefault(key, _CachedList()).get(read)

    def loaded_items(self, source: Hashable) -> list[Any]:
        """Return the items of this source that are in the snapshot, whatever filters they were read with."""
        lists = [cached for (other, _filters), cached in self._snapshot.copy().items() if other == source]
        return [item for cached in lists for item in cached.items or ()]

    def invalidate(self) -> None:
        """End the snapshot. A list that a thread is still reading does not become part of the next one."""
        self._snapshot = {}

    def catalogue(self, key: Hashable, read: Callable[[], list[Any]]) -> list[Any]:
        """Return a list that none of our writes can change, such as the zones. It is read once for the whole task."""
        return self._catalogues.setdefault(key, _CachedList()).get(read)

    def has_catalogue(self, key: Hashable) -> bool:
        return key in self._catalogues
