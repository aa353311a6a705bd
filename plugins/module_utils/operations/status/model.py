"""The data that status.yml returns. docs/operate/status.md describes it."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import TypedDict

from ...installation.kubeadm.model import CertificateDates, NodeState
from ...on_server.etcd.health import EtcdHealth
from ...results.types import CloudDifferences


class Level(StrEnum):
    """How serious a finding is. The most serious comes first."""

    PROBLEM = "problem"
    WARNING = "warning"
    DIFFERENCE = "difference"


@dataclass(frozen=True)
class Finding:
    level: Level
    text: str
    playbook: str | None = None  # the one that corrects it
    variables: dict[str, str] = field(default_factory=dict)  # those that the playbook needs for that


@dataclass(frozen=True)
class ControlNode:
    """What the control node has found without SSH."""

    kubeconfig: CertificateDates | None = None
    api_problem: str | None = None  # empty if the API has answered, and None if it was not asked


class CertificateStatus(TypedDict):
    name: str
    ends: str
    days_left: int


class ServerStatus(TypedDict):
    name: str
    role: str
    status: str  # in the cloud
    state: str  # from node_info, or unknown
    node: NodeState | None
    kubelet: str | None
    api_server: str | None
    certificate: CertificateStatus | None  # the one that ends first, apart from the authorities


class Versions(TypedDict):
    file: str
    cluster: str | None


class FindingEntry(TypedDict):
    level: str
    text: str
    playbook: str | None
    variables: dict[str, str]


class Status(TypedDict):
    healthy: bool
    matches_file: bool
    protected: bool
    api: str | None
    api_reachable: bool | None
    versions: Versions
    servers: list[ServerStatus]
    etcd: EtcdHealth | None
    authority: CertificateStatus | None
    kubeconfig: CertificateStatus | None
    cloud: CloudDifferences
    findings: list[FindingEntry]
