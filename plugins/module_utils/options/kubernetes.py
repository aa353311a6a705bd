"""Declares the keys of `slipway_kubernetes`, and checks them together."""

from __future__ import annotations

import copy
import ipaddress
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..model.errors import CloudError, Failures
from . import values
from .connection import Credentials
from .sections import key, overrides, read_section, section, sections

KEY = "slipway_kubernetes"
# kubeadm reads the format v1beta4 since 1.31. Debian and Ubuntu ship containerd 1.x, and 1.35 is its last Kubernetes.
OLDEST_MINOR, NEWEST_MINOR = 31, 35
_SUPPORTED = tuple(f"1.{minor}." for minor in range(OLDEST_MINOR, NEWEST_MINOR + 1))
CNI_PLUGINS_VERSION = "1.8.0"
HELM_VERSION = "4.2.0"

_UNUSABLE_RANGES = tuple(map(ipaddress.ip_network, ("0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/4")))
_boolean = values.boolean  # a class with a field named values cannot use that module
_http_url = values.url("https", "http")
_dns_label = values.matching(
    r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", "at most 63 lower-case letters, digits and dashes, with no dash at an end"
)
_release_name = values.matching(
    r"[a-z0-9]([a-z0-9-]{0,51}[a-z0-9])?", "at most 53 lower-case letters, digits and dashes, with no dash at an end"
)
_chart_version = values.matching(r"v?[0-9][0-9A-Za-z.+_-]{0,62}", "one exact version, such as 1.2.3")
_sha256 = values.matching(r"[0-9a-f]{64}", "a SHA-256 checksum of 64 lower-case hexadecimal digits")


def _program_version(value: Any) -> str:
    """Read the version of a program to download, and return it without a v."""
    found = re.fullmatch(r"[vV]?((0|[1-9][0-9]{0,2})(\.(0|[1-9][0-9]{0,2})){2})", str(value).strip())
    if not found:
        cause = f"YAML reads it as the number {value}" if isinstance(value, float) else f"it is {values.shown(value)}"
        raise values.Invalid(f"{cause}, which is not a full version", 'Give all three numbers, as in "1.2.3"')
    return found[1]


def _kubernetes_version(value: Any) -> str:
    try:
        return _program_version(value)
    except values.Invalid as error:
        remedy = 'Give all three numbers, as in "1.34.3". https://kubernetes.io/releases/ lists the newest ones'
        raise values.Invalid(error.cause, remedy) from None


def _mirror_url(value: Any) -> str:
    found = _http_url(value)
    if re.search("[?#]", found):
        raise values.Invalid("the URL has a ? or a #, so no path can be added to it", "Remove that part")
    return found


def _registry_url(value: Any) -> str:
    given = values.text(value)
    return _mirror_url(given if "://" in given else f"https://{given}")


def _chart(value: Any) -> str:
    given = values.text(value)
    if given.startswith("-"):
        raise values.Invalid("it begins with a dash", "Give a chart's name, its URL or its path")
    return values.url("https", "http", "oci")(given) if "://" in given else given


def _manifest(value: Any) -> str:
    given = str(values.secret_text(value))
    return _http_url(given) if re.fullmatch(r"\s*\w+://.*\s*", given) else given


@dataclass(frozen=True)
class MirrorSpec:
    """The keys of `slipway_kubernetes.mirror`. Each is a URL with a scheme and without a final slash."""

    binaries: str | None = key(_mirror_url)
    images: str | None = key(_registry_url)
    charts: str | None = key(_mirror_url)


@dataclass(frozen=True)
class CloudControllerSpec:
    """The keys of `slipway_kubernetes.cloud_controller`. A version of None means the pinned one."""

    credentials: Credentials = section(Credentials)
    version: str | None = key(_chart_version)
    values: Mapping[str, Any] = overrides()
    csi: bool = key(_boolean, True)
    csi_version: str | None = key(_chart_version)
    csi_values: Mapping[str, Any] = overrides()


@dataclass(frozen=True)
class AddonSpec:
    """One of the user's own charts or manifests."""

    name: str = key(_release_name, "", required=True)
    namespace: str | None = key(_dns_label)
    chart: str | None = key(_chart)  # a name in the repository, a URL or a local path
    repository: str | None = key(_http_url)
    version: str | None = key(_chart_version)
    values: Mapping[str, Any] = overrides()
    manifest: str | None = key(_manifest, secret=True)  # a URL, a local path or YAML text
    sha256: str | None = key(_sha256)  # of the file at the URL
    wait: bool = key(_boolean, False)


