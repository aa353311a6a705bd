"""Finds a member that the cloud keeps after its deletion. No list has it, but it still holds its port and volumes."""

from __future__ import annotations

from ..engine.queries import with_id
from ..engine.state import CloudState
from ..model.resources import Port, Server


def soft_deleted_server(state: CloudState, port: Port) -> Server | None:
    """Return the cluster's soft-deleted server that holds this port. Call it only if no listed member holds it."""
    if port.mark is None or port.device_kind != "server" or not port.device_id:
        return None
    for server in state.read(with_id(Server, port.device_id)):
        if server.id == port.device_id and server.is_soft_deleted and server.belongs_to(port.mark.cluster):
            return server
    return None
