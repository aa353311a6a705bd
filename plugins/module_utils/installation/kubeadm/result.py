"""Turns the data of the playbook into the planner's input, and the plan into the result of kubernetes_plan."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...model.errors import CloudError
from ...on_server.etcd.health import label
from ...options.cluster_file import ClusterFile
from ...results.summary_text import api_url
from . import configuration, text
from .model import JOINS, Cluster, Member, ServerInfo, Step
from .plan import Installation

_NO_LOAD_BALANCERS = "node.kubernetes.io/exclude-from-external-load-balancers"


@dataclass(frozen=True)
class Host:
    """A server's name in the inventory, and what node_info has found there."""

    name: str
    info: ServerInfo | None


def read_cluster(
    result: Mapping[str, Any],
    file: ClusterFile,
    is_recorded: bool,
    hosts: Mapping[str, Host],
    other_servers: Sequence[str] = (),
) -> Cluster:
    """Return the cluster of `provision_result`. `hosts` has an entry for the id of each server in the inventory."""
    if not file.kubernetes:
        raise CloudError("slipway_kubernetes", "it is required", "Give at least its version")
    if not {"cluster", "provider", "api", "instance_groups", "unmatched"} <= result.keys():
        raise CloudError("cluster", "it is not the result of the provision role", "Give provision_result")
    specs = {group.name: group for group in file.groups}
    members = []
    for group in (*result["instance_groups"], *result["unmatched"]):
        for server in group["members"]:
            if server["role"] == "bastion":
                continue
            host = hosts.get(server["id"], Host(server["name"], None))
            members.append(
                Member(
                    server["name"],
                    server["role"] == "control_plane",
                    specs.get(group["name"]),
                    host.name,
                    server["private_ip"] or "",
                    server["provider_id"] or "",
                    {volume["name"]: volume["device"] for volume in server["volumes"]},
                    exists=server["id"] is not None,
                    info=host.info,
                )
            )
    return Cluster(
        result["cluster"],
        result["provider"],
        file.kubernetes,
        result["api"],
        tuple(members),
        is_recorded,
        group_names=tuple(specs),
        other_servers=tuple(other_servers),
    )


def as_result(installation: Installation, result: Mapping[str, Any], file: ClusterFile) -> dict[str, Any]:
    cluster, kubeconfig_file = installation.cluster, str(file.kubeconfig_file)
    steps = {step for own_steps in installation.steps.values() for step in own_steps}
    return {
        "has_changes": installation.changes,
        "lines": text.plan_lines(installation),
        "summary": text.summary_lines(installation, kubeconfig_file),
        "is_new": installation.is_new,
        "version": installation.version,
        "primary": installation.primary.host,
        "steps": [step.value for step in Step if step in steps],
        "has_joins": bool(steps & JOINS),
        "joins_control_plane": bool(steps & JOINS - {Step.JOIN_WORKER}),
        "hosts": {member.host: _host(installation, member) for member in cluster.members},
        "nodes": [
            {"host": member.host, "node": _node(cluster, member)}
            for member in cluster.members
            if member.group and member.state != "left"
        ],
        "control_plane_joins": [
            member.host for member in cluster.members if Step.JOIN_CONTROL_PLANE in installation.steps[member.name]
        ],
        "has_own_etcd": configuration.has_own_etcd(cluster.spec),
        "lost_etcd_members": [{"id": member["id"], "name": label(member)} for member in installation.lost_etcd_members],
        "lost_nodes": dict(installation.lost_nodes),
        "stale_nodes": dict(installation.stale_nodes),
        "has_old_tokens": installation.has_old_tokens,
        "settings": dict(installation.settings),
        "pod_network": cluster.spec.pod_network,
        "cluster": cluster_for_addons(result),
        "kubeconfig": {
            "file": kubeconfig_file,
            "endpoint": kubeconfig_endpoint(cluster, installation.certificate_names),
        },
    }


def cluster_for_addons(result: Mapping[str, Any]) -> dict[str, Any]:
    """Return the option `cluster` of the module kubernetes_addons."""
    return {key: result.get(key) for key in ("cluster", "provider", "region", "api", "network")}


def kubeconfig_endpoint(cluster: Cluster, certificate_names: Sequence[str]) -> str | None:
    """Return the URL for the kubeconfig. A name that the API's certificate lacks would not work."""
    return api_url(cluster.api if cluster.api["dns_name"] in certificate_names else {**cluster.api, "dns_name": None})


def _host(installation: Installation, member: Member) -> dict[str, Any]:
    steps, documents = installation.steps[member.name], []
    if Step.INIT in steps:
        documents = configuration.init_documents(installation.cluster, member)
    elif JOINS.intersection(steps):
        documents = configuration.join_documents(installation.cluster, member)
    return {
        "steps": [step.value for step in steps],
        "is_control_plane": member.is_control_plane,
        "volumes": member.volumes_to_mount,
        "configuration": documents,
        "set_aside_as": installation.set_aside.get(member.name, ""),
    }


def _node(cluster: Cluster, member: Member) -> dict[str, Any]:
    labels = dict((member.group and member.group.labels) or {})
    # kubeadm sets this label. Without workers it would leave the load balancer of a Service without a backend.
    is_only_backend = member.is_control_plane and not cluster.has_workers and _NO_LOAD_BALANCERS not in labels
    return {
        "name": member.name,
        "labels": labels,
        "absent_labels": [_NO_LOAD_BALANCERS] if is_only_backend else [],
        "taints": configuration.taints(cluster, member),
    }
