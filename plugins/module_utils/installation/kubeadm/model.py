"""The cluster and its members, as the planner of the installation sees them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Literal, TypedDict

from ...model.words import natural_order
from ...on_server.etcd.health import EtcdHealth, MemberHealth
from ...options.groups import GroupSpec
from ...options.kubernetes import KubernetesSpec
from ...results.types import ApiEndpoint


class NodeState(TypedDict):
    ready: bool
    schedulable: bool
    conditions: list[str]  # those that report trouble, such as DiskPressure


class ServedCluster(TypedDict):
    """What a control-plane server's own API server and etcd member answered."""

    configuration: dict[str, Any]  # a few keys of kubeadm's ClusterConfiguration
    nodes: dict[str, str]  # the uid of each Node
    node_states: dict[str, NodeState]
    pod_network: str  # empty until the addons have been installed once
    has_join_tokens: bool
    etcd_members: list[MemberHealth] | None


class OtherInstaller(TypedDict):
    name: str
    path: str


class CertificateDates(TypedDict):
    name: str
    kind: str
    starts: int
    ends: int
    seconds_left: int


class ServerInfo(TypedDict):
    """The result of the module node_info, which documents the keys."""

    system: str
    system_name: str
    system_version: str
    machine: str
    interface: str
    resolv_conf: str
    mounts: list[str]
    required_mounts: list[str]
    grown_devices: list[str]
    other_installer: OtherInstaller | None
    state: Literal["none", "unfinished_init", "unfinished_join", "member", "left"]
    installed_as: str | None
    has_been_member: bool
    settings: dict[str, str]
    certificates: list[CertificateDates]
    certificate_names: list[str]
    needs_recovery: bool
    host_checksum: str | None
    ca_checksum: str | None
    has_etcd_data: bool
    has_kubelet_data: bool
    versions: dict[str, str | None]
    upgrade: dict[str, Any]
    stopped_static_pods: list[str]
    joined_at: int | None
    unfinished_restore: dict[str, Any] | None
    cluster: ServedCluster | None
    api_error: str | None
    etcd: EtcdHealth | None


class Step(StrEnum):
    MOUNT = "mount"
    PREPARE = "prepare"
    INIT = "init"
    CONTINUE_CONTROL_PLANE_JOIN = "continue_control_plane_join"
    JOIN_CONTROL_PLANE = "join_control_plane"
    JOIN_WORKER = "join_worker"


JOINS = frozenset((Step.CONTINUE_CONTROL_PLANE_JOIN, Step.JOIN_CONTROL_PLANE, Step.JOIN_WORKER))


@dataclass(frozen=True)
class Member:
    """A control-plane server or a worker."""

    name: str
    is_control_plane: bool
    group: GroupSpec | None  # None if its group is no longer in the cluster file
    host: str = ""  # its name in the inventory
    private_ip: str = ""
    provider_id: str = ""
    devices: Mapping[str, str] = field(default_factory=dict)  # the device of each volume
    exists: bool = True  # False, in check mode, for a server that the run would create
    info: ServerInfo | None = None  # None if it did not answer, or does not exist

    @property
    def state(self) -> str:
        """The state from node_info, or unknown for a server that did not answer."""
        if self.info:
            return self.info["state"]
        return "unknown" if self.exists else "none"

    @property
    def mounts(self) -> dict[str, str]:
        """The path of each volume that is to be mounted."""
        volumes = (self.group and self.group.volumes) or ()
        return {volume.name: volume.mount for volume in volumes if volume.mount}

    @property
    def volumes_to_mount(self) -> list[dict[str, str | None]]:
        """The option `volumes` of the module volume_mounts."""
        return [{"name": name, "device": self.devices.get(name), "mount": path} for name, path in self.mounts.items()]

    @property
    def grown_mounts(self) -> list[str]:
        grown = self.info["grown_devices"] if self.info else ()
        return [path for name, path in self.mounts.items() if self.devices.get(name) in grown]

    @property
    def has_changed_mounts(self) -> bool:
        """Whether the kubelet waits for other mounts than the cluster file has. Mounting alone does not change that."""
        return self.info is not None and set(self.info["required_mounts"]) != set(self.mounts.values())

    @property
    def missing_mounts(self) -> list[str]:
        return [path for path in self.mounts.values() if not (self.info and path in self.info["mounts"])]


@dataclass(frozen=True)
class Cluster:
    name: str
    provider: str
    spec: KubernetesSpec
    api: ApiEndpoint
    members: tuple[Member, ...]
    is_recorded: bool  # whether the cloud has the record that Kubernetes was installed
    group_names: tuple[str, ...] = ()
    other_servers: tuple[str, ...] = ()  # the names whose Node and etcd member are not the installation's to remove
    leaving_etcd_members: tuple[str, ...] = ()  # in check mode, the ids of those that the plan for the cloud removes

    @property
    def has_workers(self) -> bool:
        return any(not member.is_control_plane and (member.group or member.state != "none") for member in self.members)

    def in_order(self) -> Cluster:
        """Return the cluster with its control plane first. Two runs at the same time must choose the same server."""
        members = sorted(self.members, key=lambda member: (not member.is_control_plane, natural_order(member.name)))
        return replace(self, members=tuple(members))
