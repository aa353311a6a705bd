"""Tags that record a decision to keep or to release a resource, so that it survives an interrupted teardown."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar

from ..engine.plan import AnyChange, Plan
from ..engine.state import Account
from ..model.capabilities import Feature
from ..model.marks import PREFIX, Mark, digest
from ..model.resources import LoadBalancer, Note, Resource

R = TypeVar("R", bound=Resource)
RELEASE, KEEP = "release", "keep"


def note_tag(cluster: str, decision: str) -> str:
    """Short enough for any cloud, whatever the cluster is called."""
    return f"{PREFIX}-{decision}-{digest(cluster, 20)}"


def is_noted(account: Account, cluster: str, resource: Resource, decision: str) -> bool:
    if _takes_tags(account, resource):
        return note_tag(cluster, decision) in resource.tags
    return any(note.mark and note.mark.name == resource.id for note in account.ours(Note, cluster, decision))


def note(plan: Plan, account: Account, cluster: str, resource: R, decision: str, reason: str) -> AnyChange | None:
    if is_noted(account, cluster, resource, decision):
        return None
    if not _takes_tags(account, resource):
        return plan.create(Note(name=resource.name, mark=Mark(cluster, decision, name=resource.id)), reason)
    return plan.update(resource, replace(resource, tags=resource.tags | {note_tag(cluster, decision)}), reason)


def _takes_tags(account: Account, resource: Resource) -> bool:
    return not isinstance(resource, LoadBalancer) or account.can.has(Feature.BALANCER_TAGS)
