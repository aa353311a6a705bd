"""The one check for dangerous changes. Every plan passes through it before its first write. Pure."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ..engine.plan import Action, AnyChange, Plan
from ..engine.state import Account
from ..model.place import Place
from . import approval, empty_values, keep_list, openings, protected
from .request import Request


def check(
    account: Account, changes: Sequence[AnyChange], request: Request, place: Place, defaulted_options: Collection[str]
) -> Plan:
    """Return the refusals and warnings for these changes. `account` is as it is before them."""
    result, approved_plan = Plan(), request.key("approved_plan")
    result.refusals += approval.mismatches(approved_plan, request, place)
    if result.refusals:
        return result  # whatever else could be said would be about the wrong cluster

    result.refusals += protected.refusals(account, changes, request)
    result.refusals += empty_values.refusals(account, changes, request, place, defaulted_options)

    keep = request.key("keep")
    result.refusals += keep_list.root_disks(keep, account, changes, request)
    unmatched = list(keep_list.unmatched(keep, account, request))
    if any(change.action is Action.DELETE for change in changes):
        result.refusals += unmatched
    else:
        result.warnings += map(str, unmatched)

    result.refusals += approval.refusals(approved_plan, account, changes, request)
    if not (request.goal or request.approved):  # a playbook has said it in its plan
        result.warnings += openings.notices(account, changes, request)
    return result
