"""Reads a list that an API returns in pages."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from ..model.errors import CloudError
from .deadline import Deadline

_ATTEMPTS = 20
_SECONDS_AFTER_OWN_WRITES = 1.0


@dataclass(frozen=True)
class Page:
    items: list[Any]
    next: Any = None  # what to ask for next; None on the last page
    total: int | None = None  # of the whole list, if the API states it


class ListShifted(Exception):
    """The list changed while it was being read, so that a later page could skip an item."""


class Writer(Protocol):
    """The client through which the task's other threads may be changing the list."""

    deadline: Deadline
    writes_sent: int


def read_pages(fetch: Callable[[Any], Page], what: str, client: Writer) -> list[Any]:
    """Return the items of all pages. If the list changes meanwhile, it is read again from the start.

    `fetch` gets None for the first page, and then each page's `next`. `what` names the list in an error.
    """
    attempts = 0
    while attempts < _ATTEMPTS:
        writes_before = client.writes_sent
        try:
            return _read_once(fetch)
        except ListShifted:
            if client.writes_sent == writes_before:
                attempts += 1
            else:  # the task's own writes will end, so only its timeout limits these attempts
                client.deadline.sleep(_SECONDS_AFTER_OWN_WRITES * client.deadline.pace)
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
