"""Reads fields that several OpenStack services share. It imports no SDK, so the capabilities can use it."""

from __future__ import annotations

from typing import Any

from ...engine.http_client import Json

_PROJECT_FIELDS = ("project_id", "tenant_id", "os-vol-tenant-attr:tenant_id")


def item_of(resource: Any) -> Json:
    """Return an object of the SDK with the API's names for its fields, and without those that are null or absent.

    The SDK gives a few absent fields a default, such as false for port_security_enabled. Do not rely on those.
    """
    return dict(resource.to_dict(original_names=True, headers=False, computed=False, ignore_none=True))


def project_of(item: Json) -> str | None:
    """Return the id of the item's project, or None if the item does not say.

    The id is empty for an item that belongs to no project, such as a router's gateway port.
    """
    stated = [str(item[name]) for name in _PROJECT_FIELDS if item.get(name) is not None]
    return next(filter(None, stated), "") if stated else None


def metadata_of(item: Json | None) -> dict[str, str]:
    """Return the metadata of a server or a volume, with empty text in place of null."""
    return {key: value or "" for key, value in ((item or {}).get("metadata") or {}).items()}
