"""The options of the dns_record module."""

from __future__ import annotations

from dataclasses import dataclass

from .. import values
from ..cluster_file import ApiSpec
from ..sections import key, section


@dataclass(frozen=True)
class DnsRecordOptions:
    cluster: str = key(values.cluster_name, "", required=True)
    state: str = key(values.text, "present")
    name: str | None = key(values.dns_name)
    zone: str | None = key(values.dns_name)
    addresses: tuple[str, ...] | None = key(values.list_of(values.address))
    ttl: int | None = key(values.integer(60, 604800))
    api: ApiSpec | None = section(ApiSpec, optional=True)
    load_balancer: str | None = key(values.text)
