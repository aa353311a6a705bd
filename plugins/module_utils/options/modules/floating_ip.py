"""The options of the floating_ip module."""

from __future__ import annotations

from dataclasses import dataclass

from .. import values
from ..sections import key


@dataclass(frozen=True)
class FloatingIPOptions:
    cluster: str = key(values.cluster_name, "")
    state: str = key(values.text, "present")
    name: str | None = key(values.resource_name)
    address: str | None = key(values.address)
    server: str | None = key(values.text)
    load_balancer: str | None = key(values.text)
    port: str | None = key(values.text)
    network: str | None = key(values.text)
    subnet: str | None = key(values.text)
    fixed_address: str | None = key(values.address)
    move: bool = key(values.boolean, False)
