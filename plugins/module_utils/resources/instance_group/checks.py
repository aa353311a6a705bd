"""Refuses groups that cannot be built, before the first write."""

from __future__ import annotations

from collections.abc import Sequence

from ...cluster import networking
from ...cluster.copies import has_own_name
from ...cluster.membership import Member
from ...engine.placeholders import is_placeholder
from ...engine.plan import Plan
from ...engine.state import CloudState
from ...model.capabilities import Feature, KeyMode
from ...model.resources import Firewall, PlacementGroup, Role, SshKey, Status
from ...options.groups import GroupSpec
from ...options.modules.instance_group import InstanceGroupOptions
from ..tags import check_tags
from . import sizes_images, user_data
from .changes import GroupChanges
from .internet import check_internet
from .member.context import MemberContext
from .status import GroupStatus

_FEATURES = {
    "root_volume_gb": Feature.ROOT_VOLUME,
    "root_volume_type": Feature.ROOT_VOLUME_TYPE,
    "volumes": Feature.VOLUMES,
    "config_drive": Feature.CONFIG_DRIVE,
}


def check_groups(
    plan: Plan, state: CloudState, want: InstanceGroupOptions, groups: Sequence[GroupChanges]
) -> list[GroupChanges]:
    """Return the groups that can be built. Sizes and images are read only for a group that has changed or grows."""
    _prefetch(state, want, groups)
    usable = []
    for changes in groups:
        errors_before, group = len(plan.errors), changes.group
        check_spec(plan, state, group)
        _check_copies(plan, group)
        if changes.creates_servers or group.outdated:
            sizes_images.check(plan, state, group.spec, creates_servers=changes.creates_servers, cluster=want.cluster)
        if len(plan.errors) == errors_before:
            usable.append(changes)
    return usable


def _prefetch(state: CloudState, want: InstanceGroupOptions, groups: Sequence[GroupChanges]) -> None:
    """Ask at once for all lists that the checks and the new servers need, so that they are read in parallel."""
    queries = []
    for changes in groups:
        if changes.creates_servers or changes.group.outdated:
            queries += sizes_images.queries(changes.group.spec)
    new_roles = {changes.group.spec.role for changes in groups if changes.creates_servers}
    if new_roles:
        queries.append(state.query(Firewall, want.cluster))
        if want.ssh_public_key and state.capabilities.keys is not KeyMode.INLINE:
            queries.append(state.query(SshKey, want.cluster))
        if Role.CONTROL_PLANE in new_roles:
            queries.append(state.query(PlacementGroup, want.cluster))
    state.prefetch_queries(queries)


def _check_copies(plan: Plan, status: GroupStatus) -> None:
    """Refuse a possible copy that has the same name as its original, or that is in the control plane.

    The API's load balancer would send requests to a copy in the control plane.
    """
    if any(member.role is Role.CONTROL_PLANE or has_own_name(member) for member in status.copies.extra):
        plan.errors += [suspected_copy.error for suspected_copy in status.copies.suspected]


def check_spec(plan: Plan, state: CloudState, status: GroupStatus) -> None:
    """Refuse a group's keys that the cloud does not support, and a change of its role."""
    capabilities, spec, subject = state.capabilities, status.spec, f"Group {status.spec.name!r}"
    plan.errors += capabilities.unsupported_errors(spec, _FEATURES, subject)
    if any(volume.type for volume in spec.volumes or ()) and not capabilities.has(Feature.VOLUME_TYPE):
        plan.errors.append(capabilities.unsupported_error(Feature.VOLUME_TYPE, subject))
    if spec.root_volume_type and not spec.root_volume_gb and capabilities.has(Feature.ROOT_VOLUME_TYPE):
        cause = "root_volume_type is set, but without root_volume_gb the servers boot from their size's local disk"
        plan.refuse(subject, cause, "Add root_volume_gb, or remove root_volume_type")
    if set(spec.zones) - {capabilities.region} and not capabilities.has(Feature.ZONES):
        plan.errors.append(capabilities.unsupported_error(Feature.ZONES, subject))
    check_tags(plan, capabilities, subject, spec.tags or ())
    plan.errors += user_data.problems(spec.user_data_text or "", subject, capabilities)
    if other := next((member.role for member in status.all_members if member.role is not spec.role), None):
        plan.refuse(subject, f"its role cannot change from {other} to {spec.role}", "Add a group with a new name")


def check_network(context: MemberContext, spec: GroupSpec, staying: Sequence[Member], creates_servers: bool) -> None:
    """Refuse a group whose servers could not reach the internet, or that is on another network."""
    plan, subnet, subject = context.plan, context.subnet, f"Group {spec.name!r}"
    if staying or creates_servers:
        check_internet(context, spec, creates_servers)
    for member in staying:
        address = member.server.private_ip
        if not address or is_placeholder(address) or member.server.status is Status.ERROR:
            continue
        if is_placeholder(subnet.id) or not networking.contains(subnet.cidr, address):
            cause = f"{member.server.name} is on another network than {subnet.name!r}, and a cluster cannot move"
            plan.refuse(subject, cause, "Put the network's settings back, or tear the cluster down first")
            return
