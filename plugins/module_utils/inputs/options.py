"""What the modules for one resource are asked for. `cluster_plan` builds the same values from the cluster file."""

from __future__ import annotations

from dataclasses import dataclass

from ..core.model import Role
from . import values
from .cluster_file import ApiSpec, NetworkSpec
from .groups import GroupSpec, role
from .sections import key, section, sections

_texts = values.list_of(values.text)
_cidrs = values.list_of(values.cidr)


@dataclass(frozen=True)
class NetworkOptions(NetworkSpec):
    cluster: str = key(values.cluster_name, "", required=True)
    state: str = key(values.text, "present")


@dataclass(frozen=True)
class FirewallOptions:
    cluster: str = key(values.cluster_name, "", required=True)
    state: str = key(values.text, "present")
    network: str | None = key(values.text)
    subnet: str | None = key(values.text)
    pod_cidrs: tuple[str, ...] | None = key(_cidrs)
    ssh_allowed_cidrs: tuple[str, ...] | None = key(_cidrs)
    api: ApiSpec | None = section(ApiSpec, optional=True)
    groups: tuple[GroupSpec, ...] | None = sections(GroupSpec, None)


@dataclass(frozen=True)
class ProtectionOptions:
    cluster: str = key(values.cluster_name, "", required=True)
    protected: bool = key(values.boolean, False, required=True)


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
    protocol: str | None = key(values.choice("tcp", "udp", "http"))
    algorithm: str | None = key(values.choice("round_robin", "least_connections", "source_ip", "source_ip_port"))
    proxy_protocol: bool | None = key(values.boolean)
    allowed_cidrs: tuple[str, ...] | None = key(_cidrs)
    health_check: HealthCheckSpec = section(HealthCheckSpec)


@dataclass(frozen=True)
class TargetsSpec:
    role: Role | None = key(role)
    groups: tuple[str, ...] = key(_texts, ())
    servers: tuple[str, ...] = key(_texts, ())
    addresses: tuple[str, ...] = key(values.list_of(values.address), ())


@dataclass(frozen=True)
class BalancerOptions:
    cluster: str = key(values.cluster_name, "")
    state: str = key(values.text, "present")
    name: str = key(values.text, "", required=True)
    network: str | None = key(values.text)
    subnet: str | None = key(values.text)
    public: bool | None = key(values.boolean)
    address: str | None = key(values.address)
    size: str | None = key(values.text)
    driver: str | None = key(values.text)
    zone: str | None = key(values.text)
    tags: tuple[str, ...] | None = key(_texts)
    keep_address: bool = key(values.boolean, False)
    adopt: bool = key(values.boolean, False)
    admit_cluster: bool = key(values.boolean, False)
    listeners: tuple[ListenerSpec, ...] | None = sections(ListenerSpec, None)
    targets: TargetsSpec | None = section(TargetsSpec, optional=True)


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


@dataclass(frozen=True)
class DnsRecordOptions:
    cluster: str = key(values.cluster_name, "", required=True)
    state: str = key(values.text, "present")
    name: str | None = key(values.dns_name)
    zone: str | None = key(values.dns_name)
    addresses: tuple[str, ...] | None = key(values.list_of(values.address))
    ttl: int | None = key(values.integer(60, 604800))
    api: ApiSpec | None = section(ApiSpec, optional=True)
