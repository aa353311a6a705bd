"""Brings groups of servers to their sizes and repairs their members. A running server is replaced only by name."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from ...cluster import api, etcd, membership, networking
from ...cluster.membership import Member
from ...cluster.node_health import Health
from ...engine.diff import differences
from ...engine.plan import AnyChange, Plan
from ...engine.state import Account, named
from ...model import names
from ...model.capabilities import KeyMode
from ...model.errors import CloudError, suggest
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
from ...options.groups import GroupSpec, group_problems
from ...options.modules.instance_group import InstanceGroupOptions
from ..load_balancer.backends import move_backends
from ..tags import tagged
from . import remove, sizes_images
from .create import Launcher
from .drain import drain
from .status import (
    Survey,
    check_copies,
    check_network,
    check_spec,
    choose_surplus,
    report_group,
    survey,
    uneven_warning,
)
from .unused_parts import keep_volumes_of_other_groups, sweep_parts
from .unused_tags import sweep_idle_notes
from .warnings import control_plane_warnings, group_warnings

Leaving = list[tuple[Member, str]]  # each with the reason
_SHRINK = "set shrink_control_plane (slipway_shrink_control_plane in a playbook)"


@dataclass
class _Fates:
    """What becomes of one group's members."""

    group: Survey
    staying: list[Member] = field(default_factory=list)
    surplus: list[Member] = field(default_factory=list)
    remade: Leaving = field(default_factory=list)  # to be made again under the same number

    @property
    def launches(self) -> bool:
        return bool(self.group.missing or self.remade)


def expected_groups(want: InstanceGroupOptions) -> tuple[tuple[GroupSpec, ...], str | None]:
    """The groups and the key that members are compared with."""
    if want.reset_omitted:
        return tuple(group.with_defaults() for group in want.groups), want.ssh_public_key or ""
    return want.groups, want.ssh_public_key


def look_at_members(plan: Plan, account: Account, want: InstanceGroupOptions) -> Health:
    kinds = [Server, FloatingIP, Volume, networking.subnet_kind(account), *([Port] if account.can.ports else [])]
    account.expect(*kinds, cluster=want.cluster)
    health = Health(account, want)
    plan.await_settled(*(member.server for member in health.everyone))
    return health


def plan_groups(account: Account, want: InstanceGroupOptions) -> Plan:
    plan = Plan(refusals=list(group_problems(want.groups)))
    health = look_at_members(plan, account, want)
    deleted, detached, replaced = _named_members(plan, health.everyone, want)
    specs, key = expected_groups(want)
    present = membership.by_group(health.everyone)
    named_ids = {*deleted, *detached}
    surveys = [survey(one, present.pop(one.name, []), key, named_ids, account=account) for one in specs if one.name]
    # The control plane first, since without a balancer its address is the API's.
    surveys.sort(key=lambda one: one.spec.role is not Role.CONTROL_PLANE)
    _check_replacements(plan, health.everyone, want, surveys, replaced.values())
    fates = [_fates(plan, health, one, replaced) for one in surveys]
    usable = _check_groups(plan, account, want, fates)
    _warn_of_settings(plan, want, surveys, present)

    lost = [(member, "it is named under delete") for member in deleted.values()]
    lost += [(member, "the group shrinks") for one in fates for member in one.surplus]
    lost += [
        (one, "it is a second server with this mark, and never ran") for each in surveys for one in each.copies.failed
    ]
    lost += _unlisted(plan, account, want, present, named_ids)
    remade = [pair for one in fates for pair in one.remade]
    _guard_control_plane(
        plan, health, want, [*(one for one, _reason in lost), *detached.values()], list(replaced.values())
    )

    with plan.collecting_refusals():
        deletions = _take_out(plan, health, want, lost + remade, list(detached.values()))
        launcher = Launcher(plan, account, want)
        places = {member.place for member in health.everyone if member.server.id not in deletions}
        for one in usable:
            with plan.collecting_refusals():
                _repair(plan, launcher, one)
                places |= set(_launch(launcher, one, deletions))
        swept = {*(spec.name for spec in specs), *(member.group for member in deleted.values())}
        swept |= _groups_with_parts(account, want, deleted.values())
        for one in fates:
            _report(plan, account, want, one)
        sweep_parts(plan, account, want.cluster, swept, places)
        if want.reset_omitted:
            keep_volumes_of_other_groups(plan, account, want.cluster, {*swept, *present})
        sweep_idle_notes(plan, account, want.cluster)
    etcd.warn_of_blank_members(plan, health)
    return plan


