"""The plan of the installation, and the end of the run, as lines for people."""

from __future__ import annotations

import shlex

from ...model.errors import some
from ...model.words import count
from ...on_server.etcd.health import label
from ...results import change_text
from ..addons.plan import new_cluster_lines
from .configuration import etcd_folder
from .model import Member, Step
from .plan import Installation


def plan_lines(installation: Installation) -> list[str]:
    """Return a heading, and a line for each change."""
    cluster = installation.cluster
    heading = f"Kubernetes {installation.version} on cluster {cluster.name}"
    rows = [(f"+ {member.name}", _steps_text(installation, member)) for member in _with_steps(installation)]
    lines = [f"{heading}:"]
    lines += [f"- remove the etcd member of the lost server {label(m)}" for m in installation.lost_etcd_members]
    lines += [f"- delete the Node {name}, whose server is gone" for name in installation.lost_nodes]
    lines += [line.lstrip() for line in change_text.table(rows)]
    if not cluster.is_recorded:
        lines.append("+ record in the cloud that Kubernetes is installed")
    if installation.has_old_tokens:
        lines.append("- delete the join token that an earlier run has left")
    if installation.is_new:
        lines += new_cluster_lines(cluster.spec, cluster.provider)
    return lines


def summary_lines(installation: Installation, kubeconfig_file: str) -> list[str]:
    """Return the lines for the end of a run in which every server has finished its steps."""
    cluster = installation.cluster
    nodes = [member for member in cluster.members if member.group or member.state == "member"]
    nodes = [member for member in nodes if member.state != "left"]
    joined = [member.name for member in _with_steps(installation) if member.state != "member"]
    lines = [f"Cluster {cluster.name} runs Kubernetes {installation.version} on {count(len(nodes), 'node')}."]
    if joined and not installation.is_new:
        lines[0] += f" This run added {some(joined)}."
    if cluster.spec.pod_network == "none":
        lines.append("pod_network is none, so a node is Ready only after a pod network is installed.")
    elif unchecked := [member.name for member in nodes if not member.group]:
        lines[0] += f" The nodes are Ready. This run did not wait for those of removed groups: {some(unchecked)}."
    else:
        subject = {1: "The node is", 2: "Both nodes are"}.get(len(nodes), f"All {len(nodes)} nodes are")
        lines[0] += f" {subject} Ready."
    return [
        *_repair_lines(installation),
        *lines,
        f"The kubeconfig is in {kubeconfig_file}. It gives full access to the cluster, so keep it secret.",
        "To see the nodes, run:",
        f"  kubectl --kubeconfig {shlex.quote(kubeconfig_file)} get nodes",
    ]


def _repair_lines(installation: Installation) -> list[str]:
    return [
        *(f"The etcd member of the lost server {label(m)} was removed." for m in installation.lost_etcd_members),
        *(f"The Node {name} was deleted, because its server is gone." for name in installation.lost_nodes),
        *(
            f"The old etcd data on {name} was set aside as {path}. Delete it when you no longer need it."
            for name, path in installation.set_aside.items()
        ),
    ]


def _old_data_text(installation: Installation, member: Member) -> str:
    if path := installation.set_aside.get(member.name):
        return f"set the old etcd data aside as {path}, "
    # The data of an earlier server shows only when its volume is mounted.
    folder = etcd_folder(installation.cluster.spec)
    may_have_data = any(f"{folder}/".startswith(f"{mount}/") for mount in member.missing_mounts)
    is_possible = may_have_data and not installation.is_new
    return f"set any old etcd data aside as {folder}/member-set-aside-DATE-TIME, " if is_possible else ""


def _with_steps(installation: Installation) -> list[Member]:
    return [member for member in installation.cluster.members if installation.steps[member.name]]


def _steps_text(installation: Installation, member: Member) -> str:
    is_repeated = member.state.startswith("unfinished")
    stale = "delete the Node of the earlier server, " if member.name in installation.stale_nodes else ""
    volumes = [f"format {path} if it is blank, mount it" for path in member.missing_mounts]
    volumes += [f"grow the file system at {path}" for path in member.grown_mounts]
    texts = {
        Step.MOUNT: ", ".join(volumes),
        Step.PREPARE: "install containerd and Kubernetes"
        if member.state == "none"
        else "apply the settings for containerd and the kubelet",
        Step.INIT: "reset the unfinished kubeadm init, start the cluster" if is_repeated else "start the cluster",
        Step.CONTINUE_CONTROL_PLANE_JOIN: "finish joining the control plane",
        Step.JOIN_CONTROL_PLANE: "finish joining the control plane"
        if is_repeated
        else f"{stale}{_old_data_text(installation, member)}join the control plane",
        Step.JOIN_WORKER: "finish joining as a worker" if is_repeated else f"{stale}join as a worker",
    }
    return ", ".join(filter(None, (texts[step] for step in installation.steps[member.name])))
