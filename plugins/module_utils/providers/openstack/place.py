"""Tells which project and region a connection leads to, and which options were not given to choose them."""

from __future__ import annotations

from ...model.place import Locator, Place
from ...options.connection import Connection
from ...options.values import is_empty
from .client import OpenStackClient

# Any one of these is enough to name the project.
_PROJECT_KEYS = ("project_id", "project_name", "tenant_id", "tenant_name")
_PROJECT_IS_CERTAIN = ("project_id", "tenant_id", "application_credential_id")


def locator(connection: Connection, client: OpenStackClient) -> Locator:
    place = Place("openstack", client.region, client.project, client.project_name)
    defaulted = _defaulted_credentials(connection)
    if not connection.region and len(client.regions) > 1:
        defaulted.add("region")
    return Locator(lambda: place, frozenset(defaulted))


def _defaulted_credentials(connection: Connection) -> set[str]:
    """Return the empty options that left the choice of the project to the environment or to Keystone."""
    auth = connection.auth or {}
    given = {name for name, value in auth.items() if not is_empty(value)}
    if given.intersection(_PROJECT_IS_CERTAIN):
        return set()
    empty = auth.keys() - given
    if given.intersection(_PROJECT_KEYS):
        empty -= set(_PROJECT_KEYS)
    if "auth_url" in given and not connection.cloud:
        # The environment is not read then, but Keystone falls back to the user's default project and domain.
        return {f"auth.{name}" for name in empty if name.startswith(("project", "tenant"))}
    defaulted = {f"auth.{name}" for name in empty}
    return defaulted if connection.cloud else defaulted | {"cloud", "auth"}