def plan_absent_groups(account: Account, want: InstanceGroupOptions) -> Plan:
    plan, listed = Plan(), [group.name for group in want.groups]
    health = look_at_members(plan, account, want)
    if not listed:
        plan.refuse("groups", "state is absent, but no group is named", "List them; teardown removes a whole cluster")
    if want.delete or want.detach or want.replace:
        plan.refuse("state", "absent deletes whole groups", "Leave it out to delete, detach or replace members")
    present = membership.by_group(health.everyone)
    members = [one for name in dict.fromkeys(listed) for one in _without_copies(plan, account, present.get(name, []))]
    _guard_control_plane(plan, health, want, members, [])
    _take_out(plan, health, want, [(member, f"group {member.group} is deleted") for member in members], [])
    deletions = plan.deletions
    places = {member.place for member in health.everyone if member.server.id not in deletions}
    sweep_parts(plan, account, want.cluster, listed, places)
    sweep_idle_notes(plan, account, want.cluster)
    return plan


def plan_return_to_balancers(account: Account, want: InstanceGroupOptions, replaced: Collection[str]) -> Plan:
    """For the members with these names, once they have been made again."""
    plan = Plan()
    entering = [one for one in membership.members(account, want.cluster) if one.server.name in replaced and one.counts]
    plan.await_settled(*(member.server for member in entering))
    move_backends(plan, account, want.cluster, [], entering)
    return plan


def _named_members(plan: Plan, everyone: Sequence[Member], want: InstanceGroupOptions) -> list[dict[str, Member]]:
    """Those to delete, to detach and to replace, by id."""
    by_id = {member.server.id: member for member in everyone}
    servers = [member.server for member in everyone]
    chosen: list[dict[str, Member]] = []
    for option in ("delete", "detach", "replace"):
        found = {}
        for reference in getattr(want, option):
            server = named(servers, reference)
            if server is None and option == "delete":
                plan.warn(f"Cluster {want.cluster} has no member {reference!r}, so it counts as deleted.")
            elif server is None and option == "detach":
                plan.refusals.append(_no_member(everyone, reference))
            elif server and any(server.id in earlier for earlier in chosen):
                plan.refuse(server.label, "it is named under more than one of delete, detach and replace", "Keep one")
            elif server:
                found[server.id] = by_id[server.id]
        chosen.append(found)
    return chosen


def _no_member(everyone: Sequence[Member], reference: str) -> CloudError:
    nearest = suggest(reference, (member.server.name for member in everyone))
    return CloudError(f"Server {reference!r}", "it is no member of this cluster", nearest)


def _check_replacements(
    plan: Plan,
    everyone: Sequence[Member],
    want: InstanceGroupOptions,
    surveys: Sequence[Survey],
    replaced: Collection[Member],
) -> None:
    known = {word for member in replaced for word in (member.server.id, member.server.name)}
    # A run that was cut short has deleted it already, and its group now grows back.
    if not any(one.missing and one.everyone for one in surveys) and not _fills_an_empty_group(want, surveys):
        plan.refusals += [_no_member(everyone, reference) for reference in want.replace if reference not in known]
    counted = {member.server.id for one in surveys for member in one.members}
    doubts = {member.server.id: doubt for one in surveys for doubt in one.copies.doubts for member in doubt.members}
    for member in replaced:
        if doubt := doubts.get(member.server.id):
            plan.refusals.append(doubt.error)
        elif member.server.id not in counted:
            cause = "it is not one of the members that make up the listed groups"
            plan.refuse(member.server.label, cause, f"List group {member.group} with its size and image, or delete it")
    if sum(member.role is Role.CONTROL_PLANE and member.server.status is Status.ACTIVE for member in replaced) > 1:
        plan.refuse("replace", "it names several running control-plane servers", "Replace one at a time")


def _fills_an_empty_group(want: InstanceGroupOptions, surveys: Sequence[Survey]) -> bool:
    stems = {names.stem(want.cluster, one.spec.name) for one in surveys if one.missing}
    return all(reference.rpartition("-")[0] in stems for reference in want.replace)


