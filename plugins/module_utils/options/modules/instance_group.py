"""The options of the instance_group module."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .. import values
from ..cluster_file import DEFAULT_WAIT_SECONDS, ApiSpec, read_path_or_content
from ..groups import GroupSpec
from ..roll_step import RollStep
from ..sections import key, section, sections

_members = values.list_of(values.text)


@dataclass(frozen=True)
class InstanceGroupOptions:
    cluster: str = key(values.cluster_name, "", required=True)
    state: str = key(values.text, "present")
    groups: tuple[GroupSpec, ...] = sections(GroupSpec)
    reset_omitted: bool = key(values.boolean, False)
    prune: bool = key(values.boolean, False)
    shrink_control_plane: bool = key(values.boolean, False)
    etcd_handled: bool = key(values.boolean, False)
    ssh_public_key: str | None = key(values.public_key)
    ssh_user: str | None = key(values.user_name)
    network: str | None = key(values.text)
    subnet: str | None = key(values.text)
    external: str | None = key(values.text)
    direct: bool | None = key(values.boolean)
    pod_cidrs: tuple[str, ...] = key(values.list_of(values.cidr), ())
    api: ApiSpec = section(ApiSpec)
    kubeconfig: str | Mapping[str, Any] | None = key(read_path_or_content, secret=True)
    kube_context: str | None = key(values.text)
    drain_timeout: int = key(values.seconds, DEFAULT_WAIT_SECONDS)
    ready_timeout: int = key(values.seconds, DEFAULT_WAIT_SECONDS)
    delete: tuple[str, ...] = key(_members, ())
    detach: tuple[str, ...] = key(_members, ())
    replace: tuple[str, ...] = key(_members, ())
    roll_step: RollStep | None = section(RollStep, optional=True)
