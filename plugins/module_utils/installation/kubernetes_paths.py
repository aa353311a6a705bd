"""Finds the paths in `slipway_kubernetes`.

A key's name alone does not show them, because a chart's values may have any keys, and `chart` may be a name or a URL.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any

from ..options import values
from ..options.cluster_file import PREFIX
from ..options.kubernetes import KEY, AddonSpec
from .addons.local_files import is_local_chart, is_local_manifest

KUBECONFIG_FILE = "kubeconfig_file"
Convert = Callable[[str, str], str]  # takes a key's name and its path, and returns the new path


def with_paths(section: Any, convert: Convert) -> Any:
    """Return the value of `slipway_kubernetes` with each path converted. Whatever has a wrong form stays as it is."""
    if not isinstance(section, Mapping):
        return section
    result = _converted(section, KUBECONFIG_FILE, convert)
    if isinstance(addons := section.get("addons"), list | tuple):
        result["addons"] = [_addon(addon, convert) for addon in addons]
    elif addons:
        result["addons"] = _addon(addons, convert)
    controller = section.get("cloud_controller")
    credentials = controller.get("credentials") if isinstance(controller, Mapping) else None
    if isinstance(credentials, Mapping) and "-----BEGIN" not in _text(credentials, "ca_cert"):
        result["cloud_controller"] = {**(controller or {}), "credentials": _converted(credentials, "ca_cert", convert)}
    return result


def with_default_kubeconfig(file: Mapping[str, Any]) -> dict[str, Any]:
    """Return the file with the kubeconfig's default path, which starts at Ansible's current directory."""
    section, cluster = file.get(KEY), _text(file, f"{PREFIX}cluster")
    if not (section and isinstance(section, Mapping) and cluster and values.is_empty(section.get(KUBECONFIG_FILE))):
        return dict(file)
    return {**file, KEY: {**section, KUBECONFIG_FILE: os.path.join(os.getcwd(), f"{cluster}.kubeconfig")}}


def _addon(addon: Any, convert: Convert) -> Any:
    if not isinstance(addon, Mapping):
        return addon
    spec = AddonSpec(
        chart=_text(addon, "chart"),
        repository=_text(addon, "repository"),
        version=_text(addon, "version"),
        manifest=_text(addon, "manifest"),
    )
    addon = _converted(addon, "chart", convert) if is_local_chart(spec) else addon
    return _converted(addon, "manifest", convert) if is_local_manifest(spec) else addon


def _converted(section: Mapping[str, Any], name: str, convert: Convert) -> dict[str, Any]:
    path = _text(section, name)
    return {**section, name: convert(name, path)} if path and "\n" not in path else dict(section)


def _text(section: Mapping[str, Any], name: str) -> str:
    """Return a key's value as the modules read it, or "" if it is not text."""
    value = section.get(name)
    return str(value).strip() if isinstance(value, str | int) and not isinstance(value, bool) else ""
