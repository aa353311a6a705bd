"""Finds the clusters in an account, and the servers of each."""

from __future__ import annotations

from ..engine.state import CloudState
from ..model.ccm import GENERIC_NAMES
from ..model.resources import (
    DnsRecord,
    Firewall,
    FloatingIP,
    LoadBalancer,
    MarkerTag,
    Network,
    PlacementGroup,
    Port,
    Resource,
    Router,
    Server,
    SshKey,
    Status,
    Subnet,
    Volume,
    Vpc,
)
from . import kops

MARKED_KINDS: tuple[type[Resource], ...] = (
    DnsRecord,
    LoadBalancer,
    Server,
    FloatingIP,
    Port,
    Volume,
    PlacementGroup,
    SshKey,
    Firewall,
    Router,
    Subnet,
    Network,
    Vpc,
    MarkerTag,
)


def has_marks(state: CloudState, cluster: str) -> bool:
    return any(state.owned_by(kind, cluster) for kind in MARKED_KINDS)


_AT_REST = (Status.STOPPED, Status.DELETING, Status.ERROR)


def is_running(server: Server) -> bool:
    return server.status not in _AT_REST


def cluster_servers(state: CloudState, cluster: str, kubernetes_name: str | None = None) -> list[Server]:
    """Those with our mark. For a cluster that we did not build, those with another tool's."""
    capabilities, servers = state.capabilities, state.all(Server)
    name = kubernetes_name or cluster
    return state.owned_by(Server, cluster) or [
        server
        for server in servers
        if not server.mark
        and (
            capabilities.kops.cluster(server) == cluster
            or name in capabilities.ccm.clusters_of_node(server) - GENERIC_NAMES
        )
    ]


_CONTROLLER_KINDS: tuple[type[Resource], ...] = (LoadBalancer, FloatingIP, Firewall, Volume)


def clusters(state: CloudState) -> list[str]:
    """Those that our marks, kops' or a controller's name."""
    marked = {resource.mark.cluster for kind in MARKED_KINDS for resource in state.all(kind) if resource.mark}
    claimed = {state.capabilities.ccm.cluster_of(resource) or "" for resource in unmarked_resources(state)}
    return sorted((marked | claimed | kops.clusters(state)) - {""})


def unmarked_resources(state: CloudState) -> list[Resource]:
    return [resource for kind in _CONTROLLER_KINDS for resource in state.all(kind) if not resource.mark]
