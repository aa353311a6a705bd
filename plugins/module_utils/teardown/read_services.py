"""Reads the Services of a cluster whose API server still runs."""

from __future__ import annotations

from ..cluster import membership
from ..cluster.discovery import cluster_servers, is_running
from ..cluster.nodes import match_cluster_nodes
from ..engine.state import CloudState
from ..kubernetes.kubeconfig import Kubeconfig
from ..kubernetes.model import Node
from ..model.ccm import Service
from ..model.errors import CloudError
from ..model.resources import LoadBalancer, Role, Server
from ..options.cluster_file import ClusterFile
from ..options.modules.cleanup import CleanupOptions, TeardownOptions
from ..resources.kubernetes_record import is_recorded
from ..run.kubeconfig import connect_or_warn_if_no_answer
from ..run.module_run import ModuleRun
from .services import NO_SERVICE_INFO, ServiceInfo


def read_services(run: ModuleRun, want: CleanupOptions, kubeconfig: Kubeconfig | None) -> ServiceInfo:
    """Read the cluster's Services. Only once, because teardown stops the API server."""
    otherwise = "Only what the cloud shows is used to decide what belongs to the cluster."
    if not connect_or_warn_if_no_answer(run, kubeconfig, Service, Node, otherwise=otherwise):
        return NO_SERVICE_INFO
    service_info = run.ask(lambda state: _service_info(state, want))
    if not service_info.is_trusted:
        run.warn(
            f"No Node shows that the kubeconfig belongs to the cluster {want.cluster!r}. "
            "Its Services are used only to keep load balancers and floating IPs, never to delete them."
        )
    return service_info


def read_services_if_needed(run: ModuleRun, want: TeardownOptions, kubeconfig: Kubeconfig | None) -> ServiceInfo:
    """Read the cluster's Services, unless the cloud shows that its API server cannot answer or has nothing to add.

    So a second run does not wait for an API server that the first run has stopped.
    """
    if not (kubeconfig and run.ask(lambda state: _is_worth_asking(state, want.cluster))):
        return NO_SERVICE_INFO
    service_info = read_services(run, want, kubeconfig)
    if want.require_services and not service_info.is_alive:
        cause = "its API server does not answer, so load balancers that a Service asks to keep could be deleted"
        raise CloudError(f"Cluster {want.cluster!r}", cause, "Run again when it answers, or without the kubeconfig")
    return service_info


def lacks_kubeconfig(state: CloudState, file: ClusterFile) -> bool:
    """Return whether the Services of a cluster that we installed could change the plan, and no kubeconfig was given.

    Services say something only about load balancers without our mark. Without one, no server has to be contacted.
    """
    if not file.kubernetes or file.kubeconfig:
        return False
    if not (is_recorded(state, file.cluster) and _is_worth_asking(state, file.cluster)):
        return False
    has_servers = bool(state.owned_by(Server, file.cluster))
    return has_servers and any(balancer.mark is None for balancer in state.all(LoadBalancer))


def _is_worth_asking(state: CloudState, cluster: str) -> bool:
    state.prefetch(Server, LoadBalancer)
    servers = state.owned_by(Server, cluster)
    if not servers:
        # Another tool may have built the cluster. Its Services matter only if a CCM has created some load balancer.
        return any(map(state.capabilities.ccm.owner_of, state.all(LoadBalancer)))
    members = membership.members(state, cluster)
    control_plane = [member.server for member in members if member.role is Role.CONTROL_PLANE]
    # If no server has that role, the API server may run on any of them, or outside the cluster's servers.
    return any(map(is_running, control_plane or servers))


def _service_info(state: CloudState, want: CleanupOptions) -> ServiceInfo:
    services = [service for service in state.all(Service) if service.type == "LoadBalancer"]
    return ServiceInfo(services, is_alive=True, is_trusted=_is_this_cluster(state, want))


def _is_this_cluster(state: CloudState, want: CleanupOptions) -> bool:
    """Return whether the kubeconfig belongs to this cluster, as far as its Nodes show."""
    if servers := cluster_servers(state, want.cluster, want.kubernetes_name):
        return match_cluster_nodes(state, servers).proven
    # Nothing shows which servers are this cluster's. So the user is believed, unless the Nodes belong elsewhere.
    all_servers = state.all(Server)
    of_other_clusters = [server for server in all_servers if server.mark or state.capabilities.kops.cluster(server)]
    matches = match_cluster_nodes(state, of_other_clusters)
    if matches.proven or matches.conflict:
        return False
    if any(node.ready for node in state.all(Node)):
        # The Nodes are running, so their servers must be in this project and region.
        return match_cluster_nodes(state, all_servers).proven
    return True
