"""Tells which project and region a connection leads to, and which options were not given to choose them."""

from __future__ import annotations

from ...model.place import Locator, Place
from ...options.connection import Connection
from .client import ScalewayClient


def locator(connection: Connection, client: ScalewayClient) -> Locator:
    place = Place("scaleway", client.location.region, client.project)
    defaulted = {name for name in ("region", "secret_key", "project_id") if not getattr(connection, name)}
    if defaulted and not connection.profile:
        defaulted.add("profile")
    return Locator(lambda: place, frozenset(defaulted))
