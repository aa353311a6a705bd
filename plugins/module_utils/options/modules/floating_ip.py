"""The options of the floating_ip module."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .. import values
from ..sections import key


def _address_or_prefix(value: Any) -> str:
    """Read an address, or an IPv6 prefix, which some clouds route to a server as one floating IP."""
    given = values.text(value)
    return values.cidr(value) if ":" in given and "/" in given else values.address(value)


@dataclass(frozen=True)
class FloatingIPOptions:
    cluster: str = key(values.cluster_name, "")
    state: str = key(values.text, "present")
    name: str | None = key(values.resource_name)
    address: str | None = key(_address_or_prefix)
    server: str | None = key(values.text)
    load_balancer: str | None = key(values.text)
    port: str | None = key(values.text)
    network: str | None = key(values.text)
    subnet: str | None = key(values.text)
    fixed_address: str | None = key(values.address)
    move: bool = key(values.boolean, False)
    group: str | None = key(values.short_name)
    from_file: bool = key(values.boolean, False)
