"""Reads the Services of a cluster whose API server still runs."""

from __future__ import annotations

from ..cluster.discovery import cluster_servers
from ..cluster.nodes import join_nodes
from ..engine.state import Account
from ..kubernetes.kubeconfig import Kubeconfig
from ..kubernetes.model import Node, Service
from ..model import ccm
from ..model.resources import Server
from ..options.modules.cleanup import CleanupOptions
from ..run.kubeconfig import attach_if_it_answers
from ..run.module_run import Job
from .services import SILENCE, Testimony


def hear_services(job: Job, want: CleanupOptions, kubeconfig: Kubeconfig | None) -> Testimony:
    """Read the cluster's Services. Only once, because teardown stops the API server."""
    otherwise = "Only the cloud's own evidence is used."
    if not attach_if_it_answers(job, kubeconfig, Service, Node, otherwise=otherwise):
        return SILENCE
    testimony = job.ask(lambda account: _testimony(account, want))
    if not testimony.is_trusted:
        job.warn(
            f"No Node shows that the kubeconfig is that of {want.cluster!r}. "
            "Its Services are used only to keep load balancers and addresses, never to delete them."
        )
    return testimony


def _testimony(account: Account, want: CleanupOptions) -> Testimony:
    services = [
        ccm.Service(
            namespace=one.namespace,
            name=one.name,
            uid=one.uid,
            annotations=one.annotations,
            requested_address=one.load_balancer_ip,
        )
        for one in account.all(Service)
        if one.type == "LoadBalancer"
    ]
    return Testimony(services, is_alive=True, is_trusted=_is_this_cluster(account, want))


def _is_this_cluster(account: Account, want: CleanupOptions) -> bool:
    if servers := cluster_servers(account, want.cluster, want.kubernetes_name):
        return join_nodes(account, servers).proven
    # Nothing says which servers are this cluster's, so the user's word stands unless the Nodes are another's:
    # they run on the servers of another cluster, or on servers that are not in this project and region.
    everything = account.all(Server)
    others = [server for server in everything if server.mark or account.can.kops.cluster(server)]
    is_running = any(node.ready for node in account.all(Node))
    joined = join_nodes(account, others)
    return not (joined.proven or joined.conflict) and (not is_running or join_nodes(account, everything).proven)
