"""A plan as plain text: the place, the changes, what is kept, the dangers, and the totals."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from ..engine import diff
from ..engine.plan import Action, AnyChange, Kept
from ..engine.progress import printable
from ..model.resources import Resource
from ..options.saved_plan import DangerousChange
from . import change_text
from .types import PlanEntry, ResourceEntry

ONLY_MARKS = "the tags that slipway.cloud uses to recognise the cluster's resources"
NO_CLUSTER = "it does not exist, so there is nothing to delete."


def plan_lines(
    heading: str,
    changes: Sequence[AnyChange],
    kept: Iterable[Kept] = (),
    *,
    dangerous: Iterable[DangerousChange] = (),
    exposed: Iterable[Resource] = (),
    notices: Sequence[str] = (),
    batches: Sequence[str] = (),
    mismatch: str = "",
    reasons: Mapping[str, str] | None = None,
    installation: Sequence[str] | None = None,
) -> list[str]:
    """Return the lines of a plan. A plan with no resource to list is one line.

    `mismatch` says how the cluster differs from its file after the plan. `reasons` has, by a resource's id, one text
    that replaces the reasons of its creation and its updates. `installation` is None if the run installs nothing.
    Otherwise a second plan follows, which is made on the servers.

    Control characters are replaced, so that a name from a cloud cannot move the cursor or forge a line.
    """
    entries = [_change_entry(change, reasons or {}) for change in changes if not diff.is_internal(change)]
    changed_rows = change_text.change_rows(entries, dangerous, exposed)
    rows = changed_rows + change_text.kept_rows(map(_kept_entry, kept))
    if changed_rows:
        conclusion = f"{change_text.totals(rows)}."
    elif changes:
        conclusion = f"no resource changes, but the run updates {ONLY_MARKS}."
    elif mismatch:
        conclusion = f"this run changes nothing, but {mismatch}."
    else:
        conclusion = "nothing to change." if installation is None else "nothing to change in the cloud."
    if changes and mismatch:
        conclusion += f" After this run, {mismatch}."
    if not (rows or batches or installation):
        return [printable(" ".join([f"{heading}: {conclusion}", *notices]))]

    warnings = [f"! {text}" for text in (*_deletion_warning(changed_rows), *notices)]
    lines = [heading]
    lines += ["", *batches] if batches else []
    lines += change_text.sections(rows)
    lines += ["", *installation] if installation else []
    lines += ["", *warnings] if warnings else []
    lines += ["", f"Plan: {conclusion}"]
    return [printable(line) for line in lines]


def _change_entry(change: AnyChange, reasons: Mapping[str, str]) -> PlanEntry:
    """Return a change as an entry for `change_text.change_rows`.

    Unlike in a result, a new resource has its placeholder as its id. That tells new resources of one name apart.
    """
    resource = change.resource
    return {
        "action": change.action,
        "kind": resource.kind,
        "name": resource.name,
        "id": resource.id,
        "reason": change.reason if change.action is Action.DELETE else reasons.get(resource.id, change.reason),
    }


def _kept_entry(kept: Kept) -> ResourceEntry:
    return {"kind": kept.resource.kind, "name": kept.resource.name, "id": kept.resource.id, "reason": kept.reason}


def _deletion_warning(rows: Iterable[change_text.Row]) -> list[str]:
    lost = [row for row in rows if row.is_dangerous and row.action == Action.DELETE]
    return [f"This will delete {change_text.amounts_by_kind(lost)}. A deletion cannot be undone."] if lost else []
