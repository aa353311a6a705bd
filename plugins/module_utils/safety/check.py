"""Checks a plan for dangerous changes. Every plan passes through this check before its first write."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ..engine.plan import Action, AnyChange, Plan
from ..engine.state import CloudState
from ..model.place import Place
from . import approval, empty_values, keep_list, opened_entries, openings, protected, unreadable
from .request import UserRequest


def check(
    state: CloudState,
    changes: Sequence[AnyChange],
    request: UserRequest,
    place: Place,
    defaulted_options: Collection[str],
) -> Plan:
    """Return a plan with only the errors and warnings for these changes. `state` is the state before them."""
    result, approved_plan = Plan(), request.key("approved_plan")
    result.errors += approval.mismatches(approved_plan, request, place)
    if result.errors:
        return result  # any other message would be about the wrong cluster

    result.errors += unreadable.errors(state, changes, request)
    result.errors += protected.errors(state, changes, request)
    result.errors += empty_values.errors(state, changes, request, place, defaulted_options)
    result.errors += opened_entries.errors(changes, request)

    keep = request.key("keep")
    result.errors += keep_list.root_disks(keep, state, changes, request)
    unmatched = list(keep_list.unmatched(keep, state, request))
    if any(change.action is Action.DELETE for change in changes):
        result.errors += unmatched
    else:
        result.warnings += map(str, unmatched)

    result.errors += approval.errors(approved_plan, state, changes, request)
    if not (request.goal or request.approved):  # a playbook has already shown them in its plan
        result.warnings += openings.notices(state, changes, request)
    return result
