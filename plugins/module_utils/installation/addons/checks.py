"""Finds what is wrong with the addons of a cluster file, before anything is written."""

from __future__ import annotations

from collections.abc import Iterator

from ...model.errors import CloudError
from ...options.kubernetes import KEY, AddonSpec, CloudControllerSpec, KubernetesSpec
from ...providers.descriptor import CA_CERT
from ...providers.manifest_values import value_problems
from ...providers.registry import provider_named
from ..version_numbers import version_numbers
from .local_files import is_local_chart, is_url
from .releases import choices, controllers_of, given_credentials

_CONTROLLER = f"{KEY}.cloud_controller"


def addon_problems(spec: KubernetesSpec, provider: str, *, has_private_nodes: bool = False) -> list[CloudError]:
    """Return the problems that show without reading a file."""
    problems = list(_controller_problems(spec.cloud_controller, provider)) if spec.cloud_controller else []
    if spec.pod_network == "none" and (spec.pod_network_version or spec.pod_network_values):
        cause = "it is none, so pod_network_version and pod_network_values have no effect"
        problems.append(CloudError(f"{KEY}.pod_network", cause, "Remove them, or choose a pod network"))
    ours = choices(spec, provider) if spec.has_supported_version else {}
    if spec.cloud_controller and has_private_nodes and ours:
        program = controllers_of(provider).controller
        version, oldest = ours[program.name].version(None), program.oldest_for_private_nodes
        if version_numbers(version) < version_numbers(oldest):
            cause = f"version {version} of the cloud's controller cannot initialize a node that has public_ip: false"
            problems.append(CloudError(f"{_CONTROLLER}.version", cause, f"Set it to {oldest} or a later version"))
    for addon in spec.addons:
        path = f"{KEY}.addons[{addon.name}]"
        if addon.name in ours:
            cause = "pod_network or cloud_controller already installs an addon of that name"
            problems.append(CloudError(path, cause, "Give yours another name, or set the values of that one"))
        problems += _key_problems(addon, path, has_mirror=bool(spec.mirror.charts))
    return problems


def _controller_problems(want: CloudControllerSpec, provider: str) -> Iterator[CloudError]:
    cloud, credentials, path = controllers_of(provider), given_credentials(want), f"{_CONTROLLER}.credentials"
    yield from cloud.credential_problems(credentials, path)
    # The keys of other clouds are ignored, as in slipway_credentials.
    own_keys = {CA_CERT.name, *(option.name for option in provider_named(provider).credential_options)}
    for name in sorted(own_keys.intersection(credentials).difference(cloud.credential_keys)):
        remedy = f"Remove it. On {provider}, it uses only {', '.join(cloud.credential_keys)}"
        yield CloudError(f"{path}.{name}", "the cloud's controller cannot use it", remedy)
    for program, name, values in (
        (cloud.controller, "values", want.values),
        (cloud.csi, "csi_values", want.csi_values),
    ):
        if not program.takes_chart_values:
            yield from value_problems(values, f"{_CONTROLLER}.{name}")


def _key_problems(addon: AddonSpec, path: str, has_mirror: bool) -> Iterator[CloudError]:
    if bool(addon.chart) == bool(addon.manifest):
        cause = "it has both chart and manifest" if addon.chart else "it has neither chart nor manifest"
        yield CloudError(path, cause, "Give one of them")
        return
    given = addon.chart or addon.manifest or ""
    unused = {"sha256": None if is_url(given) else "only the download of an http or https URL is verified with it"}
    if addon.manifest:
        unused |= dict.fromkeys(("repository", "version", "values"), "only a chart has it")
    elif is_url(given) or is_local_chart(addon):
        unused |= dict.fromkeys(("repository", "version"), "chart already names one file or folder")
    elif given.startswith("oci://"):
        unused["repository"] = "chart already names the registry"
    elif addon.repository and "/" in given:
        yield CloudError(f"{path}.chart", "with repository, it is only the chart's name", "Remove the part up to the /")
    elif not addon.repository and not has_mirror:
        remedy = "Add repository, or set mirror.charts. For a local chart, remove version"
        yield CloudError(f"{path}.chart", "it is a name, and nothing says where to get that chart", remedy)
    for name, reason in unused.items():
        if reason and getattr(addon, name):
            yield CloudError(f"{path}.{name}", reason, "Remove it")
