"""The one way to read a list that comes in pages."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..model.errors import CloudError

_ATTEMPTS = 20


@dataclass(frozen=True)
class Page:
    items: list[Any]
    next: Any = None  # what to ask for next; None on the last page
    total: int | None = None


class ListShifted(Exception):
    """The list changed under the reader, so that later pages could skip an item."""


def read_pages(fetch: Callable[[Any], Page], what: str) -> list[Any]:
    """Every item. `fetch` gets None for the first page. A list that changes meanwhile is read again."""
    for _attempt in range(_ATTEMPTS):
        try:
            return _read_once(fetch)
        except ListShifted:
            continue
    raise CloudError(what, "the list kept changing while its pages were read", "Run again")


def _read_once(fetch: Callable[[Any], Page]) -> list[Any]:
    page = fetch(None)
    items, total = list(page.items), page.total
    while page.next is not None and page.items:
        page = fetch(page.next)
        if page.total != total:
            raise ListShifted
        items += page.items
    if total is not None and len(items) < total:
        raise ListShifted
    return items
