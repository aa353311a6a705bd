"""Turns ids and placeholders into words for a message, because people know names and not ids."""

from __future__ import annotations

from ..engine.placeholders import Placeholder
from ..engine.state import CloudState
from ..model.capabilities import Feature
from ..model.resources import ANYWHERE, FloatingIP, LoadBalancer, Network, Port, Resource, Server


def describe_id(state: CloudState, resource_id: str) -> str:
    """Return words such as "server shop-cp-1" for the id of a server, a load balancer or a port of one.

    The id itself is returned if the project lists no such resource. This may read up to three lists of the whole
    project, so call it only when the message is really needed.
    """
    if server := state.by_id(Server, resource_id):
        return f"server {server.name or server.id}"
    if port := state.by_id(Port, resource_id):
        is_in_use = port.device_kind in ("server", "load_balancer") and port.device_id not in ("", port.id)
        return describe_id(state, port.device_id) if is_in_use else f"port {port.name or port.id}"
    has_list = state.capabilities.has(Feature.BALANCER) and state.is_readable(LoadBalancer)
    if has_list and (balancer := state.by_id(LoadBalancer, resource_id)):
        return f"load balancer {balancer.name or balancer.id}"
    return resource_id


def describe_address(state: CloudState, address: str) -> str:
    """Return an address or range for a message. If the cloud has yet to assign it, say whose it will be."""
    if not isinstance(address, Placeholder):
        return "everyone" if address == ANYWHERE else address
    # The range of a single address is the address's placeholder with a suffix.
    resource = state.derived(_resources_by_new_address).get(address.base)
    if resource is None:
        return "a new address"
    return "the cluster's network" if isinstance(resource, Network) else f"the new address of {resource.name}"


def _resources_by_new_address(state: CloudState) -> dict[str, Resource]:
    """Return the first changed resource that has each placeholder as an address."""
    resources = [change.resource for change in reversed(state.changes)]
    return {own: resource for resource in resources for own in _addresses_of(resource) if isinstance(own, Placeholder)}


def _addresses_of(resource: Resource) -> list[str]:
    if isinstance(resource, Server):
        return [resource.public_ip, resource.private_ip]
    if isinstance(resource, LoadBalancer):
        return [resource.address, resource.private_address]
    if isinstance(resource, FloatingIP | Port):
        return [resource.address]
    return [resource.cidr] if isinstance(resource, Network) else []
