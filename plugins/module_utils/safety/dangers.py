"""Defines which changes are dangerous, and finds the dangerous deletions.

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
from ..model.resources import (
    ANYWHERE,
    FloatingIP,
    LoadBalancer,
    NatGateway,
    NatGatewayAddress,
    Resource,
    Server,
    Status,
    Volume,
)

API, SSH = "api", "ssh"
PUBLIC_ADDRESS = "public address"
ALL_MEMBERS = "the cluster's servers"  # the source of an opening through which a separate group trusts them again
_VALUABLE = (Server, Volume, FloatingIP, LoadBalancer, NatGateway, NatGatewayAddress)


@dataclass(frozen=True)
class Deletion:
    """A deletion that cannot be undone. As text, it completes the words "this run would"."""

    resource: Resource

    def __str__(self) -> str:
        return f"delete {_mention(self.resource)}"


@dataclass(frozen=True)
class Opening:
    """A change after which more addresses can reach the API or SSH through a firewall, load balancer or server."""

    resource: Resource
    service: str  # API or SSH
    source: str  # a range, a group, a load balancer, ALL_MEMBERS, or PUBLIC_ADDRESS where the resource gets one
    was_restricted: bool  # false if no source was allowed before, as in a new firewall

    def __str__(self) -> str:
        if self.source == PUBLIC_ADDRESS:
            return f"give {_mention(self.resource)} a public address"
        whom = "everyone" if self.source == ANYWHERE else self.source
        return f"open {'the API' if self.service == API else 'SSH'} to {whom} on {_mention(self.resource)}"


Danger: TypeAlias = "Deletion | Opening"


def deletions(changes: Iterable[AnyChange]) -> list[Deletion]:
    """Return the deletions among these changes that lose something: data, an address, or a server that has run."""
    return [Deletion(resource) for resource in deleted_resources(changes) if _is_a_loss(resource)]


def deleted_resources(changes: Iterable[AnyChange]) -> Iterator[Resource]:
    """Yield the existing servers, volumes, addresses, load balancers and NAT gateways that these changes delete."""
    for change in changes:
        resource = change.resource
        if change.action is Action.DELETE and isinstance(resource, _VALUABLE) and not is_placeholder(resource.id):
            yield resource


def root_disks(state: CloudState, cluster: str, deleted: Iterable[Resource]) -> list[Volume]:
    """Return the root disks of the deleted servers. A plan does not list them, but a later step may delete one."""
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
    return f"{resource.noun} {resource.name or resource.id}"
