"""Declares the entries of `slipway_load_balancers`, and checks them together."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..model import names
from ..model.errors import CloudError, suggest
from ..model.resources import UUID, Role
from . import values
from .groups import GroupSpec
from .modules.load_balancer import ListenerSpec, TargetsSpec
from .sections import key, section, sections

KEY = "slipway_load_balancers"
MAX_ENTRIES = 20


@dataclass(frozen=True)
class LoadBalancerSpec:
    """The keys of one entry of `slipway_load_balancers`."""

    name: str = key(values.resource_name, "", required=True)
    listeners: tuple[ListenerSpec, ...] = sections(ListenerSpec)
    targets: TargetsSpec = section(TargetsSpec)
    public: bool = key(values.boolean, True)
    address: str | None = key(values.address)
    keep_address: bool = key(values.boolean, False)
    dns_name: str | None = key(values.dns_name)
    dns_zone: str | None = key(values.dns_name)
    size: str | None = key(values.text)
    zone: str | None = key(values.text)
    driver: str | None = key(values.text)
    network: str | None = key(values.text)
    subnet: str | None = key(values.text)
    external: str | None = key(values.text)
    tags: tuple[str, ...] = key(values.list_of(values.text), ())
    admit_cluster: bool = key(values.boolean, False)
    adopt: bool = key(values.boolean, False)

    @property
    def path(self) -> str:
        """The entry's name in messages."""
        return f"{KEY}[{self.name}]"


def load_balancer_problems(
    cluster: str,
    entries: Sequence[LoadBalancerSpec],
    groups: Sequence[GroupSpec],
    api_dns_name: str | None,
    api_address: str | None,
) -> Iterator[CloudError]:
    """Yield the errors that the file alone shows. An entry without a usable name has been reported already."""
    if len(entries) > MAX_ENTRIES:
        remedy = f"List at most {MAX_ENTRIES}. One load balancer can have many listeners"
        yield CloudError(KEY, f"it has {len(entries)} entries", remedy)
    named = [entry for entry in entries if entry.name]
    for name, times in values.repeated(entry.name for entry in named):
        yield CloudError(KEY, f"the name {name!r} is listed {times} times", "Give each entry its own name")
    for entry in named:
        yield from _entry_problems(cluster, entry)
        yield from _target_problems(entry, groups)
    for option, of_api in (("dns_name", api_dns_name), ("address", api_address)):
        users = {of_api: "slipway_api"}
        for entry in named:
            value = getattr(entry, option)
            if value and users.setdefault(value, entry.path) != entry.path:
                cause = f"{value} is also the {option} of {users[value]}"
                yield CloudError(f"{entry.path}.{option}", cause, f"Give each load balancer its own {option}")


def _entry_problems(cluster: str, entry: LoadBalancerSpec) -> Iterator[CloudError]:
    if entry.name == names.api_balancer(cluster):
        remedy = "Choose another name. The settings of the API's load balancer are in slipway_api"
        yield CloudError(f"{entry.path}.name", "it is the name of the API's load balancer", remedy)
    if re.fullmatch(UUID, entry.name):
        yield CloudError(f"{entry.path}.name", "it is an id", "Give the load balancer's name")
    if not entry.listeners:
        yield CloudError(f"{entry.path}.listeners", "there is no listener", "Give at least one, with its port")
    if entry.dns_zone and not entry.dns_name:
        yield CloudError(f"{entry.path}.dns_zone", "there is no dns_name to put in it", "Add dns_name")


def _target_problems(entry: LoadBalancerSpec, groups: Sequence[GroupSpec]) -> Iterator[CloudError]:
    targets, path = entry.targets, f"{entry.path}.targets"
    if targets == TargetsSpec():
        yield CloudError(path, "it names no servers", "Give groups, role, servers or addresses")
    known = [group.name for group in groups]
    for name in targets.groups:
        if name not in known:
            yield CloudError(f"{path}.groups", f"slipway_groups has no group {name!r}", suggest(name, known))
    if targets.role and all((group.role or Role.WORKER) is not targets.role for group in groups):
        cause = f"no group in slipway_groups has the role {targets.role}"
        yield CloudError(f"{path}.role", cause, "Give the role of a group, or name the groups under groups")
