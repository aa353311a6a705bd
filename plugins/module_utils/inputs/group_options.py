"""What the modules that change groups are asked for."""

from __future__ import annotations

from dataclasses import dataclass

from . import values
from .cluster_file import ApiSpec
from .groups import GroupSpec
from .sections import key, section, sections


@dataclass(frozen=True)
class InstanceGroupOptions:
    cluster: str = key(values.cluster_name, "", required=True)
    state: str = key(values.text, "present")
    groups: tuple[GroupSpec, ...] = sections(GroupSpec)
    reset_omitted: bool = key(values.boolean, False)
    prune: bool = key(values.boolean, False)
    shrink_control_plane: bool = key(values.boolean, False)
    ssh_public_key: str | None = key(values.public_key)
    ssh_user: str | None = key(values.user_name)
    network: str | None = key(values.text)
    subnet: str | None = key(values.text)
    pod_cidrs: tuple[str, ...] = key(values.list_of(values.cidr), ())
    api: ApiSpec = section(ApiSpec)
