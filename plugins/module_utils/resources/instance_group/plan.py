"""Plans the instance_group module: brings groups of servers to their sizes, and repairs their members.

A running server is replaced only if the user names it. The member/ folder plans the resources of one member.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from ...cluster import gateways, membership, networking
from ...cluster.membership import Member
from ...cluster.node_health import NodeHealth
from ...engine.plan import AnyChange, Plan
from ...engine.state import CloudState
from ...model.resources import FloatingIP, Port, Resource, Role, Server, Volume
from ...options.groups import GroupSpec, group_problems
from ...options.modules.instance_group import InstanceGroupOptions
from ..floating_ip_members.moves import AddressMover
from ..load_balancer.backends import follow_groups, move_backends
from .changes import GroupChanges, decide_changes, members_of_unlisted_groups, members_to_delete, without_copies
from .checks import check_groups
from .control_plane import guard_control_plane, warn_of_new_control_plane_servers
from .member.context import MemberContext
from .member.floating_ips import preferred_members
from .member.numbers import choose_zone, free_numbers
from .member.server import MemberCreator
from .named_members import check_replacements, find_named_members
from .remove import remove_members
from .repair import repair_members
from .report import report_changes, warn_of_settings
from .status import GroupStatus, group_status
from .unused_parts import delete_unused_parts, keep_volumes_of_other_groups
from .unused_tags import delete_unused_marker_tags


def expected_groups(want: InstanceGroupOptions) -> tuple[tuple[GroupSpec, ...], str | None]:
    """Return the groups and the SSH public key that members are compared with. A key of None is not compared."""
    if want.reset_omitted:
        return tuple(group.with_defaults() for group in want.groups), want.ssh_public_key or ""
    return want.groups, want.ssh_public_key


def read_members(plan: Plan, state: CloudState, want: InstanceGroupOptions) -> NodeHealth:
    """Read the cluster's members and their resources, and make the plan wait for servers that are busy."""
    kinds = [Server, FloatingIP, Volume, networking.subnet_kind(state), Port]
    state.prefetch(*kinds, cluster=want.cluster)
    health = NodeHealth(state, want)
    plan.wait_if_busy(*(member.server for member in health.all_members))
    return health


def plan_groups(state: CloudState, want: InstanceGroupOptions) -> Plan:
    """Plan the instance_group module with state: present."""
    plan = Plan(errors=list(group_problems(want.groups)))
    health = read_members(plan, state, want)
    want = replace(want, groups=gateways.without_bastion_servers(state, want.cluster, want.groups))
    named_members = find_named_members(plan, health.all_members, want)
    leaving_ids = {*named_members.delete, *named_members.detach}
    detached, replaced = list(named_members.detach.values()), list(named_members.replace.values())

    # Compare each listed group with its members, and check it.
    statuses, unlisted = _compare_groups(state, want, health.all_members, leaving_ids)
    check_replacements(plan, health.all_members, want, statuses, replaced)
    groups = [decide_changes(plan, health, status, named_members.replace) for status in statuses]
    usable = check_groups(plan, state, want, groups)
    warn_of_settings(plan, want, statuses, unlisted)

    # Decide who leaves, and refuse if the control plane would not survive that.
    deleted = members_to_delete(named_members, groups)
    deleted += members_of_unlisted_groups(plan, state, want, unlisted, leaving_ids)
    recreated = [entry for changes in groups for entry in changes.recreated]
    guard_control_plane(plan, health, want, [*(member for member, _reason in deleted), *detached], replaced)

    with plan.collecting_errors():
        addresses = AddressMover(plan, state, want.cluster)
        to_delete = [member for member, _reason in deleted + recreated]
        slots = {member.slot for member, _reason in recreated}
        preference = preferred_members(health, *expected_groups(want))
        moves = addresses.move_away([*to_delete, *detached], to_delete, slots, preference)
        deletions = remove_members(plan, health, want, deleted + recreated, detached, moves)
        used_slots = {member.slot for member in health.all_members if member.server.id not in deletions}
        creator = MemberCreator(MemberContext(plan, state, want))
        for changes in usable:
            with plan.collecting_errors():
                repair_members(creator.context, changes)
                used_slots |= _create_members(creator, changes, deletions)
        addresses.attach_again({changes.group.spec.name for changes in usable})
        if health.all_members and any(changes.group.missing for changes in usable):
            addresses.warn_of_unassigned()
        for changes in groups:
            report_changes(plan, state, want, changes, expected_groups(want)[1])

        groups_to_clean = _groups_to_clean(state, want, named_members.delete.values())
        delete_unused_parts(plan, state, want.cluster, groups_to_clean, used_slots)
        if want.reset_omitted:
            keep_volumes_of_other_groups(plan, state, want.cluster, {*groups_to_clean, *unlisted})
        delete_unused_marker_tags(plan, state, want.cluster)
    if not want.etcd_handled:
        warn_of_new_control_plane_servers(plan, health)
    return plan


