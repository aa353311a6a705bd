"""Matches the kubeconfig's Nodes to servers, with every address that the cloud shows for them."""

from __future__ import annotations

from collections.abc import Sequence

from ..engine.state import CloudState
from ..kubernetes.match_nodes import NodeMatches, match_nodes
from ..kubernetes.model import Node
from ..model.resources import Server
from . import membership


def match_cluster_nodes(state: CloudState, servers: Sequence[Server]) -> NodeMatches:
    nodes = state.all(Node)
    reported = {address for node in nodes for address in node.addresses if not membership.is_ipv6(address)}
    floating = {}
    for server_id, ips in (membership.all_floating_ips(state, servers) if nodes else {}).items():
        # A Node may report any one of its server's floating IPs.
        floating[server_id] = next((ip for ip in ips if ip.address in reported), ips[0]).address
    return match_nodes(servers, nodes, floating)
