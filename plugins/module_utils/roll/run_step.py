"""Carries out one step of a roll, for the instance_group module."""

from __future__ import annotations

from dataclasses import replace
from typing import cast

from ..cluster.node_health import Health
from ..engine.plan import Plan
from ..engine.state import Account, Query
from ..kubernetes.adapters import Nodes
from ..kubernetes.etcd import EtcdctlFailed, EtcdMembers, K3sEtcdMembers
from ..kubernetes.model import ApiServer, Node
from ..model.errors import CloudError
from ..model.resources import FloatingIP, Port, Server
from ..options.modules.instance_group import InstanceGroupOptions
from ..options.roll_step import RollStep
from ..run.module_run import Job
from .leave_etcd import plan_leave_etcd
from .step import obstacles, plan_roll_step


def run_roll_step(job: Job, want: InstanceGroupOptions, step: RollStep) -> None:
    if want.state == "absent" or want.delete or want.detach or want.replace or want.prune:
        raise CloudError("roll_step", "it comes with state: absent, delete, detach, replace or prune", "Give it alone")
    job.result.setdefault("plan", [])
    if step.leave_etcd:
        leave_etcd(job, want, step)
        return
    if want.kubeconfig and not job.check_mode:
        _await_nodes(job, want, step)
    job.converge(lambda account: plan_roll_step(account, want, step))


def _await_nodes(job: Job, want: InstanceGroupOptions, step: RollStep) -> None:
    """Only Kubernetes is polled. What has not cleared in time is left for the planner to refuse."""

    def obstacle(account: Account) -> str | None:
        found = obstacles(Health(account, want), step)
        return next((f"held up by {error.subject}: {error.cause}" for error in found), None)

    def with_all_it_needs(account: Account) -> Account:
        account.expect(Server, FloatingIP, *([Port] if account.can.ports else []), cluster=want.cluster)
        return account

    def read() -> Account:
        fresh = {Query(kind): job.cloud.read(Query(kind)) for kind in (Node, ApiServer)}
        return replace(first, seen={**first.seen, **fresh})

    if job.ask(obstacle):
        first, task = job.ask(with_all_it_needs), job.cloud.task
        task.watcher.until(
            "nodes", read, obstacle, f"Group {step.group!r}", "", want.ready_timeout / task.deadline.pace
        )
        job.observer.forget()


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
