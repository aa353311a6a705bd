"""Carries out one step of a roll, for the module instance_group."""

from __future__ import annotations

from collections.abc import Iterable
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
    """Wait until the cluster is healthy enough for the step, and then make its changes."""
    if want.state == "absent" or want.delete or want.detach or want.replace or want.prune:
        cause = "it cannot be combined with state: absent, delete, detach, replace or prune"
        raise CloudError("roll_step", cause, "Use a separate task for those options")
    if step.leave_etcd:
        _leave_etcd(run, want, step)
        return
    if want.kubeconfig and not run.check_mode:
        _wait_for_nodes(run, want, step)
    run.converge(lambda state: plan_roll_step(state, want, step))


def _wait_for_nodes(run: ModuleRun, want: InstanceGroupOptions, step: RollStep) -> None:
    """Poll Kubernetes until the Nodes allow the step, for at most `ready_timeout`. The cloud is read only once.

    A timeout is not an error here. The planner refuses the step afterwards, and says why.
    """

    def waiting_for(state: CloudState) -> str | None:
        return _first_blocker(reasons_to_wait(NodeHealth(state, want), step))

    def with_servers(state: CloudState) -> CloudState:
        state.prefetch(Server, FloatingIP, Port, cluster=want.cluster)
        return state

    if not run.ask(waiting_for):
        return
    first_state = run.ask(with_servers)

    def read_kubernetes_again() -> CloudState:
        fresh = {Query(kind): run.cloud.read(Query(kind)) for kind in (Node, ApiServer)}
        return first_state.with_loaded(fresh)

    runtime = run.cloud.runtime
    max_wait = want.ready_timeout / runtime.deadline.pace
    runtime.watcher.until("nodes", read_kubernetes_again, waiting_for, f"Group {step.group!r}", "", max_wait)
    run.observer.invalidate()


def _leave_etcd(run: ModuleRun, want: InstanceGroupOptions, step: RollStep) -> None:
    """Remove the old servers' members from etcd, after waiting until etcd can do without them."""
    leave, runtime = step.leave_etcd, run.cloud.runtime
    if leave is None or not want.kubeconfig:
        raise CloudError("roll_step", "leave_etcd reaches etcd through the Kubernetes API", "Set the option kubeconfig")
    client = cast(Nodes, run.cloud.adapters[Node]).client
    run.add_adapters(adapter(runtime, client, want.ready_timeout) for adapter in (EtcdMembers, K3sEtcdMembers))

    def planner(state: CloudState) -> Plan:
        return plan_leave_etcd(state, want, leave)

    def waiting_for() -> str | None:
        run.observer.invalidate()
        try:
            return _first_blocker(run.ask(planner).errors)
        except EtcdctlFailed as error:
            return _first_blocker([error])

    # A new server's Node can be Ready before its etcd member is. After a timeout, the planner refuses the step.
    if not run.check_mode and waiting_for():
        max_wait = want.ready_timeout / runtime.deadline.pace
        runtime.watcher.until("etcd", waiting_for, lambda text: text, "etcd", "", max_wait)
    run.converge(planner)


def _first_blocker(errors: Iterable[CloudError]) -> str | None:
    """Return the first error as a progress message, or None if there is nothing to wait for."""
    return next((f"blocked by {error.subject}: {error.cause}" for error in errors), None)
