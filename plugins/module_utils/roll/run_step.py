"""Carries out one step of a roll, for the instance_group module."""

from __future__ import annotations

from dataclasses import replace
from typing import cast

from ..cluster.node_health import NodeHealth
from ..engine.plan import Plan
from ..engine.queries import Query
from ..engine.state import CloudState
from ..kubernetes.adapters import Nodes
from ..kubernetes.etcd import EtcdctlFailed, EtcdMembers, K3sEtcdMembers
from ..kubernetes.model import ApiServer, Node
from ..model.errors import CloudError
from ..model.resources import FloatingIP, Port, Server
from ..options.modules.instance_group import InstanceGroupOptions
from ..options.roll_step import RollStep
from ..run.module_run import ModuleRun
from .leave_etcd import plan_leave_etcd
from .step import plan_roll_step, reasons_to_wait


def run_roll_step(run: ModuleRun, want: InstanceGroupOptions, step: RollStep) -> None:
    if want.state == "absent" or want.delete or want.detach or want.replace or want.prune:
        raise CloudError("roll_step", "it comes with state: absent, delete, detach, replace or prune", "Give it alone")
    run.result.setdefault("plan", [])
    if step.leave_etcd:
        leave_etcd(run, want, step)
        return
    if want.kubeconfig and not run.check_mode:
        _await_nodes(run, want, step)
    run.converge(lambda state: plan_roll_step(state, want, step))


def _await_nodes(run: ModuleRun, want: InstanceGroupOptions, step: RollStep) -> None:
    """Only Kubernetes is polled. What has not cleared in time is left for the planner to refuse."""

    def waiting_for(state: CloudState) -> str | None:
        found = reasons_to_wait(NodeHealth(state, want), step)
        return next((f"blocked by {error.subject}: {error.cause}" for error in found), None)

    def with_all_it_needs(state: CloudState) -> CloudState:
        state.prefetch(Server, FloatingIP, Port, cluster=want.cluster)
        return state

    def read() -> CloudState:
        fresh = {Query(kind): run.cloud.read(Query(kind)) for kind in (Node, ApiServer)}
        return replace(first, seen={**first.seen, **fresh})

    if run.ask(waiting_for):
        first, runtime = run.ask(with_all_it_needs), run.cloud.runtime
        runtime.watcher.until(
            "nodes", read, waiting_for, f"Group {step.group!r}", "", want.ready_timeout / runtime.deadline.pace
        )
        run.observer.invalidate()


def leave_etcd(run: ModuleRun, want: InstanceGroupOptions, step: RollStep) -> None:
    leave, runtime = step.leave_etcd, run.cloud.runtime
    if leave is None or not want.kubeconfig:
        raise CloudError("roll_step", "leave_etcd reaches etcd through the Kubernetes API", "Give kubeconfig")
    client = cast(Nodes, run.cloud.adapters[Node]).client
    added = (adapter(runtime, client, want.ready_timeout) for adapter in (EtcdMembers, K3sEtcdMembers))
    run.cloud.adapters = {**run.cloud.adapters, **{adapter.kind: adapter for adapter in added}}

    def planner(state: CloudState) -> Plan:
        return plan_leave_etcd(state, want, leave)

    def waiting_for() -> str | None:
        run.observer.invalidate()
        try:
            errors = run.ask(planner).errors
        except EtcdctlFailed as error:
            errors = [error]
        return next((f"blocked by {error.subject}: {error.cause}" for error in errors), None)

    # A successor's Node can be Ready before its etcd is. The planner refuses what has not cleared in time.
    if not run.check_mode and waiting_for():
        runtime.watcher.until(
            "etcd", waiting_for, lambda text: text, "etcd", "", want.ready_timeout / runtime.deadline.pace
        )
    run.converge(planner)
