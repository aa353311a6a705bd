"""The work of lb_cleanup, route_cleanup and volume_cleanup."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..engine import diff
from ..engine.executor import Outcome
from ..engine.plan import Action, AnyChange, Plan
from ..model.errors import Failures
from ..model.resources import FloatingIP, Resource, Status
from ..run.module_run import Job

Entries = list[dict[str, Any]]


def apply(job: Job, plan: Plan) -> Outcome:
    """A deletion that was already under way is waited for, but is no change of this task's."""
    before = {key: job.result.get(key, []) for key in ("plan", "diff")}
    was_changed = job.result["changed"]
    outcome = job.apply(plan)
    made = writes(outcome.made)
    job.result |= {"changed": was_changed or bool(made), "plan": before["plan"] + diff.entries(made)}
    if job.diff:
        job.result["diff"] = before["diff"] + diff.diffs(made)
    return outcome


def writes(changes: Iterable[AnyChange]) -> list[AnyChange]:
    return [one for one in changes if one.action is not Action.DELETE or one.resource.status is not Status.DELETING]


def entry_of(resource: Resource, reason: str) -> dict[str, Any]:
    address = {"address": resource.address} if isinstance(resource, FloatingIP) else {}
    return {**diff.brief(resource, reason), **address}


def deleted_entries(outcome: Outcome, kind: type[Resource]) -> Entries:
    done = [change for change in outcome.made if change.action is Action.DELETE and change not in outcome.pending]
    return [entry_of(change.resource, change.reason) for change in done if isinstance(change.resource, kind)]


def kept_entries(plan: Plan, kind: type[Resource]) -> Entries:
    return [entry_of(one.resource, one.reason) for one in plan.kept if isinstance(one.resource, kind)]


def raise_failures(outcome: Outcome) -> None:
    if outcome.failures:
        raise Failures(outcome.failures)
