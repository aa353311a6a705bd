"""Reads a list that an API returns in pages."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from ..model.errors import CloudError
from .deadline import Deadline

_ATTEMPTS = 20
_PAUSE_SECONDS = 1.0


@dataclass(frozen=True)
class Page:
    items: list[Any]
    next: Any = None  # what to ask for next; None on the last page
    total: int | None = None  # of the whole list, if the API states it


class ListShifted(Exception):
    """The list changed while it was being read, so that a later page could skip an item."""


class _CutShort(Exception):
    """The pages hold fewer items than their total states."""


class ApiClient(Protocol):
    deadline: Deadline

    @property
    def has_written(self) -> bool: ...


def read_pages(fetch: Callable[[Any], Page], what: str, client: ApiClient) -> list[Any]:
    """Return the items of all pages. If the list changes meanwhile, it is read again from the start.

    `fetch` gets None for the first page, and then each page's `next`. `what` names the list in an error.

    A task that creates or deletes many resources changes the list itself, also long after the cloud has accepted the
    writes. So once the task has written, only the task's timeout limits how often a changing list is read.
    """
    attempts = 0
    while attempts < _ATTEMPTS:
        try:
            return _read_once(fetch)
        except _CutShort:
            attempts += 1
        except ListShifted:
            if client.has_written:
                client.deadline.sleep(_PAUSE_SECONDS * client.deadline.pace)
            else:
                attempts += 1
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
        raise _CutShort
    return items
