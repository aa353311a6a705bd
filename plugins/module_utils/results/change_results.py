"""Builds the keys `changed`, `plan`, `kept` and `diff`, which every module that changes something returns."""

from __future__ import annotations

from collections.abc import Iterable

from ..engine import diff
from ..engine.placeholders import known
from ..engine.plan import Action, AnyChange, Kept, Plan
from ..model.resources import Resource, Status
from .types import CommonResult, PlanEntry, ResourceEntry


class ChangeRecord:
    """What one module call has changed and kept, over all the plans that it has applied."""

    def __init__(self) -> None:
        self._has_applied = False
        self._changes: list[AnyChange] = []
        self._kept: list[Kept] = []

    def add(self, plan: Plan, made: Iterable[AnyChange]) -> None:
        """Record a plan that was applied, and those of its changes that were made.

        A resource stays on the list of kept resources with its first reason, until a later plan deletes it. A later
        plan may no longer see what tied the resource to the cluster.
        """
        self._has_applied = True
        self._changes += made
        deletions = plan.deletions
        earlier = {kept.resource.id: kept for kept in self._kept if kept.resource.id not in deletions}
        in_this_plan = [earlier.pop(kept.resource.id, kept) for kept in plan.kept]
        self._kept = [*in_this_plan, *earlier.values()]

    def result(self, with_diff: bool) -> CommonResult:
        result: CommonResult = {"changed": bool(self._changes)}
        if self._has_applied:
            result["plan"] = plan_entries(self._changes)
            result["kept"] = kept_entries(self._kept)
            if with_diff:
                result["diff"] = diff.diffs(self._changes)
        return result


def resource_entry(resource: Resource, reason: str) -> ResourceEntry:
    return {"kind": resource.kind, "name": resource.name, "id": known(resource.id), "reason": reason}


def plan_entries(changes: Iterable[AnyChange]) -> list[PlanEntry]:
    return [_plan_entry(change) for change in changes]


def _plan_entry(change: AnyChange) -> PlanEntry:
    resource = change.resource
    entry: PlanEntry = {
        "action": str(change.action),
        "kind": resource.kind,
        "name": resource.name,
        "id": known(resource.id),
        "reason": change.reason,
    }
    if diff.is_internal(change):
        entry["internal"] = True
    return entry


def kept_entries(kept: Iterable[Kept]) -> list[ResourceEntry]:
    return [resource_entry(entry.resource, entry.reason) for entry in kept]


def without_running_deletions(changes: Iterable[AnyChange]) -> list[AnyChange]:
    """Return the changes, except the deletions that the cloud had already started. Those are only waited for."""
    return [
        change
        for change in changes
        if not (change.action is Action.DELETE and change.resource.status is Status.DELETING)
    ]
