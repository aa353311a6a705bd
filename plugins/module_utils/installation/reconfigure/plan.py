"""Plans which running nodes get which changed settings and new certificates, and in which order."""

from __future__ import annotations

from typing import Any, TypedDict

from ...results.summary_text import api_url
from ..kubeadm import configuration
from ..kubeadm.existence import names
from ..kubeadm.model import JOINS, Member
from ..kubeadm.plan import Installation
from . import certificates
from .differences import CONTROL_PLANE_KEYS, SUBJECTS, differences

_IN_CONFIG_MAPS = ("kubelet", *CONTROL_PLANE_KEYS)


class NodeChange(TypedDict):
    """It is part of a task's result, so it holds none of the user's overrides."""

    host: str
    name: str
    is_control_plane: bool
    is_new: bool  # it joins in this run, with what the ConfigMaps have before the change
    changes: list[str]  # keys of SUBJECTS
    uploads: list[str]
    renewals: list[str]  # kinds of certificates
    version: str
    mounts: list[str]
    documents: list[dict[str, Any]]


class Reconfiguration(TypedDict):
    nodes: list[NodeChange]  # in the order of the work
    problem: str  # why no node is changed, although some should be
    endpoint: str | None  # the URL for the kubeconfig, once all nodes are changed
    warnings: list[str]


def plan_reconfiguration(installation: Installation, renews_all: bool = False) -> Reconfiguration:
    cluster = installation.cluster
    plan: Reconfiguration = {"nodes": [], "problem": "", "endpoint": api_url(cluster.api), "warnings": []}
    if installation.is_new:
        return plan
    control_plane = [member for member in cluster.members if member.is_control_plane]
    differing = differences(cluster)
    if differing and any(_version(member, installation) != installation.version for member in control_plane):
        differing = {}
        plan["endpoint"] = None
        plan["warnings"].append(
            f"The changed settings of cluster {cluster.name} are not applied, because its control plane runs "
            "several versions. Finish the upgrade with upgrade.yml, and run this playbook again."
        )
    # The ConfigMaps change only after all servers of the control plane work with the new settings.
    uploaders = {key: member.name for member in control_plane for key in differing.get(member.name, ())}
    uploaders = {key: name for key, name in uploaders.items() if key in _IN_CONFIG_MAPS}
    nodes = [_node(installation, member, differing, uploaders, renews_all) for member in cluster.members]
    nodes = [node for node in nodes if node["changes"] or node["renewals"]]
    broken = [member for member in control_plane if member.state == "unknown" or _has_api_error(member)]
    if nodes and broken:
        plan["problem"] = (
            f"Cluster {cluster.name}: no setting was changed and no certificate was renewed, because the control plane "
            f"does not work on {names(broken)}. Repair that first, and run the playbook again."
        )
    else:
        plan["nodes"] = sorted(nodes, key=lambda node: (not node["is_control_plane"], node["is_new"]))
    plan["warnings"] += certificates.warnings(cluster, renews=not broken)
    return plan


def _node(
    installation: Installation,
    member: Member,
    differing: dict[str, tuple[str, ...]],
    uploaders: dict[str, str],
    renews_all: bool,
) -> NodeChange:
    cluster = installation.cluster
    is_new = bool(JOINS.intersection(installation.steps[member.name]))
    changes, renewals = list(differing.get(member.name, ())), []
    if is_new:
        changes = [key for key in SUBJECTS if key in uploaders and (member.is_control_plane or key == "kubelet")]
    elif member.info and member.state == "member":
        due = certificates.due(cluster.spec, member.info)
        is_forced = renews_all and member.is_control_plane
        renewals = [kind for kind in certificates.RENEWABLE if kind in due or (is_forced and kind == "control_plane")]
    return {
        "host": member.host,
        "name": member.name,
        "is_control_plane": member.is_control_plane,
        "is_new": is_new,
        "changes": changes,
        "uploads": [key for key, name in uploaders.items() if name == member.name],
        "renewals": renewals,
        "version": _version(member, installation),
        "mounts": list(member.mounts.values()),
        "documents": configuration.init_documents(cluster, member) if changes else [],
    }


def _version(member: Member, installation: Installation) -> str:
    """Return the version that the node runs. The cluster file's version plays no part."""
    versions = member.info.get("versions", {}) if member.info and member.state == "member" else {}
    return versions.get("api_server" if member.is_control_plane else "kubeadm") or installation.version


def _has_api_error(member: Member) -> bool:
    return bool(member.info and member.info["api_error"])
