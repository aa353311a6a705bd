"""Orders the changes of a cluster's firewalls and ports, so that none fails and no allowed traffic is interrupted."""

from __future__ import annotations

from dataclasses import replace

from ...engine.plan import Action, AnyChange, Plan
from ...model.resources import MEMBERS, Firewall, Port, Rule
from ...model.rule_sources import named_groups, recorded_trust
from .member_rules import is_for_pods

_FROM_MEMBERS = Rule("any", MEMBERS)


def put_in_order(plan: Plan, has_separate_groups: bool, drops_pod_cidrs: bool) -> None:
    """Replace the plan's changes with the same ones, of which each comes after those that it must wait for."""
    ordered: dict[AnyChange, AnyChange] = {}

    def add(change: AnyChange) -> AnyChange:
        if change not in ordered:
            needs = (
                other
                for other in plan.changes
                if other is not change and _waits_for(change, other, has_separate_groups, drops_pod_cidrs)
            )
            is_firewall = isinstance(change.resource, Firewall)
            ordered[change] = replace(change, needs=tuple(map(add, needs))) if is_firewall else change
        return ordered[change]

    # The creations come first, because a port uses their ids.
    for change in sorted(plan.changes, key=lambda change: change.action is not Action.CREATE):
        add(change)
    plan.changes[:] = ordered.values()


def _waits_for(change: AnyChange, other: AnyChange, has_separate_groups: bool, drops_pod_cidrs: bool) -> bool:
    """Return whether the change of a firewall must wait for the other change."""
    before, after = change.before, change.after
    if not isinstance(before, Firewall):
        # New firewalls that have rules for groups may name each other. They all start at the same moment,
        # after the other new ones, so that an adapter can create them together.
        return bool(_named_groups(change)) and other.before is None and not _named_groups(other)
    if not isinstance(after, Firewall):
        is_named = isinstance(other.before, Firewall) and _group(change) in named_groups(other.before)
        return is_named and other.after is not None
    if other.before is None and _group(other) in _named_groups(change):
        return True
    if isinstance(other.resource, Port) and drops_pod_cidrs and any(map(is_for_pods, before.rules)):
        return True  # these rules are the only record of which address pairs are ours
    # The rules for traffic between members are added in their new place before they are removed from the old one.
    if has_separate_groups:
        return not _group(change) and _FROM_MEMBERS in before.rules and other.after is not None
    return recorded_trust(before.mark) is not None and isinstance(other.after, Firewall) and not _group(other)


def _named_groups(change: AnyChange) -> set[str]:
    return named_groups(change.after) if isinstance(change.after, Firewall) else set()


def _group(change: AnyChange) -> str:
    mark = change.resource.mark
    return mark.group if mark else ""