def _fates(plan: Plan, health: Health, group: Survey, replaced: Collection[str]) -> _Fates:
    in_doubt = group.copies.ids
    surplus = choose_surplus(group.members, group.excess, group.outdated, health.trouble, in_doubt)
    going = {member.server.id for member in surplus}
    predecessors = [old for new, old in group.superseded.items() if new in going and old.server.id not in in_doubt]
    fates = _Fates(group, surplus=[*surplus, *predecessors])
    for member in group.members:
        server = member.server
        if server.id in going:
            continue
        if server.id in in_doubt:
            fates.staying.append(member)
        elif server.id in replaced:
            fates.remade.append((member, "it is named under replace"))
        elif server.status is Status.ERROR and not (server.has_run and member.role is Role.CONTROL_PLANE):
            fates.remade.append((member, f"it is in {server.state}"))
        else:
            fates.staying.append(member)
            if server.status is Status.ERROR:
                risk = "Its disk may hold etcd's data, so it is replaced only on request (instance_group: replace)"
                plan.warn(f"{server.name} is in {server.state}. {risk}.")
    return fates


def _check_groups(plan: Plan, account: Account, want: InstanceGroupOptions, fates: Sequence[_Fates]) -> list[_Fates]:
    """Returns the groups that can be built. The catalogue is read only for one that has changed or must grow."""
    queries = [
        query for one in fates if one.launches or one.group.outdated for query in sizes_images.queries(one.group.spec)
    ]
    if any(one.launches for one in fates):
        registered = want.ssh_public_key and account.can.keys is not KeyMode.INLINE
        placed = any(one.launches and one.group.spec.role is Role.CONTROL_PLANE for one in fates)
        kinds = [Firewall, *([SshKey] if registered else []), *([PlacementGroup] if placed else [])]
        queries += [account.query(kind, want.cluster) for kind in kinds]
    account.expect_queries(queries)
    usable = []
    for one in fates:
        before, group = len(plan.refusals), one.group
        check_spec(plan, account, group)
        check_copies(plan, group)
        if one.launches or group.outdated:
            sizes_images.check(plan, account, group.spec, launching=one.launches, cluster=want.cluster)
        if len(plan.refusals) == before:
            usable.append(one)
    return usable


def _warn_of_settings(
    plan: Plan, want: InstanceGroupOptions, surveys: Sequence[Survey], unlisted: dict[str, list[Member]]
) -> None:
    for group in surveys:
        for text in group_warnings(group.spec):
            plan.warn(text)
    if listed := sum(group.target for group in surveys if group.spec.role is Role.CONTROL_PLANE):
        others = 0 if want.prune else sum(len(membership.control_plane(members)) for members in unlisted.values())
        for text in control_plane_warnings(listed + others):
            plan.warn(text)


def _report(plan: Plan, account: Account, want: InstanceGroupOptions, one: _Fates) -> None:
    """On the group as this plan leaves it, since the plan may grow a volume or even out the zones."""
    spec, after = one.group.spec, account.after(plan.changes)
    report_group(plan, account, replace(one.group, members=[*one.staying, *(member for member, _why in one.remade)]))
    if any(member.joining for member in one.group.members):
        plan.warn(f"Group {spec.name} is in the middle of a roll. roll.yml finishes it.")
    if not one.group.outdated and len(spec.zones) < 2:
        return
    members = [member for member in membership.members(after, want.cluster) if member.group == spec.name]
    group = survey(spec, members, expected_groups(want)[1], account=after)
    if stale := [member for member in one.staying if member.server.id in group.outdated]:
        fields = ", ".join(sorted({name for member in stale for name in group.outdated[member.server.id]}))
        listed = ", ".join(member.server.name for member in stale[:5]) + (", ..." if len(stale) > 5 else "")
        plan.warn(f"Group {spec.name}: {len(stale)} out of date in {fields} ({listed}). roll.yml replaces them.")
    if text := uneven_warning(group):
        plan.warn(text)


def _unlisted(
    plan: Plan, account: Account, want: InstanceGroupOptions, groups: dict[str, list[Member]], without: Collection[str]
) -> Leaving:
    leaving = []
    for name, members in groups.items():
        if want.prune:
            others = _without_copies(plan, account, [one for one in members if one.server.id not in without])
            leaving += [(member, f"group {name} is no longer listed") for member in others]
        elif want.reset_omitted:
            plan.warn(
                f"Group {name} is not in the file. Its {len(members)} servers stay, unless slipway_prune is true."
            )
            for member in members:
                plan.keep(member.server, f"group {name} is not in the file")
    return leaving


def _without_copies(plan: Plan, account: Account, members: Sequence[Member]) -> list[Member]:
    """Of a group that is deleted as a whole. The servers that are in doubt stay, and are listed."""
    if not members:
        return []
    group = survey(GroupSpec(name=members[0].group), members, None, account=account)
    report_group(plan, account, group)
    in_doubt = group.copies.ids
    return [member for member in members if member.server.id not in in_doubt]


