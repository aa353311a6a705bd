"""Notes that have outlived their last server, because a person deleted it or a run was cut short."""

from __future__ import annotations

from ...engine.plan import Plan
from ...engine.queries import unused_marker_tags
from ...engine.state import CloudState
from ...model.marks import digest
from ...model.resources import MarkerTag, Server


def delete_unused_marker_tags(plan: Plan, state: CloudState, cluster: str) -> None:
    """Those that a new or changed server is about to take up again stay."""
    servers = [change.after for change in (*state.changes, *plan.changes) if isinstance(change.after, Server)]
    for marker_tag in state.read(unused_marker_tags(cluster)):
        if not any(_uses(server, marker_tag) for server in servers):
            plan.delete(marker_tag, "no server has this tag any more")


def _uses(server: Server, marker_tag: MarkerTag) -> bool:
    """A note holds a member's group, some of its facts, or the digest of one of its tags."""
    if server.mark is None or marker_tag.mark is None:
        return False
    if marker_tag.mark.name:
        return any(digest(tag.lower(), len(marker_tag.mark.name)) == marker_tag.mark.name for tag in server.tags)
    return (
        marker_tag.mark.group in ("", server.mark.group)
        and marker_tag.mark.attributes.items() <= server.mark.attributes.items()
    )
