"""Plans to remove the servers that a roll has drained from etcd, for the leave tasks for kubeadm and k3s.

A server that is no longer in etcd is skipped, so the tasks can run again.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..cluster import etcd, membership
from ..cluster.membership import Member
from ..cluster.node_health import NodeHealth
from ..engine.plan import AnyChange, Plan
from ..engine.state import CloudState
from ..kubernetes.etcd import EtcdMember, K3sEtcdMember, etcd_members_known_to
from ..options.modules.instance_group import InstanceGroupOptions
from ..options.roll_step import LeaveEtcd

_AGAIN = "and run roll.yml again"


def plan_leave_etcd(state: CloudState, want: InstanceGroupOptions, leave: LeaveEtcd) -> Plan:
    """Plan the removals from etcd, one after the other."""
    plan, health = Plan(), NodeHealth(state, want)
    all_members = [member for member in membership.control_plane(health.all_members) if member.server.has_run]
    leaving = [member for member in all_members if member.server.id in leave.members]
    staying = [member for member in all_members if member.server.id not in leave.members]
    if not leaving:
        return plan
    if not health.matches.proven:
        plan.errors.append(health.matches.other_cluster_error())
        return plan
    found = (_of_kubeadm if leave.installer == "kubeadm" else _of_k3s)(plan, health, leaving, staying)
    earlier: list[AnyChange] = []
    for member in found:  # etcd takes one change of its members at a time
        earlier = [plan.delete(member, "its server leaves the control plane", earlier)]
    return plan


def _of_kubeadm(
    plan: Plan, health: NodeHealth, leaving: Sequence[Member], staying: Sequence[Member]
) -> list[EtcdMember]:
    """Return the etcd members on the leaving servers, as the etcd pod of a server that stays lists them."""
    pod = next((pod for member in staying if (pod := etcd.static_pod(health, member, "etcd")) and pod.ready), None)
    if pod is None:
        cause = "none of the servers that stay has a Ready etcd pod"
        plan.refuse(etcd.SUBJECT, cause, f"Join the new server with kubeadm join --control-plane, {_AGAIN}")
        return []
    members = health.state.read(etcd_members_known_to(pod))

    def on(servers: Sequence[Member]) -> list[EtcdMember]:
        known = {word for server in servers for word in etcd.names_and_addresses(health, server)}
        return [
            etcd_member
            for etcd_member in members
            if etcd_member.name in known or etcd.hosts(etcd_member.peer_urls) & known
        ]

    to_remove, kept = on(leaving), on(staying)
    for member in members:
        # Each etcd member must match either a leaving or a staying server. One that matches neither could be on a
        # leaving server under another name, and would stay in etcd after that server is deleted.
        if (member in to_remove) == (member in kept):
            cause = f"its name and address ({', '.join(member.peer_urls)}) do not belong to one control-plane server"
            remedy = f"If its server is gone, remove it with etcdctl member remove {member.id}, {_AGAIN}"
            plan.refuse(member.label, cause, remedy)
    if to_remove:
        _require_members(
            plan, leaving, staying, [member for member in staying if any(found.votes for found in on([member]))]
        )
    return to_remove


def _of_k3s(
    plan: Plan, health: NodeHealth, leaving: Sequence[Member], staying: Sequence[Member]
) -> list[K3sEtcdMember]:
    """Return the etcd members on the leaving servers, as their Nodes' annotations show them."""

    def member_on(server: Member) -> K3sEtcdMember | None:
        node = health.node(server)
        if node is None or etcd.ETCD_LABEL not in node.labels:
            return None
        prefix = f"etcd.{etcd.k3s_name(node) or 'k3s'}.cattle.io"
        # k3s takes this annotation off when it has removed the member.
        name = node.annotations.get(f"{prefix}/node-name")
        return K3sEtcdMember(name=name, id=node.id, node=node.name, prefix=prefix) if name else None

    to_remove = [member for server in leaving if (member := member_on(server))]
    if to_remove:
        _require_members(plan, leaving, staying, [server for server in staying if member_on(server)])
    return to_remove


def _require_members(
    plan: Plan, leaving: Sequence[Member], staying: Sequence[Member], voting: Sequence[Member]
) -> None:
    """Refuse unless the servers that stay vote in etcd.

    A successor can be Ready without being in etcd, and then each batch would make etcd smaller.
    """
    name, groups = leaving[0].server.name, {member.group for member in leaving}
    for member in staying:
        if member.group in groups and member not in voting:
            cause = f"it is not a voting member of etcd, so {name} cannot leave etcd"
            plan.refuse(member.server.label, cause, f"Join it as a control-plane server, {_AGAIN}")
    if not voting and not plan.errors:
        plan.refuse(etcd.SUBJECT, f"{name} is the last member of etcd", f"Add a control-plane server, {_AGAIN}")
