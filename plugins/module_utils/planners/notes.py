"""Notes that a run would have deleted with their last server, had it not been cut short."""

from __future__ import annotations

from ..core.account import Account
from ..core.model import Note, Server
from ..core.plan import AnyChange, Plan


def sweep_idle_notes(plan: Plan, account: Account, cluster: str) -> None:
    if any(map(_may_use_notes, plan.changes)):
        return
    for note in account.find(Note, cluster):
        plan.delete(note, "what it marked is gone")


def _may_use_notes(change: AnyChange) -> bool:
    before, after = change.before, change.after
    if not isinstance(after, Server) or after.mark is None:
        return False
    return before is None or before.mark is None or (before.tags, before.mark.facts) != (after.tags, after.mark.facts)
