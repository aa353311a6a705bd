"""Holds what all planners of deletions share: the keep list, and the rules for a resource that is still in use."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import TypeVar, cast

from ..cluster.id_names import describe_id
from ..engine.plan import AnyChange, Change, Plan
from ..engine.state import CloudState
from ..model.errors import CloudError
from ..model.resources import NetworkAttachment, Resource, Router, RouterInterface, Server, Subnet
from ..options.modules.cleanup import KEEP_ADDRESSES, KEEP_VOLUMES
from ..resources.server_protection import keep_if_protected
from ..safety.keep_list import keep_words

R = TypeVar("R", bound=Resource)

MARKED = "it belongs to the cluster"
_USERS_SHOWN = 10
_KEYWORD_REASONS = {
    KEEP_ADDRESSES: "the keep list keeps all floating IPs",
    KEEP_VOLUMES: "the keep list keeps all volumes of the groups",
}


@dataclass
class DeletionPlan:
    """A plan of deletions while it is being made. Each step adds to it, and sees what the earlier steps decided."""

    plan: Plan
    state: CloudState
    cluster: str
    keep: Collection[str] = ()
    # The ids of the resources that are kept on request: they are on the keep list, or such a resource needs them.
    kept_ids: set[str] = field(default_factory=set)
    # The ids of the resources that were listed, but no longer existed when they were read again.
    vanished_ids: set[str] = field(default_factory=set)
    # By server id: the changes that its deletion must wait for, because the server is the proof that they are right.
    delete_before_server: dict[str, list[AnyChange | None]] = field(default_factory=lambda: defaultdict(list))

    def __post_init__(self) -> None:
        self.keep = frozenset(filter(None, self.keep))  # it is searched once or more for every resource

    def decided_ids(self) -> set[str]:
        """Return the ids of all resources that the plan deletes or keeps so far."""
        return {*self.plan.deletions, *(kept.resource.id for kept in self.plan.kept)}

    def unplanned(self, kind: type[R]) -> list[R]:
        """Return the resources with the cluster's mark that the plan neither deletes nor keeps so far."""
        decided_ids = self.decided_ids()
        return [resource for resource in self.state.owned_by(kind, self.cluster) if resource.id not in decided_ids]

    def deletions_of_kind(self, kind: type[R]) -> list[Change[R]]:
        found = [change for change in self.plan.deletions.values() if isinstance(change.resource, kind)]
        return cast("list[Change[R]]", found)

    def deletions_of(self, resources: Sequence[Resource]) -> list[AnyChange | None]:
        """Return for each resource the change that deletes it, or None."""
        deletions = self.plan.deletions
        found = []
        for resource in resources:
            deletion = deletions.get(resource.id)
            if deletion is None and isinstance(resource, NetworkAttachment) and not resource.mark:
                deletion = deletions.get(resource.device_id)  # the cloud deletes its own ports with their device
            found.append(deletion)
        return found

    def not_deleted(self, resources: Sequence[R]) -> list[R]:
        """Return those of the resources that will still exist after the deletions that are planned so far."""
        return [
            resource
            for resource, deletion in zip(resources, self.deletions_of(resources), strict=True)
            if deletion is None and resource.id not in self.vanished_ids and not _is_service_port(resource)
        ]

    def keep_list_entry(self, resource: Resource, *keywords: str) -> str | None:
        """Return the entry of the keep list that names the resource, or that is one of the keywords.

        A protected server counts as listed by its id.
        """
        if isinstance(resource, Server) and resource.protection:
            return resource.id
        words = (*keep_words(self.state, resource), *keywords)
        return next((word for word in words if word in self.keep), None)

    def keep_if_listed(self, resource: Resource, *keywords: str) -> bool:
        """Keep the resource if the keep list names it or has one of the keywords. Return whether it is kept."""
        if isinstance(resource, Server) and keep_if_protected(self.plan, resource):
            self.kept_ids.add(resource.id)
            return True
        entry = self.keep_list_entry(resource, *keywords)
        if entry is None:
            return False
        is_named = entry in (resource.id, resource.name)
        reason = "it is on the keep list" if is_named else _KEYWORD_REASONS.get(entry, f"the keep list has {entry}")
        self.keep_on_request(resource, reason)
        return True

    def keep_on_request(self, resource: Resource, reason: str) -> None:
        """Keep a resource because the user wants that. What it uses is then kept too, without an error."""
        if resource.id not in self.kept_ids:
            self.kept_ids.add(resource.id)
            self.plan.keep(resource, reason)

    def is_kept_on_request(self, resource: Resource) -> bool:
        """Return whether the user wants a resource kept. A port or a router interface follows its device or subnet."""
        ids = [resource.id]
        if isinstance(resource, NetworkAttachment):
            ids.append(resource.device_id)
        if isinstance(resource, RouterInterface):
            ids.append(resource.subnet_id)
        return any(resource_id in self.kept_ids or resource_id in self.keep for resource_id in ids if resource_id)

    def keep_if_used(self, resource: Resource, remaining_users: Sequence[Resource]) -> bool:
        """Keep a resource if it has users that are not deleted. Return whether it is kept.

        If all of them are kept on request, that is no error. Otherwise the run fails, after it has deleted the rest.
        """
        blockers = [user for user in remaining_users if not self.is_kept_on_request(user)]
        if blockers:
            self.plan.keep(resource, f"it is still used by {describe_users(self.state, blockers)}")
            cause = f"it cannot be deleted while it is used by {describe_users(self.state, blockers, with_ids=True)}"
            remedy = "Delete or detach what uses it, and then run again"
            self.plan.blockers.append(CloudError(resource.label, cause, remedy))
        elif remaining_users:
            self.keep_on_request(resource, f"it is needed by {describe_users(self.state, remaining_users)}")
        return bool(remaining_users)

    def delete_after_users(self, resource: Resource, users: Sequence[Resource]) -> None:
        """Delete a marked resource after all that use it. Keep it if it is on the keep list or a user remains."""
        if self.keep_if_listed(resource) or self.keep_if_used(resource, self.not_deleted(users)):
            return
        self.plan.delete(resource, MARKED, self.deletions_of(users))


def _is_service_port(resource: Resource) -> bool:
    """Return whether it is one of the cloud's own ports, such as for DHCP. They are deleted with their network."""
    return isinstance(resource, NetworkAttachment) and resource.device_kind == "service"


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
        return f"{user.noun} {user.name or user.id}", user.id
    if user.device_kind in ("server", "load_balancer"):
        device = describe_id(state, user.device_id)
        if device != user.device_id:
            return device, user.device_id
    if user.device_kind == "router" and (router := state.by_id(Router, user.device_id)):
        return f"router {router.name or router.id}", router.id
    # The device is another project's, or of a kind that this collection does not list.
    device = f"{user.device_kind.replace('_', ' ') or 'device'} {user.device_id}"
    return (f"port {user.name} of {device}" if user.name else device), user.device_id
