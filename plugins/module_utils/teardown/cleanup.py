"""The work of lb_cleanup, route_cleanup and volume_cleanup."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..engine import diff
from ..engine.executor import Outcome
from ..engine.plan import Action, AnyChange, Plan
from ..model.errors import Failures
from ..model.resources import FloatingIP, Resource, Status
from ..run.module_run import ModuleRun

Entries = list[dict[str, Any]]


def apply(run: ModuleRun, plan: Plan) -> Outcome:
    """A deletion that was already under way is waited for, but is no change of this task's."""
    before = {key: run.result.get(key, []) for key in ("plan", "diff")}
    was_changed = run.result["changed"]
    outcome = run.apply(plan)
    made = writes(outcome.made)
    run.result |= {"changed": was_changed or bool(made), "plan": before["plan"] + diff.entries(made)}
    if run.diff:
        run.result["diff"] = before["diff"] + diff.diffs(made)
    return outcome


def writes(changes: Iterable[AnyChange]) -> list[AnyChange]:
    return [
        change
        for change in changes
        if change.action is not Action.DELETE or change.resource.status is not Status.DELETING
    ]


def entry_of(resource: Resource, reason: str) -> dict[str, Any]:
    address = {"address": resource.address} if isinstance(resource, FloatingIP) else {}
    return {**diff.brief(resource, reason), **address}


def deleted_entries(outcome: Outcome, kind: type[Resource]) -> Entries:
    done = [change for change in outcome.made if change.action is Action.DELETE and change not in outcome.pending]
    return [entry_of(change.resource, change.reason) for change in done if isinstance(change.resource, kind)]


def kept_entries(plan: Plan, kind: type[Resource]) -> Entries:
    return [entry_of(kept.resource, kept.reason) for kept in plan.kept if isinstance(kept.resource, kind)]


def raise_failures(outcome: Outcome) -> None:
    if outcome.failures:
        raise Failures(outcome.failures)
