"""Turns `slipway_kubernetes` into the list of releases, in the order in which they are installed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from ...model.addons import ClusterFacts, ControllerRequest, Controllers, Program, Release, Source
from ...options.kubernetes import AddonSpec, CloudControllerSpec, KubernetesSpec, MirrorSpec
from ...providers import registry
from ..version_numbers import version_numbers
from . import pod_networks
from .local_files import Files, is_url


@dataclass(frozen=True)
class Choice:
    """The version of one of the addons that this collection brings."""

    key: str  # of the cluster file
    pinned: str
    given: str | None

    def version(self, running: str | None) -> str:
        """Return the version to install. Only an upgrade lets a new pinned version replace the one that runs."""
        number = (self.given or running or self.pinned).removeprefix("v")
        return f"v{number}" if self.pinned.startswith("v") else number

    def can_replace(self, running: str, may_skip_minor: bool) -> bool:
        """Return whether an upgrade may move from the version that runs to the pinned one."""
        old, new = version_numbers(running), version_numbers(self.pinned)
        return len(old) > 1 and old < new and (may_skip_minor or new[:2] <= (old[0], old[1] + 1))


def controllers_of(provider: str) -> Controllers:
    return registry.provider_named(provider).load_capabilities().controllers


def given_credentials(controller: CloudControllerSpec) -> dict[str, Any]:
    return {name: value for name, value in asdict(controller.credentials).items() if value}


def choices(spec: KubernetesSpec, provider: str) -> dict[str, Choice]:
    """Return the addons that this collection brings, by name and in order."""
    found = {}
    if spec.pod_network != "none":
        pinned = pod_networks.VERSIONS[spec.pod_network]
        found[spec.pod_network] = Choice("pod_network_version", pinned, spec.pod_network_version)
    if want := spec.cloud_controller:
        cloud, minor = controllers_of(provider), version_numbers(spec.version)[1]
        found[cloud.controller.name] = Choice(
            "cloud_controller.version", cloud.controller.versions[minor], want.version
        )
        if want.csi:
            found[cloud.csi.name] = Choice("cloud_controller.csi_version", cloud.csi.versions[minor], want.csi_version)
    return found


def releases(
    spec: KubernetesSpec, cluster: ClusterFacts, files: Mapping[str, Files], running: Mapping[str, str]
) -> list[Release]:
    """Return the pod network, the cloud's controller, its CSI driver and the user's addons.

    `files` has the local files of each addon, and `running` has the version of each addon that is installed.
    """
    versions = {name: choice.version(running.get(name)) for name, choice in choices(spec, cluster.provider).items()}
    ours = []
    if spec.pod_network != "none":
        ours.append(pod_networks.pod_network_release(spec, cluster, versions[spec.pod_network]))
    if spec.cloud_controller:
        ours += _cloud_releases(spec.cloud_controller, cluster, versions)
    theirs = [_user_release(addon, spec.mirror, files.get(addon.name), running) for addon in spec.addons]
    return [_from_mirror(release, spec.mirror.charts) for release in [*ours, *theirs]]


def _cloud_releases(want: CloudControllerSpec, cluster: ClusterFacts, versions: Mapping[str, str]) -> list[Release]:
    cloud = controllers_of(cluster.provider)
    credentials = {name: value for name, value in given_credentials(want).items() if name in cloud.credential_keys}

    def request(program: Program, values: Mapping[str, Any]) -> ControllerRequest:
        version = versions[program.name]
        return ControllerRequest(cluster=cluster, credentials=credentials, version=version, values=values)

    controller = cloud.controller_release(request(cloud.controller, want.values))
    return (
        [controller, cloud.csi_release(request(cloud.csi, want.csi_values), controller)] if want.csi else [controller]
    )


def _user_release(addon: AddonSpec, mirror: MirrorSpec, files: Files | None, running: Mapping[str, str]) -> Release:
    given, version = addon.chart or addon.manifest or "", addon.version or ""
    if files:
        source = Source(files=files)
    elif is_url(given):
        source = Source(url=given, sha256=addon.sha256 or "")
    elif addon.repository or given.startswith("oci://"):
        is_on_mirror = mirror.images == f"http://{urlsplit(given).netloc}"
        source = Source(reference=given, repository=addon.repository or "", plain_http=is_on_mirror)
        if ":" not in given.rpartition("/")[2]:  # otherwise its tag or its digest is the version
            version = version or running.get(addon.name, "")
    else:
        source = Source(mirror_name=f"{given}-{version}.tgz")
    namespace = addon.namespace or "default"
    release = Release(name=addon.name, namespace=namespace, version=version, wait=addon.wait)
    if addon.chart:
        return replace(release, chart=source, values=addon.values)
    objects = ({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}},) if addon.namespace else ()
    return replace(release, manifests=(source,), objects=objects)


def _from_mirror(release: Release, mirror: str | None) -> Release:
    """Return the release with upstream's files taken from the mirror, where each has its checksum beside it."""

    def moved(source: Source) -> Source:
        if source.mirror_name:
            source = replace(source, url=f"{mirror}/{source.mirror_name}", sha256="")
        if source.url.startswith(f"{mirror}/") and not source.sha256:
            source = replace(source, checksum_url=f"{source.url}.sha256")
        return source

    if not mirror:
        return release
    return replace(
        release, chart=release.chart and moved(release.chart), manifests=tuple(map(moved, release.manifests))
    )
