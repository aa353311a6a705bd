"""The arithmetic of a roll: how many members may be extra or missing at once, and who goes when. Pure."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Limits:
    surge: int
    unavailable: int


@dataclass(frozen=True)
class BatchMembers(Generic[T]):
    first: Sequence[T]  # these go before their successors are made, which take their names
    last: Sequence[T]  # these go once their successors are Ready


def limits(size: int, max_surge: str | None, max_unavailable: str | None) -> Limits:
    """As in a Deployment: a share of surge rounds up, one of unavailable down, and with neither one goes at a time."""

    def number(amount: str, rounding: int) -> int:
        return (size * int(amount[:-1]) + rounding) // 100 if amount.endswith("%") else int(amount)

    surge, unavailable = number(max_surge or "1", 99), number(max_unavailable or "0", 0)
    return Limits(surge, unavailable if surge or unavailable else 1)


def split_into_batches(outdated: Sequence[T], allowed: Limits, down: int = 0) -> list[BatchMembers[T]]:
    """`outdated` begins with those that are not Ready. `down` other members are not Ready, and use up the allowance."""
    size = max(allowed.surge + max(allowed.unavailable - down, 0), 1)
    found = []
    for start in range(0, len(outdated), size):
        members = outdated[start : start + size]
        early = max(len(members) - allowed.surge, 0)
        found.append(BatchMembers(members[:early], members[early:]))
    return found
