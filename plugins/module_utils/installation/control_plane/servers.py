"""Lists the servers through which a cluster's control plane is reached, as the cloud has them now."""

from __future__ import annotations

from ...engine.state import CloudState
from ...model.resources import Role
from ...on_server.kubeadm.progress import ETCD_FOLDER
from ...options.cluster_file import ClusterFile
from ...options.modules.info import InventoryOptions
from ...resources.kubernetes_record import is_recorded
from ...results.cluster_results import inventory_clusters
from ...results.types import ControlPlaneInfoResult, InventoryCluster
from ..kubeadm.configuration import etcd_folder


def control_plane_servers(state: CloudState, file: ClusterFile) -> ControlPlaneInfoResult:
    want = InventoryOptions(file.cluster, file.api.port, file.api.dns_name, file.ssh.user)
    without_servers: InventoryCluster = {
        "cluster": file.cluster,
        "api": {"address": None, "private_address": None, "port": file.api.port, "dns_name": file.api.dns_name},
        "network": None,
        "instance_groups": [],
        "unmatched": [],
    }
    cluster = next(iter(inventory_clusters(state, want)), without_servers)
    cluster["instance_groups"] = [group for group in cluster["instance_groups"] if group["role"] != Role.WORKER]
    cluster["unmatched"], cluster["warnings"], cluster["provider"] = [], [], file.provider
    return {
        "cluster": cluster,
        "recorded": is_recorded(state, file.cluster),
        "private_key_file": file.ssh.private_key_file,
        "etcd_folder": etcd_folder(file.kubernetes) if file.kubernetes else ETCD_FOLDER,
    }
