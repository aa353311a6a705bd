"""Brings groups of servers to their sizes and repairs their members. A running server is replaced only by name."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from ...cluster import api, etcd, membership, networking
from ...cluster.membership import Member
from ...cluster.node_health import NodeHealth
from ...engine.diff import differences
from ...engine.plan import AnyChange, Plan
from ...engine.state import CloudState, named
from ...model import names
from ...model.capabilities import KeyMode
from ...model.errors import CloudError, some, suggest
from ...model.resources import (
    Firewall,
    FloatingIP,
    PlacementGroup,
    Port,
    Resource,
    Role,
    Server,
    SshKey,
    Status,
    Volume,
)
from ...model.words import count
from ...options.groups import GroupSpec, group_problems
from ...options.modules.instance_group import InstanceGroupOptions
from ..load_balancer.backends import move_backends
from ..tags import tagged
from . import remove, sizes_images
from .create import MemberCreator
from .drain import drain
from .status import (
    GroupStatus,
    check_copies,
    check_network,
    check_spec,
    choose_members_to_remove,
    group_status,
    report_group,
    uneven_warning,
)
from .unused_parts import delete_unused_parts, keep_volumes_of_other_groups
from .unused_tags import delete_unused_marker_tags
from .warnings import control_plane_warnings, group_warnings

Leaving = list[tuple[Member, str]]  # each with the reason
_REPLACE = "To replace it, use the replace option of the instance_group module"
_SHRINK = "set shrink_control_plane (slipway_shrink_control_plane in a playbook)"


@dataclass
class GroupChanges:
    """What becomes of one group's members."""

    group: GroupStatus
    staying: list[Member] = field(default_factory=list)
    surplus: list[Member] = field(default_factory=list)
    recreated: Leaving = field(default_factory=list)  # to be made again under the same number

    @property
    def launches(self) -> bool:
        return bool(self.group.missing or self.recreated)


def expected_groups(want: InstanceGroupOptions) -> tuple[tuple[GroupSpec, ...], str | None]:
    """The groups and the key that members are compared with."""
    if want.reset_omitted:
        return tuple(group.with_defaults() for group in want.groups), want.ssh_public_key or ""
    return want.groups, want.ssh_public_key


def read_members(plan: Plan, state: CloudState, want: InstanceGroupOptions) -> NodeHealth:
    kinds = [Server, FloatingIP, Volume, networking.subnet_kind(state), Port]
    state.prefetch(*kinds, cluster=want.cluster)
    health = NodeHealth(state, want)
    plan.wait_if_busy(*(member.server for member in health.all_members))
    return health


def plan_groups(state: CloudState, want: InstanceGroupOptions) -> Plan:
    plan = Plan(errors=list(group_problems(want.groups)))
    health = read_members(plan, state, want)
    deleted, detached, replaced = _named_members(plan, health.all_members, want)
    specs, key = expected_groups(want)
    present = membership.by_group(health.all_members)
    named_ids = {*deleted, *detached}
    statuses = [
        group_status(spec, present.pop(spec.name, []), key, named_ids, state=state) for spec in specs if spec.name
    ]
    # The control plane first, since without a balancer its address is the API's.
    statuses.sort(key=lambda status: status.spec.role is not Role.CONTROL_PLANE)
    _check_replacements(plan, health.all_members, want, statuses, replaced.values())
    group_changes = [_group_changes(plan, health, status, replaced) for status in statuses]
    usable = _check_groups(plan, state, want, group_changes)
    _warn_of_settings(plan, want, statuses, present)

    lost = [(member, "it is listed in the delete option") for member in deleted.values()]
    lost += [(member, "the group shrinks") for changes in group_changes for member in changes.surplus]
    lost += [
        (member, "it is a duplicate of another member, and never ran")
        for each in statuses
        for member in each.copies.failed
    ]
    lost += _unlisted(plan, state, want, present, named_ids)
    recreated = [pair for changes in group_changes for pair in changes.recreated]
    _guard_control_plane(
        plan, health, want, [*(member for member, _reason in lost), *detached.values()], list(replaced.values())
    )

    with plan.collecting_errors():
        deletions = _remove_members(plan, health, want, lost + recreated, list(detached.values()))
        creator = MemberCreator(plan, state, want)
        slots = {member.slot for member in health.all_members if member.server.id not in deletions}
        for group_change in usable:
            with plan.collecting_errors():
                _repair(plan, creator, group_change)
                slots |= set(_launch(creator, group_change, deletions))
        swept = {*(spec.name for spec in specs), *(member.group for member in deleted.values())}
        swept |= _groups_with_parts(state, want, deleted.values())
        for group_change in group_changes:
            _report(plan, state, want, group_change)
        delete_unused_parts(plan, state, want.cluster, swept, slots)
        if want.reset_omitted:
            keep_volumes_of_other_groups(plan, state, want.cluster, {*swept, *present})
        delete_unused_marker_tags(plan, state, want.cluster)
    etcd.warn_of_blank_members(plan, health)
    return plan


