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
    floating = membership.floating_ips(state, servers) if nodes else {}
    return match_nodes(servers, nodes, {server_id: ip.address for server_id, ip in floating.items()})
