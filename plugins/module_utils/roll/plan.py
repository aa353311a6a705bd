"""A whole roll: its batches, each planned on the outcome of those before as if every successor got Ready."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from ..cluster import api, etcd, membership
from ..cluster.membership import Member
from ..cluster.node_health import NodeHealth
from ..engine.plan import Action, AnyChange, Change, Plan
from ..engine.state import CloudState
from ..kubernetes.model import Node
from ..model import names, words
from ..model.errors import CloudError, suggest
from ..model.resources import LoadBalancer, Role, Status
from ..options.cluster_file import ClusterFile
from ..options.groups import GroupSpec
from ..options.roll_step import RollStep, Successor
from ..provision.file_warnings import file_warnings
from ..provision.plan import Steps
from ..provision.quota import shortages
from ..provision.step_options import balancer_options, firewall_options, group_options
from ..resources.firewall import plan_firewall
from ..resources.instance_group import sizes_images
from ..resources.instance_group.create import MemberCreator
from ..resources.instance_group.drain import prefetch_pods
from ..resources.instance_group.plan import expected_groups, read_members
from ..resources.instance_group.status import GroupStatus, check_options, group_status, report_group, uneven_warning
from ..resources.load_balancer.plan import plan_load_balancer
from .batches import Limits, limits, split_into_batches
from .step import chosen, plan_roll_step

_PROVISION = "Run provision.yml first"


@dataclass
class Batch:
    group: str
    role: Role
    min_ready: int
    first: Sequence[Member]  # these go before their successors are made
    create: Sequence[Successor]
    joining: Sequence[str]  # by name: the new ones, and those that an earlier run left
    last: Sequence[Member]  # these go once all that join are Ready
    steps: dict[str, Any] = field(default_factory=dict)  # the options of each task that it needs

    def __str__(self) -> str:
        first, last = ([member.server.name for member in members] for members in (self.first, self.last))
        parts = (("remove", first), ("add", self.joining), ("remove", last))
        return ", then ".join(f"{verb} {' '.join(listed)}" for verb, listed in parts if listed)


@dataclass
class Roll(Plan):
    before: dict[str, Any] = field(default_factory=dict)  # the options of the tasks around the batches
    batches: list[Batch] = field(default_factory=list)
    after: dict[str, Any] = field(default_factory=dict)
    has_no_servers: bool = False  # the task refuses that, because only it can say where it has looked


def plan_roll(state: CloudState, file: ClusterFile) -> Roll:
    roll, want = Roll(), group_options(file)
    health = read_members(roll, state, want)
    if not health.all_members:
        return Roll(has_no_servers=True)
    for warning in file_warnings(file):
        roll.warn(warning)
    specs, key = expected_groups(want)
    present = membership.by_group(health.all_members)
    groups = [group_status(spec, present.get(spec.name, []), key, state=state) for spec in specs if spec.name]
    for group in groups:
        report_group(roll, state, group)
    for group in _selected(roll, file, [_spread(roll, file, group) for group in groups]):
        with roll.collecting_errors():
            roll.batches += _batches(MemberCreator(roll, state, want), health, file, group)
    leaving = [member for batch in roll.batches for member in (*batch.first, *batch.last)]
    roll.errors += health.kubeconfig_errors(leaving)
    if not file.kubeconfig and not file.roll_without_drain:
        remedy = "Set it, or set slipway_roll_without_drain to delete servers with their pods still running"
        roll.refuse(
            "slipway_kubeconfig", "a roll needs it, to drain Nodes and to see the new servers become Ready", remedy
        )
    if not roll.errors:
        prefetch_pods(health, leaving)
        with roll.collecting_errors():
            _simulate(roll, state, file)
    etcd.check_roll(roll, health, leaving, file.leave_tasks, file.etcd_handled)
    return roll


def _spread(roll: Roll, file: ClusterFile, group: GroupStatus) -> GroupStatus:
    """On request, the members that make the group uneven are replaced like those that are out of date."""
    if file.roll_spread_zones and group.uneven:
        return replace(group, outdated={member.server.id: [] for member in group.uneven} | group.outdated)
    if warning := uneven_warning(group):
        roll.warn(warning)
    return replace(group, uneven=())


def _selected(roll: Roll, file: ClusterFile, groups: Sequence[GroupStatus]) -> list[GroupStatus]:
    """The control plane first, since a kubelet may not be newer than its API server."""
    known = [group.spec.name for group in groups]
    for name in set(file.roll_groups) - set(known):
        roll.refuse("slipway_roll_groups", f"there is no group {name!r}", suggest(name, known))
    selected = []
    for group in groups:
        name, role = group.spec.name, group.spec.role
        listed = name in file.roll_groups if file.roll_groups else role is not Role.BASTION
        allowed = role is not Role.CONTROL_PLANE or file.roll_control_plane
        if listed and allowed:
            selected.append(group)
        elif listed and file.roll_groups:
            roll.refuse("slipway_roll_groups", f"{name} is the control plane", "Also set slipway_roll_control_plane")
        elif group.outdated or any(member.joining for member in group.members):
            how = "name it in slipway_roll_groups" if allowed else "set slipway_roll_control_plane"
            roll.warn(f"Group {name} is out of date or partly rolled, and is not changed. To roll it, {how}.")
    return sorted(selected, key=lambda group: group.spec.role is not Role.CONTROL_PLANE)


def _limits(file: ClusterFile, spec: GroupSpec) -> Limits:
    if spec.volumes or spec.role is Role.BASTION:  # its volumes or its address pass to its successor
        return Limits(surge=0, unavailable=1)
    if spec.role is Role.CONTROL_PLANE:
        return Limits(surge=1, unavailable=0)
    amounts = (spec.max_surge or file.max_surge, spec.max_unavailable or file.max_unavailable)
    if all(amount in ("0", "0%") for amount in amounts):
        raise CloudError(f"Group {spec.name!r}", "max_surge and max_unavailable are both 0", "Raise one of them")
    return limits(spec.wanted_count, *amounts)


def _batches(creator: MemberCreator, health: NodeHealth, file: ClusterFile, group: GroupStatus) -> Iterator[Batch]:
    spec, allowed = group.spec, _limits(file, group.spec)
    if not (group.outdated or group.missing or any(member.joining for member in group.members)):
        return
    _check(creator, file, group)
    min_ready = max(group.target - allowed.unavailable, 0)
    taken = {member.mark.index for member in group.all_members}
    missing = creator.free_numbers(spec, taken, group.missing)
    moving = {member.server.id for member in group.uneven}

    def successor(old: Member, number: int, succeeds: str | None) -> Successor:
        return Successor(number, succeeds, spread=old.server.id in moving)

    def batch(
        first: Sequence[Member], new: Sequence[Successor], waiting: Sequence[Member], last: Sequence[Member]
    ) -> Batch:
        again = [
            successor(
                member,
                member.mark.index,
                None if member.joining == membership.NO_PREDECESSOR else member.joining or None,
            )
            for member in first
        ]
        joining = [names.member(file.cluster, spec.name, successor.number) for successor in (*again, *new)]
        joining += [member.server.name for member in waiting]
        return Batch(spec.name, spec.role or Role.WORKER, min_ready, first, [*again, *new], joining, last)

    # What an earlier run left. If provision.yml has filled a gap since, that member has no Node and no mark of it.
    unfinished = [member for member in group.members if member.joining or _never_joined(health, group, member)]
    failed = [member for member in unfinished if _has_failed(health, group, member)]
    waiting = [member for member in unfinished if member not in failed]
    if unfinished or missing:
        yield batch(failed, [Successor(number) for number in missing], waiting, list(group.superseded.values()))

    outdated = [member for member in group.members if member.server.id in group.outdated and member not in failed]
    outdated.sort(key=lambda member: -health.removal_priority(member))
    others = [member for member in group.members if member.server.id not in group.outdated and member not in unfinished]
    # A kubelet could not register under a name that a dead server's Node still has.
    stale = {node.name for node in health.matches.unmatched} if outdated else set()
    numbers = (
        number
        for number in count(1)
        if number not in {*taken, *missing} and names.member(file.cluster, spec.name, number) not in stale
    )
    for turn in split_into_batches(
        outdated, allowed, down=sum(bool(health.not_ready_reason(member)) for member in others)
    ):
        first = [replace(member, mark=member.mark.with_attributes(joining="")) for member in turn.first]
        successors = [
            successor(member, number, member.server.id) for member, number in zip(turn.last, numbers, strict=False)
        ]
        yield batch(first, successors, [], turn.last)


def _never_joined(health: NodeHealth, group: GroupStatus, member: Member) -> bool:
    sound = member.server.status is Status.ACTIVE and member.server.id not in group.outdated
    return sound and health.expects_node(member) and health.node(member) is None


def _has_failed(health: NodeHealth, group: GroupStatus, member: Member) -> bool:
    """Then it is made again: it does not run, or it never got Ready and its group has been corrected since."""
    if member.server.status is not Status.ACTIVE:
        return True
    return member.server.id in group.outdated and bool(health.not_ready_reason(member) or not health.sees_nodes)


def _check(creator: MemberCreator, file: ClusterFile, group: GroupStatus) -> None:
    plan, spec = creator.plan, group.spec
    check_options(plan, creator.state, group, group.members)
    sizes_images.check(plan, creator.state, spec, launching=True, cluster=file.cluster)
    if group.excess:
        excess = words.count(group.excess, "server")
        plan.warn(f"Group {spec.name} has {excess} more than its count. To shrink it, run provision.yml first.")
    if spec.role is Role.CONTROL_PLANE and not file.api.load_balancer:
        cause = "there is no load balancer, so replacing its server would interrupt the API and may change its address"
        plan.refuse(
            f"Group {spec.name!r}", cause, "Add a load balancer, or use the replace option of the instance_group module"
        )
    for member in group.members:
        if "zones" in group.outdated.get(member.server.id, ()):
            zone = creator.zone_for(spec, member.mark.index, [])
            if zone not in spec.zones:
                cause = f"its volumes cannot leave {zone}, which its group no longer lists"
                plan.refuse(member.server.label, cause, "List that zone again, or add a group with a new name")


def _simulate(roll: Roll, state: CloudState, file: ClusterFile) -> None:
    """Runs the tasks' own planners in the role's order."""
    want, assumed = group_options(file), list[AnyChange]()

    def run(batch: Batch, name: str, step: RollStep) -> None:
        plan = plan_roll_step(state.after([*roll.changes, *assumed]), want, step)
        roll.extend(plan)
        roll.raise_errors()
        batch.steps[name] = step

    if roll.batches:
        roll.before = _update_firewall_and_load_balancer(roll, state, file)
    for batch in roll.batches:
        first, last = (tuple(member.server.id for member in members) for members in (batch.first, batch.last))
        joining, blank = tuple(batch.joining), RollStep(batch.group, min_ready=batch.min_ready)
        start = replace(blank, drain=first, delete=first, create=tuple(batch.create))
        finish = replace(blank, await_ready=joining, drain=last, delete=last, joined=joining)
        # The user's tasks come between the drain and the deletion.
        if file.leave_tasks and first and batch.role is not Role.BASTION:
            run(batch, "drain_first", replace(blank, drain=first))
            start = replace(start, drain=())
        run(batch, "start", start)
        roll.errors += shortages(state, roll.changes)
        batch.steps |= _update_firewall_and_load_balancer(roll, state, file)
        assumed += _getting_ready(NodeHealth(state.after([*roll.changes, *assumed]), want), finish)
        if file.leave_tasks and last:
            run(batch, "drain_last", replace(blank, await_ready=joining, drain=last))
            finish = replace(finish, await_ready=(), drain=())
        run(batch, "finish", finish)
    roll.after = _update_firewall_and_load_balancer(roll, state, file)


def _update_firewall_and_load_balancer(roll: Roll, state: CloudState, file: ClusterFile) -> dict[str, Any]:
    """provision.yml's own steps for the firewalls and the API's balancer, which follow the members."""
    steps, state = Steps(), state.after(roll.changes)
    steps.add("firewall", state, plan_firewall, firewall_options(state, file))
    if file.api.load_balancer:
        if api.api_balancer(state, file.cluster) is None:
            raise CloudError("slipway_api", "its load balancer is missing", _PROVISION)
        earlier = len(steps.changes)
        steps.add("load_balancer", state, plan_load_balancer, balancer_options(state, file))
        if not all(map(_only_adjusts_balancer, steps.changes[earlier:])):
            raise CloudError(
                "slipway_api", "the file would change the API's address, and a roll never does that", _PROVISION
            )
    roll.extend(steps)
    roll.raise_errors()
    return steps.options


def _only_adjusts_balancer(change: AnyChange) -> bool:
    return change.action is Action.UPDATE and isinstance(change.resource, LoadBalancer)


def _getting_ready(health: NodeHealth, step: RollStep) -> Iterator[AnyChange]:
    """What the kubelets of the joining members are expected to do."""
    for member in chosen(health, step, step.joined):
        if health.expects_node(member):
            server, node = member.server, health.node(member)
            new = node or Node(name=server.name, id=f"node of {server.id}", provider_id=f"planned://{server.id}")
            yield Change(node, replace(new, ready=True), "it joins")
