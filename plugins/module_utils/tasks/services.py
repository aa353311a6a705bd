"""Asks a living cluster about its Services."""

from __future__ import annotations

from ..core import evidence
from ..core.account import Account
from ..core.model import Server
from ..inputs.cleanup_options import CleanupOptions
from ..kubernetes.client import Kubeconfig
from ..kubernetes.join import join
from ..kubernetes.model import Node, Service
from ..planners.ownership import cluster_servers
from ..planners.testimony import SILENCE, Testimony
from .job import Job
from .kubeconfig import attach_if_reachable


def hear_services(job: Job, want: CleanupOptions, kubeconfig: Kubeconfig | None) -> Testimony:
    """Once, since the API server will not outlive the task."""
    otherwise = "Only the cloud's own evidence is used."
    if not attach_if_reachable(job, kubeconfig, Service, Node, otherwise=otherwise):
        return SILENCE
    testimony = job.ask(lambda account: _testimony(account, want))
    if not testimony.is_trusted:
        job.warn(
            f"No Node shows that the kubeconfig is that of {want.cluster!r}. "
            "Its Services can spare a balancer or an address, but condemn none."
        )
    return testimony


def _testimony(account: Account, want: CleanupOptions) -> Testimony:
    services = [
        evidence.Service(
            namespace=one.namespace,
            name=one.name,
            uid=one.uid,
            annotations=one.annotations,
            requested_address=one.load_balancer_ip,
        )
        for one in account.all(Service)
        if one.type == "LoadBalancer"
    ]
    nodes, servers = account.all(Node), cluster_servers(account, want.cluster, want.kubernetes_name)
    if servers:
        return Testimony(services, is_alive=True, is_trusted=join(servers, nodes).proven)
    # Nothing says which servers are this cluster's, so the user's word stands unless the Nodes are another's.
    others = [one for one in account.all(Server) if one.mark or account.can.kops.cluster(one)]
    return Testimony(services, is_alive=True, is_trusted=not join(others, nodes).proven)
