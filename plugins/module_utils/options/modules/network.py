"""The options of the network module."""

from __future__ import annotations

from dataclasses import dataclass

from .. import values
from ..cluster_file import NetworkSpec
from ..sections import key


@dataclass(frozen=True)
class NetworkOptions(NetworkSpec):
    cluster: str = key(values.cluster_name, "", required=True)
    state: str = key(values.text, "present")
    nat_gateway: bool | None = key(values.boolean)
    ssh_allowed_cidrs: tuple[str, ...] | None = key(values.list_of(values.ipv4_cidr))
    ssh_public_key: str | None = key(values.public_key)

    @property
    def has_bastion_options(self) -> bool:
        return bool(self.ssh_allowed_cidrs or self.ssh_public_key)
