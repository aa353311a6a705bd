"""Records a decision to keep or to release a resource in a tag, so that it survives an interrupted teardown.

Where a load balancer cannot have tags, the record is a marker tag whose mark names the load balancer's id.
"""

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
    """Return the tag for a decision. It has a digest of the cluster's name, so that it fits on every cloud."""
    return f"{PREFIX}-{decision}-{digest(cluster, 20)}"


def has_decision_tag(state: CloudState, cluster: str, resource: Resource, decision: str) -> bool:
    """Return whether an earlier run recorded this decision for the resource."""
    if _takes_tags(state, resource):
        return decision_tag(cluster, decision) in resource.tags
    return any(tag.mark and tag.mark.name == resource.id for tag in state.owned_by(MarkerTag, cluster, decision))


def tag_decision(
    plan: Plan, state: CloudState, cluster: str, resource: R, decision: str, reason: str
) -> AnyChange | None:
    """Plan to record a decision for the resource. Return None if it is recorded already."""
    if has_decision_tag(state, cluster, resource, decision):
        return None
    if not _takes_tags(state, resource):
        return plan.create(MarkerTag(name=resource.name, mark=Mark(cluster, decision, name=resource.id)), reason)
    return plan.update(resource, replace(resource, tags=resource.tags | {decision_tag(cluster, decision)}), reason)


def _takes_tags(state: CloudState, resource: Resource) -> bool:
    return not isinstance(resource, LoadBalancer) or state.capabilities.has(Feature.BALANCER_TAGS)
