"""What a living cluster's Services say about balancers, and the notes that keep a decision beyond a crash."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from ..core.account import Account
from ..core.capabilities import Feature
from ..core.evidence import Service, Use
from ..core.marks import PREFIX, Mark, digest
from ..core.model import LoadBalancer, Note, Resource
from ..core.plan import AnyChange, Plan

R = TypeVar("R", bound=Resource)

RELEASE, KEEP = "release", "keep"


@dataclass(frozen=True)
class Testimony:
    services: Sequence[Service] = ()
    is_alive: bool = False  # whether the API server answered
    # False where the kubeconfig may be another cluster's: its Services can then spare a balancer, but doom none.
    is_trusted: bool = False

    def uses(self, account: Account, balancer: LoadBalancer) -> list[tuple[Service, Use]]:
        found = ((service, account.can.evidence.use(service, balancer)) for service in self.services)
        return [(service, use) for service, use in found if use]


SILENCE = Testimony()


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
