"""The step of instance_group that the leave tasks for kubeadm and k3s call."""

from __future__ import annotations

from typing import cast

from ..core.account import Account
from ..core.errors import CloudError
from ..core.plan import Plan
from ..inputs.group_options import InstanceGroupOptions
from ..inputs.roll import RollStep
from ..kubernetes.adapters import Nodes
from ..kubernetes.etcd import EtcdctlFailed, EtcdMembers, K3sEtcdMembers
from ..kubernetes.model import Node
from ..planners.leave_etcd import plan_leave_etcd
from .job import Job


def leave_etcd(job: Job, want: InstanceGroupOptions, step: RollStep) -> None:
    leave, task = step.leave_etcd, job.cloud.task
    if leave is None or not want.kubeconfig:
        raise CloudError("roll_step", "leave_etcd reaches etcd through the Kubernetes API", "Give kubeconfig")
    client = cast(Nodes, job.cloud.adapters[Node]).client
    added = (adapter(task, client, want.ready_timeout) for adapter in (EtcdMembers, K3sEtcdMembers))
    job.cloud.adapters = {**job.cloud.adapters, **{adapter.kind: adapter for adapter in added}}

    def planner(account: Account) -> Plan:
        return plan_leave_etcd(account, want, leave)

    def obstacle() -> str | None:
        job.observer.forget()
        try:
            errors = job.ask(planner).refusals
        except EtcdctlFailed as error:
            errors = [error]
        return next((f"held up by {error.subject}: {error.cause}" for error in errors), None)

    # A successor's Node can be Ready before its etcd is. The planner refuses what has not cleared in time.
    if not job.check_mode and obstacle():
        task.watcher.until("etcd", obstacle, lambda text: text, "etcd", "", want.ready_timeout / task.deadline.pace)
    job.converge(planner)
