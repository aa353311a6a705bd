"""Refuses a cluster file with which Kubernetes could not be installed, before the first write."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...cluster import api, membership
from ...engine.plan import Plan
from ...engine.state import CloudState
from ...model.errors import CloudError
from ...model.marks import Part
from ...model.resources import MEMBERS, Firewall, Rule
from ...options.cluster_file import ClusterFile
from ...options.empty_keys import EmptyKey
from ...options.modules.instance_group import InstanceGroupOptions
from ...resources.firewall.member_rules import KUBE_PROXY_HEALTH_PORT
from ...resources.instance_group.member.context import MemberContext
from ...resources.kubernetes_record import is_recorded
from ..addons.checks import addon_problems
from ..addons.local_files import local_file_problems
from ..host.containerd import containerd_problems
from ..kubeconfig_file import kubeconfig_problem
from .network import check_driver, check_network
from .planned import PlannedCluster, is_new
from .private_key import private_key_problem
from .servers import check_servers
from .ssh import check_ssh
from .text import installation_lines

# What to write instead, for the keys that mean one thing when they are there and another when they are not.
_MAY_NOT_BE_EMPTY = {
    "kubernetes": "Put version inside it, and check the indentation. To install nothing, remove the key",
    "kubernetes.cloud_controller": "Put credentials inside it, and check the indentation. To do without, write false",
}


def plan_installation(
    plan: Plan, state: CloudState, file: ClusterFile, groups: InstanceGroupOptions, restores: bool = False
) -> list[str]:
    """Add the errors and warnings to the plan of a provision, and return the lines that describe the installation.

    `state` is the state before the plan's changes.
    """
    if file.kubernetes is None:
        return []
    context = MemberContext(plan, state.after(plan.changes), groups)
    cluster = PlannedCluster(context, file, file.kubernetes, is_recorded(state, file.cluster))
    for check in (check_ssh, check_network, check_servers, check_driver):
        with plan.collecting_errors():
            check(cluster)
    if not restores:
        _refuse_second_cluster(cluster)
    refuse_new_api_port(cluster, state)
    return installation_lines(cluster)


def _refuse_second_cluster(cluster: PlannedCluster) -> None:
    """Refuse to put only blank servers behind the API address of a cluster that has existed."""
    if cluster.is_recorded and all(map(is_new, membership.control_plane(cluster.members))):
        cause = (
            "Kubernetes was installed on it, but none of its control-plane servers would be left after this run. "
            "A new server would start a second, empty cluster at the same API address"
        )
        remedy = (
            "If you renamed or removed the control plane's group, put it back. If its servers are lost, restore the "
            "cluster from a backup with restore.yml, or run teardown.yml to start again"
        )
        cluster.plan.refuse(f"Cluster {cluster.file.cluster!r}", cause, remedy)


def refuse_new_api_port(cluster: PlannedCluster, before: CloudState) -> None:
    """Refuse to move the load balancer and the firewall away from the port on which the API servers listen."""
    file = cluster.file
    ports = _api_ports(before, cluster) if cluster.is_recorded else set()
    if ports and file.api.port not in ports:
        cause = f"it is {file.api.port}, but Kubernetes was installed with another port, and would lose its API"
        cluster.plan.refuse("slipway_api.port", cause, f"Set it back to {' or '.join(map(str, sorted(ports)))}")


def _api_ports(state: CloudState, cluster: PlannedCluster) -> set[int]:
    """Return the ports that the cloud opens for the API. Someone may have changed one of the two places by hand."""
    name, subnet = cluster.file.cluster, cluster.subnet
    groups = {member.group for member in membership.control_plane(cluster.members)}
    ports = {
        rule.first_port
        for firewall in state.owned_by(Firewall, name, Part.FIREWALL)
        if firewall.mark and firewall.mark.group in groups
        for rule in firewall.rules
        if subnet and rule.source in (subnet.cidr, MEMBERS)
        if rule == Rule("tcp", rule.source, rule.first_port, rule.first_port)
    }
    if balancer := api.api_balancer(state, name):
        ports |= {listener.target_port for found in state.with_details([balancer]) for listener in found.listeners}
    return ports - {0, KUBE_PROXY_HEALTH_PORT}


def control_node_problems(file: ClusterFile, empty_keys: Sequence[EmptyKey]) -> Iterator[CloudError]:
    """Yield the problems that show without the cloud. This reads the files on the control node, and writes none."""
    spec = file.kubernetes
    unset = "kubernetes" if spec is None else None if spec.cloud_controller else "kubernetes.cloud_controller"
    for key in empty_keys:
        if key.path == unset:
            yield CloudError(key.label, "it is empty", _MAY_NOT_BE_EMPTY[key.path])
    if spec is None:
        return
    problems = [private_key_problem(file.ssh), *local_file_problems(spec), *containerd_problems(spec)]
    if file.cluster and file.kubeconfig_file:
        problems.append(kubeconfig_problem(file.kubeconfig_file, file.cluster))
    if file.provider:
        has_private_nodes = any(group.public_ip is False and group.role != "bastion" for group in file.groups or ())
        problems += addon_problems(spec, file.provider, has_private_nodes=has_private_nodes)
    yield from filter(None, problems)
