"""The options of the firewall module."""

from __future__ import annotations

from dataclasses import dataclass

from .. import values
from ..cluster_file import ApiSpec
from ..groups import GroupSpec
from ..sections import key, section, sections

_cidrs = values.list_of(values.cidr)


@dataclass(frozen=True)
class FirewallOptions:
    cluster: str = key(values.cluster_name, "", required=True)
    state: str = key(values.text, "present")
    network: str | None = key(values.text)
    subnet: str | None = key(values.text)
    trust_subnet: bool | None = key(values.boolean)
    pod_cidrs: tuple[str, ...] | None = key(_cidrs)
    ssh_allowed_cidrs: tuple[str, ...] | None = key(_cidrs)
    load_balancers: tuple[str, ...] | None = key(values.list_of(values.text))
    api: ApiSpec | None = section(ApiSpec, optional=True)
    groups: tuple[GroupSpec, ...] | None = sections(GroupSpec, None)
