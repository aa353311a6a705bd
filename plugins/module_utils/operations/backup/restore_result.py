"""Turns the plan of a restore into lines for people, and into the options of the playbook's tasks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...installation.kubeadm import configuration
from ...installation.kubeadm.existence import names
from ...installation.kubeadm.model import Member
from ...model.errors import some
from ...results import change_text
from .restore_plan import Restore


def plan_lines(restore: Restore) -> list[str]:
    backup, cluster = restore.backup, restore.cluster
    heading = f"Restore cluster {cluster.name} from {backup.file} (Kubernetes {backup.version}, {backup.time}):"
    members = sorted(cluster.members, key=lambda member: (member is not restore.first, not member.is_control_plane))
    rows = [(f"~ {member.name}", text) for member in members if (text := _steps_text(restore, member))]
    lines = [heading, *(line.lstrip() for line in change_text.table(rows))]
    if restore.is_continued:
        return [*lines, "An earlier run has already restored etcd's data. This run keeps it, and finishes the restore."]
    if gone := sorted(set(restore.stale_nodes) - {member.name for member in members}):
        lines.append(f"- delete the Nodes that no longer have a server: {some(gone)}")
    if restore.endpoint != backup.endpoint:
        lines.append(f"~ the nodes reach the API at {restore.endpoint or 'a new address'} instead of {backup.endpoint}")
    return [*lines, f"The API stops during the restore. Every change in Kubernetes since {backup.time} is undone."]


def warnings(restore: Restore) -> Iterator[str]:
    if silent := [member for member in restore.cluster.members if member.state == "unknown"]:
        yield (
            f"{names(silent)} could not be examined. The control plane is restored anyway, but the restore finishes "
            "only when every worker is reachable or deleted."
        )


def tasks(restore: Restore) -> dict[str, Any]:
    """Return the keys of restore_plan's result that the later tasks use."""
    cluster, first, backup = restore.cluster, restore.first, restore.backup
    installed = first.info["versions"] if first.info else None
    return {
        "first": first.host,
        "is_continued": restore.is_continued,
        "version": backup.version,
        "control_plane": [member.host for member in cluster.members if member.is_control_plane],
        "leaving": [member.host for member in restore.leaving],
        "staying": [member.host for member in restore.staying],
        "volumes": {member.host: member.volumes_to_mount for member in cluster.members if member.is_control_plane},
        "reinstalls": bool(installed and not {installed["kubeadm"], installed["kubelet"]} <= {None, backup.version}),
        "node": {
            "configuration": configuration.init_documents(cluster, first)[0],
            "etcd_folder": configuration.etcd_folder(cluster.spec),
            "endpoint": restore.endpoint,
            "certificate_names": configuration.cluster_configuration(cluster)["apiServer"]["certSANs"],
            "stale_nodes": list(restore.stale_nodes),
            "workers": [member.name for member in restore.staying],
            "settings": configuration.node_settings(cluster.spec),
        },
        "summary": [f"Cluster {cluster.name} was restored to its state of {backup.time}, from {backup.file}."],
    }


def _steps_text(restore: Restore, member: Member) -> str:
    if member.state == "unknown":
        return ""
    if member in restore.staying:
        return "restart the kubelet"
    steps = []
    if member in restore.leaving and member.info and member.info["installed_as"]:
        steps.append("stop its pods, reset it")
    if member in restore.leaving and member.is_control_plane:
        if member.info and member.info["has_etcd_data"]:
            steps.append("set etcd's data aside")
        elif member.missing_mounts:
            steps.append("set aside any etcd data on its volumes")
    if member is restore.first and not restore.is_continued:
        steps.append("start the control plane from the backup")
    elif member.group and (member in restore.leaving or member.state != "member"):
        steps.append("join the control plane" if member.is_control_plane else "join as a worker")
    return ", ".join(steps)
