"""Compares the cloud's plan with the running control plane, before the first write.

It refuses a plan that the cluster would not survive, and says which servers must leave etcd before they are deleted.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ...cluster import membership
from ...cluster.membership import Member
from ...engine.diff import is_internal
from ...engine.plan import Action, Plan
from ...engine.state import CloudState
from ...kubernetes.model import Node
from ...model.errors import CloudError, some
from ...model.resources import Firewall, NatGateway, Role, Router, RouterInterface, Server, Status
from ...on_server.etcd.health import EtcdHealth, MemberHealth, health_problem, label
from ...options.cluster_file import ClusterFile
from ...options.kubernetes import KEY, KubernetesSpec
from ...results.types import ApiEndpoint, ExaminationNeeded, LeavingServer
from ..kubeadm import existence, model, running
from ..kubeadm.configuration import has_own_etcd
from ..kubeadm.lost import lost_etcd_members
from .examination import ControlPlane, ExaminedServer


@dataclass
class Departures:
    """What happens on the control plane before the cloud deletes any of its servers."""

    drained: list[str] = field(default_factory=list)  # the names of the Nodes
    leaving: list[LeavingServer] = field(default_factory=list)  # in the order in which they leave etcd
    staying_host: str | None = None
    lines: list[str] = field(default_factory=list)


def needed_examination(plan: Plan, state: CloudState, cluster: str) -> ExaminationNeeded | None:
    """Return what must be read from the control plane before this plan is final, or None if nothing must."""
    members = membership.members(state, cluster)
    has_failed_server = any(member.server.status is Status.ERROR for member in membership.control_plane(members))
    if has_failed_server or not all(map(is_internal, plan.changes)):
        return {"needs_api": bool(_deleted_nodes(plan, members))}
    return None


def servers_to_replace(state: CloudState, file: ClusterFile, found: ControlPlane) -> tuple[str, ...]:
    """Return the ids of the control-plane servers in an error state that etcd is known to do without."""
    etcd = found["etcd"]
    if found["problem"] or not etcd:
        return ()
    healthy = {value for m in etcd["members"] if m["is_healthy"] for value in (m["name"], m["address"])}
    members = membership.control_plane(membership.members(state, file.cluster))
    in_roll = {server_id for member in members if member.joining for server_id in (member.server.id, member.joining)}
    groups = {group.name for group in file.groups}
    return tuple(
        server.id
        for member in members
        if (server := member.server).status is Status.ERROR and server.has_run and not server.protection
        if member.group in groups and server.id not in in_roll and healthy.isdisjoint((server.name, server.private_ip))
    )


def plan_departures(
    plan: Plan, state: CloudState, file: ClusterFile, spec: KubernetesSpec, found: ControlPlane
) -> Departures:
    """Add the refusals to the plan, and return the steps. `state` is the state before the plan's changes."""
    members = membership.members(state, file.cluster)
    deleted = _deleted_nodes(plan, members)
    if deleted:
        plan.errors += existence.unfinished_restore(file.cluster, filter(None, (s["info"] for s in found["servers"])))
    serving = [server for server in found["servers"] if server["host"] in found["serving"]]
    if not serving:
        _check_without_control_plane(plan, found, deleted)
        return Departures()
    if (info := serving[0]["info"]) and info["cluster"]:
        plan.errors += running.fixed_setting_problems(spec, info["cluster"])
    if not file.kubeconfig and (active := [member for member in deleted if member.server.status is Status.ACTIVE]):
        cause = f"{_names(active)} cannot be drained, so nothing was changed"
        plan.refuse(f"Cluster {file.cluster}", cause, found["api_problem"].rstrip(".") or "Give slipway_kubeconfig")
    leaving = [member for member in deleted if member.role is Role.CONTROL_PLANE]
    if not leaving:
        return Departures()
    ids = {member.server.id for member in leaving}
    staying = next((server for server in serving if server["id"] not in ids), None)
    if staying is None:
        cause = f"no control-plane server that serves it would be left without {_names(leaving)}"
        plan.refuse(f"Cluster {file.cluster}", cause, "Repair the other control-plane servers first")
        return Departures()
    etcd = staying["info"] and staying["info"]["etcd"]
    if not etcd:
        if has_own_etcd(spec):
            plan.refuse(f"Server {staying['name']}", "its etcd member does not answer", "Repair it first")
        return Departures()
    lost = lost_etcd_members(_as_examined(file, spec, members, found), etcd["members"])
    steps = _steps(plan, file.cluster, etcd, lost, leaving, found["servers"])
    names = {member.server.name for member in leaving}
    nodes = [change.resource for change in plan.changes if isinstance(change.resource, Node)]
    drained = [node.name for node in nodes if node.drained and node.name in names]
    return Departures(drained, steps, staying["host"], _lines(steps))


def refuse_deletions_without_drain(plan: Plan, state: CloudState, file: ClusterFile) -> None:
    """Check the plan for an installed cluster whose file lacks slipway_kubernetes."""
    if not file.kubeconfig and (deleted := _deleted_nodes(plan, membership.members(state, file.cluster))):
        cause = f"it is missing, but Kubernetes was installed with it, and {_names(deleted)} would not be drained"
        remedy = "Give the same files as for the installation. With another installer, give slipway_kubeconfig"
        plan.refuse(KEY, cause, remedy)


