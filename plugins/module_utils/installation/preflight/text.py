"""The installation as lines of the plan. They come from the cloud alone, before any server has been asked."""

from __future__ import annotations

from collections.abc import Sequence

from ...cluster.membership import Member
from ...model.errors import some
from ...model.resources import Role
from .planned import PlannedCluster, is_new

_MOST_NAMES = 12


def installation_lines(cluster: PlannedCluster) -> list[str]:
    """Return what the run installs. On a recorded cluster, that is only what the new servers get."""
    order = {group.name: position for position, group in enumerate(cluster.node_groups)}
    nodes = sorted((member for member in cluster.members if member.group in order), key=lambda node: order[node.group])
    if cluster.is_recorded:
        new = [member for member in nodes if is_new(member)]
        heading = "Install the version of Kubernetes that the cluster runs:"
        steps = [*_mounts(cluster, new), *_joins(new)]
    else:
        heading = f"Install Kubernetes {cluster.spec.version}:"
        steps = [*_mounts(cluster, nodes), *_start(nodes), *_addons(cluster)]
        steps.append(f"Write the kubeconfig to {cluster.file.kubeconfig_file}.")
    return [heading, *(f"  {step}" for step in steps)] if steps else []


def _mounts(cluster: PlannedCluster, members: Sequence[Member]) -> list[str]:
    return [
        f"Mount the volume {volume.name} at {volume.mount} on {_names(listed)}, and format it if it is blank."
        for group in cluster.node_groups
        if (listed := [member for member in members if member.group == group.name])
        for volume in group.volumes or ()
        if volume.mount
    ]


def _start(nodes: Sequence[Member]) -> list[str]:
    control_plane = [member for member in nodes if member.role is Role.CONTROL_PLANE]
    if not control_plane or not all(map(is_new, nodes)):
        return [
            "Read the existing servers over SSH. If none of them has Kubernetes, start the cluster on one server.",
            f"Make these servers its nodes: {_names(nodes)}.",
        ]
    first = control_plane[0]
    return [f"Start the cluster on {first.server.name}.", *_joins([node for node in nodes if node is not first])]


def _joins(members: Sequence[Member]) -> list[str]:
    places = {Role.CONTROL_PLANE: "the control plane", Role.WORKER: "the cluster"}
    by_role = {role: [member for member in members if member.role is role] for role in places}
    return [f"Join {_names(listed)} to {places[role]}." for role, listed in by_role.items() if listed]


def _addons(cluster: PlannedCluster) -> list[str]:
    spec = cluster.spec
    lines = [f"Install the pod network {spec.pod_network}, with the range {spec.pod_cidr}."]
    if spec.pod_network == "none":
        lines = ["Install no pod network. The Nodes are not Ready until they have one."]
    if spec.cloud_controller:
        what = "controller and CSI driver" if spec.cloud_controller.csi else "controller"
        lines.append(f"Install the cloud's {what}, and store the credentials of cloud_controller in the cluster.")
    return lines + [f"Install the addon {addon.name}." for addon in spec.addons]


def _names(members: Sequence[Member]) -> str:
    return some([member.server.name for member in members], most=_MOST_NAMES)
