"""Refuses a provisioning plan for reasons that no single module can see."""

from __future__ import annotations

import ipaddress
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ..cluster import api, membership, networking
from ..engine.placeholders import is_placeholder
from ..engine.plan import AnyChange
from ..engine.state import CloudState, duplicate
from ..model import names
from ..model.errors import CloudError
from ..model.marks import Part
from ..model.resources import Firewall, FloatingIP, PlacementGroup, Port, Resource, Subnet, Vpc
from ..options.cluster_file import ClusterFile

# For the gateway, DHCP, the load balancer's address and its own machines.
_RESERVED_ADDRESSES = 6
# The planners look these up only to create what uses them, so they would not notice a duplicate.
_SUPPORTING_PARTS: dict[str, type[Resource]] = {
    Part.VPC: Vpc,
    Part.PLACEMENT_GROUP: PlacementGroup,
    Part.PORT: Port,
    Part.MEMBER_ADDRESS: FloatingIP,
    Part.BALANCER_ADDRESS: FloatingIP,
}


def duplicate_errors(state: CloudState, cluster: str) -> list[CloudError]:
    """Return an error for each duplicate that overlapping runs have left.

    It would be billed without anyone noticing, and would block a later repair.
    """
    by_mark = defaultdict(list)
    for part, kind in _SUPPORTING_PARTS.items():
        for resource in state.owned_by(kind, cluster, part):
            by_mark[resource.mark, resource.zone].append(resource)
    return [duplicate(found) for found in by_mark.values() if len(found) > 1]


def refuse_new_api_address(state: CloudState, file: ClusterFile) -> None:
    """Raise an error if the file would remove the API's load balancer or its public address."""
    have = api.api_balancer(state, file.cluster)
    if have is None:
        return
    endpoint = api.balancer_endpoint(state, have)
    if not file.api.load_balancer:
        cause = f"load_balancer: false would lose the API address {endpoint.address}"
        remedy = f"If you mean that, first delete {have.name} with the load_balancer module and state: absent"
        raise CloudError("slipway_api", cause, remedy)
    if endpoint.public and not file.api.public:
        cause = f"public: false would lose the API address {endpoint.public}"
        remedy = (
            f"If you mean that, first delete {have.name} with the load_balancer module. "
            "On some clouds, that module can also make it private with public: false"
        )
        raise CloudError("slipway_api", cause, remedy)


def refuse_exposed_private_api(file: ClusterFile) -> None:
    """Raise an error if the API should be private, but everyone could reach it at the load balancer's fixed address."""
    if file.network.direct and file.api.load_balancer and not file.api.public and not file.api.allowed_cidrs:
        cause = (
            "public is false, but with slipway_network.direct the load balancer's own address is public, "
            "so the API would be open to everyone"
        )
        raise CloudError("slipway_api", cause, "List the ranges that may connect in slipway_api.allowed_cidrs")


def refuse_first_balancer(state: CloudState, changes: Sequence[AnyChange], file: ClusterFile) -> None:
    """Raise an error if a new load balancer would block the address of the server that is the API now.

    A load balancer that someone has deleted is created again without this error.
    """
    if api.api_balancer(state, file.cluster):
        return
    servers = membership.control_plane(membership.members(state, file.cluster))
    if len(servers) != 1 or not servers[0].server.has_run:
        return
    address = api.endpoint(state, file.cluster, replace(file.api, load_balancer=False)).public
    if address and any(_blocks_address(change, address, servers[0].group, file.api.port) for change in changes):
        cause = f"a load balancer would lose the API address {address}"
        name = names.api_balancer(file.cluster)
        remedy = f"Set load_balancer: false or, if you mean that, first create {name} with the load_balancer module"
        raise CloudError("slipway_api", cause, remedy)


def _blocks_address(change: AnyChange, address: str, group: str, port: int) -> bool:
    before, after = change.before, change.after
    if isinstance(before, Firewall) and isinstance(after, Firewall) and before.mark and before.mark.group == group:
        return any(rule.first_port == port for rule in before.rules - after.rules)
    return isinstance(before, FloatingIP) and after is None and before.address == address


def refuse_new_network(state: CloudState, file: ClusterFile, subnet: Subnet) -> None:
    """Raise an error if the cluster's servers are in another subnet. New servers would split the cluster."""
    servers = [member.server for member in membership.members(state, file.cluster) if member.server.private_ip]
    addresses = [address for server in servers for address in (server.private_ip, *server.private_ips)]
    if servers and (
        is_placeholder(subnet.id) or not any(networking.contains(subnet.cidr, address) for address in addresses)
    ):
        cause = f"its servers, such as {servers[0].name} at {servers[0].private_ip}, cannot move to {subnet.name!r}"
        remedy = (
            "Put slipway_network.existing and slipway_network.subnet back as they were, or tear the cluster down first"
        )
        raise CloudError(f"Cluster {file.cluster!r}", cause, remedy)


def check_range(subnet: Subnet, file: ClusterFile) -> None:
    """Raise an error if the subnet is too small for the servers, or overlaps a pod range."""
    if is_placeholder(subnet.cidr):
        return
    network = ipaddress.ip_network(subnet.cidr)
    servers = sum(group.wanted_count for group in file.groups)
    if servers + _RESERVED_ADDRESSES > network.num_addresses:
        raise CloudError(f"cidr {subnet.cidr}", f"it has no room for {servers} servers", "Choose a larger range")
    for pods in file.network.pod_cidrs:
        if network.overlaps(ipaddress.ip_network(pods)):
            raise CloudError(
                f"pod_cidrs {pods}", f"it overlaps the servers' range {subnet.cidr}", "Choose another range"
            )
