"""The options of the modules that only read, and of the inventory plugin.

They accept any name, because other tools have their own rules for names.
"""

from __future__ import annotations

from dataclasses import dataclass

from .. import values
from ..groups import GroupSpec
from ..sections import key, sections


@dataclass(frozen=True)
class ExpectedGroup(GroupSpec):
    """A group to compare with the cloud. Unlike a group to create, it may have any name."""

    name: str = key(values.text, "", required=True)


@dataclass(frozen=True)
class InstanceGroupInfoOptions:
    cluster: str = key(values.text, "", required=True)
    groups: tuple[GroupSpec, ...] | None = sections(ExpectedGroup, None)
    ssh_public_key: str | None = key(values.public_key)


@dataclass(frozen=True)
class ClusterInfoOptions:
    cluster: str = key(values.text, "")


@dataclass(frozen=True)
class InventoryOptions:
    cluster: str = key(values.text, "")
    # The user can give these, because the cloud does not always show them.
    api_port: int | None = key(values.port)
    dns_name: str | None = key(values.dns_name)
    ssh_user: str | None = key(values.user_name)
