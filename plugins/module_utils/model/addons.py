"""Describes what is installed after kubeadm: the pod network, the cloud's controllers and users' addons."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from json import dumps
from typing import Any

from ..on_server.nodes import taints
from .errors import CloudError

SYSTEM_NAMESPACE = "kube-system"
# Where the controllers' Deployments may run. They must not tolerate a cordon, or a drain would not move them.
CONTROL_PLANE_TOLERATIONS = [
    {"key": taints.CONTROL_PLANE, "operator": "Exists", "effect": "NoSchedule"},
    {"key": "CriticalAddonsOnly", "operator": "Exists"},
]
# A cloud-controller-manager must start before any Node is initialized or has a pod network.
CONTROLLER_TOLERATIONS = [
    *CONTROL_PLANE_TOLERATIONS,
    {"key": taints.UNINITIALIZED, "operator": "Exists", "effect": "NoSchedule"},
    {"key": taints.NOT_READY, "operator": "Exists", "effect": "NoSchedule"},
]
EVERY_TAINT = [{"operator": "Exists"}]


@dataclass(frozen=True, kw_only=True)
class ClusterFacts:
    """What addons need to know about the cluster's place in the cloud. Whatever is not known is empty."""

    name: str
    provider: str = ""
    region: str = ""
    api_host: str = ""  # the address at which the nodes reach the API
    api_port: int = 6443
    balancer_driver: str = ""  # the driver of the API's load balancer
    network_id: str = ""
    subnet_id: str = ""
    external_network_id: str = ""
    cidr: str = ""
    interface: str = ""

    @staticmethod
    def of(cluster: Mapping[str, Any], interface: str | None = None) -> ClusterFacts:
        """Read a mapping that has `cluster`, `provider`, `region`, `api` and `network`, as results have them."""
        api, network = cluster.get("api") or {}, cluster.get("network") or {}
        return ClusterFacts(
            name=cluster.get("cluster") or "",
            provider=cluster.get("provider") or "",
            region=cluster.get("region") or "",
            api_host=api.get("private_address") or api.get("address") or "",
            api_port=api.get("port") or 6443,
            balancer_driver=api.get("driver") or "",
            network_id=network.get("id") or "",
            subnet_id=network.get("subnet_id") or "",
            external_network_id=network.get("external_id") or "",
            cidr=network.get("cidr") or "",
            interface=interface or "",
        )


@dataclass(frozen=True, kw_only=True)
class Source:
    """Where one chart or manifest comes from: `url`, `reference` or `files`."""

    url: str = ""  # a file to download
    sha256: str = ""
    checksum_url: str = ""  # a file that lists the download's SHA-256, if that is not known here
    mirror_name: str = ""  # the file's name on a mirror, if it is one of upstream's
    reference: str = ""  # a chart that Helm downloads: its name in `repository`, or an oci:// URL
    repository: str = ""
    plain_http: bool = False
    files: Mapping[str, str] = field(default_factory=dict, repr=False)  # Base64 content by relative path


@dataclass(frozen=True)
class Upstream:
    """A chart or a manifest that another project publishes. The text {version} in `url` stands for a version."""

    name: str
    url: str
    checksums: Mapping[str, str] = field(default_factory=dict)  # by version
    index_url: str = ""  # the index of a chart's repository, which has the checksums of all versions

    def at(self, version: str) -> Source:
        known = self.checksums.get(version, "")
        suffix = "tgz" if self.url.endswith(".tgz") else "yaml"
        return Source(
            url=self.url.format(version=version),
            sha256=known,
            checksum_url="" if known else self.index_url,
            mirror_name=f"{self.name}-{version}.{suffix}",
        )


@dataclass(frozen=True, kw_only=True)
class Edit:
    """Changes to the workload of that `kind` which has a container named `container`. It must exist."""

    kind: str
    container: str
    image: str = ""
    env: Mapping[str, str] = field(default_factory=dict)  # each replaces a variable of the same name
    args: tuple[str, ...] = ()  # added to the container's own
    pod: Mapping[str, Any] = field(default_factory=dict)  # each replaces that key of the pod's spec
    annotations: Mapping[str, str] = field(default_factory=dict)  # of the pod


@dataclass(frozen=True, kw_only=True)
class Release:
    """One addon as it should be installed."""

    name: str
    namespace: str = SYSTEM_NAMESPACE
    version: str = ""
    chart: Source | None = None
    values: Mapping[str, Any] = field(default_factory=dict, repr=False)
    manifests: tuple[Source, ...] = ()
    edits: tuple[Edit, ...] = field(default=(), repr=False)
    objects: tuple[Mapping[str, Any], ...] = field(default=(), repr=False)  # our own, which are applied first
    wait: bool = False  # until the workloads are ready
    controller_selector: str = ""  # if it is a cloud-controller-manager, the label of its pods

    @property
    def is_helm_release(self) -> bool:
        """Helm cannot edit what a chart renders, so a chart with edits is rendered and applied as a manifest."""
        return self.chart is not None and not self.edits


@dataclass(frozen=True, kw_only=True)
class ControllerRequest:
    """What the cluster file asks of a cloud-controller-manager or a CSI driver."""

    cluster: ClusterFacts
    credentials: Mapping[str, Any] = field(repr=False)  # only those that were given
    version: str
    values: Mapping[str, Any] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Program:
    """A cloud-controller-manager or a CSI driver."""

    name: str  # of the addon
    versions: Mapping[int, str]  # the pinned version for each minor version of Kubernetes 1
    takes_chart_values: bool = True  # otherwise it is a manifest, and its values are the fields of an `Edit`
    oldest_for_private_nodes: str = ""  # an older version fails on a server without a public address


class Controllers:
    """Makes the releases of one cloud's controller and CSI driver. Each provider has a subclass in controllers.py."""

    controller: Program
    csi: Program
    credential_keys: tuple[str, ...]  # all that they can use

    def credential_problems(self, credentials: Mapping[str, Any], path: str) -> Iterator[CloudError]:
        """Yield an error for whatever they need and the credentials lack. No error quotes a value."""
        raise NotImplementedError

    def controller_release(self, request: ControllerRequest) -> Release:
        raise NotImplementedError

    def csi_release(self, request: ControllerRequest, controller: Release) -> Release:
        raise NotImplementedError


def missing_credentials(given: Mapping[str, Any], needed: tuple[str, ...], path: str) -> Iterator[CloudError]:
    """Yield one error if keys are missing."""
    if missing := [name for name in needed if not given.get(name)]:
        remedy = (
            "Add credentials that are made for this cluster. They are stored in the cluster, so they are never "
            "taken from slipway_credentials, the environment or a configuration file"
        )
        yield CloudError(path, f"the cloud's controller needs {', '.join(missing)}", remedy)


def secret(name: str, data: Mapping[str, str]) -> dict[str, Any]:
    """Return a Secret in the namespace kube-system."""
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name, "namespace": SYSTEM_NAMESPACE},
        "stringData": dict(data),
    }


def digest(data: object) -> str:
    """Return the SHA-256 of plain data."""
    return sha256(dumps(data, sort_keys=True).encode()).hexdigest()


def restart_on_change(*settings: object) -> dict[str, str]:
    """Return a pod's annotation that changes with the settings. Pods do not read a changed Secret by themselves."""
    return {"slipway.cloud/settings": digest(settings)}
