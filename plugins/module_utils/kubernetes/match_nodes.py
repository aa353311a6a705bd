"""Finds the Node of each server, and whether the Nodes are proven to be this cluster's."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from ipaddress import IPv4Address

from ..model.errors import CloudError
from ..model.resources import PRIVATE_RANGES, UUID, Server
from .model import Node

# An operator sets it on a Node whose own ids and addresses do not show which server it runs on.
SERVER_ID_ANNOTATION = "slipway.cloud/server-id"
# These distributions fill in a provider id of their own, which holds only the Node's name.
_NOT_A_CLOUD = ("k3s", "rke2")
_ID_FORMATS = (UUID, r"\d+")


@dataclass
class NodeMatches:
    nodes: dict[str, Node] = field(default_factory=dict)  # by server id
    unmatched: list[Node] = field(default_factory=list)  # Nodes of none of the servers
    # By server id: a Node of the server's name whose provider id is another server's.
    same_name: dict[str, Node] = field(default_factory=dict)
    # Whether some match cannot be a coincidence. Private addresses repeat from cluster to cluster, and so can names.
    proven: bool = False
    # If some names and private addresses match but prove nothing: the address or id that disagrees.
    conflict: str = ""

    def other_cluster_error(self) -> CloudError:
        """Return the error that says why no Node may be drained or deleted when `proven` is false."""
        remedy = "Give this cluster's own kubeconfig and context, or give no kubeconfig to go ahead without a drain"
        if not self.conflict:
            cause = "none of its Nodes is a member of this cluster, by provider id or by name and address"
            return CloudError("kubeconfig", cause, remedy)
        cause = f"none of its Nodes is a member of this cluster. Some names and addresses match, but {self.conflict}"
        remedy += (
            ". If you are sure that the kubeconfig is this cluster's, "
            f"give one Node the annotation {SERVER_ID_ANNOTATION} with the id of its server"
        )
        return CloudError("kubeconfig", cause, remedy)


def server_id(node: Node) -> str:
    """Return the id of the Node's server, from our annotation or else from the provider id.

    A provider id looks like openstack:///ID, digitalocean://ID or scaleway://instance/ZONE/ID.
    """
    if annotated := node.annotations.get(SERVER_ID_ANNOTATION):
        return annotated
    scheme, _separator, rest = node.provider_id.rpartition("://")
    return "" if scheme in _NOT_A_CLOUD else rest.rpartition("/")[2]


def match_nodes(
    servers: Sequence[Server], nodes: Sequence[Node], public: Mapping[str, str] | None = None
) -> NodeMatches:
    """Match servers to Nodes: by provider id, or else by another id, by address or by name.

    `public` has the floating IPs by server id.

    A Node that names a server by provider id is never given to another. An id or a public address proves that the Nodes
    are this cluster's. A name with a private address does so only if no other address or id disagrees.
    """
    external = {server.id: {server.public_ip, (public or {}).get(server.id, "")} - {""} for server in servers}
    addresses = {server.id: {server.private_ip, *server.private_ips, *external[server.id]} for server in servers}

    def same_address(server: Server, node: Node) -> bool:
        return not addresses[server.id].isdisjoint(node.addresses)

    def same_name_and_address(server: Server, node: Node) -> bool:
        return _same_name(server, node) and (same_address(server, node) or not node.addresses)

    by_id = {server_id(node): node for node in sorted(nodes, key=lambda node: node.ready) if server_id(node)}
    matched = {server.id: by_id[server.id] for server in servers if server.id in by_id}
    free = sorted((node for node in nodes if not server_id(node)), key=lambda node: not node.ready)

    def match(fits: Callable[[Server, Node], bool]) -> None:
        for server in servers:
            if server.id not in matched and (node := next((node for node in free if fits(server, node)), None)):
                matched[server.id] = node
                free.remove(node)

    # First the matches that can prove that the Nodes are this cluster's.
    match(lambda server, node: server.id in node.machine_ids)
    is_certain = bool(matched)
    match(same_name_and_address)
    match(lambda server, node: not external[server.id].isdisjoint(node.addresses))
    is_certain = is_certain or any(_public(external[key]) & set(node.addresses) for key, node in matched.items())
    if matched and not is_certain:
        for server, node in _pairs_to_check(servers, nodes, matched):
            if conflict := _disagreement(server, addresses[server.id], node):
                return NodeMatches(unmatched=list(nodes), conflict=conflict)
    proven = bool(matched)

    # These matches prove nothing.
    match(same_address)
    match(_same_name)
    taken = {node.id for node in matched.values()}
    unmatched = [node for node in nodes if node.id not in taken]
    without_node = [server for server in servers if server.id not in matched]
    same_name = {server.id: node for server in without_node for node in unmatched if _same_name(server, node)}
    return NodeMatches(matched, unmatched, same_name, proven)


def _pairs_to_check(
    servers: Sequence[Server], nodes: Sequence[Node], matched: Mapping[str, Node]
) -> list[tuple[Server, Node]]:
    """Return the servers and Nodes that must not disagree: those with the same name, and those that were matched."""
    # A Node that is not Ready may be left over from an earlier server of the same name.
    if any(node.ready for node in matched.values()):
        nodes = [node for node in nodes if node.ready]
    same_name = [(server, node) for server in servers for node in nodes if _same_name(server, node)]
    return same_name + [(server, matched[server.id]) for server in servers if server.id in matched]


def _same_name(server: Server, node: Node) -> bool:
    return server.name.lower() in (node.name, node.name.partition(".")[0], node.hostname)


def _disagreement(server: Server, addresses: set[str], node: Node) -> str:
    """Return what shows that the Node runs on another machine, or "". Call it only if none of their ids match."""
    # Only ids of the cloud's own format count: where servers have numbers, the system UUID says nothing.
    formats = [pattern for pattern in _ID_FORMATS if re.fullmatch(pattern, server.id)]
    comparable = (found for found in node.machine_ids if any(re.fullmatch(pattern, found) for pattern in formats))
    if other_id := server_id(node) or next(comparable, ""):
        return f"Node {node.name} runs on a machine with the id {other_id}, and server {server.name} has {server.id}"
    # The cloud's lists do not show every IPv6 address of a server.
    reported = {address for address in node.addresses if _ipv4(address)}
    for kind in (_public(reported), reported):
        if kind and kind.isdisjoint(addresses):
            return f"Node {node.name} has the address {min(kind)}, which server {server.name} does not have"
    return ""


def _ipv4(address: str) -> IPv4Address | None:
    try:
        return IPv4Address(address)
    except ValueError:
        return None


def _public(addresses: Iterable[str]) -> set[str]:
    parsed = filter(None, map(_ipv4, addresses))
    return {str(address) for address in parsed if not any(address in private for private in PRIVATE_RANGES)}