def plan_absent_groups(state: CloudState, want: InstanceGroupOptions) -> Plan:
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
        member for name in dict.fromkeys(listed) for member in _without_copies(plan, state, present.get(name, []))
    ]
    _guard_control_plane(plan, health, want, members, [])
    _remove_members(plan, health, want, [(member, f"group {member.group} is deleted") for member in members], [])
    deletions = plan.deletions
    slots = {member.slot for member in health.all_members if member.server.id not in deletions}
    delete_unused_parts(plan, state, want.cluster, listed, slots)
    delete_unused_marker_tags(plan, state, want.cluster)
    return plan


def plan_return_to_balancers(state: CloudState, want: InstanceGroupOptions, replaced: Collection[str]) -> Plan:
    """For the members with these names, once they have been made again."""
    plan = Plan()
    entering = [
        member
        for member in membership.members(state, want.cluster)
        if member.server.name in replaced and member.is_counted
    ]
    plan.wait_if_busy(*(member.server for member in entering))
    move_backends(plan, state, want.cluster, [], entering)
    return plan


def _named_members(plan: Plan, all_members: Sequence[Member], want: InstanceGroupOptions) -> list[dict[str, Member]]:
    """Those to delete, to detach and to replace, by id."""
    by_id = {member.server.id: member for member in all_members}
    servers = [member.server for member in all_members]
    chosen: list[dict[str, Member]] = []
    for option in ("delete", "detach", "replace"):
        found = {}
        for reference in getattr(want, option):
            server = named(servers, reference)
            if server is None and option == "delete":
                plan.warn(f"Cluster {want.cluster} has no member {reference!r}, so it counts as deleted.")
            elif server is None and option == "detach":
                plan.errors.append(_no_member(all_members, reference))
            elif server and any(server.id in earlier for earlier in chosen):
                plan.refuse(
                    server.label, "it is listed in more than one of delete, detach and replace", "List it in only one"
                )
            elif server:
                found[server.id] = by_id[server.id]
        chosen.append(found)
    return chosen


def _no_member(all_members: Sequence[Member], reference: str) -> CloudError:
    nearest = suggest(reference, (member.server.name for member in all_members))
    return CloudError(f"Server {reference!r}", "it is not a member of this cluster", nearest)


def _check_replacements(
    plan: Plan,
    all_members: Sequence[Member],
    want: InstanceGroupOptions,
    statuses: Sequence[GroupStatus],
    replaced: Collection[Member],
) -> None:
    known = {word for member in replaced for word in (member.server.id, member.server.name)}
    # A run that was cut short has deleted it already, and its group now grows back.
    if not any(status.missing and status.all_members for status in statuses) and not _fills_an_empty_group(
        want, statuses
    ):
        plan.errors += [_no_member(all_members, reference) for reference in want.replace if reference not in known]
    counted = {member.server.id for status in statuses for member in status.members}
    doubts = {
        member.server.id: doubt for status in statuses for doubt in status.copies.doubts for member in doubt.members
    }
    for member in replaced:
        if doubt := doubts.get(member.server.id):
            plan.errors.append(doubt.error)
        elif member.server.id not in counted:
            cause = "it is not a current member of any of the listed groups"
            plan.refuse(member.server.label, cause, f"List group {member.group} with its size and image, or delete it")
    if sum(member.role is Role.CONTROL_PLANE and member.server.status is Status.ACTIVE for member in replaced) > 1:
        plan.refuse("replace", "it names several running control-plane servers", "Replace one at a time")


def _fills_an_empty_group(want: InstanceGroupOptions, statuses: Sequence[GroupStatus]) -> bool:
    stems = {names.stem(want.cluster, status.spec.name) for status in statuses if status.missing}
    return all(reference.rpartition("-")[0] in stems for reference in want.replace)


