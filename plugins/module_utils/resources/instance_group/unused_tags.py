"""Notes that have outlived their last server, because a person deleted it or a run was cut short."""

from __future__ import annotations

from ...engine.plan import Plan
from ...engine.state import Account
from ...model.marks import digest
from ...model.resources import Note, Server


def sweep_idle_notes(plan: Plan, account: Account, cluster: str) -> None:
    """Those that a new or changed server is about to take up again stay."""
    servers = [change.after for change in (*account.changes, *plan.changes) if isinstance(change.after, Server)]
    for note in account.find(Note, cluster):
        if not any(_uses(server, note) for server in servers):
            plan.delete(note, "what it marked is gone")


def _uses(server: Server, note: Note) -> bool:
    """A note holds a member's group, some of its facts, or the digest of one of its tags."""
    if server.mark is None or note.mark is None:
        return False
    if note.mark.name:
        return any(digest(tag.lower(), len(note.mark.name)) == note.mark.name for tag in server.tags)
    return note.mark.group in ("", server.mark.group) and note.mark.facts.items() <= server.mark.facts.items()
