"""What all planners of deletions share: the keep list, and what becomes of a resource that something still uses."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from ..engine.plan import AnyChange, Plan
from ..engine.state import Account
from ..model.errors import CloudError
from ..model.resources import Port, Resource, RouterInterface
from ..safety.keep_list import keep_words

R = TypeVar("R", bound=Resource)

MARKED = "it carries the cluster's mark"
_LISTED_BLOCKERS = 10


@dataclass
class Sweep:
    """One plan under construction. Each planner adds to it, after the deletions that are already there."""

    plan: Plan
    account: Account
    cluster: str
    keep: Collection[str] = ()
    # The ids of what stays because the user said so, or because something like that needs it.
    excused: set[str] = field(default_factory=set)
    # The ids of what was listed, but had gone at a second look.
    vanished: set[str] = field(default_factory=set)
    # By server id: the changes for which that server is the evidence, and which it must therefore outlive.
    witnessed: dict[str, list[AnyChange]] = field(default_factory=lambda: defaultdict(list))

    def undecided(self, kind: type[R]) -> list[R]:
        """Those with the cluster's mark that the plan neither deletes nor keeps yet."""
        decided = {*self.plan.deletions, *(one.resource.id for one in self.plan.kept)}
        return [one for one in self.account.ours(kind, self.cluster) if one.id not in decided]

    def deleting(self, kind: type[Resource]) -> list[AnyChange]:
        return [change for change in self.plan.deletions.values() if isinstance(change.resource, kind)]

    def keep_entry(self, resource: Resource, *keywords: str) -> str | None:
        words = (*keep_words(self.account, resource), *keywords)
        return next((word for word in words if word and word in self.keep), None)

    def spared(self, resource: Resource, *keywords: str) -> bool:
        """Whether the keep list has it, which is then noted in the plan."""
        entry = self.keep_entry(resource, *keywords)
        if entry:
            self.excuse(resource, f"the keep list has {entry}")
        return entry is not None

    def excuse(self, resource: Resource, reason: str) -> None:
        if resource.id not in self.excused:
            self.excused.add(resource.id)
            self.plan.keep(resource, reason)

    def is_excused(self, resource: Resource) -> bool:
        holders = [resource.device_id] if isinstance(resource, Port) else []
        holders += [resource.subnet_id] if isinstance(resource, RouterInterface) else []
        return any(word in self.excused or word in self.keep for word in (resource.id, *holders) if word)

    def removal_of(self, resource: Resource) -> AnyChange | None:
        """A port that the cloud made for a server or a balancer goes with it."""
        deletions = self.plan.deletions
        holder = resource.device_id if isinstance(resource, Port) and not resource.mark else ""
        return deletions.get(resource.id) or deletions.get(holder)

    def staying(self, resources: Sequence[R]) -> list[R]:
        return [
            one
            for one in resources
            if not (isinstance(one, Port) and one.device_kind == "service")
            and one.id not in self.vanished
            and self.removal_of(one) is None
        ]

    def blocked(self, resource: Resource, blockers: Sequence[Resource]) -> bool:
        """What the user spared blocks without blame; anything else fails the run, once the rest is gone."""
        strangers = [one for one in blockers if not self.is_excused(one)]
        if strangers:
            self.plan.keep(resource, f"blocked by {listed(strangers)}")
            cause = f"it ({resource.id}) cannot be deleted while it is used by {listed(strangers)}"
            self.plan.obstacles.append(CloudError(resource.label, cause, "Remove that, then run again"))
        elif blockers:
            self.excuse(resource, f"needed by {listed(blockers)}")
        return bool(blockers)


def listed(resources: Sequence[Resource]) -> str:
    more = len(resources) - _LISTED_BLOCKERS
    return ", ".join(map(_mention, resources[:_LISTED_BLOCKERS])) + (f" and {more} more" if more > 0 else "")


def _mention(resource: Resource) -> str:
    name = f" {resource.name!r}" if resource.name else ""
    holder = resource.device_id if isinstance(resource, Port) else ""
    owner = f" of {resource.device_kind} {holder}" if isinstance(resource, Port) and holder else ""
    return f"{resource.kind.replace('_', ' ')}{name} ({resource.id}){owner}"
