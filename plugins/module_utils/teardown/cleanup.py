"""Carries out the plan of lb_cleanup."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ..engine.executor import Outcome
from ..engine.plan import Action, AnyChange, Plan
from ..model.resources import LoadBalancer, Status
from ..run.module_run import ModuleRun


def apply_lb_cleanup(run: ModuleRun, plan: Plan) -> Outcome:
    """Apply the plan. With `wait: false`, apply only the changes that need not wait for a load balancer.

    The next call makes the other changes. It finds the floating IPs by the tags that this call gives them.
    """
    if run.wait:
        return run.apply(plan)
    run.check(plan)  # this includes the changes that are left for the next call
    deletes_slowly = run.cloud.adapters[LoadBalancer].deletes_slowly
    return run.apply(replace(plan, changes=_changes_without_waiting(plan.changes, deletes_slowly)))


def _changes_without_waiting(changes: Iterable[AnyChange], deletes_slowly: bool) -> list[AnyChange]:
    """Return the changes that can start at once."""
    can_start = []
    unfinished: set[AnyChange] = set()  # the changes that will not be finished when this call returns
    for change in changes:
        deletes_balancer = change.action is Action.DELETE and isinstance(change.resource, LoadBalancer)
        is_busy_balancer = deletes_balancer and change.resource.status is Status.BUSY
        if is_busy_balancer or unfinished.intersection(change.needs):
            unfinished.add(change)
            continue
        can_start.append(change)
        if deletes_balancer and deletes_slowly:
            unfinished.add(change)
    return can_start
