"""Tags that record a decision to keep or to release a resource, so that it survives an interrupted teardown."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar

from ..engine.plan import AnyChange, Plan
from ..engine.state import CloudState
from ..model.capabilities import Feature
from ..model.marks import PREFIX, Mark, Part, digest
from ..model.resources import LoadBalancer, MarkerTag, Resource

R = TypeVar("R", bound=Resource)
RELEASE, KEEP = Part.RELEASE, Part.KEEP


def decision_tag(cluster: str, decision: str) -> str:
    """Short enough for any cloud, whatever the cluster is called."""
    return f"{PREFIX}-{decision}-{digest(cluster, 20)}"


def has_decision_tag(state: CloudState, cluster: str, resource: Resource, decision: str) -> bool:
    if _takes_tags(state, resource):
        return decision_tag(cluster, decision) in resource.tags
    return any(
        tag_decision.mark and tag_decision.mark.name == resource.id
        for tag_decision in state.owned_by(MarkerTag, cluster, decision)
    )


def tag_decision(
    plan: Plan, state: CloudState, cluster: str, resource: R, decision: str, reason: str
) -> AnyChange | None:
    if has_decision_tag(state, cluster, resource, decision):
        return None
    if not _takes_tags(state, resource):
        return plan.create(MarkerTag(name=resource.name, mark=Mark(cluster, decision, name=resource.id)), reason)
    return plan.update(resource, replace(resource, tags=resource.tags | {decision_tag(cluster, decision)}), reason)


def _takes_tags(state: CloudState, resource: Resource) -> bool:
    return not isinstance(resource, LoadBalancer) or state.capabilities.has(Feature.BALANCER_TAGS)
