"""Declares the entries of `slipway_floating_ips`, and checks them together."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ...model.errors import CloudError, suggest
from .. import values
from ..groups import GroupSpec
from ..sections import key

KEY = "slipway_floating_ips"
MAX_ENTRIES = 50


@dataclass(frozen=True)
class FloatingIPSpec:
    """The keys of one entry of `slipway_floating_ips`."""

    name: str = key(values.resource_name, "", required=True)
    group: str = key(values.short_name, "", required=True)
    address: str | None = key(values.address)
    network: str | None = key(values.text)
    subnet: str | None = key(values.text)

    @property
    def path(self) -> str:
        """The entry's name in messages."""
        return f"{KEY}[{self.name}]"


def floating_ip_problems(
    entries: Sequence[FloatingIPSpec], groups: Sequence[GroupSpec], used_addresses: Mapping[str | None, str]
) -> Iterator[CloudError]:
    """Yield the errors that the file alone shows. `used_addresses` says which other key names each address."""
    if len(entries) > MAX_ENTRIES:
        yield CloudError(KEY, f"it has {len(entries)} entries", f"List at most {MAX_ENTRIES}")
    named = [entry for entry in entries if entry.name]
    for name, times in values.repeated(entry.name for entry in named):
        yield CloudError(KEY, f"the name {name!r} is listed {times} times", "Give each entry its own name")
    users, counts = dict(used_addresses), {group.name: group.wanted_count for group in groups}
    for entry in named:
        if entry.group and entry.group not in counts:
            cause = f"slipway_groups has no group {entry.group!r}"
            yield CloudError(f"{entry.path}.group", cause, suggest(entry.group, counts))
        elif entry.group and not counts[entry.group]:
            remedy = "Raise the group's count, or take the entry out of the file. Without slipway_prune, it is kept"
            yield CloudError(f"{entry.path}.group", f"group {entry.group} has a count of 0", remedy)
        if entry.address and users.setdefault(entry.address, entry.path) != entry.path:
            cause = f"{entry.address} is also the address of {users[entry.address]}"
            yield CloudError(f"{entry.path}.address", cause, "Use each address only once")
        if entry.address and (entry.network or entry.subnet):
            cause = "network and subnet say where to allocate a new floating IP, but address names an existing one"
            yield CloudError(entry.path, cause, "Remove address, or remove network and subnet")
