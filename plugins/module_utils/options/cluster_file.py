"""Declares the keys of the cluster file, which are the `slipway_` variables, and checks them together."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..model.errors import CloudError
from ..model.resources import Role
from . import values
from .connection import Credentials
from .groups import GroupSpec, amount, group_problems
from .kubernetes import KubernetesSpec, kubernetes_problems
from .load_balancers import LoadBalancerSpec, load_balancer_problems
from .modules.floating_ip_entries import FloatingIPSpec, floating_ip_problems
from .prices import PricesSpec
from .roll_step import SHIPPED_LEAVE_TASKS, leave_tasks_file, tasks_file
from .sections import key, read_section, section, sections

PREFIX = "slipway_"
_cidrs = values.list_of(values.cidr)
DEFAULT_WAIT_SECONDS = 600  # for a drain, and for a new Node to become Ready


def read_path_or_content(value: Any) -> str | Mapping[str, Any]:
    """Read a path, or a file's content as text or as a mapping. No message quotes it."""
    return value if isinstance(value, Mapping) else values.secret_text(value)


def _password(value: Any) -> str:
    """Read a password exactly as it is given. No message quotes it."""
    if not isinstance(value, str):
        raise values.Invalid(f"it is {values.kind_of(value)}, where text is expected", "Quote it")
    return value


@dataclass(frozen=True)
class NetworkSpec:
    """The keys of `slipway_network`."""

    cidr: str | None = key(values.ipv4_cidr)
    external: str | None = key(values.text)
    dns_servers: tuple[str, ...] | None = key(values.list_of(values.address))
    mtu: int | None = key(values.integer(576, 9216))
    pod_cidrs: tuple[str, ...] = key(_cidrs, ())
    existing: str | None = key(values.text)
    subnet: str | None = key(values.text)
    router: str | None = key(values.text)
    direct: bool = key(values.boolean, False)
    trust_subnet: bool | None = key(values.boolean)


@dataclass(frozen=True)
class ApiSpec:
    """The keys of `slipway_api`."""

    port: int = key(values.port, 6443)
    allowed_cidrs: tuple[str, ...] = key(_cidrs, ())
    public: bool = key(values.boolean, True)
    load_balancer: bool = key(values.boolean, True)
    size: str | None = key(values.text)
    zone: str | None = key(values.text)
    driver: str | None = key(values.text)
    address: str | None = key(values.address)
    idle_timeout: int | None = key(values.seconds)
    dns_name: str | None = key(values.dns_name)
    dns_zone: str | None = key(values.dns_name)


@dataclass(frozen=True)
class SshSpec:
    """The keys of `slipway_ssh`."""

    public_key: str | None = key(values.public_key)
    private_key_file: str | None = key(values.text)
    user: str | None = key(values.user_name)
    allowed_cidrs: tuple[str, ...] = key(_cidrs, ())


