"""Reads the Services of a cluster whose API server still runs."""

from __future__ import annotations

from ..cluster.discovery import cluster_servers
from ..cluster.nodes import match_cluster_nodes
from ..engine.state import CloudState
from ..kubernetes.kubeconfig import Kubeconfig
from ..kubernetes.model import Node, Service
from ..model import ccm
from ..model.resources import Server
from ..options.modules.cleanup import CleanupOptions
from ..run.kubeconfig import attach_if_it_answers
from ..run.module_run import ModuleRun
from .services import NO_SERVICE_INFO, ServiceInfo


def read_services(run: ModuleRun, want: CleanupOptions, kubeconfig: Kubeconfig | None) -> ServiceInfo:
    """Read the cluster's Services. Only once, because teardown stops the API server."""
    otherwise = "Only what the cloud shows is used to decide what belongs to the cluster."
    if not attach_if_it_answers(run, kubeconfig, Service, Node, otherwise=otherwise):
        return NO_SERVICE_INFO
    service_info = run.ask(lambda state: _service_info(state, want))
    if not service_info.is_trusted:
        run.warn(
            f"No Node shows that the kubeconfig is that of {want.cluster!r}. "
            "Its Services are used only to keep load balancers and addresses, never to delete them."
        )
    return service_info


def _service_info(state: CloudState, want: CleanupOptions) -> ServiceInfo:
    services = [
        ccm.Service(
            namespace=service.namespace,
            name=service.name,
            uid=service.uid,
            annotations=service.annotations,
            requested_address=service.load_balancer_ip,
        )
        for service in state.all(Service)
        if service.type == "LoadBalancer"
    ]
    return ServiceInfo(services, is_alive=True, is_trusted=_is_this_cluster(state, want))


def _is_this_cluster(state: CloudState, want: CleanupOptions) -> bool:
    if servers := cluster_servers(state, want.cluster, want.kubernetes_name):
        return match_cluster_nodes(state, servers).proven
    # Nothing says which servers are this cluster's, so the user's word stands unless the Nodes are another's:
    # they run on the servers of another cluster, or on servers that are not in this project and region.
    everything = state.all(Server)
    others = [server for server in everything if server.mark or state.capabilities.kops.cluster(server)]
    is_running = any(node.ready for node in state.all(Node))
    matches = match_cluster_nodes(state, others)
    return not (matches.proven or matches.conflict) and (
        not is_running or match_cluster_nodes(state, everything).proven
    )
