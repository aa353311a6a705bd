"""One step of a roll's batch, as cluster_plan writes it and instance_group carries it out."""

from __future__ import annotations

from dataclasses import dataclass

from . import values
from .sections import key, sections

_texts = values.list_of(values.text)


@dataclass(frozen=True)
class Successor:
    number: int = key(values.integer(1, 1_000_000), 0, required=True)
    succeeds: str | None = key(values.text)  # the id of the member that goes once this one is Ready


@dataclass(frozen=True)
class RollStep:
    """In the order in which they happen. Those that leave are given by id, and those that join by name."""

    group: str = key(values.short_name, "", required=True)
    await_ready: tuple[str, ...] = key(_texts, ())
    min_ready: int = key(values.integer(0, 1_000_000), 0)  # the group's Ready members that the drain must leave
    drain: tuple[str, ...] = key(_texts, ())
    delete: tuple[str, ...] = key(_texts, ())
    create: tuple[Successor, ...] = sections(Successor)
    joined: tuple[str, ...] = key(_texts, ())
