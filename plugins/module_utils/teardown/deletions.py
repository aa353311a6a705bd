"""What all planners of deletions share: the keep list, and what becomes of a resource that something still uses."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from ..cluster.id_names import describe_id
from ..engine.plan import AnyChange, Plan
from ..engine.state import CloudState
from ..model.errors import CloudError
from ..model.resources import FloatingIP, NetworkAttachment, Resource, Router, RouterInterface, Subnet
from ..safety.keep_list import keep_words

R = TypeVar("R", bound=Resource)

MARKED = "it belongs to the cluster"
_USERS_SHOWN = 10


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
            is_named = entry in (resource.id, resource.name)
            self.keep_on_request(resource, "it is on the keep list" if is_named else f"the keep list has {entry}")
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
            self.plan.keep(resource, f"it is still used by {describe_users(self.state, foreign_servers)}")
            cause = (
                f"it cannot be deleted while it is used by {describe_users(self.state, foreign_servers, with_ids=True)}"
            )
            remedy = "Delete or detach what uses it, and then run again"
            self.plan.blockers.append(CloudError(resource.label, cause, remedy))
        elif blockers:
            self.keep_on_request(resource, f"it is needed by {describe_users(self.state, blockers)}")
        return bool(blockers)


def attached_reason(state: CloudState, device_id: str) -> str:
    """Return the reason to keep a resource that is attached to something that the plan does not delete."""
    return f"it is attached to {describe_id(state, device_id)}, which is not being deleted"


def describe_users(state: CloudState, users: Sequence[Resource], with_ids: bool = False) -> str:
    """Name the first few of the resources that use another one. Ids are for an error that asks the user to act."""
    names = []
    for user in users[:_USERS_SHOWN]:
        name, resource_id = _describe_user(state, user)
        names.append(f"{name} ({resource_id})" if with_ids and not name.endswith(resource_id) else name)
    more = len(users) - _USERS_SHOWN
    return ", ".join(dict.fromkeys(names)) + (f" and {more} more" if more > 0 else "")


def _describe_user(state: CloudState, user: Resource) -> tuple[str, str]:
    """Return the words and the id of what a person would look for: not a server's port, but the server."""
    if isinstance(user, RouterInterface):
        subnet = state.by_id(Subnet, user.subnet_id)
        return f"subnet {(subnet and subnet.name) or user.subnet_id}", user.subnet_id
    if not (isinstance(user, NetworkAttachment) and user.device_id):
        kind = "floating IP" if isinstance(user, FloatingIP) else user.kind.replace("_", " ")
        return f"{kind} {user.name or user.id}", user.id
    if user.device_kind in ("server", "load_balancer"):
        device = describe_id(state, user.device_id)
        if device != user.device_id:
            return device, user.device_id
    if user.device_kind == "router" and (router := state.by_id(Router, user.device_id)):
        return f"router {router.name or router.id}", router.id
    # The device is another project's, or of a kind that this collection does not list.
    device = f"{user.device_kind.replace('_', ' ') or 'device'} {user.device_id}"
    return (f"port {user.name} of {device}" if user.name else device), user.device_id
