"""The work of instance_group_info."""

from __future__ import annotations

from collections.abc import Sequence

from ..core.errors import Failures
from ..inputs.groups import group_problems
from ..inputs.info_options import InstanceGroupInfoOptions
from ..kubernetes.join import Joined
from ..kubernetes.model import Node
from ..planners.nodes import join_nodes
from . import group_reports
from .job import Job
from .kubeconfig import attach_if_reachable
from .missing_cluster import warn_if_no_cluster
from .reports import Report


def instance_group_info(job: Job) -> None:
    want = job.options(InstanceGroupInfoOptions)
    if problems := list(group_problems(want.groups or ())):
        raise Failures(problems)
    members = job.ask(lambda account: group_reports.any_members(account, want.cluster))
    listed, others = job.ask(
        lambda account: group_reports.instance_groups(account, want.cluster, want.groups, want.ssh_public_key, members)
    )
    job.result |= {"instance_groups": listed, "unmatched": others}
    job.result |= {"members_without_node": None, "nodes_without_member": None}
    if not members:
        warn_if_no_cluster(job, want.cluster)
    if loose := [f"{member.server.name} ({member.server.id})" for member in members if not member.group]:
        job.warn(f"The marks of {', '.join(loose)} do not name one group. See unmatched.")
    job.warn(*job.ask(lambda account: group_reports.copy_warnings(account, want.cluster)))
    if attach_if_reachable(job, job.params["kubeconfig"], Node, otherwise="Nodes are left out."):
        # Detached members count here, since their Nodes belong to this cluster too.
        servers = [member.server for member in members]
        _add_nodes(job, job.ask(lambda account: join_nodes(account, servers)), [*listed, *others])


def _add_nodes(job: Job, joined: Joined, groups: Sequence[Report]) -> None:
    members = [member for group in groups for member in group["members"]]
    for member in members:
        node = joined.nodes.get(member["id"])
        member["node"] = _node(node) if node else None
    lone = [member for member in members if not member["node"] and member["role"] != "bastion"]
    job.result["members_without_node"] = [{"id": member["id"], "name": member["name"]} for member in lone]
    job.result["nodes_without_member"] = [_node(node) for node in sorted(joined.strays, key=lambda node: node.name)]
    if members and joined.strays and not joined.nodes:
        job.warn("No Node belongs to any of these servers. The kubeconfig may be another cluster's.")


def _node(node: Node) -> Report:
    return {
        "name": node.name,
        "ready": node.ready,
        "schedulable": node.schedulable,
        "version": node.version,
        "provider_id": node.provider_id,
    }
