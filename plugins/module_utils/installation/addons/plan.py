"""Compares the addons of a cluster file with what the cluster has, and decides which ones to apply."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ...model.addons import ClusterFacts, Release, Source, digest
from ...model.errors import CloudError, Failures
from ...options.kubernetes import KEY, KubernetesSpec
from .local_files import Files
from .releases import choices, given_credentials, releases


@dataclass(frozen=True)
class Installed:
    """What on_server/addons/record.py has observed. It is empty for a new cluster."""

    pod_network: str = ""
    addons: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # the record's entries
    helm_releases: list[Mapping[str, Any]] = field(default_factory=list)
    object_counts: Mapping[str, int] = field(default_factory=dict)

    def helm_release(self, name: str, namespace: str) -> Mapping[str, Any]:
        return next((one for one in self.helm_releases if (one["name"], one["namespace"]) == (name, namespace)), {})

    def exists(self, name: str) -> bool:
        """Return whether anything is left of a recorded addon."""
        entry = self.addons[name]
        if entry["is_helm_release"]:
            return bool(self.helm_release(name, entry["namespace"]))
        return bool(self.object_counts.get(name))

    def version(self, name: str, namespace: str) -> str:
        """Return the version that runs, which is Helm's if someone else has changed the release."""
        entry, release = self.addons.get(name, {}), self.helm_release(name, namespace)
        is_recorded = release.get("revision") == entry.get("revision")
        if release and not is_recorded and (release["status"] == "deployed" or not entry.get("version")):
            return str(release["version"])
        return str(entry.get("version", "")) if release or self.object_counts.get(name) else ""


@dataclass(frozen=True)
class AddonPlan:
    """`steps` holds secrets. It is the input of on_server/addons/install.py, and each step has one of the `lines`."""

    steps: list[dict[str, Any]] = field(repr=False)
    lines: list[str]
    notices: list[str]
    changed: bool


def plan_addons(
    spec: KubernetesSpec, cluster: ClusterFacts, files: Mapping[str, Files], installed: Installed, upgrade: bool = False
) -> AddonPlan:
    """Return the steps that bring the cluster's addons to the cluster file, or raise what forbids that."""
    running = {one.name: installed.version(one.name, one.namespace) for one in releases(spec, cluster, files, {})}
    for name, choice in choices(spec, cluster.provider).items() if upgrade else ():
        if choice.can_replace(running[name], may_skip_minor=name != spec.pod_network):
            running[name] = choice.pinned
    wanted = releases(spec, cluster, files, running)
    if problems := list(_refusals(spec, wanted, installed)):
        raise Failures(problems)
    steps, lines = [], []
    notices: list[str] = []
    for release in wanted:
        if line := _change(release, installed):
            steps.append(step_of(release, spec))
            lines.append(line)
            notices += _unverified(release)
    if not steps and not installed.pod_network:
        lines.append(f"+ record in the cluster that pod_network is {spec.pod_network}")
    notices += _kept_versions(spec, cluster.provider, wanted)
    notices += _left_behind(wanted, installed)
    return AddonPlan(steps, lines, notices, changed=bool(lines))


def new_cluster_lines(spec: KubernetesSpec, provider: str) -> list[str]:
    """Return the lines of the plan for a cluster that does not exist yet."""
    versions = {name: choice.version(None) for name, choice in choices(spec, provider).items()}
    versions |= {addon.name: addon.version or "" for addon in spec.addons}
    return [_install_line(name, version) for name, version in versions.items()]


def step_of(release: Release, spec: KubernetesSpec) -> dict[str, Any]:
    return {
        **asdict(release),
        "is_helm_release": release.is_helm_release,
        "digest": _digest(release),
        "kubernetes_version": spec.version,
        "secrets": sorted(set(_secrets(spec))),
    }


def pod_network_problems(spec: KubernetesSpec, installed: str) -> Iterator[CloudError]:
    """Yield an error if the cluster has another pod network than its file."""
    if installed not in ("", spec.pod_network):
        cause = f"it is {spec.pod_network}, but the cluster was installed with {installed}, and that cannot be changed"
        yield CloudError(f"{KEY}.pod_network", cause, f"Set it to {installed}, or build a new cluster")


