"""Decides which members stay, which are deleted, and which are created again."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from ...cluster.membership import Member
from ...cluster.node_health import NodeHealth
from ...engine.plan import Plan
from ...engine.state import CloudState
from ...model.resources import Role, Status
from ...options.groups import GroupSpec
from ...options.modules.instance_group import InstanceGroupOptions
from ..floating_ip_members.holders import members_with_group_address
from ..server_protection import keep_if_protected
from .named_members import NamedMembers
from .status import GroupStatus, choose_members_to_remove, group_status, report_group

Leaving = list[tuple[Member, str]]  # each with the reason


@dataclass
class GroupChanges:
    """What happens to one group's members."""

    group: GroupStatus
    staying: list[Member] = field(default_factory=list)
    surplus: list[Member] = field(default_factory=list)
    recreated: Leaving = field(default_factory=list)  # deleted, and created again with the same number

    @property
    def creates_servers(self) -> bool:
        """Whether any server is created."""
        return bool(self.group.missing or self.recreated)


def decide_changes(plan: Plan, health: NodeHealth, group: GroupStatus, replaced: Collection[str]) -> GroupChanges:
    """Decide which members of a listed group stay, are deleted or are created again. Possible copies always stay."""
    possible_copies = group.copies.ids
    surplus = _choose_surplus(plan, health, group)
    surplus_ids = {member.server.id for member in surplus}
    changes = GroupChanges(group, surplus=surplus)
    for successor_id, predecessor in group.superseded.items():
        leaves_too = successor_id in surplus_ids and predecessor.server.id not in possible_copies
        if leaves_too and not keep_if_protected(plan, predecessor.server):
            changes.surplus.append(predecessor)

    for member in group.members:
        server = member.server
        if server.id in surplus_ids:
            continue
        if server.id in possible_copies:
            changes.staying.append(member)
        elif server.id in replaced:
            is_failed = server.status is Status.ERROR
            reason = f"it is in state {server.state}" if is_failed else "it is listed in the replace option"
            changes.recreated.append((member, reason))
        elif server.status is not Status.ERROR or keep_if_protected(plan, server):
            changes.staying.append(member)
        elif server.has_run and member.role is Role.CONTROL_PLANE:
            changes.staying.append(member)
            plan.warn(
                f"{server.name} is in state {server.state}. Its disk may hold etcd's data, so it is replaced only on "
                "request. To replace it, use the replace option of the instance_group module."
            )
        else:
            changes.recreated.append((member, f"it is in state {server.state}"))
    return changes


def _choose_surplus(plan: Plan, health: NodeHealth, group: GroupStatus) -> list[Member]:
    """Return the members to delete from a group that shrinks. Another member leaves in place of a protected one."""
    excluded_ids, needed_ids = set(group.copies.ids), _needed_for_floating_ips(health, group)

    def priority(member: Member) -> int:
        """Of two members that are equally healthy, the one that a floating IP needs stays."""
        return 2 * health.removal_priority(member) + (member.server.id not in needed_ids)

    while True:
        chosen = choose_members_to_remove(group.members, group.excess, group.outdated, priority, excluded_ids)
        protected_ids = {member.server.id for member in chosen if keep_if_protected(plan, member.server)}
        if not protected_ids:
            return chosen
        excluded_ids |= protected_ids


def _needed_for_floating_ips(health: NodeHealth, group: GroupStatus) -> set[str]:
    """Return the server id of the best member in each zone that a floating IP of the group cannot leave."""
    zones = {member.server.zone for member in group.members}
    if not (group.excess and health.state.capabilities.resources_are_zonal and len(zones) > 1):
        return set()

    def rank(member: Member) -> tuple[int, ...]:
        return health.removal_priority(member), member.server.id in group.outdated, member.mark.index

    holder_ids = members_with_group_address(health.state, group.members)
    needed_zones = {member.server.zone for member in group.members if member.server.id in holder_ids}
    return {
        min((member for member in group.members if member.server.zone == zone), key=rank).server.id
        for zone in needed_zones.intersection(group.spec.zones or zones)
    }


def members_to_delete(named_members: NamedMembers, groups: Sequence[GroupChanges]) -> Leaving:
    """Return the named members and those of the listed groups that are deleted without a replacement."""
    leaving = [(member, "it is listed in the delete option") for member in named_members.delete.values()]
    for changes in groups:
        leaving += [(member, "the group shrinks") for member in changes.surplus]
    for changes in groups:
        reason = "it is a duplicate of another member, and never ran"
        leaving += [(member, reason) for member in changes.group.copies.failed if not member.server.protection]
    return leaving


def members_of_unlisted_groups(
    plan: Plan, state: CloudState, want: InstanceGroupOptions, groups: dict[str, list[Member]], without: Collection[str]
) -> Leaving:
    """Return the members of unlisted groups that prune deletes. Without prune, they are kept."""
    leaving = []
    for name, members in groups.items():
        if want.prune:
            others = without_copies(plan, state, [member for member in members if member.server.id not in without])
            leaving += [(member, f"group {name} is no longer listed") for member in others]
        elif want.reset_omitted:
            kept = (
                "server is kept. To delete it"
                if len(members) == 1
                else f"{len(members)} servers are kept. To delete them"
            )
            plan.warn(f"Group {name} is not in the file. Its {kept}, set slipway_prune to true.")
            for member in members:
                plan.keep(member.server, f"group {name} is not in the file")
    return leaving


def without_copies(plan: Plan, state: CloudState, members: Sequence[Member]) -> list[Member]:
    """Return the members to delete of a group that is deleted as a whole. Possible copies and protected ones stay."""
    if not members:
        return []
    group = group_status(GroupSpec(name=members[0].group), members, None, state=state)
    report_group(plan, state, group)
    possible_copies = group.copies.ids
    certain = [member for member in members if member.server.id not in possible_copies]
    return [member for member in certain if not keep_if_protected(plan, member.server)]
