"""Refuses a roll of the control plane that would leave the deleted servers in etcd."""

from __future__ import annotations

from collections.abc import Sequence

from ..cluster import etcd
from ..cluster.membership import Member
from ..cluster.node_health import NodeHealth
from ..engine.plan import Plan
from ..kubernetes.model import Permission
from ..options.roll_step import SHIPPED_LEAVE_TASKS

_EXEC_VERBS = ("get", "create")
_HANDLED = "If you remove the old members from etcd in another way, set slipway_etcd_handled to true"
_OWN_TASKS = "Give slipway_leave_tasks a file of tasks that remove the member from etcd"
_SHIPPED_FOR = {etcd.Setup.KUBEADM: "kubeadm", etcd.Setup.K3S: "k3s"}


def check_roll(
    plan: Plan, health: NodeHealth, leaving: Sequence[Member], leave_tasks: str | None, handled: bool
) -> None:
    """Refuse or warn if nothing would remove these members from etcd. `handled` is slipway_etcd_handled."""
    if not etcd.servers_that_ran(leaving):
        return
    if leave_tasks in SHIPPED_LEAVE_TASKS:
        _check_shipped_tasks(plan, health, leave_tasks)
    if leave_tasks or handled:
        return
    found = etcd.setup(health)
    tasks = f"Set slipway_leave_tasks to {_SHIPPED_FOR[found]}" if found in _SHIPPED_FOR else _OWN_TASKS
    all_members = etcd.servers_that_ran(health.all_members)
    ids = {member.server.id for member in all_members}
    # A member and its successor count as one.
    if len(counted := [member for member in all_members if member.joining not in ids]) == 1:
        name = counted[0].server.name
        cause = f"{name} is its only member, so replacing it can lose etcd, and with it all of the cluster's data"
        plan.refuse(etcd.SUBJECT, cause, f"Back up the cluster's data first. {tasks}. {_HANDLED}")
    elif found in (etcd.Setup.KUBEADM, etcd.Setup.ON_SERVERS):
        listed = etcd.listed_names(etcd.servers_that_ran(leaving))
        cause = (
            f"etcd runs on it, and nothing would remove {listed} from etcd. "
            "etcd would go on counting the deleted servers, and lose its quorum"
        )
        plan.refuse(etcd.SUBJECT, cause, f"{tasks}. {_HANDLED}")
    elif found is etcd.Setup.UNKNOWN:
        why = "Its Nodes do not show" if health.sees_nodes else "Without a kubeconfig, the roll cannot see"
        plan.warn(
            f"{etcd.SUBJECT}: {why} whether etcd runs on it. If it does, etcd can lose its quorum, because "
            f"nothing removes the old servers from etcd. {_OWN_TASKS}. {_HANDLED}."
        )


def _check_shipped_tasks(plan: Plan, health: NodeHealth, name: str) -> None:
    """Refuse the collection's own leave tasks if they do not fit the cluster, or cannot reach its etcd."""
    if not health.sees_nodes:
        cause = f"the tasks for {name} reach etcd through the Kubernetes API, and there is no kubeconfig"
        plan.refuse("slipway_leave_tasks", cause, "Give slipway_kubeconfig")
    elif health.matches.proven and (fitting := _SHIPPED_FOR.get(etcd.setup(health))) != name:
        cause = f"it is {name}, but the control plane's Nodes show no etcd that {name} runs"
        remedy = f"Set it to {fitting}" if fitting else f"{_OWN_TASKS}. {_HANDLED} instead"
        plan.refuse("slipway_leave_tasks", cause, remedy)
    elif name == "kubeadm":
        # An exec is a WebSocket, which needs the verb get. Newer API servers also require the verb create.
        needed = [Permission(name="", verb=verb, resource="pods/exec", namespace="kube-system") for verb in _EXEC_VERBS]
        if any(answer.denied for permission in needed for answer in health.state.read(permission.query)):
            cause = "its user may not run etcdctl in etcd's pods, as the leave tasks for kubeadm do"
            plan.refuse("kubeconfig", cause, "Allow that user to get and create pods/exec in namespace kube-system")
