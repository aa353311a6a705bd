"""Turns the id of whatever uses a resource into words for a message. People know names, and not ids."""

from __future__ import annotations

from ..engine.state import CloudState
from ..model.resources import LoadBalancer, Port, Server


def describe_id(state: CloudState, resource_id: str) -> str:
    """Return words such as "server shop-cp-1" for the id of a server, a load balancer or a port of one.

    The id itself is returned if the project lists no such resource.
    """
    if server := state.by_id(Server, resource_id):
        return f"server {server.name or server.id}"
    if port := state.by_id(Port, resource_id):
        is_in_use = port.device_kind in ("server", "load_balancer") and port.device_id not in ("", port.id)
        return describe_id(state, port.device_id) if is_in_use else f"port {port.name or port.id}"
    if balancer := state.by_id(LoadBalancer, resource_id):
        return f"load balancer {balancer.name or balancer.id}"
    return resource_id
