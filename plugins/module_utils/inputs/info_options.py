"""What the modules that only read are asked for."""

from __future__ import annotations

from dataclasses import dataclass

from . import values
from .groups import GroupSpec
from .sections import key, sections


@dataclass(frozen=True)
class InstanceGroupInfoOptions:
    # Any name: other tools' clusters follow other rules.
    cluster: str = key(values.text, "", required=True)
    groups: tuple[GroupSpec, ...] | None = sections(GroupSpec, None)
    ssh_public_key: str | None = key(values.public_key)
