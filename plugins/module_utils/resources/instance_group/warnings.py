"""Warnings about a group's settings that are allowed, but are probably a mistake."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...model.resources import ANYWHERE
from ...options.groups import GroupSpec
from . import user_data

_NO_ADDRESS = "0.0.0.0/32"


def control_plane_warnings(servers: int) -> Iterator[str]:
    """Yield a warning if the control plane has an even number of servers."""
    if servers and servers % 2 == 0:
        yield (
            f"The control plane has {servers} servers, which is an even number. etcd needs a majority of its members, "
            f"so {servers} servers survive no more failures than {servers - 1}. Use {servers - 1} or {servers + 1}."
        )


def group_warnings(group: GroupSpec) -> Iterator[str]:
    """Yield the warnings that depend only on the group's own keys."""
    subject = f"Group {group.name}"
    yield from (f"{subject}: {text}" for text in user_data.warnings(group))
    for rule in group.rules or ():
        yield from no_address_warnings(f"A rule of group {group.name}", rule.cidrs)


def no_address_warnings(subject: str, cidrs: Sequence[str]) -> Iterator[str]:
    """Yield a warning if a list of ranges has 0.0.0.0 without /0."""
    if _NO_ADDRESS in cidrs:
        yield f"{subject} has 0.0.0.0 as a single address, which allows nobody. Write {ANYWHERE} if you mean everyone."
