"""Finds the clusters in an account, and the servers of each."""

from __future__ import annotations

from ..engine.state import Account
from ..model.ccm import GENERIC_NAMES
from ..model.resources import (
    DnsRecord,
    Firewall,
    FloatingIP,
    LoadBalancer,
    Network,
    Note,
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
    Note,
)


def has_marks(account: Account, cluster: str) -> bool:
    return any(account.ours(kind, cluster) for kind in MARKED_KINDS)


_AT_REST = (Status.STOPPED, Status.DELETING, Status.ERROR)


def is_running(server: Server) -> bool:
    return server.status not in _AT_REST


def cluster_servers(account: Account, cluster: str, kubernetes_name: str | None = None) -> list[Server]:
    """Those with our mark. For a cluster that we did not build, those with another tool's."""
    can, servers = account.can, account.all(Server)
    name = kubernetes_name or cluster
    return account.ours(Server, cluster) or [
        server
        for server in servers
        if not server.mark
        and (can.kops.cluster(server) == cluster or name in can.evidence.clusters_of_node(server) - GENERIC_NAMES)
    ]


_CONTROLLER_KINDS: tuple[type[Resource], ...] = (LoadBalancer, FloatingIP, Firewall, Volume)


def clusters(account: Account) -> list[str]:
    """Those that our marks, kops' or a controller's name."""
    marked = {one.mark.cluster for kind in MARKED_KINDS for one in account.all(kind) if one.mark}
    claimed = {account.can.evidence.cluster_of(one) or "" for one in unmarked_resources(account)}
    return sorted((marked | claimed | kops.clusters(account)) - {""})


def unmarked_resources(account: Account) -> list[Resource]:
    return [one for kind in _CONTROLLER_KINDS for one in account.all(kind) if not one.mark]