def plan_backends(state: CloudState, want: InstanceGroupOptions, applied: Plan) -> Plan:
    """Plan the second part of the module's work: the members that now exist join the load balancers of their groups."""
    plan = Plan()
    created = [change.resource for change in applied.changes if change.before is None]
    follow_groups(plan, state, want.cluster, {server.name for server in created if isinstance(server, Server)})
    return plan


def plan_groups_and_backends(state: CloudState, want: InstanceGroupOptions) -> Plan:
    """Plan both parts at once, for the plan of provision.yml."""
    plan = plan_groups(state, want)
    if not plan.errors:
        plan.extend(plan_backends(state.after(plan.changes), want, plan))
    return plan


def plan_absent_groups(state: CloudState, want: InstanceGroupOptions) -> Plan:
    """Plan the instance_group module with state: absent."""
    plan, listed = Plan(), [group.name for group in want.groups]
    health = read_members(plan, state, want)
    if not listed:
        plan.refuse(
            "groups",
            "state is absent, but no group is named",
            "List the groups to delete. To delete the whole cluster, run teardown.yml",
        )
    if want.delete or want.detach or want.replace:
        plan.refuse(
            "state", "absent deletes whole groups", "To delete, detach or replace single members, leave state out"
        )
    present = membership.by_group(health.all_members)
    members = [
        member for name in dict.fromkeys(listed) for member in without_copies(plan, state, present.get(name, []))
    ]
    guard_control_plane(plan, health, want, members, [])
    moves = AddressMover(plan, state, want.cluster).move_away(members, members, (), lambda _member: ())
    remove_members(plan, health, want, [(member, f"group {member.group} is deleted") for member in members], [], moves)
    deletions = plan.deletions
    slots = {member.slot for member in health.all_members if member.server.id not in deletions}
    delete_unused_parts(plan, state, want.cluster, listed, slots)
    delete_unused_marker_tags(plan, state, want.cluster)
    return plan


def plan_return_to_balancers(state: CloudState, want: InstanceGroupOptions, replaced: Collection[str]) -> Plan:
    """Plan to add the members with these names to their load balancers, after they have been replaced."""
    plan = Plan()
    entering = [
        member
        for member in membership.members(state, want.cluster)
        if member.server.name in replaced and member.is_counted
    ]
    plan.wait_if_busy(*(member.server for member in entering))
    move_backends(plan, state, want.cluster, [], entering)
    return plan


def _compare_groups(
    state: CloudState, want: InstanceGroupOptions, all_members: Sequence[Member], leaving_ids: Collection[str]
) -> tuple[list[GroupStatus], dict[str, list[Member]]]:
    """Return the status of each listed group, and the members of the groups that are not listed."""
    specs, ssh_key = expected_groups(want)
    members = membership.by_group(all_members)
    statuses = [
        group_status(spec, members.pop(spec.name, []), ssh_key, leaving_ids, state=state) for spec in specs if spec.name
    ]
    # The control plane comes first. Without a load balancer, the other groups' user data needs its address.
    statuses.sort(key=lambda status: status.spec.role is not Role.CONTROL_PLANE)
    return statuses, members


def _create_members(
    creator: MemberCreator, changes: GroupChanges, deletions: dict[str, AnyChange]
) -> set[tuple[str, int]]:
    """Plan a group's replaced and missing members. Return the group and number of each."""
    context, spec = creator.context, changes.group.spec
    zones = [member.server.zone for member in changes.staying]
    slots = set()
    for member, _reason in changes.recreated:
        zone = choose_zone(context, spec, member.mark.index, zones, member.server.zone)
        creator.create(spec, member.mark.index, zone, deletions[member.server.id], member.joining)
        zones.append(zone)
        slots.add(member.slot)
    taken = {member.mark.index for member in changes.group.all_members}
    for number in free_numbers(context, spec, taken, changes.group.missing):
        zone = choose_zone(context, spec, number, zones)
        creator.create(spec, number, zone)
        zones.append(zone)
        slots.add((spec.name, number))
    return slots


def _groups_to_clean(state: CloudState, want: InstanceGroupOptions, deleted: Collection[Member]) -> set[str]:
    """Return the groups whose unused ports and floating IPs this run may delete."""
    groups = {spec.name for spec in want.groups} | {member.group for member in deleted}
    # A named member that no longer exists may have left something behind, in a group that no option names.
    if want.prune or len(deleted) != len(want.delete):
        kinds: list[type[Resource]] = [FloatingIP, Volume, Port]
        for kind in kinds:
            groups |= {resource.mark.group for resource in state.owned_by(kind, want.cluster) if resource.mark}
    return groups
