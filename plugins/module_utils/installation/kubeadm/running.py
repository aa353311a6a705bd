"""Compares the cluster file and the members with a cluster that already runs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, cast

from ...model.errors import CloudError, some
from ...model.names import stem
from ..addons.plan import pod_network_problems
from ..host.setup import fingerprint
from ..upgrade.versions import version_warnings
from . import configuration
from .configuration import nested
from .existence import answers, names
from .model import Cluster, EtcdMember, Member, ServedCluster, ServerInfo

_FIXED = {
    "slipway_kubernetes.pod_cidr": ("networking", "podSubnet"),
    "slipway_kubernetes.service_cidr": ("networking", "serviceSubnet"),
}
_ETCDCTL = (
    "sudo kubectl --kubeconfig /etc/kubernetes/admin.conf -n kube-system exec etcd-{server} -- etcdctl "
    "--cacert /etc/kubernetes/pki/etcd/ca.crt --cert /etc/kubernetes/pki/etcd/peer.crt "
    "--key /etc/kubernetes/pki/etcd/peer.key"
)


@dataclass(frozen=True)
class Running:
    """The cluster as one of its control-plane servers shows it."""

    server: Member
    served: ServedCluster
    configuration: Mapping[str, Any]
    settings: Mapping[str, str]  # the checksums of the overrides with which it was started

    @classmethod
    def shown_by(cls, cluster: Cluster, server: Member) -> Running:
        info = cast(ServerInfo, server.info)
        served = cast(ServedCluster, info["cluster"])
        document = served["configuration"]
        if not document.get("kubernetesVersion"):
            cause = "the ConfigMap kube-system/kubeadm-config has no valid ClusterConfiguration"
            raise CloudError(f"Cluster {cluster.name}", cause, "Correct it with kubectl edit")
        keys = configuration.cluster_settings(cluster.spec)
        return cls(server, served, document, {k: v for k, v in info["settings"].items() if k in keys})

    @property
    def version(self) -> str:
        return str(self.configuration["kubernetesVersion"]).removeprefix("v")

    @property
    def certificate_names(self) -> list[str]:
        return list(nested(self.configuration, "apiServer", "certSANs") or ())


def problems(cluster: Cluster, running: Running) -> Iterator[CloudError]:
    """Yield an error for each reason why the run cannot go on with this cluster."""
    wanted = configuration.cluster_configuration(cluster)
    for key, path in _FIXED.items():
        have, want = nested(running.configuration, *path), nested(wanted, *path)
        if have != want:
            cause = f"it is {want}, but the cluster runs with {have}, and this range cannot be changed"
            yield CloudError(key, cause, f"Set it to {have}")
    yield from pod_network_problems(cluster.spec, running.served["pod_network"])
    have, want = running.configuration.get("controlPlaneEndpoint"), wanted["controlPlaneEndpoint"]
    if have != want:
        cause = f"the nodes reach the API at {have}, but its address is now {want or 'a new one'}"
        remedy = "The nodes cannot follow such a change. Give the API its earlier address and port in slipway_api"
        yield CloudError(f"Cluster {cluster.name}", cause, remedy)

    for member, info in answers(cluster):
        for mount in member.missing_mounts if member.state == "member" else ():
            if folder := _hidden_data(cluster, info, mount):
                cause = f"a volume at {mount} would hide the data that this running node has in {folder}"
                yield CloudError(f"Server {member.name}", cause, "Remove that mount, or use it in a new group")

    joining = [m for m in cluster.members if m.is_control_plane and m.group and m.state in ("none", "unfinished_join")]
    if joining and (lost := _lost_etcd_members(cluster, running)):
        cause = f"{names(joining)} cannot join, because {_lost_text(lost)}"
        yield CloudError(f"Cluster {cluster.name}", cause, f"{_removal(lost, running)}. Then run the playbook again")
    for member in joining:
        if member.state == "none" and member.info and member.info["has_etcd_data"]:
            cause = f"{configuration.etcd_folder(cluster.spec)}/member holds the data of an earlier etcd member"
            remedy = "The other members have the cluster's data. Delete this folder there, and run the playbook again"
            yield CloudError(f"Server {member.name}", cause, remedy)


def warnings(cluster: Cluster, running: Running) -> Iterator[str]:
    """Yield a warning for each part of the cluster file that does not reach the running nodes."""
    spec = cluster.spec
    yield from version_warnings(cluster, running.version)
    for key, checksum in configuration.cluster_settings(spec).items():
        if running.settings.get(key, checksum) != checksum:
            yield (
                f"slipway_kubernetes.{key} has changed since cluster {cluster.name} was started. The change does not "
                "reach running nodes. New nodes do not get it either, because they take the cluster's settings."
            )
    members = [(member, info) for member, info in answers(cluster) if member.group and info["state"] == "member"]
    for key, checksum in configuration.node_settings(spec).items():
        if older := [member for member, info in members if info["settings"].get(key, checksum) != checksum]:
            yield (
                f"slipway_kubernetes.{key} was added or removed after {names(older)} joined. "
                "The kubelet of a running node keeps its flags, so replace these servers."
            )
    if older := [member for member, info in members if _has_older_host_settings(cluster, member, info)]:
        yield (
            f"The settings for containerd, the image mirror, the CNI plugins or Helm have changed since {names(older)} "
            "joined. The change does not reach running nodes, but new servers get it. To apply it to a running node, "
            "run `sudo rm /etc/slipway/host.sha256` there, and run the playbook again. That may restart containerd."
        )
    if missing := [name for name in configuration.api_names(cluster) if name not in running.certificate_names]:
        yield (
            f"The API's certificate of cluster {cluster.name} is not valid for {some(missing)}, "
            "because a new name or address does not reach running nodes."
        )
    # Someone may have joined other machines by hand, so only names of our own form count.
    own_form = rf"{re.escape(stem(cluster.name))}-.+-[0-9]+"
    without_server = running.served["nodes"].keys() - {member.name for member in cluster.members}
    if left := sorted(name for name in without_server if re.fullmatch(own_form, name)):
        yield (
            f"After this run, cluster {cluster.name} has Nodes without a server. "
            f"When their servers are gone, remove them with: kubectl delete node {' '.join(left)}"
        )
    if lost := _lost_etcd_members(cluster, running):
        yield f"In cluster {cluster.name}, {_lost_text(lost)}. {_removal(lost, running)}."


def _hidden_data(cluster: Cluster, info: ServerInfo, mount: str) -> str | None:
    """Return a folder with live data that the mount would cover. A mount that the node had before covers none."""
    in_use = {
        configuration.etcd_folder(cluster.spec): info["has_etcd_data"],
        "/var/lib/kubelet": info["has_kubelet_data"],
        "/var/lib/containerd": mount not in info["required_mounts"],
    }
    return next(
        (folder for folder, has_data in in_use.items() if has_data and f"{folder}/".startswith(f"{mount}/")), None
    )


def _has_older_host_settings(cluster: Cluster, member: Member, info: ServerInfo) -> bool:
    wanted = fingerprint(cluster.spec, member.is_control_plane, list(member.mounts.values()))
    return info["host_checksum"] not in (None, wanted) and not member.has_changed_mounts


def _lost_etcd_members(cluster: Cluster, running: Running) -> list[EtcdMember]:
    """Return the members of etcd whose server was deleted. A new server may have the same name and address."""
    alive = {member.private_ip for member in cluster.members if member.is_control_plane and member.state != "none"}
    return [member for member in running.served["etcd_members"] or () if member["address"] not in alive]


def _lost_text(lost: list[EtcdMember]) -> str:
    listed = some([member["name"] or member["address"] for member in lost])
    return f"etcd still lists the member of a server that no longer exists ({listed})"


def _removal(lost: list[EtcdMember], running: Running) -> str:
    etcdctl = _ETCDCTL.format(server=running.server.name)
    commands = " and ".join(f"`{etcdctl} member remove {member['id']}`" for member in lost)
    return f"To remove it, log in to {running.server.name} and run {commands}"
