"""Decides whether the cluster exists, and refuses every state in which a run could start a second one."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from ...model.errors import CloudError, Failures, some
from ..host.system import system_problem
from .configuration import etcd_folder
from .model import Cluster, Member, ServerInfo

_REPAIR = (
    "Repair the control plane, and run the playbook again. "
    "If most of its servers are lost for good, restore the cluster from a backup with restore.yml. "
    "To give the cluster up and start an empty one, run teardown.yml first"
)


def serving_member(cluster: Cluster) -> Member | None:
    """Return a control-plane server that serves the cluster, or None if it is certain that there has never been one."""
    refuse(unfinished_restore(cluster.name, [info for _member, info in answers(cluster)]))
    refuse(unusable_servers(cluster))
    refuse(_several_clusters(cluster))
    serving = [member for member, info in answers(cluster) if member.is_control_plane and info["cluster"]]
    if serving:
        return min(serving, key=lambda member: member.group is None)
    refuse(_reasons_not_to_start(cluster))
    return None


def refuse(problems: Iterable[CloudError]) -> None:
    if found := list(problems):
        raise Failures(found)


def answers(cluster: Cluster) -> list[tuple[Member, ServerInfo]]:
    return [(member, member.info) for member in cluster.members if member.info]


def running_nodes(cluster: Cluster) -> list[tuple[Member, ServerInfo]]:
    """Return the answers of the servers that have joined the cluster, and have not left it."""
    return [(member, info) for member, info in answers(cluster) if info["state"] == "member"]


def names(members: Iterable[Member]) -> str:
    return some([member.name for member in members])


def unfinished_restore(cluster: str, found: Iterable[ServerInfo]) -> Iterator[CloudError]:
    if any(info.get("unfinished_restore") for info in found):
        yield CloudError(f"Cluster {cluster}", "a restore has begun and has not finished", "Run restore.yml again")


def unusable_servers(cluster: Cluster) -> Iterator[CloudError]:
    for name, times in Counter(member.name for member in cluster.members).items():
        if times > 1:
            cause = f"{times} servers have this name, and each Node needs its own"
            yield CloudError(f"Server {name}", cause, "Delete the servers that you do not need")
    own_authorities = {info["ca_checksum"] for _member, info in answers(cluster) if info["installed_as"]}
    for member, info in answers(cluster):
        subject = f"Server {member.name}"
        installer = info["other_installer"]
        # Someone may have joined a server by hand that this collection had only prepared.
        if not installer and info["ca_checksum"] and info["ca_checksum"] not in own_authorities:
            installer = {"name": "kubeadm", "path": "/etc/kubernetes/pki/ca.crt"}
        if installer:
            cause = f"it was set up by {installer['name']}, not by this collection ({installer['path']} exists)"
            remedy = "To keep that installation, remove slipway_kubernetes. Otherwise replace the server with one "
            yield CloudError(subject, cause, remedy + "whose image and user data install no Kubernetes")
        elif info["installed_as"] not in (None, member.name):
            cause = f"Kubernetes was installed on its disk for the node {info['installed_as']}"
            yield CloudError(subject, cause, "Give it that name again, or replace it with a server from a clean image")
        elif member.group and member.state != "member":
            system = (info["system"], info["system_version"], info["system_name"], info["machine"])
            yield from filter(None, [system_problem(member.name, *system)])


def _several_clusters(cluster: Cluster) -> Iterator[CloudError]:
    by_authority = defaultdict(list)
    for member, info in answers(cluster):
        if info["ca_checksum"]:
            by_authority[info["ca_checksum"]].append(member)
    if len(by_authority) > 1:
        sets = "; ".join(map(names, by_authority.values()))
        cause = f"its servers have {len(by_authority)} different certificate authorities, so they are not one cluster"
        remedy = "Decide which cluster to keep, delete the servers of the others, and run the playbook again"
        yield CloudError(f"Cluster {cluster.name}", f"{cause} ({sets})", remedy)


def _reasons_not_to_start(cluster: Cluster) -> Iterator[CloudError]:
    subject = f"Cluster {cluster.name}"
    silent = [member for member in cluster.members if member.state == "unknown"]
    joined = [m for m, info in answers(cluster) if info["has_been_member"] or info["state"] == "unfinished_join"]
    if cluster.is_recorded or joined:
        proof = f"{names(joined)} joined it" if joined else "the cloud has a record of it"
        states = ". ".join(_why_not_serving(member) for member in cluster.members if member.is_control_plane)
        cause = f"Kubernetes was installed before ({proof}), but no control-plane server serves it now. {states}"
        # A server that only failed to answer is no reason to think of a teardown.
        is_lost = not any(member.is_control_plane for member in silent)
        remedy = _REPAIR if is_lost else "Correct the error above, and run the playbook again"
        yield CloudError(subject, cause, f"A second cluster is never started. {remedy}")
        return
    if silent:
        cause = f"{names(silent)} could not be examined, so it is not certain that Kubernetes was never installed"
        yield CloudError(subject, cause, "Correct the error above, and run the playbook again")
    for member, info in answers(cluster):
        folder = _old_data(cluster, info) if info["state"] == "none" else None
        if folder:
            cause = f"{folder} holds the data of an earlier cluster, so no new cluster is started"
            remedy = "If you no longer need that cluster, delete this folder on the server, and run the playbook again"
            yield CloudError(f"Server {member.name}", cause, remedy)
        elif info["state"] == "unfinished_init" and not member.group:
            cause = "it has begun to start the cluster, but its group is no longer in the cluster file"
            yield CloudError(f"Server {member.name}", cause, "Put the group back, or delete it with slipway_prune")


def _old_data(cluster: Cluster, info: ServerInfo) -> str | None:
    if info["has_etcd_data"]:
        return f"{etcd_folder(cluster.spec)}/member"
    return "/var/lib/kubelet/pki" if info["has_kubelet_data"] else None


def _why_not_serving(member: Member) -> str:
    if not member.exists:
        return f"{member.name} does not exist"
    if not member.info:
        return f"{member.name} could not be examined"
    if member.state == "left":
        return f"{member.name} has left the control plane"
    if member.info["etcd"] and not member.info["etcd"]["has_quorum"]:
        return f"The etcd member of {member.name} has no quorum"
    if member.info["api_error"]:
        return f"The API server of {member.name} does not answer ({member.info['api_error'].rstrip('.')})"
    return f"{member.name} has {'only the data of etcd' if member.info['has_etcd_data'] else 'no control plane'}"
