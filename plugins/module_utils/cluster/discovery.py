"""Finds the clusters in an account, and the servers of each."""

from __future__ import annotations

from ..engine.state import CloudState
from ..model.ccm import GENERIC_NAMES
from ..model.resources import (
    Certificate,
    DnsRecord,
    Firewall,
    FloatingIP,
    LoadBalancer,
    MarkerTag,
    NatGateway,
    NatGatewayAddress,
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
    NatGateway,
    NatGatewayAddress,
    Router,
    Subnet,
    Network,
    Vpc,
    MarkerTag,
    Certificate,
)


def has_marks(state: CloudState, cluster: str) -> bool:
    """Return whether any resource has this cluster's mark."""
    return any(state.owned_by(kind, cluster) for kind in MARKED_KINDS)


_NOT_RUNNING = (Status.STOPPED, Status.DELETING, Status.ERROR)


def is_running(server: Server) -> bool:
    """Return whether the server may be running. One that is busy or paused counts as running."""
    return server.status not in _NOT_RUNNING


def cluster_servers(state: CloudState, cluster: str, kubernetes_name: str | None = None) -> list[Server]:
    """Return the servers with our mark or, for a cluster that we did not build, those with another tool's."""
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


_KUBERNETES_KINDS: tuple[type[Resource], ...] = (LoadBalancer, FloatingIP, Firewall, Volume)


def clusters(state: CloudState) -> list[str]:
    """Return the names of all clusters in the marks of this collection, of kops or of a CCM."""
    marked = {resource.mark.cluster for kind in MARKED_KINDS for resource in state.all(kind) if resource.mark}
    claimed = {state.capabilities.ccm.cluster_of(resource) or "" for resource in unmarked_resources(state)}
    return sorted((marked | claimed | kops.clusters(state)) - {""})


def unmarked_resources(state: CloudState) -> list[Resource]:
    """Return the resources without our mark, of the kinds that a CCM or CSI driver creates."""
    return [resource for kind in _KUBERNETES_KINDS for resource in state.all(kind) if not resource.mark]