def _refusals(spec: KubernetesSpec, wanted: list[Release], installed: Installed) -> Iterator[CloudError]:
    yield from pod_network_problems(spec, installed.pod_network)
    for release in wanted:
        entry, subject = installed.addons.get(release.name), f"Addon {release.name}"
        if entry and installed.exists(release.name):
            remedy = "Remove it from the cluster first, or give the new addon another name"
            if entry["is_helm_release"] != release.is_helm_release:
                yield CloudError(subject, "it cannot change between a chart and a manifest", remedy)
            elif entry["namespace"] != release.namespace:
                yield CloudError(subject, f"it cannot move from the namespace {entry['namespace']}", remedy)
        status = installed.helm_release(release.name, release.namespace).get("status", "")
        if release.is_helm_release and status.startswith("pending") and (not entry or entry["digest"]):
            command = f"helm {'uninstall' if status == 'pending-install' else 'rollback'} -n {release.namespace}"
            remedy = f"Wait until it has ended. If it was interrupted, run `{command} {release.name}`"
            yield CloudError(subject, f"someone else's helm command has left it in the state {status}", remedy)


def _change(release: Release, installed: Installed) -> str | None:
    """Return the line that says why the release must be applied, or None if it is right."""
    name, entry = release.name, installed.addons.get(release.name)
    helm = installed.helm_release(name, release.namespace) if release.is_helm_release else {}
    running = installed.version(name, release.namespace)
    if entry and not entry["digest"]:
        reason = "an earlier run did not finish it"
    elif not helm and (not entry or release.is_helm_release or entry["is_helm_release"]):
        return _install_line(name, release.version)
    elif not entry:
        reason = "a Helm release of that name exists, and gets the values of the cluster file"
    elif release.version and running and release.version.removeprefix("v") != running.removeprefix("v"):
        reason = f"its version changes from {running} to {release.version}"
    elif entry["digest"] != _digest(release):
        reason = "its values or its files have changed"
    elif helm and (helm["status"], helm["revision"]) != ("deployed", entry["revision"]):
        reason = "someone has changed it with helm"
    elif not helm and installed.object_counts.get(name, 0) < len(entry["objects"]):
        reason = "some of its objects are missing"
    else:
        return None
    return f"~ update addon {name}: {reason}"


def _install_line(name: str, version: str) -> str:
    return f"+ install addon {name} {version}".strip()


def _digest(release: Release) -> str:
    """Return a digest of all that decides the addon's objects. Where upstream's files come from does not."""

    def content(source: Source) -> Source:
        if source.mirror_name:
            return Source(mirror_name=source.mirror_name)
        return replace(source, checksum_url="", plain_http=False)

    chart, manifests = release.chart and content(release.chart), tuple(map(content, release.manifests))
    release = replace(release, chart=chart, manifests=manifests, version="", wait=False)
    # Empty fields are left out, so that a field which is added later changes no digest.
    return digest(asdict(release, dict_factory=lambda fields: {name: value for name, value in fields if value}))


def _secrets(spec: KubernetesSpec) -> Iterator[str]:
    yield from _texts([spec.pod_network_values, *(addon.values for addon in spec.addons)])
    if want := spec.cloud_controller:
        yield from _texts([given_credentials(want), want.values, want.csi_values])


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
    elif isinstance(value, str) or (isinstance(value, int | float) and abs(value) >= 1000):
        yield str(value)


def _unverified(release: Release) -> Iterator[str]:
    sources = [source for source in (release.chart, *release.manifests) if source]
    if any(source.mirror_name and not source.sha256 and not source.checksum_url for source in sources):
        yield f"No checksum is known for version {release.version} of addon {release.name}. Only HTTPS protects it."


def _kept_versions(spec: KubernetesSpec, provider: str, wanted: list[Release]) -> Iterator[str]:
    versions = {release.name: release.version for release in wanted}
    for name, choice in choices(spec, provider).items():
        if not choice.given and versions[name] != choice.pinned:
            yield (
                f"Addon {name} stays at version {versions[name]}, although a new cluster would get {choice.pinned}. "
                f"To choose a version, set {KEY}.{choice.key}."
            )


def _left_behind(wanted: list[Release], installed: Installed) -> Iterator[str]:
    for name in sorted(installed.addons.keys() - {release.name for release in wanted}):
        entry = installed.addons[name]
        if installed.exists(name):
            how = f"run `helm uninstall -n {entry['namespace']} {name}`"
            how = how if entry["is_helm_release"] else "delete its objects with kubectl"
            yield f"Addon {name} is no longer in the cluster file, and stays in the cluster. To remove it, {how}."
