"""What all planners of deletions share: the keep list, and what becomes of a resource that something still uses."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from ..engine.plan import AnyChange, Plan
from ..engine.state import CloudState
from ..model.errors import CloudError
from ..model.resources import NetworkAttachment, Resource, RouterInterface
from ..safety.keep_list import keep_words

R = TypeVar("R", bound=Resource)

MARKED = "it belongs to the cluster"
_LISTED_BLOCKERS = 10


@dataclass
class DeletionPlan:
    """One plan under construction. Each planner adds to it, after the deletions that are already there."""

    plan: Plan
    state: CloudState
    cluster: str
    keep: Collection[str] = ()
    # The ids of what stays because the user said so, or because something like that needs it.
    kept_ids: set[str] = field(default_factory=set)
    # The ids of what was listed, but had gone at a second look.
    vanished: set[str] = field(default_factory=set)
    # By server id: the changes for which that server is the evidence, and which it must therefore outlive.
    delete_before_server: dict[str, list[AnyChange]] = field(default_factory=lambda: defaultdict(list))

    def unplanned(self, kind: type[R]) -> list[R]:
        """Those with the cluster's mark that the plan neither deletes nor keeps yet."""
        decided = {*self.plan.deletions, *(kept.resource.id for kept in self.plan.kept)}
        return [resource for resource in self.state.owned_by(kind, self.cluster) if resource.id not in decided]

    def deleting(self, kind: type[Resource]) -> list[AnyChange]:
        return [change for change in self.plan.deletions.values() if isinstance(change.resource, kind)]

    def keep_entry(self, resource: Resource, *keywords: str) -> str | None:
        words = (*keep_words(self.state, resource), *keywords)
        return next((word for word in words if word and word in self.keep), None)

    def keep_if_listed(self, resource: Resource, *keywords: str) -> bool:
        """Whether the keep list has it, which is then noted in the plan."""
        entry = self.keep_entry(resource, *keywords)
        if entry:
            self.keep_on_request(resource, f"the keep list has {entry}")
        return entry is not None

    def keep_on_request(self, resource: Resource, reason: str) -> None:
        if resource.id not in self.kept_ids:
            self.kept_ids.add(resource.id)
            self.plan.keep(resource, reason)

    def is_kept_on_request(self, resource: Resource) -> bool:
        holders = [resource.device_id] if isinstance(resource, NetworkAttachment) else []
        holders += [resource.subnet_id] if isinstance(resource, RouterInterface) else []
        return any(word in self.kept_ids or word in self.keep for word in (resource.id, *holders) if word)

    def removal_of(self, resource: Resource) -> AnyChange | None:
        """A port that the cloud made for a server or a balancer goes with it."""
        deletions = self.plan.deletions
        holder = resource.device_id if isinstance(resource, NetworkAttachment) and not resource.mark else ""
        return deletions.get(resource.id) or deletions.get(holder)

    def staying(self, resources: Sequence[R]) -> list[R]:
        return [
            resource
            for resource in resources
            if not (isinstance(resource, NetworkAttachment) and resource.device_kind == "service")
            and resource.id not in self.vanished
            and self.removal_of(resource) is None
        ]

    def blocked(self, resource: Resource, blockers: Sequence[Resource]) -> bool:
        """What the user spared blocks without blame; anything else fails the run, once the rest is gone."""
        foreign_servers = [item for item in blockers if not self.is_kept_on_request(item)]
        if foreign_servers:
            self.plan.keep(resource, f"blocked by {listed(foreign_servers)}")
            cause = f"it ({resource.id}) cannot be deleted while it is used by {listed(foreign_servers)}"
            self.plan.blockers.append(CloudError(resource.label, cause, "Remove that, then run again"))
        elif blockers:
            self.keep_on_request(resource, f"needed by {listed(blockers)}")
        return bool(blockers)


def listed(resources: Sequence[Resource]) -> str:
    more = len(resources) - _LISTED_BLOCKERS
    return ", ".join(map(_mention, resources[:_LISTED_BLOCKERS])) + (f" and {more} more" if more > 0 else "")


def _mention(resource: Resource) -> str:
    name = f" {resource.name!r}" if resource.name else ""
    holder = resource.device_id if isinstance(resource, NetworkAttachment) else ""
    owner = f" of {resource.device_kind} {holder}" if isinstance(resource, NetworkAttachment) and holder else ""
    return f"{resource.kind.replace('_', ' ')}{name} ({resource.id}){owner}"
