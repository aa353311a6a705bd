"""Brings groups of servers to their sizes and repairs their members. A running server is never replaced here."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, islice

from ..core.account import Account, duplicate
from ..core.capabilities import Feature, KeyMode
from ..core.describe import differences
from ..core.model import Firewall, FloatingIP, PlacementGroup, Port, Resource, Role, Server, SshKey, Status, Volume
from ..core.placeholders import is_placeholder
from ..core.plan import Plan
from ..inputs.group_options import InstanceGroupOptions
from ..inputs.groups import GroupSpec, group_problems
from . import catalogue, roster, site, user_data
from .launch import Launcher
from .retire import choose_surplus, retire, sweep_parts
from .roster import Member
from .tags import check_tags, tagged

_FEATURES = {"root_volume_gb": Feature.ROOT_VOLUME, "volumes": Feature.VOLUMES}


@dataclass
class Survey:
    """One group as it is, against what is asked of it."""

    spec: GroupSpec
    everyone: list[Member]
    outdated: dict[str, list[str]]  # the fields that differ, by server id
    staying: list[Member] = field(default_factory=list)
    surplus: list[Member] = field(default_factory=list)
    failed: list[Member] = field(default_factory=list)  # to be made again under the same number
    missing: int = 0


def expected_groups(want: InstanceGroupOptions) -> tuple[tuple[GroupSpec, ...], str | None]:
    """The groups and the key that members are compared with."""
    if want.reset_omitted:
        return tuple(group.with_defaults() for group in want.groups), want.ssh_public_key or ""
    return want.groups, want.ssh_public_key


def plan_groups(account: Account, want: InstanceGroupOptions) -> Plan:
    account.expect(*_lists_to_read(account), cluster=want.cluster)
    plan = Plan(refusals=list(group_problems(want.groups)))
    everyone = roster.members(account, want.cluster)
    plan.await_settled(*(member.server for member in everyone))
    present = roster.by_group(everyone)
    specs, key = expected_groups(want)
    surveys = [survey(plan, spec, present.get(spec.name, []), key) for spec in specs if spec.name]
    # The control plane first, since without a balancer its address is the API's.
    surveys.sort(key=lambda one: one.spec.role is not Role.CONTROL_PLANE)
    unlisted = {name: members for name, members in present.items() if name not in [spec.name for spec in specs]}
    usable = _check_groups(plan, account, want, surveys)

    leaving = [(member, "the group shrinks") for one in surveys for member in one.surplus]
    leaving += [(member, f"it is in {member.server.state}") for one in surveys for member in one.failed]
    for name, members in unlisted.items():
        if want.prune:
            leaving += [(member, f"group {name} is no longer listed") for member in members]
        elif want.reset_omitted:
            _report_unlisted(plan, name, members)
    _guard_control_plane(plan, want, [member for one in surveys for member in one.surplus], unlisted)

    with plan.collecting_refusals():
        deletions = retire(plan, account, want.cluster, leaving)
        launcher = Launcher(plan, account, want)
        places = {(member.group, member.mark.index) for member in everyone if member.server.id not in deletions}
        for one in usable:
            with plan.collecting_refusals():
                _repair(plan, launcher, one)
                for member in one.failed:
                    zone = _zone_for(launcher, one.spec, member.mark.index, [member.server.zone])
                    launcher.launch(one.spec, member.mark.index, zone, deletions[member.server.id])
                    places.add((member.group, member.mark.index))
                places |= set(_grow(launcher, one))
        swept = _groups_with_parts(account, want.cluster) if want.prune else [spec.name for spec in specs]
        sweep_parts(plan, account, want.cluster, swept, places)
    return plan


def survey(plan: Plan, spec: GroupSpec, everyone: list[Member], key: str | None) -> Survey:
    members = [member for member in everyone if member.counts]
    if spec.role is None:
        spec = replace(spec, role=members[0].role if members else Role.WORKER)
    wanted = roster.fingerprints(spec, key)
    outdated = {member.server.id: roster.outdated_fields(member, spec, wanted) for member in members}
    found = Survey(spec, everyone, {server_id: fields for server_id, fields in outdated.items() if fields})
    target = spec.target_size(len(members) or 1)
    found.surplus = choose_surplus(members, max(0, len(members) - target), found.outdated)
    leaving = {member.server.id for member in found.surplus}
    for member in members:
        if member.server.id not in leaving:
            (found.failed if _is_beyond_repair(plan, member) else found.staying).append(member)
    found.missing = max(0, target - len(members))
    return found


def _is_beyond_repair(plan: Plan, member: Member) -> bool:
    server = member.server
    if server.status is Status.ERROR and server.has_run and member.role is Role.CONTROL_PLANE:
        plan.warn(
            f"{server.name} is in {server.state}. Its disk may hold etcd's data, so it is replaced only on request."
        )
        return False
    return server.status is Status.ERROR


def _lists_to_read(account: Account) -> list[type[Resource]]:
    return [Server, FloatingIP, Volume, site.subnet_kind(account), *([Port] if account.can.ports else [])]


def _check_groups(plan: Plan, account: Account, want: InstanceGroupOptions, surveys: Sequence[Survey]) -> list[Survey]:
    """Returns the groups that can be built. The catalogue is read only for one that has changed or must grow."""
    changed = [one for one in surveys if one.missing or one.failed or one.outdated]
    queries = [query for one in changed for query in catalogue.queries(one.spec)]
    if any(one.missing or one.failed for one in surveys):
        registered = want.ssh_public_key and account.can.keys is not KeyMode.INLINE
        placed = any((one.missing or one.failed) and one.spec.role is Role.CONTROL_PLANE for one in surveys)
        kinds = [Firewall, *([SshKey] if registered else []), *([PlacementGroup] if placed else [])]
        queries += [account.query(kind, want.cluster) for kind in kinds]
    account.expect_queries(queries)
    usable = []
    for one in surveys:
        before = len(plan.refusals)
        _check_options(plan, account, one)
        if any(one is other for other in changed):
            catalogue.check(plan, account, one.spec, launching=bool(one.missing or one.failed))
        if len(plan.refusals) == before:
            usable.append(one)
        stale = [member for member in one.staying if member.server.id in one.outdated]
        if stale:
            fields = ", ".join(sorted({name for member in stale for name in one.outdated[member.server.id]}))
            listed = ", ".join(member.server.name for member in stale[:5]) + (", ..." if len(stale) > 5 else "")
            plan.warn(
                f"Group {one.spec.name}: {len(stale)} out of date in {fields} ({listed}). roll.yml replaces them."
            )
    return usable


def _check_options(plan: Plan, account: Account, one: Survey) -> None:
    can, spec, subject = account.can, one.spec, f"Group {one.spec.name!r}"
    for option, feature in _FEATURES.items():
        if getattr(spec, option) and not can.has(feature):
            plan.refusals.append(can.refusal(feature, subject))
    if set(spec.zones) - {can.region} and not can.has(Feature.ZONES):
        plan.refusals.append(can.refusal(Feature.ZONES, subject))
    if spec.public_ip is False and not can.has(Feature.PRIVATE_SERVER):
        plan.refusals.append(can.refusal(Feature.PRIVATE_SERVER, subject))
    check_tags(plan, can, subject, spec.tags or ())
    plan.refusals += user_data.problems(spec.user_data_text or "", subject, can)
    if other := next((member.role for member in one.everyone if member.role is not spec.role), None):
        plan.refuse(subject, f"its role cannot change from {other} to {spec.role}", "Add a group with a new name")
    twins = defaultdict(list)
    for member in (*one.staying, *one.failed):
        twins[member.mark.index].append(member.server)
    plan.refusals += [duplicate(servers) for index, servers in twins.items() if index and len(servers) > 1]


def _report_unlisted(plan: Plan, name: str, members: Sequence[Member]) -> None:
    plan.warn(f"Group {name} is not in the file. Its {len(members)} servers stay, unless slipway_prune is true.")
    for member in members:
        plan.keep(member.server, f"group {name} is not in the file")


def _guard_control_plane(
    plan: Plan, want: InstanceGroupOptions, surplus: Sequence[Member], unlisted: dict[str, list[Member]]
) -> None:
    pruned = [member for members in unlisted.values() for member in members] if want.prune else []
    lost = [one.server.name for one in (*surplus, *pruned) if one.role is Role.CONTROL_PLANE and one.server.has_run]
    if lost and not want.shrink_control_plane:
        cause = f"deleting {', '.join(lost)} could cost etcd its quorum"
        remedy = "Remove them from etcd, then set shrink_control_plane (slipway_shrink_control_plane in a playbook)"
        plan.refuse("The control plane", cause, remedy)


def _repair(plan: Plan, launcher: Launcher, one: Survey) -> None:
    spec, account = one.spec, launcher.account
    members = [member for member in one.staying if member.server.status is not Status.ERROR]
    if one.missing or one.failed or launcher.want.reset_omitted:
        _check_network(plan, launcher, one)
    addresses = roster.floating_ips(account, [member.server for member in members])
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


def _check_network(plan: Plan, launcher: Launcher, one: Survey) -> None:
    subnet, subject = launcher.subnet, f"Group {one.spec.name!r}"
    if not launcher.is_public(one.spec) and not launcher.can.subnets and site.belongs(subnet, launcher.cluster):
        cause = "public_ip is false, but the cluster's network has no gateway, so its servers could reach nothing"
        plan.refuse(subject, cause, "Remove public_ip, or use an existing network that has a gateway")
    for member in one.staying:
        address = member.server.private_ip
        if address and (is_placeholder(subnet.id) or not site.contains(subnet.cidr, address)):
            cause = f"{member.server.name} is on another network than {subnet.name!r}, and a cluster cannot move"
            plan.refuse(subject, cause, "Put the network's settings back, or tear the cluster down first")
            return


def _grow(launcher: Launcher, one: Survey) -> Iterator[tuple[str, int]]:
    spec = one.spec
    zones = [member.server.zone for member in (*one.staying, *one.failed)]
    for index in free_numbers(launcher, spec, one.everyone, one.missing):
        zones.append(_zone_for(launcher, spec, index, zones, spread=True))
        launcher.launch(spec, index, zones[-1])
        yield spec.name, index


def free_numbers(launcher: Launcher, spec: GroupSpec, everyone: Sequence[Member], how_many: int) -> list[int]:
    """The lowest ones, with those that have kept volumes first."""
    taken = {member.mark.index for member in everyone}
    volumes = launcher.account.ours(Volume, launcher.cluster, "volume") if how_many else []
    kept = sorted({one.mark.index for one in volumes if one.mark and one.mark.group == spec.name} - taken)
    fresh = (index for index in count(1) if index not in taken and index not in kept)
    return [*kept, *islice(fresh, how_many)][:how_many]


def _zone_for(launcher: Launcher, spec: GroupSpec, index: int, used: Sequence[str], spread: bool = False) -> str:
    """Where the number's volumes are; else the emptiest zone or, when not spreading, the one that it was in."""
    zones = catalogue.zones_of(launcher.account, spec)
    anchored = launcher.volume_zone(spec, index)
    if anchored and (anchored in zones or launcher.can.default_zone):
        return anchored
    load = Counter(used)
    return min(zones, key=lambda zone: load[zone] if spread else -load[zone])


def _groups_with_parts(account: Account, cluster: str) -> set[str]:
    kinds: list[type[Resource]] = [FloatingIP, Volume, *([Port] if account.can.ports else [])]
    return {one.mark.group for kind in kinds for one in account.ours(kind, cluster) if one.mark}


def plan_absent_groups(account: Account, want: InstanceGroupOptions) -> Plan:
    account.expect(*_lists_to_read(account), cluster=want.cluster)
    plan, names = Plan(), [group.name for group in want.groups]
    if not names:
        plan.refuse("groups", "state is absent, but no group is named", "List them; teardown removes a whole cluster")
    members = [member for member in roster.members(account, want.cluster) if member.group in names]
    plan.await_settled(*(member.server for member in members))
    _guard_control_plane(plan, want, members, {})
    retire(plan, account, want.cluster, [(member, f"group {member.group} is deleted") for member in members])
    sweep_parts(plan, account, want.cluster, names, ())
    return plan
