"""Builds what the modules return about groups of servers. In check mode, a value that is not known yet is None."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..cluster import gateways, kops, membership
from ..cluster.copies import Copies, has_own_name
from ..cluster.membership import Member
from ..cluster.outdated import Comparison
from ..engine.placeholders import known
from ..engine.state import CloudState
from ..kubernetes.match_nodes import NodeMatches
from ..kubernetes.model import Node
from ..model.marks import Part
from ..model.resources import FloatingIP, Role, Server, Status, Volume
from ..options.groups import GroupSpec
from ..resources.instance_group.status import group_status
from .types import (
    GroupInfo,
    InstanceGroupInfoResult,
    InstanceGroupResult,
    MemberInfo,
    MemberName,
    MemberVolume,
    NodeInfo,
)


def any_members(state: CloudState, cluster: str) -> list[Member]:
    """Return the members that carry this collection's marks or, if there are none, those of a kops cluster."""
    state.prefetch(Server, FloatingIP, cluster=cluster)
    return membership.members(state, cluster) or kops.members(state, cluster)


def instance_groups(
    state: CloudState,
    cluster: str,
    expected: Sequence[GroupSpec] | None,
    public_key: str | None,
    members: Sequence[Member] | None = None,
) -> InstanceGroupResult:
    """Return the expected groups as `instance_groups`, and the cluster's other groups as `unmatched`.

    If `expected` is None, every group that has a name is expected. By default, `members` are the servers that carry
    this collection's marks.
    """
    state.prefetch(Server, FloatingIP, cluster=cluster)
    if members is None:
        members = membership.members(state, cluster)
    counted = [member for member in members if member.is_counted]
    public_ips = membership.public_addresses(state, [member.server for member in counted])
    volumes = _volumes(state, cluster, counted)
    by_group = membership.by_group(counted)
    if expected is None:
        expected = [GroupSpec(name=name) for name in by_group if name]
    expected = gateways.without_bastion_servers(state, cluster, expected)
    expected_names = {spec.name for spec in expected}
    unmatched = [GroupSpec(name=name) for name in by_group if name not in expected_names]

    def describe(spec: GroupSpec) -> GroupInfo:
        return _group(state, spec, by_group.get(spec.name, []), public_ips, volumes, public_key)

    return {
        "instance_groups": [describe(spec) for spec in expected],
        "unmatched": [describe(spec) for spec in unmatched],
    }


def with_nodes(groups: InstanceGroupResult, matches: NodeMatches | None) -> InstanceGroupInfoResult:
    """Fill in each member's Node, and list what has no match. `matches` is None if the Nodes were not read."""
    if matches is None:
        return {**groups, "members_without_node": None, "nodes_without_member": None}
    without_node: list[MemberName] = []
    for member in members_of(groups):
        if node := matches.nodes.get(member["id"] or ""):
            member["node"] = _node(node)
        elif member["role"] != Role.BASTION:
            without_node.append({"id": member["id"], "name": member["name"]})
    without_member = [_node(node) for node in sorted(matches.unmatched, key=lambda node: node.name)]
    return {**groups, "members_without_node": without_node, "nodes_without_member": without_member}


def members_of(groups: InstanceGroupResult) -> list[MemberInfo]:
    """Return the members of all groups, expected or not."""
    return [member for group in (*groups["instance_groups"], *groups["unmatched"]) for member in group["members"]]


def copy_warnings(state: CloudState, cluster: str) -> list[str]:
    """Return a warning for each server that may be a copy of a member.

    This is for the modules that only read. The others report such servers in their plan.
    """
    warnings = []
    for name, members in membership.by_group(membership.members(state, cluster)).items():
        warnings += [str(suspected_copy.error) for suspected_copy in _copies(state, GroupSpec(name), members).suspected]
    return warnings


def _copies(state: CloudState, spec: GroupSpec, members: Sequence[Member]) -> Copies:
    """Find the servers that share a member's number. Those of kops are left out, because they have no numbers."""
    sized = GroupSpec(name=spec.name, count=spec.count, min_size=spec.min_size, max_size=spec.max_size)
    return group_status(sized, [member for member in members if member.server.mark], None, state=state).copies


def _group(
    state: CloudState,
    spec: GroupSpec,
    members: Sequence[Member],
    public_ips: Mapping[str, str],
    volumes: Mapping[str, list[MemberVolume]],
    public_key: str | None,
) -> GroupInfo:
    comparison = Comparison(state, spec, public_key)
    # A copy under another name is not a member, so no installer may run on it.
    # A copy under the same name is listed, and its id tells it from the original.
    left_out = {member.server.id for member in _copies(state, spec, members).extra if not has_own_name(member)}
    members = [member for member in members if member.server.id not in left_out]
    target = spec.target_size(len(members))

    def outdated(member: Member) -> list[str]:
        if member.server.mark:
            return comparison.outdated_fields(member)
        return kops.outdated_fields(state, member, spec) + membership.outdated_fields(member, spec, {})

    return {
        "name": spec.name,
        "role": str(members[0].role if members else spec.role or Role.WORKER),
        "target_size": target,
        "min_size": target if spec.min_size is None else spec.min_size,
        "max_size": target if spec.max_size is None else spec.max_size,
        "members": [_member(state, member, public_ips, volumes, outdated(member)) for member in members],
    }


def _volumes(state: CloudState, cluster: str, members: Sequence[Member]) -> dict[str, list[MemberVolume]]:
    """Return the data volumes that the members have from their groups, by server id.

    The list of volumes is not requested if no server has one.
    """
    server_ids, servers = state.capabilities.server_ids, [member.server for member in members if member.server.mark]
    # A volume that is named in a server's create call does not show that server until it is read again.
    created_with = {volume: server.id for server in servers if server.launch for volume in server.launch.volume_ids}
    if not (created_with or state.is_loaded(Volume, cluster) or any(map(server_ids.shows_volumes, servers))):
        return {}
    found: dict[str, list[MemberVolume]] = {}
    for volume in sorted(state.owned_by(Volume, cluster, Part.VOLUME), key=lambda volume: volume.name):
        if volume.mark:
            device = server_ids.device(volume) if known(volume.id) else None
            attached = found.setdefault(created_with.get(volume.id, volume.server_id), [])
            attached.append({"name": volume.mark.name, "id": known(volume.id), "device": device})
    return found


def _member(
    state: CloudState,
    member: Member,
    public_ips: Mapping[str, str],
    volumes: Mapping[str, list[MemberVolume]],
    outdated: list[str],
) -> MemberInfo:
    server = member.server
    return {
        "id": known(server.id),
        "provider_id": state.capabilities.server_ids.provider_id(server) if known(server.id) else None,
        "name": server.name,
        "status": str(server.status),
        "role": str(member.role),
        "private_ip": known(server.private_ip),
        "public_ip": known(public_ips.get(server.id, "")),
        "zone": known(server.zone),
        "created": known(server.created),
        "ssh_user": member.mark.attributes.get("user"),
        "image_user": member.mark.attributes.get("login"),
        "volumes": volumes.get(server.id, []),
        "up_to_date": not outdated and server.status is not Status.ERROR,
        "outdated_fields": outdated,
        "node": None,
    }


def _node(node: Node) -> NodeInfo:
    return {
        "name": node.name,
        "ready": node.ready,
        "schedulable": node.schedulable,
        "version": node.version,
        "provider_id": node.provider_id,
    }