def _group_changes(plan: Plan, health: NodeHealth, group: GroupStatus, replaced: Collection[str]) -> GroupChanges:
    in_doubt = group.copies.ids
    surplus = choose_members_to_remove(group.members, group.excess, group.outdated, health.removal_priority, in_doubt)
    going = {member.server.id for member in surplus}
    predecessors = [old for new, old in group.superseded.items() if new in going and old.server.id not in in_doubt]
    group_changes = GroupChanges(group, surplus=[*surplus, *predecessors])
    for member in group.members:
        server = member.server
        if server.id in going:
            continue
        if server.id in in_doubt:
            group_changes.staying.append(member)
        elif server.id in replaced:
            group_changes.recreated.append((member, "it is listed in the replace option"))
        elif server.status is Status.ERROR and not (server.has_run and member.role is Role.CONTROL_PLANE):
            group_changes.recreated.append((member, f"it is in state {server.state}"))
        else:
            group_changes.staying.append(member)
            if server.status is Status.ERROR:
                risk = "Its disk may hold etcd's data, so it is replaced only on request"
                plan.warn(f"{server.name} is in state {server.state}. {risk}. {_REPLACE}.")
    return group_changes


def _check_groups(
    plan: Plan, state: CloudState, want: InstanceGroupOptions, group_changes: Sequence[GroupChanges]
) -> list[GroupChanges]:
    """Returns the groups that can be built. The catalogue is read only for one that has changed or must grow."""
    queries = [
        query
        for changes in group_changes
        if changes.launches or changes.group.outdated
        for query in sizes_images.queries(changes.group.spec)
    ]
    if any(changes.launches for changes in group_changes):
        registered = want.ssh_public_key and state.capabilities.keys is not KeyMode.INLINE
        placed = any(changes.launches and changes.group.spec.role is Role.CONTROL_PLANE for changes in group_changes)
        kinds = [Firewall, *([SshKey] if registered else []), *([PlacementGroup] if placed else [])]
        queries += [state.query(kind, want.cluster) for kind in kinds]
    state.prefetch_queries(queries)
    usable = []
    for group_change in group_changes:
        before, group = len(plan.errors), group_change.group
        check_spec(plan, state, group)
        check_copies(plan, group)
        if group_change.launches or group.outdated:
            sizes_images.check(plan, state, group.spec, launching=group_change.launches, cluster=want.cluster)
        if len(plan.errors) == before:
            usable.append(group_change)
    return usable


def _warn_of_settings(
    plan: Plan, want: InstanceGroupOptions, statuses: Sequence[GroupStatus], unlisted: dict[str, list[Member]]
) -> None:
    for group in statuses:
        for text in group_warnings(group.spec):
            plan.warn(text)
    if listed := sum(group.target for group in statuses if group.spec.role is Role.CONTROL_PLANE):
        others = 0 if want.prune else sum(len(membership.control_plane(members)) for members in unlisted.values())
        for text in control_plane_warnings(listed + others):
            plan.warn(text)


def _report(plan: Plan, state: CloudState, want: InstanceGroupOptions, changes: GroupChanges) -> None:
    """On the group as this plan leaves it, since the plan may grow a volume or even out the zones."""
    spec, after = changes.group.spec, state.after(plan.changes)
    report_group(
        plan, state, replace(changes.group, members=[*changes.staying, *(member for member, _why in changes.recreated)])
    )
    if any(member.joining for member in changes.group.members):
        plan.warn(f"Group {spec.name} is in the middle of a roll. Run roll.yml to finish it.")
    if not changes.group.outdated and len(spec.zones) < 2:
        return
    members = [member for member in membership.members(after, want.cluster) if member.group == spec.name]
    group = group_status(spec, members, expected_groups(want)[1], state=after)
    if stale := [member for member in changes.staying if member.server.id in group.outdated]:
        fields = ", ".join(sorted({name for member in stale for name in group.outdated[member.server.id]}))
        listed = some([member.server.name for member in stale], most=5)
        plan.warn(
            f"Group {spec.name}: {count(len(stale), 'server is', 'servers are')} out of date in {fields} ({listed}). "
            f"Run roll.yml to replace {'it' if len(stale) == 1 else 'them'}."
        )
    if text := uneven_warning(group):
        plan.warn(text)


def _unlisted(
    plan: Plan, state: CloudState, want: InstanceGroupOptions, groups: dict[str, list[Member]], without: Collection[str]
) -> Leaving:
    leaving = []
    for name, members in groups.items():
        if want.prune:
            others = _without_copies(plan, state, [member for member in members if member.server.id not in without])
            leaving += [(member, f"group {name} is no longer listed") for member in others]
        elif want.reset_omitted:
            kept = count(len(members), "server is", "servers are")
            plan.warn(f"Group {name} is not in the file. Its {kept} kept, unless slipway_prune is true.")
            for member in members:
                plan.keep(member.server, f"group {name} is not in the file")
    return leaving


