"""The work of instance_group."""

from __future__ import annotations

from dataclasses import replace

from ..core.account import Account, Query
from ..core.errors import CloudError
from ..core.model import FloatingIP, Port, Server
from ..core.plan import Action
from ..inputs.group_options import InstanceGroupOptions
from ..inputs.roll import RollStep
from ..kubernetes.model import ApiServer, Node
from ..planners.groups import expected_groups, plan_absent_groups, plan_groups, plan_return_to_balancers
from ..planners.health import Health
from ..planners.roll_step import obstacles, plan_roll_step
from . import group_reports
from .etcd import leave_etcd
from .job import Job
from .kubeconfig import attach
from .missing_cluster import warn_if_no_cluster


def instance_group(job: Job) -> None:
    want = job.options(InstanceGroupOptions)
    job.declare(groups=want, is_roll=bool(want.roll_step), api_port=want.api.port)
    job.declare(network=want.network, subnet=want.subnet)
    attach(job, want.kubeconfig, want.drain_timeout)
    if want.roll_step:
        _roll_step(job, want, want.roll_step)
    elif want.state == "absent":
        if not job.converge(lambda account: plan_absent_groups(account, want)).changes:
            warn_if_no_cluster(job, want.cluster)
    else:
        _converge(job, want)
    specs, key = expected_groups(want) if want.state == "present" else ((), None)
    listed, others = job.ask(lambda account: group_reports.instance_groups(account, want.cluster, specs, key))
    job.result |= {"instance_groups": listed, "unmatched": others}


def _converge(job: Job, want: InstanceGroupOptions) -> None:
    plan = job.converge(lambda account: plan_groups(account, want))
    if want.replace:
        new = [change.resource for change in plan.changes if change.action is Action.CREATE]
        replaced, kept = {*want.replace, *(one.name for one in new if isinstance(one, Server))}, job.result["kept"]
        if not job.check_mode:
            job.observer.forget()
        job.converge(lambda account: plan_return_to_balancers(account, want, replaced))
        job.result["kept"] = kept


def _roll_step(job: Job, want: InstanceGroupOptions, step: RollStep) -> None:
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
