"""Which Node is which server's. Pure."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from ..core.model import Server
from .model import Node

# These distributions fill in a provider id of their own, which holds only the Node's name.
_NOT_A_CLOUD = ("k3s", "rke2")


@dataclass
class Joined:
    nodes: dict[str, Node] = field(default_factory=dict)  # by server id
    strays: list[Node] = field(default_factory=list)  # Nodes of none of the servers
    # By server id: a Node of the server's name whose provider id is another server's.
    namesakes: dict[str, Node] = field(default_factory=dict)
    # Whether some match is beyond chance. Private addresses repeat from cluster to cluster, and so can names.
    proven: bool = False


def server_id(node: Node) -> str:
    """The id in its provider id, such as openstack:///ID, digitalocean://ID or scaleway://instance/ZONE/ID."""
    scheme, _separator, rest = node.provider_id.rpartition("://")
    return "" if scheme in _NOT_A_CLOUD else rest.rpartition("/")[2]


def join(servers: Sequence[Server], nodes: Sequence[Node], public: Mapping[str, str] | None = None) -> Joined:
    """By provider id, else by address or name. `public` has the servers' public addresses by id.

    A Node that names a server by provider id is never given to another.
    """

    def same_name(server: Server, node: Node) -> bool:
        return server.name.lower() in (node.name, node.name.partition(".")[0], node.hostname)

    def same_address(server: Server, node: Node) -> bool:
        own = {server.private_ip, *server.private_ips, server.public_ip, (public or {}).get(server.id)}
        return not own.isdisjoint(node.addresses)

    def both(server: Server, node: Node) -> bool:
        return same_name(server, node) and (same_address(server, node) or not node.addresses)

    by_id = {server_id(node): node for node in sorted(nodes, key=lambda node: node.ready) if server_id(node)}
    joined = Joined({server.id: by_id[server.id] for server in servers if server.id in by_id})
    free = sorted((node for node in nodes if not server_id(node)), key=lambda node: not node.ready)

    def match(fits: Callable[[Server, Node], bool]) -> None:
        for server in servers:
            if server.id not in joined.nodes and (node := next((one for one in free if fits(server, one)), None)):
                joined.nodes[server.id] = node
                free.remove(node)

    match(both)
    match(lambda server, node: (public or {}).get(server.id) in node.addresses)
    joined.proven = bool(joined.nodes)
    match(same_address)
    match(same_name)
    taken = {node.id for node in joined.nodes.values()}
    joined.strays = [node for node in nodes if node.id not in taken]
    lone = [server for server in servers if server.id not in joined.nodes]
    joined.namesakes = {server.id: node for server in lone for node in joined.strays if same_name(server, node)}
    return joined