def _deleted_nodes(plan: Plan, members: Sequence[Member]) -> list[Member]:
    deletions = plan.deletions
    return [m for m in members if m.server.id in deletions and m.role is not Role.BASTION and m.server.has_run]


def _check_without_control_plane(plan: Plan, found: ControlPlane, deleted: Sequence[Member]) -> None:
    """Refuse to add or delete nodes. Any other change is allowed, because it may be the repair.

    New servers do not hold up a plan that starts a control-plane server, or that may restore access over SSH. They do
    no harm, and they join only if the cluster then has a quorum.
    """
    servers = [
        (change, Member(r, r.mark)) for change in plan.changes if isinstance(r := change.resource, Server) and r.mark
    ]
    created = [member for change, member in servers if change.action is Action.CREATE]
    started = [
        member
        for change, member in servers
        if isinstance(change.before, Server)
        and change.before.status is Status.STOPPED
        and change.action is Action.UPDATE
    ]
    has_answer = any(server["info"] for server in found["servers"])
    ways_in = (Firewall, NatGateway, Router, RouterInterface)
    changes_access = any(member.role is Role.BASTION for member in (*created, *started)) or any(
        isinstance(change.resource, ways_in) for change in plan.changes
    )
    may_repair = any(member.role is Role.CONTROL_PLANE for member in started) or (changes_access and not has_answer)
    new_nodes = [member for member in created if member.role is not Role.BASTION]
    if deleted or (new_nodes and not may_repair):
        verb, affected = ("delete", deleted) if deleted else ("create", new_nodes)
        cause = f"this run would {verb} {_names(affected)}, but the control plane does not work, so nothing was changed"
        remedy = found["problem"].removeprefix(f"Cluster {found['cluster']}: ").rstrip(".")
        if may_repair:
            remedy += ". To let this playbook start servers and change firewalls, run it with a file that deletes none"
        plan.errors.append(CloudError(f"Cluster {found['cluster']}", cause, f"The cause is that {remedy}"))


def _as_examined(
    file: ClusterFile, spec: KubernetesSpec, members: Sequence[Member], found: ControlPlane
) -> model.Cluster:
    infos = {server["id"]: server["info"] for server in found["servers"]}
    servers = tuple(
        model.Member(m.server.name, True, None, private_ip=m.server.private_ip, info=infos.get(m.server.id))
        for m in members
        if m.role is Role.CONTROL_PLANE
    )
    no_api: ApiEndpoint = {"address": None, "private_address": None, "port": None, "dns_name": None}
    groups = tuple(group.name for group in file.groups)
    return model.Cluster(file.cluster, file.provider, spec, no_api, servers, True, group_names=groups)


def _steps(
    plan: Plan,
    cluster: str,
    etcd: EtcdHealth,
    lost: Sequence[MemberHealth],
    leaving: Sequence[Member],
    examined: Sequence[ExaminedServer],
) -> list[LeavingServer]:
    """Return the steps, those for members that do not work first. Each such removal makes the quorum safer."""
    answered = {server["id"]: (server["host"], info) for server in examined if (info := server["info"])}
    first: list[LeavingServer] = [{"name": label(member), "host": "", "member": member["id"]} for member in lost]
    last: list[LeavingServer] = []
    working = {member["address"] for member in etcd["members"] if member["is_healthy"]}
    for server in (member.server for member in leaving):
        host, info = answered.get(server.id, ("", None))
        if info and info["state"] == "none" and server.private_ip not in working:
            continue  # it never joined
        own = next((m for m in etcd["members"] if server.name == m["name"] or server.private_ip == m["address"]), None)
        is_healthy = bool(own and own["is_healthy"])
        if is_healthy and not host:
            cause = "its etcd member runs, but the server does not answer over SSH, so it cannot leave safely"
            plan.refuse(f"Server {server.name}", cause, "Restore SSH access to it, or stop it in the cloud")
        if own or host:
            step: LeavingServer = {"name": server.name, "host": host, "member": own["id"] if own else server.name}
            (last if is_healthy else first).append(step)
    if last and (problem := health_problem(etcd, without=[step["member"] for step in (*first, *last)])):
        cause = f"{some([step['name'] for step in last])} cannot leave etcd, because {problem}"
        plan.refuse(f"Cluster {cluster}", cause, "Repair etcd first, and run the playbook again")
    return [*first, *last]


def _lines(steps: Sequence[LeavingServer]) -> list[str]:
    lines = [
        f"  Stop the API server of {step['name']}, remove its etcd member, and stop its kubelet."
        if step["host"]
        else f"  Remove the etcd member of {step['name']}, which does not work."
        for step in steps
    ]
    return (
        ["Before any server is deleted, take these out of the control plane, one at a time:", *lines] if lines else []
    )


def _names(members: Sequence[Member]) -> str:
    return some([member.server.name for member in members])
