"""Compares one group's members with what the group asks for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from ...cluster.copies import Copies, find_copies
from ...cluster.membership import Member
from ...cluster.outdated import Comparison
from ...cluster.zones import members_to_spread
from ...engine.plan import Plan
from ...engine.state import CloudState
from ...model.resources import Role
from ...options.groups import GroupSpec
from .unused_parts import keep_unlisted_volumes


@dataclass(frozen=True)
class GroupStatus:
    """One group as it is, and the size that it should have."""

    spec: GroupSpec
    all_members: Sequence[Member]
    members: Sequence[Member]  # those that count towards its size
    superseded: dict[str, Member]  # by their successor's id: a roll is about to delete them
    outdated: dict[str, list[str]]  # the fields that differ, by server id
    target: int
    uneven: Sequence[Member] = ()  # to replace, so that the group is spread evenly over its listed zones
    copies: Copies = field(default_factory=Copies)

    @property
    def missing(self) -> int:
        return max(0, self.target - len(self.members))

    @property
    def excess(self) -> int:
        return max(0, len(self.members) - self.target)


def group_status(
    spec: GroupSpec,
    all_members: Sequence[Member],
    ssh_key: str | None,
    without: Collection[str] = (),
    *,
    state: CloudState,
) -> GroupStatus:
    """Compare a group with its members. `ssh_key` is the SSH public key, and the ids in `without` do not count.

    A member and its successor count as one, and so do a member and its copies.
    """
    counted = {
        member.server.id: member for member in all_members if member.is_counted and member.server.id not in without
    }
    superseded = {
        server_id: counted[member.joining] for server_id, member in counted.items() if member.joining in counted
    }
    predecessor_ids = {member.server.id for member in superseded.values()}
    members = [member for server_id, member in counted.items() if server_id not in predecessor_ids]
    if spec.role is None:
        spec = replace(spec, role=all_members[0].role if all_members else Role.WORKER)
    count = spec.target_size(len(members)) + len(predecessor_ids)
    copies = find_copies(list(counted.values()), count, state.capabilities.numbers_in_names)
    uncounted = {member.server.id for member in (*copies.extra, *copies.failed)}
    members = [member for member in members if member.server.id not in uncounted]
    comparison = Comparison(state, spec, ssh_key)
    outdated = {member.server.id: fields for member in members if (fields := comparison.outdated_fields(member))}
    target = spec.target_size(len(members) if all_members else 1)
    uneven = [] if spec.volumes else members_to_spread(members, spec.zones, target, outdated)
    return GroupStatus(spec, all_members, members, superseded, outdated, target, uneven, copies)


def choose_members_to_remove(
    members: Sequence[Member],
    how_many: int,
    outdated: Collection[str],
    removal_priority: Callable[[Member], int],
    excluded_ids: Collection[str] = (),
) -> list[Member]:
    """Return the members to delete when a group shrinks.

    The least healthy come first, then those that are out of date, then those in the fullest zone, then the highest
    numbers.
    """
    candidates, chosen = [member for member in members if member.server.id not in excluded_ids], []
    zones = Counter(member.server.zone for member in members)
    for _count in range(min(how_many, len(candidates))):
        ranks = [
            (removal_priority(member), member.server.id in outdated, zones[member.server.zone], member.mark.index)
            for member in candidates
        ]
        chosen.append(candidates.pop(ranks.index(max(ranks))))
        zones[chosen[-1].server.zone] -= 1
    return chosen


def report_group(plan: Plan, state: CloudState, group: GroupStatus) -> None:
    """List the possible copies and the volumes that are kept although the group does not ask for them."""
    for suspected_copy in group.copies.suspected:
        plan.warn(str(suspected_copy.error))
        for member in suspected_copy.members:
            plan.keep(member.server, f"it is not certain whether it is a member of group {member.group} or a copy")
    keep_unlisted_volumes(plan, state, group.spec, group.members)