@dataclass(frozen=True)
class ClusterFile:
    """The `slipway_` variables, without their prefix."""

    cluster: str = key(values.cluster_name, "", required=True)
    provider: str = key(values.provider, "")
    region: str | None = key(values.text)
    network: NetworkSpec = section(NetworkSpec)
    api: ApiSpec = section(ApiSpec)
    ssh: SshSpec = section(SshSpec)
    groups: tuple[GroupSpec, ...] = sections(GroupSpec)
    load_balancers: tuple[LoadBalancerSpec, ...] = sections(LoadBalancerSpec)
    floating_ips: tuple[FloatingIPSpec, ...] = sections(FloatingIPSpec)
    kubernetes: KubernetesSpec | None = section(KubernetesSpec, optional=True)
    credentials: Credentials = section(Credentials)
    kubeconfig: str | Mapping[str, Any] | None = key(read_path_or_content, secret=True)
    kube_context: str | None = key(values.text)
    timeout: int | None = key(values.seconds)
    protected: bool | None = key(values.boolean)
    prices: PricesSpec | None = section(PricesSpec, optional=True)

    # How to carry a plan from one run to the next.
    save_plan: str | None = key(values.text)
    approved_plan: str | Mapping[str, Any] | None = key(read_path_or_content, secret=True)

    # How to provision.
    prune: bool = key(values.boolean, False)
    shrink_control_plane: bool = key(values.boolean, False)
    renew_certificates: bool = key(values.boolean, False)

    wait_for_ssh: bool = key(values.boolean, False)
    inventory_file: str | None = key(values.text)

    # How to roll. Scaling down drains too.
    drain_timeout: int = key(values.seconds, DEFAULT_WAIT_SECONDS)
    ready_timeout: int = key(values.seconds, DEFAULT_WAIT_SECONDS)
    max_surge: str | None = key(amount)
    max_unavailable: str | None = key(amount)
    roll_control_plane: bool = key(values.boolean, False)
    roll_groups: tuple[str, ...] = key(values.list_of(values.text), ())
    roll_without_drain: bool = key(values.boolean, False)
    roll_spread_zones: bool = key(values.boolean, False)
    etcd_handled: bool = key(values.boolean, False)
    join_tasks: str | None = key(tasks_file)
    leave_tasks: str | None = key(leave_tasks_file)

    # How to back up and restore.
    backup_file: str | None = key(values.text)
    backup_password: str | None = key(_password, secret=True)

    # The least serious finding for which status.yml fails.
    status_fail_on: str = key(values.choice("problem", "warning", "difference", "never"), "problem")

    # How to audit.
    audit_file: str | None = key(values.text)

    # How to tear down.
    confirm: str | None = key(values.text)
    keep: tuple[str, ...] = key(values.list_of(values.text), ())
    delete_data_volumes: bool = key(values.boolean, False)
    kubernetes_name: str | None = key(values.text)
    subnet: str | None = key(values.text)

    @property
    def kubeconfig_file(self) -> str | None:
        """The path to which the installed cluster's kubeconfig is written, or None without slipway_kubernetes."""
        return (self.kubernetes.kubeconfig_file or f"{self.cluster}.kubeconfig") if self.kubernetes else None


def read_cluster_file(variables: Mapping[str, Any], problems: list[CloudError]) -> ClusterFile:
    return read_section(ClusterFile, variables, "", problems, PREFIX)


def rolling_problems(file: ClusterFile) -> Iterator[CloudError]:
    """Yield the errors that prevent a roll with this file."""
    yield from provisioning_problems(file)
    for name, path in (("join_tasks", file.join_tasks), ("leave_tasks", file.leave_tasks)):
        if path and path not in SHIPPED_LEAVE_TASKS and not os.path.isfile(path):
            yield CloudError(PREFIX + name, f"there is no file {os.path.basename(path)!r} there", "Check the path")


def provisioning_problems(file: ClusterFile) -> Iterator[CloudError]:
    """Yield the errors that prevent building a cluster from this file. Teardown does not check these."""
    yield from group_problems(file.groups)
    if file.kubernetes:
        yield from kubernetes_problems(file.kubernetes)
    control_plane = sum(group.wanted_count for group in file.groups if group.role is Role.CONTROL_PLANE)
    if not control_plane:
        remedy = "Give one group role: control_plane and a count of 1 or more"
        yield CloudError("slipway_groups", "the cluster has no control plane", remedy)
    api = file.api
    yield from load_balancer_problems(file.cluster, file.load_balancers, file.groups, api.dns_name, api.address)
    used_addresses = {api.address: "slipway_api"} | {entry.address: entry.path for entry in file.load_balancers}
    yield from floating_ip_problems(file.floating_ips, file.groups, used_addresses)
    if not api.load_balancer:
        if control_plane > 1:
            cause = f"load_balancer is false, but the control plane has {control_plane} servers"
            yield CloudError("slipway_api", cause, "Use one server, or a load balancer")
        for name in ("size", "zone", "driver", "address", "idle_timeout"):
            if getattr(api, name):
                cause = "it is for the load balancer, but load_balancer is false"
                yield CloudError(f"slipway_api.{name}", cause, "Remove this key, or set load_balancer to true")
    if api.dns_zone and not api.dns_name:
        yield CloudError("slipway_api.dns_zone", "there is no dns_name to put in it", "Add dns_name")
