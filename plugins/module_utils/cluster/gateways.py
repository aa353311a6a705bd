"""Finds the NAT gateway that we created for a cluster, and the servers that depend on it.

The mark of the cluster's network says whether there may be one. So a cluster without a gateway makes no request for
it, and needs no permission for it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..engine.state import CloudState
from ..model.capabilities import Feature
from ..model.marks import GATEWAY, Mark, Part
from ..model.resources import NatGateway, NatGatewayAddress, Network, NetworkAttachment, Resource, Role, Server, Status
from ..options.groups import GroupSpec


def is_recorded(network: Resource) -> bool:
    """Return whether a network's mark says that we may have created a gateway for it."""
    return network.mark is not None and GATEWAY in network.mark.attributes


def recorded_network(state: CloudState, cluster: str) -> Network | None:
    """Return the cluster's own network, if we may have created a gateway for it."""
    if not state.capabilities.has(Feature.NAT_GATEWAY):
        return None
    return next(filter(is_recorded, state.owned_by(Network, cluster, Part.NETWORK)), None)


def own_gateway(state: CloudState, cluster: str) -> NatGateway | None:
    return state.marked(NatGateway, Mark(cluster, Part.NAT_GATEWAY)) if recorded_network(state, cluster) else None


def own_resources(state: CloudState, cluster: str) -> list[Resource]:
    """Return the cluster's gateway and its address."""
    if not recorded_network(state, cluster):
        return []
    state.prefetch(NatGateway, NatGatewayAddress, cluster=cluster)
    return [*state.owned_by(NatGateway, cluster), *state.owned_by(NatGatewayAddress, cluster)]


def only_entrance(state: CloudState, cluster: str) -> NatGateway | None:
    """Return the cluster's own gateway, if its route keeps every server from answering on a public address."""
    return own_gateway(state, cluster) if state.capabilities.gateway_overrides_public_ip else None


def without_bastion_servers(state: CloudState, cluster: str, groups: Sequence[GroupSpec]) -> tuple[GroupSpec, ...]:
    """Return the groups, with a size of 0 for a bastion group whose place the gateway's SSH bastion takes."""
    return tuple(
        replace(group, count=0, min_size=None, max_size=None)
        if group.role is Role.BASTION and only_entrance(state, cluster)
        else group
        for group in groups
    )


def servers_on(state: CloudState, network_id: str) -> list[Server]:
    """Return the servers on a network, whoever created them."""
    state.prefetch(NetworkAttachment, Server)
    devices = {port.device_id for port in state.all(NetworkAttachment) if port.network_id == network_id}
    return [server for server in state.all(Server) if server.id in devices and server.status is not Status.DELETING]