@dataclass(frozen=True)
class KubernetesSpec:
    """The keys of `slipway_kubernetes`."""

    version: str = key(_kubernetes_version, "", required=True)
    pod_network: str = key(values.choice("flannel", "cilium", "none"), "flannel")
    pod_network_version: str | None = key(_chart_version)
    pod_network_values: Mapping[str, Any] = overrides()
    pod_cidr: str = key(values.ipv4_cidr, "10.244.0.0/16")
    # kubeadm's own default is 10.96.0.0/12, from which one of the clouds takes the ranges of new networks.
    service_cidr: str = key(values.ipv4_cidr, "10.96.0.0/16")
    kubeconfig_file: str | None = key(values.text)
    cni_plugins_version: str = key(_program_version, CNI_PLUGINS_VERSION)
    helm_version: str = key(_program_version, HELM_VERSION)
    mirror: MirrorSpec = section(MirrorSpec)
    kubeadm: Mapping[str, Any] = overrides()
    kubelet: Mapping[str, Any] = overrides()
    kube_proxy: Mapping[str, Any] = overrides()
    containerd: Mapping[str, Any] = overrides()
    cloud_controller: CloudControllerSpec | None = section(CloudControllerSpec, switch=True)
    addons: tuple[AddonSpec, ...] = sections(AddonSpec)

    @property
    def has_supported_version(self) -> bool:
        return self.version.startswith(_SUPPORTED)


def read_kubernetes(raw: Any, path: str = KEY) -> KubernetesSpec:
    """Read a bare `slipway_kubernetes` mapping, as a role gets it, or raise all its problems together."""
    problems: list[CloudError] = []
    spec = read_section(KubernetesSpec, raw, path, problems)
    problems += kubernetes_problems(spec, path)
    if problems:
        raise Failures(problems)
    return spec


def merged(ours: Mapping[str, Any], theirs: Mapping[str, Any], *, append: Collection[str] = ()) -> dict[str, Any]:
    """Return a copy of our settings with the user's overrides.

    Mappings merge deeply. A list replaces ours, but is added to ours if its key is in `append`.
    """
    result = copy.deepcopy(dict(ours))
    for name, value in theirs.items():
        have = result.get(name)
        if isinstance(have, Mapping) and isinstance(value, Mapping):
            result[name] = merged(have, value, append=append)
        elif name in append and isinstance(have, list) and isinstance(value, list):
            result[name] = have + [copy.deepcopy(item) for item in value if item not in have]
        else:
            result[name] = copy.deepcopy(value)
    return result


def kubernetes_problems(spec: KubernetesSpec, path: str = KEY) -> Iterator[CloudError]:
    """Yield an error for each conflict between the keys of `slipway_kubernetes`."""
    if spec.version and not spec.has_supported_version:
        remedy = f"Choose a version from 1.{OLDEST_MINOR} to 1.{NEWEST_MINOR}"
        yield CloudError(f"{path}.version", f"Kubernetes {spec.version} is not supported", remedy)
    if ipaddress.ip_network(spec.pod_cidr).overlaps(ipaddress.ip_network(spec.service_cidr)):
        cause = f"pod_cidr {spec.pod_cidr} overlaps service_cidr {spec.service_cidr}"
        yield CloudError(path, cause, "Choose another range for one of them")
    for name, cidr in (("pod_cidr", spec.pod_cidr), ("service_cidr", spec.service_cidr)):
        if any(map(ipaddress.ip_network(cidr).overlaps, _UNUSABLE_RANGES)):
            yield CloudError(f"{path}.{name}", f"{cidr} has addresses that are reserved", "Choose a private range")
    if not 12 <= ipaddress.ip_network(spec.service_cidr).prefixlen <= 28:
        cause = f"kubeadm does not accept a range of the size of {spec.service_cidr}"
        yield CloudError(f"{path}.service_cidr", cause, "Choose a range from /12 to /28")
    for name, times in values.repeated(addon.name for addon in spec.addons):
        yield CloudError(f"{path}.addons[{name}]", f"it is listed {times} times", "Give each addon its own name")
