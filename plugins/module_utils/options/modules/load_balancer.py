"""The options of the load_balancer module."""

from __future__ import annotations

from dataclasses import dataclass

from ...model.resources import Role
from .. import values
from ..groups import role
from ..sections import key, section, sections
from .pem import Pem, read_pem

_texts = values.list_of(values.text)
_cidrs = values.list_of(values.cidr)


def _certificate_name(value: object) -> str:
    """Read a DNS name, which may begin with a wildcard."""
    name = values.text(value)
    return f"*.{values.dns_name(name[2:])}" if name.startswith("*.") else values.dns_name(name)


@dataclass(frozen=True)
class HealthCheckSpec:
    protocol: str | None = key(values.choice("tcp", "http", "https", "udp"))
    path: str | None = key(values.matching(r"/[!-~]{0,254}", "a path that begins with /, without spaces"))
    interval: int | None = key(values.integer(1, 3600))
    timeout: int | None = key(values.integer(1, 3600))
    retries: int | None = key(values.integer(1, 10))


@dataclass(frozen=True)
class ListenerSpec:
    port: int = key(values.port, 0, required=True)
    target_port: int | None = key(values.port)
    protocol: str | None = key(values.choice("tcp", "udp", "http", "https"))
    algorithm: str | None = key(values.choice("round_robin", "least_connections", "source_ip", "source_ip_port"))
    proxy_protocol: bool | None = key(values.boolean)
    allowed_cidrs: tuple[str, ...] | None = key(_cidrs)
    health_check: HealthCheckSpec = section(HealthCheckSpec)
    # The certificate is a secret too, because its file may also hold the key.
    certificate: Pem | None = key(read_pem, secret=True)
    private_key: Pem | None = key(read_pem, secret=True)
    lets_encrypt: tuple[str, ...] | None = key(values.list_of(_certificate_name))
    idle_timeout: int | None = key(values.seconds)
    sticky_sessions: bool | None = key(values.boolean)
    redirect_to_https: bool | None = key(values.boolean)


@dataclass(frozen=True)
class TargetsSpec:
    role: Role | None = key(role)
    groups: tuple[str, ...] = key(_texts, ())
    servers: tuple[str, ...] = key(_texts, ())
    addresses: tuple[str, ...] = key(values.list_of(values.address), ())


@dataclass(frozen=True)
class LoadBalancerOptions:
    cluster: str = key(values.cluster_name, "")
    state: str = key(values.text, "present")
    name: str = key(values.text, "", required=True)
    network: str | None = key(values.text)
    subnet: str | None = key(values.text)
    external: str | None = key(values.text)
    public: bool | None = key(values.boolean)
    address: str | None = key(values.address)
    size: str | None = key(values.text)
    driver: str | None = key(values.text)
    zone: str | None = key(values.text)
    tags: tuple[str, ...] | None = key(_texts)
    keep_address: bool = key(values.boolean, False)
    adopt: bool = key(values.boolean, False)
    admit_cluster: bool = key(values.boolean, False)
    from_file: bool = key(values.boolean, False)
    defer_lets_encrypt: bool = key(values.boolean, False)
    listeners: tuple[ListenerSpec, ...] | None = sections(ListenerSpec, None)
    targets: TargetsSpec | None = section(TargetsSpec, optional=True)
