"""The plan of a roll and its batches."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ..cluster.membership import Member
from ..engine.plan import Plan
from ..model.resources import Role
from ..options.roll_step import Successor


@dataclass
class Batch:
    """Members of one group that are replaced together."""

    group: str
    role: Role
    min_ready: int
    first: Sequence[Member]  # deleted before their successors are created
    create: Sequence[Successor]
    joining: Sequence[str]  # by name: the new ones, and those that an earlier run left
    last: Sequence[Member]  # deleted when all joining members are Ready
    steps: dict[str, Any] = field(default_factory=dict)  # the options of each task that it needs
    is_resumed: bool = False  # whether it finishes what an earlier run has left

    def __str__(self) -> str:
        first, last = ([member.server.name for member in members] for members in (self.first, self.last))
        parts = (("remove", first), ("add", self.joining), ("remove", last))
        return ", then ".join(f"{verb} {' '.join(listed)}" for verb, listed in parts if listed)


@dataclass
class Roll(Plan):
    """The plan of a whole roll, with the options of the role's tasks."""

    before: dict[str, Any] = field(default_factory=dict)  # the options of the tasks around the batches
    batches: list[Batch] = field(default_factory=list)
    after: dict[str, Any] = field(default_factory=dict)
    has_no_servers: bool = False  # `roll_goal` raises the error, because its message names the project and region

    @property
    def replaces_nodes(self) -> bool:
        return any(batch.role is not Role.BASTION for batch in self.batches)

    @property
    def replaces_control_plane(self) -> bool:
        return any(batch.role is Role.CONTROL_PLANE for batch in self.batches)
