"""Plans roll.yml: chooses the groups, divides them into batches, and checks that the roll can finish."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..cluster import gateways, membership
from ..cluster.node_health import NodeHealth
from ..engine.state import CloudState
from ..model.errors import suggest
from ..model.resources import Role
from ..options.cluster_file import ClusterFile
from ..provision.file_warnings import file_warnings
from ..provision.step_options import group_options
from ..resources.instance_group.drain import prefetch_pods, warn_of_undrained
from ..resources.instance_group.member.context import MemberContext
from ..resources.instance_group.plan import expected_groups, read_members
from ..resources.instance_group.report import uneven_warning
from ..resources.instance_group.status import GroupStatus, group_status, report_group
from ..resources.server_protection import keep_if_protected
from .check_etcd import check_roll
from .group_batches import batches_of_group
from .kubernetes import check_new_servers
from .model import Roll
from .simulate import simulate


def plan_roll(state: CloudState, file: ClusterFile) -> Roll:
    """Return everything that roll.yml would change, with all errors and warnings."""
    roll, want = Roll(), group_options(file)
    health = read_members(roll, state, want)
    if not health.all_members:
        return Roll(has_no_servers=True)
    gateways.own_resources(state, file.cluster)  # the monthly cost counts only what the plan has read
    for warning in file_warnings(file):
        roll.warn(warning)
    specs, key = expected_groups(want)
    specs = gateways.without_bastion_servers(state, file.cluster, specs)
    present = membership.by_group(health.all_members)
    groups = [group_status(spec, present.get(spec.name, []), key, state=state) for spec in specs if spec.name]
    for group in groups:
        report_group(roll, state, group)
    for group in _selected(roll, file, [_spread(roll, file, group) for group in groups]):
        with roll.collecting_errors():
            roll.batches += batches_of_group(
                MemberContext(roll, state, want), health, file, _without_protected(roll, health, group)
            )
    leaving = [member for batch in roll.batches for member in (*batch.first, *batch.last)]
    roll.errors += health.kubeconfig_errors(leaving)
    # With slipway_kubernetes, the role reads the kubeconfig over SSH. If that fails, the role says why.
    if not (file.kubeconfig or file.roll_without_drain or file.kubernetes):
        remedy = "Set it, or set slipway_roll_without_drain to delete servers with their pods still running"
        roll.refuse(
            "slipway_kubeconfig", "a roll needs it, to drain Nodes and to see the new servers become Ready", remedy
        )
    if not roll.errors:
        if not health.sees_nodes and file.roll_without_drain:
            warn_of_undrained(roll, health, leaving)
        prefetch_pods(health, leaving)
        with roll.collecting_errors():
            simulate(roll, state, file)
    if not file.kubernetes:
        check_roll(roll, health, leaving, file.leave_tasks, file.etcd_handled)
    elif not roll.errors:
        check_new_servers(roll, state, file, file.kubernetes)
    return roll


def _spread(roll: Roll, file: ClusterFile, group: GroupStatus) -> GroupStatus:
    """Return the group, and count the members in overfull zones as out of date if the user asks to spread it."""
    if file.roll_spread_zones and group.uneven:
        return replace(group, outdated={member.server.id: [] for member in group.uneven} | group.outdated)
    if warning := uneven_warning(group):
        roll.warn(warning)
    return replace(group, uneven=())


def _without_protected(roll: Roll, health: NodeHealth, group: GroupStatus) -> GroupStatus:
    """Return the group, and count its protected members as up to date so that the roll does not replace them.

    One that has no Node is left out of the group, because the roll would wait for it to join.
    """
    outdated = [member.server for member in group.members if member.server.id in group.outdated]
    kept_ids = {server.id for server in outdated if keep_if_protected(roll, server)}
    left_out = [
        member
        for member in group.members
        if member.server.id in kept_ids and member.server.id not in group.superseded
        if health.expects_node(member) and health.node(member) is None
    ]
    return replace(
        group,
        outdated={key: fields for key, fields in group.outdated.items() if key not in kept_ids},
        members=[member for member in group.members if member not in left_out],
        target=group.target - len(left_out),
    )


def _selected(roll: Roll, file: ClusterFile, groups: Sequence[GroupStatus]) -> list[GroupStatus]:
    """Return the groups to roll. The control plane is first, because a kubelet may not be newer than its API server."""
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
    if file.kubernetes:  # the other groups are reached through the bastion, so its address must not change before
        selected.sort(key=lambda group: group.spec.role is Role.BASTION)
    return sorted(selected, key=lambda group: group.spec.role is not Role.CONTROL_PLANE)
