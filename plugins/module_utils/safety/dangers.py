"""Which of a plan's changes are dangerous. Pure.

A change is dangerous if it deletes a server that has run, a disk, a public address or a load balancer, or if it lets
more addresses reach the API or SSH.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from ..engine.placeholders import is_placeholder
from ..engine.plan import Action, AnyChange
from ..engine.state import CloudState
from ..model.marks import Part
from ..model.resources import ANYWHERE, FloatingIP, LoadBalancer, Resource, Server, Status, Volume

API, SSH = "api", "ssh"
PUBLIC_ADDRESS = "public address"
_VALUABLE = (Server, Volume, FloatingIP, LoadBalancer)


@dataclass(frozen=True)
class Deletion:
    resource: Resource

    def __str__(self) -> str:
        return f"delete {_mention(self.resource)}"


@dataclass(frozen=True)
class Opening:
    """More addresses can reach the API or SSH through this firewall, load balancer or server."""

    resource: Resource
    service: str  # API or SSH
    source: str  # a range, or PUBLIC_ADDRESS where the resource gets one
    was_restricted: bool  # false where nothing was admitted before, as in a firewall that is new

    def __str__(self) -> str:
        if self.source == PUBLIC_ADDRESS:
            return f"give {_mention(self.resource)} a public address"
        whom = "everyone" if self.source == ANYWHERE else self.source
        return f"open {'the API' if self.service == API else 'SSH'} to {whom} on {_mention(self.resource)}"


Danger: TypeAlias = "Deletion | Opening"


def deletions(changes: Iterable[AnyChange]) -> list[Deletion]:
    return [Deletion(resource) for resource in deleted_resources(changes) if _is_a_loss(resource)]


def deleted_resources(changes: Iterable[AnyChange]) -> Iterator[Resource]:
    """The servers, disks, addresses and load balancers that exist and that these changes delete."""
    for change in changes:
        resource = change.resource
        if change.action is Action.DELETE and isinstance(resource, _VALUABLE) and not is_placeholder(resource.id):
            yield resource


def root_disks(state: CloudState, cluster: str, deleted: Iterable[Resource]) -> list[Volume]:
    """The disks that go with these servers. A plan does not list them, but a later step may have to delete one."""
    servers = {resource.id for resource in deleted if isinstance(resource, Server)}
    disks = state.owned_by(Volume, cluster, Part.ROOT_DISK) if servers else []
    return [disk for disk in disks if disk.server_id in servers]


def _is_a_loss(resource: Resource) -> bool:
    if resource.status is Status.DELETING:
        return False
    if isinstance(resource, Server):
        return resource.has_run
    return resource.has_held_data if isinstance(resource, Volume) else True


def _mention(resource: Resource) -> str:
    kind = "floating IP" if isinstance(resource, FloatingIP) else resource.kind.replace("_", " ")
    return f"{kind} {resource.name or resource.id}"
