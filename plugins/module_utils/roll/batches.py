"""Calculates how many members a roll may add or take away at once, and divides members into batches."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Limits:
    """How many members a group may have above its size, and how many may be unavailable."""

    surge: int
    unavailable: int


@dataclass(frozen=True)
class BatchMembers(Generic[T]):
    """The members that one batch deletes."""

    first: Sequence[T]  # deleted before their successors are created, which take their names
    last: Sequence[T]  # deleted when their successors are Ready


def limits(size: int, max_surge: str | None, max_unavailable: str | None) -> Limits:
    """Return max_surge and max_unavailable as numbers of members.

    As in a Deployment, a percentage is rounded up for max_surge and down for max_unavailable. If both are 0, one member
    may be unavailable.
    """

    def number(amount: str, round_up: bool) -> int:
        if not amount.endswith("%"):
            return int(amount)
        whole, remainder = divmod(size * int(amount.removesuffix("%")), 100)
        return whole + 1 if round_up and remainder else whole

    surge = number(max_surge or "1", round_up=True)
    unavailable = number(max_unavailable or "0", round_up=False)
    return Limits(surge, unavailable if surge or unavailable else 1)


def split_into_batches(outdated: Sequence[T], allowed: Limits, down: int = 0) -> list[BatchMembers[T]]:
    """Divide the outdated members into batches. Those that are not Ready must come first in `outdated`.

    `down` is the number of other members that are not Ready. They count as unavailable.
    """
    size = max(allowed.surge + max(allowed.unavailable - down, 0), 1)
    found = []
    for start in range(0, len(outdated), size):
        members = outdated[start : start + size]
        early = max(len(members) - allowed.surge, 0)
        found.append(BatchMembers(members[:early], members[early:]))
    return found