def _guard_control_plane(
    plan: Plan, health: Health, want: InstanceGroupOptions, lost: Sequence[Member], replaced: Sequence[Member]
) -> None:
    def control_plane(members: Sequence[Member]) -> set[str]:
        return {one.server.id for one in membership.control_plane(members) if one.server.has_run}

    if control_plane(lost) and not want.shrink_control_plane:
        listed = ", ".join(one.server.name for one in lost if one.server.id in control_plane(lost))
        cause = f"losing {listed} could cost etcd its quorum"
        plan.refuse("The control plane", cause, f"Remove them from etcd, then {_SHRINK}")
        return
    going = control_plane([*lost, *replaced])
    if going and going == control_plane(health.everyone) and api.api_balancer(health.account, want.cluster) is None:
        cause = "there is no load balancer, so the API's address and etcd's data may go with its server"
        if want.shrink_control_plane:
            plan.warn(f"The control plane: {cause}.")
        else:
            plan.refuse("The control plane", cause, f"If you mean that, {_SHRINK}")
    etcd.check_removal(plan, health, lost, replaced, want.shrink_control_plane)


def _take_out(
    plan: Plan, health: Health, want: InstanceGroupOptions, leaving: Leaving, detached: Sequence[Member]
) -> dict[str, AnyChange]:
    """Out of the balancers, drained, shut down, deleted. Returns the deletions by server id."""
    members = [member for member, _reason in leaving]
    unbalanced = move_backends(plan, health.account, want.cluster, [*members, *detached])
    for member in detached:
        if member.counts:
            after = replace(member.server, mark=member.mark.noting(detached="yes", joining=""))
            plan.update(member.server, after, "detach it from its group", unbalanced)
    drains = drain(plan, health, members, unbalanced)
    return {
        member.server.id: remove.delete(plan, health, member, reason, [*unbalanced, drains.get(member.server.id)])
        for member, reason in leaving
    }


def _repair(plan: Plan, launcher: Launcher, one: _Fates) -> None:
    spec, account = one.group.spec, launcher.account
    in_doubt = one.group.copies.ids
    certain = [member for member in one.staying if member.server.id not in in_doubt]
    members = [member for member in certain if member.server.status is not Status.ERROR]
    if one.launches or launcher.want.reset_omitted:
        check_network(plan, launcher, spec, certain)
    addresses = membership.floating_ips(account, [member.server for member in members])
    for member in members:
        server, user = member.server, launcher.ssh_user(spec)
        mark = member.mark.noting(user=user or "") if user or launcher.want.reset_omitted else member.mark
        after = tagged(replace(server, mark=mark), spec.tags)
        reasons = differences(server, after)
        if not reasons and after.mark and after.mark.facts != member.mark.facts:
            reasons.append("its mark is out of date")
        if server.status is Status.STOPPED:
            after = replace(after, status=Status.ACTIVE)
            reasons.append("it is stopped, and is started")
        if reasons:
            plan.update(server, after, "; ".join(reasons))
        launcher.repair_address(spec, member, addresses.get(server.id))
        launcher.repair_volumes(spec, member)


def _launch(launcher: Launcher, one: _Fates, deletions: dict[str, AnyChange]) -> Iterator[tuple[str, int]]:
    spec = one.group.spec
    zones = [member.server.zone for member in one.staying]
    for member, _reason in one.remade:
        zones.append(launcher.zone_for(spec, member.mark.index, zones, member.server.zone))
        launcher.launch(spec, member.mark.index, zones[-1], deletions[member.server.id], member.joining)
        yield member.place
    for index in launcher.free_numbers(spec, {member.mark.index for member in one.group.everyone}, one.group.missing):
        zones.append(launcher.zone_for(spec, index, zones))
        launcher.launch(spec, index, zones[-1])
        yield spec.name, index


def _groups_with_parts(account: Account, want: InstanceGroupOptions, deleted: Collection[Member]) -> set[str]:
    """A member that is named but gone may have left parts behind, in a group that nothing else names."""
    if not want.prune and len(deleted) == len(want.delete):
        return set()
    kinds: list[type[Resource]] = [FloatingIP, Volume, *([Port] if account.can.ports else [])]
    return {one.mark.group for kind in kinds for one in account.ours(kind, want.cluster) if one.mark}
