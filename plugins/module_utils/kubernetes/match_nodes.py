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
    matcher = _Matcher(servers, nodes, public or {})

    # 1. Match by id. This is always proof.
    matcher.match_by_provider_id()
    matcher.match(_same_machine_id)
    has_id_match = bool(matcher.matched)

    # 2. Match by name with address, and by public address. This is proof unless something disagrees.
    matcher.match(matcher.same_name_and_address)
    matcher.match(matcher.same_external_address)
    is_certain = has_id_match or matcher.has_public_address_match()
    if not is_certain and (conflict := matcher.first_disagreement()):
        return NodeMatches(unmatched=list(nodes), conflict=conflict)
    proven = bool(matcher.matched)

    # 3. Match by any address or by name alone. This proves nothing.
    matcher.match(matcher.same_address)
    matcher.match(_same_name)
    return matcher.result(proven)


class _Matcher:
    """Pairs servers with Nodes, one rule at a time. A later rule sees only what the earlier rules left."""

    def __init__(self, servers: Sequence[Server], nodes: Sequence[Node], floating_ips: Mapping[str, str]) -> None:
        self._servers, self._nodes = servers, nodes
        self.matched: dict[str, Node] = {}  # by server id
        # The Nodes that name no server and have no match yet. The Ready ones come first.
        self._free = sorted((node for node in nodes if not server_id(node)), key=lambda node: not node.ready)
        self._external: dict[str, set[str]] = {}  # each server's own public address and its floating IP
        self._addresses: dict[str, set[str]] = {}  # all addresses of each server
        for server in servers:
            external = {server.public_ip, floating_ips.get(server.id, "")} - {""}
            self._external[server.id] = external
            self._addresses[server.id] = {server.private_ip, *server.private_ips, *external}

    def match_by_provider_id(self) -> None:
        """Give each server the Node that names it. If several do, a Ready one is preferred."""
        ready_last = sorted(self._nodes, key=lambda node: node.ready)
        by_server_id = {server_id(node): node for node in ready_last if server_id(node)}
        for server in self._servers:
            if server.id in by_server_id:
                self.matched[server.id] = by_server_id[server.id]

    def match(self, fits: Callable[[Server, Node], bool]) -> None:
        """Give each server that has no Node yet the first free Node that fits."""
        for server in self._servers:
            if server.id in self.matched:
                continue
            if node := next((node for node in self._free if fits(server, node)), None):
                self.matched[server.id] = node
                self._free.remove(node)

    def same_address(self, server: Server, node: Node) -> bool:
        return not self._addresses[server.id].isdisjoint(node.addresses)

    def same_external_address(self, server: Server, node: Node) -> bool:
        return not self._external[server.id].isdisjoint(node.addresses)

    def same_name_and_address(self, server: Server, node: Node) -> bool:
        """Return whether the name and an address match. For a Node that reports no address, the name is enough."""
        return _same_name(server, node) and (self.same_address(server, node) or not node.addresses)

    def has_public_address_match(self) -> bool:
        """Return whether a matched pair shares an address outside the private ranges. A floating IP can be private."""
        return any(_public(self._external[key]) & set(node.addresses) for key, node in self.matched.items())

    def first_disagreement(self) -> str:
        """Return what shows that the matches so far are a coincidence, or "" if nothing does."""
        if not self.matched:
            return ""
        for server, node in _pairs_to_check(self._servers, self._nodes, self.matched):
            if conflict := _disagreement(server, self._addresses[server.id], node):
                return conflict
        return ""

    def result(self, proven: bool) -> NodeMatches:
        matched_node_ids = {node.id for node in self.matched.values()}
        unmatched = [node for node in self._nodes if node.id not in matched_node_ids]
        without_node = [server for server in self._servers if server.id not in self.matched]
        same_name = {server.id: node for server in without_node for node in unmatched if _same_name(server, node)}
        return NodeMatches(self.matched, unmatched, same_name, proven)


def _same_machine_id(server: Server, node: Node) -> bool:
    return server.id in node.machine_ids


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
