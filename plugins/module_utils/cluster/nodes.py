"""Matches the kubeconfig's Nodes to servers, with every address that the cloud shows for them."""

from __future__ import annotations

from collections.abc import Sequence

from ..engine.state import Account
from ..kubernetes.match_nodes import Joined, join
from ..kubernetes.model import Node
from ..model.resources import Server
from . import membership


def join_nodes(account: Account, servers: Sequence[Server]) -> Joined:
    nodes = account.all(Node)
    floating = membership.floating_ips(account, servers) if nodes else {}
    return join(servers, nodes, {server_id: ip.address for server_id, ip in floating.items()})
