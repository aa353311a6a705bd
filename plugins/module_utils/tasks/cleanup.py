"""The work of lb_cleanup, route_cleanup and volume_cleanup."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..core import describe
from ..core.errors import Failures
from ..core.executor import Outcome
from ..core.model import Firewall, FloatingIP, LoadBalancer, Resource, Status, Volume
from ..core.plan import Action, AnyChange, Plan
from ..inputs.cleanup_options import BalancerCleanupOptions, RouteCleanupOptions, VolumeCleanupOptions
from ..planners.data_volumes import plan_volume_cleanup
from ..planners.leftovers import plan_lb_cleanup
from ..planners.routes import plan_route_cleanup
from .job import Job
from .missing_cluster import warn_if_no_cluster
from .services import hear_services

Entries = list[dict[str, Any]]


def lb_cleanup(job: Job) -> None:
    job.result["plan"] = []
    want = job.options(BalancerCleanupOptions)
    job.declare(keep=want.keep, is_removal=True)
    testimony = hear_services(job, want, job.params["kubeconfig"])
    plan = job.ask(lambda account: plan_lb_cleanup(account, want, testimony))
    doomed = [change for change in plan.deletions.values() if isinstance(change.resource, LoadBalancer)]
    if not (plan.changes or plan.refusals):
        warn_if_no_cluster(job, want.cluster, want.kubernetes_name)
    if not job.wait:
        job.check(plan)  # also the part that is left to the next call
        plan.changes = _without_waiting(job, plan.changes)
    outcome = apply(job, plan)
    gone = _deleted(outcome, LoadBalancer)
    finished = {entry["id"] for entry in gone}
    job.result |= {
        "deleted": gone,
        "kept": _kept(plan, LoadBalancer),
        "pending": [_entry(one.resource, _hold_up(one, outcome)) for one in doomed if one.resource.id not in finished],
        "floating_ips": {"released": _deleted(outcome, FloatingIP), "kept": _kept(plan, FloatingIP)},
        "firewalls": {"deleted": _deleted(outcome, Firewall), "kept": _kept(plan, Firewall)},
    }
    _raise_failures(outcome)


def volume_cleanup(job: Job) -> None:
    job.result["plan"] = []
    want = job.options(VolumeCleanupOptions)
    job.declare(keep=want.keep, kubernetes_name=want.kubernetes_name, is_removal=True)
    plan = job.ask(lambda account: plan_volume_cleanup(account, want))
    if not (plan.changes or plan.kept):
        warn_if_no_cluster(job, want.cluster, want.kubernetes_name)
    outcome = apply(job, plan)
    job.result |= {
        "deleted": _deleted(outcome, Volume),
        "kept": _kept(plan, Volume),
        "pending": [_entry(change.resource, "it is being deleted") for change in outcome.pending],
    }
    _raise_failures(outcome)


def route_cleanup(job: Job) -> None:
    job.result["plan"] = []
    want = job.options(RouteCleanupOptions)
    plan = job.ask(lambda account: plan_route_cleanup(account, want))
    if want.cluster and not (plan.routers or plan.refusals):
        warn_if_no_cluster(job, want.cluster)
    outcome = job.apply(plan)
    changed = {change.resource.id for change in outcome.made}
    job.result |= {"deleted": [], "kept": []}
    for router, doomed in plan.routers:
        for route in sorted(router.routes, key=describe.plain):
            if route in doomed and router.id not in changed:
                continue
            reason = f"its next hop is {'in' if route in doomed else 'outside'} the cluster's ranges"
            entry = {"id": router.id, "name": describe.plain(route), "reason": reason, **vars(route)}
            job.result["deleted" if route in doomed else "kept"].append(entry)
    _raise_failures(outcome)


def apply(job: Job, plan: Plan) -> Outcome:
    """A deletion that was already under way is waited for, but is no change of this task's."""
    before = {key: job.result.get(key, []) for key in ("plan", "diff")}
    was_changed = job.result["changed"]
    outcome = job.apply(plan)
    made = writes(outcome.made)
    job.result |= {"changed": was_changed or bool(made), "plan": before["plan"] + describe.entries(made)}
    if job.diff:
        job.result["diff"] = before["diff"] + describe.diffs(made)
    return outcome


def writes(changes: Iterable[AnyChange]) -> list[AnyChange]:
    return [one for one in changes if one.action is not Action.DELETE or one.resource.status is not Status.DELETING]


def _without_waiting(job: Job, changes: list[AnyChange]) -> list[AnyChange]:
    """Leaves what would have to wait for a balancer to the next call, which finds the addresses by their notes."""
    unfinished: set[AnyChange] = set()
    now = []
    for change in changes:
        is_balancer = change.action is Action.DELETE and isinstance(change.resource, LoadBalancer)
        waits = not unfinished.isdisjoint(change.needs) or (is_balancer and change.resource.status is Status.BUSY)
        if waits or (is_balancer and job.cloud.adapters[LoadBalancer].deletes_slowly):
            unfinished.add(change)
        if not waits:
            now.append(change)
    return now


def _hold_up(change: AnyChange, outcome: Outcome) -> str:
    if any(made.resource.id == change.resource.id for made in outcome.pending):
        return "it is being deleted"
    return f"it could not be deleted yet ({change.resource.state or change.resource.status})"


def _entry(resource: Resource, reason: str) -> dict[str, Any]:
    address = {"address": resource.address} if isinstance(resource, FloatingIP) else {}
    return {**describe.brief(resource, reason), **address}


def _deleted(outcome: Outcome, kind: type[Resource]) -> Entries:
    done = [change for change in outcome.made if change.action is Action.DELETE and change not in outcome.pending]
    return [_entry(change.resource, change.reason) for change in done if isinstance(change.resource, kind)]


def _kept(plan: Plan, kind: type[Resource]) -> Entries:
    return [_entry(one.resource, one.reason) for one in plan.kept if isinstance(one.resource, kind)]


def _raise_failures(outcome: Outcome) -> None:
    if outcome.failures:
        raise Failures(outcome.failures)