def _without_copies(plan: Plan, state: CloudState, members: Sequence[Member]) -> list[Member]:
    """Of a group that is deleted as a whole. The servers that are in doubt stay, and are listed."""
    if not members:
        return []
    group = group_status(GroupSpec(name=members[0].group), members, None, state=state)
    report_group(plan, state, group)
    in_doubt = group.copies.ids
    return [member for member in members if member.server.id not in in_doubt]


def _guard_control_plane(
    plan: Plan, health: NodeHealth, want: InstanceGroupOptions, lost: Sequence[Member], replaced: Sequence[Member]
) -> None:
    def control_plane(members: Sequence[Member]) -> set[str]:
        return {member.server.id for member in membership.control_plane(members) if member.server.has_run}

    if control_plane(lost) and not want.shrink_control_plane:
        listed = ", ".join(member.server.name for member in lost if member.server.id in control_plane(lost))
        cause = f"etcd could lose its quorum without {listed}"
        plan.refuse("The control plane", cause, f"Remove {listed} from etcd, then {_SHRINK}")
        return
    going = control_plane([*lost, *replaced])
    if going and going == control_plane(health.all_members) and api.api_balancer(health.state, want.cluster) is None:
        cause = "there is no load balancer, so the API's address and etcd's data may be lost with its server"
        if want.shrink_control_plane:
            plan.warn(f"The control plane: {cause}.")
        else:
            plan.refuse("The control plane", cause, f"If you mean that, {_SHRINK}")
    etcd.check_removal(plan, health, lost, replaced, want.shrink_control_plane)


def _remove_members(
    plan: Plan, health: NodeHealth, want: InstanceGroupOptions, leaving: Leaving, detached: Sequence[Member]
) -> dict[str, AnyChange]:
    """Out of the balancers, drained, shut down, deleted. Returns the deletions by server id."""
    members = [member for member, _reason in leaving]
    unbalanced = move_backends(plan, health.state, want.cluster, [*members, *detached])
    for member in detached:
        if member.is_counted:
            after = replace(member.server, mark=member.mark.with_attributes(detached="yes", joining=""))
            plan.update(member.server, after, "detach it from its group", unbalanced)
    drains = drain(plan, health, members, unbalanced)
    return {
        member.server.id: remove.delete(plan, health, member, reason, [*unbalanced, drains.get(member.server.id)])
        for member, reason in leaving
    }


def _repair(plan: Plan, creator: MemberCreator, changes: GroupChanges) -> None:
    spec, state = changes.group.spec, creator.state
    in_doubt = changes.group.copies.ids
    certain = [member for member in changes.staying if member.server.id not in in_doubt]
    members = [member for member in certain if member.server.status is not Status.ERROR]
    if changes.launches or creator.want.reset_omitted:
        check_network(plan, creator, spec, certain)
    addresses = membership.floating_ips(state, [member.server for member in members])
    for member in members:
        server, user = member.server, creator.ssh_user(spec)
        mark = member.mark.with_attributes(user=user or "") if user or creator.want.reset_omitted else member.mark
        after = tagged(replace(server, mark=mark), spec.tags)
        reasons = differences(server, after)
        if not reasons and after.mark and after.mark.attributes != member.mark.attributes:
            reasons.append("update its ownership tags")
        if server.status is Status.STOPPED:
            after = replace(after, status=Status.ACTIVE)
            reasons.append("start it, because it is stopped")
        if reasons:
            plan.update(server, after, "; ".join(reasons))
        creator.repair_address(spec, member, addresses.get(server.id))
        creator.repair_volumes(spec, member)


def _launch(
    creator: MemberCreator, changes: GroupChanges, deletions: dict[str, AnyChange]
) -> Iterator[tuple[str, int]]:
    spec = changes.group.spec
    zones = [member.server.zone for member in changes.staying]
    for member, _reason in changes.recreated:
        zones.append(creator.zone_for(spec, member.mark.index, zones, member.server.zone))
        creator.launch(spec, member.mark.index, zones[-1], deletions[member.server.id], member.joining)
        yield member.slot
    for index in creator.free_numbers(
        spec, {member.mark.index for member in changes.group.all_members}, changes.group.missing
    ):
        zones.append(creator.zone_for(spec, index, zones))
        creator.launch(spec, index, zones[-1])
        yield spec.name, index


def _groups_with_parts(state: CloudState, want: InstanceGroupOptions, deleted: Collection[Member]) -> set[str]:
    """A member that is named but gone may have left parts behind, in a group that nothing else names."""
    if not want.prune and len(deleted) == len(want.delete):
        return set()
    kinds: list[type[Resource]] = [FloatingIP, Volume, Port]
    return {resource.mark.group for kind in kinds for resource in state.owned_by(kind, want.cluster) if resource.mark}
