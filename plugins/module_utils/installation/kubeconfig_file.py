"""Writes the administrator's kubeconfig on the control node, and never replaces a file that has other content."""

from __future__ import annotations

import os
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..model.errors import CloudError
from ..options import bounded_yaml
from ..options.output_files import output_problem, write_output
from ..options.values import Invalid

try:  # noqa: SIM105
    import yaml
except ImportError:  # Ansible depends on it
    pass

KEY = "slipway_kubernetes.kubeconfig_file"
_SECTIONS = ("clusters", "contexts", "users")
_MODE = 0o600


def kubeconfig_problem(given: str, cluster: str, key: str = KEY) -> CloudError | None:
    """Return an error if the cluster's kubeconfig must not or cannot be written at this path. It writes nothing."""
    if problem := output_problem(key, given):
        return problem
    try:
        _existing(given, cluster, key)
    except CloudError as error:
        return error
    return None


def write_kubeconfig(path: str, cluster: str, endpoint: str, admin_conf: str, key: str, check_mode: bool) -> bool:
    """Write the kubeconfig, and return whether the file changes."""
    if problem := output_problem(key, path):
        raise problem
    have, want = _existing(path, cluster, key), for_administrator(admin_conf, cluster, endpoint)
    if have:
        # `kubectl config set-context --namespace` stores this, and writes the rest in its own way.
        context = have["contexts"][0].get("context")
        if isinstance(context, Mapping) and context.get("namespace"):
            want["contexts"][0]["context"]["namespace"] = context["namespace"]
        is_private = stat.S_IMODE(os.stat(Path(path).expanduser()).st_mode) == _MODE
        if is_private and all(have.get(name) == value for name, value in want.items()):
            return False
    write_output(key, path, yaml.safe_dump(want, sort_keys=False), check_mode, mode=_MODE)
    return True


def for_administrator(admin_conf: str, cluster: str, endpoint: str) -> dict[str, Any]:
    """Return the content of kubeadm's admin.conf with this endpoint, and with everything named after the cluster."""
    try:
        admin = bounded_yaml.load(admin_conf)
        authority = admin["clusters"][0]["cluster"]["certificate-authority-data"]
        user = {name: admin["users"][0]["user"][name] for name in ("client-certificate-data", "client-key-data")}
    except (Invalid, LookupError, TypeError):
        remedy = "To write it again, run this on that server: kubeadm init phase kubeconfig admin"
        raise CloudError("/etc/kubernetes/admin.conf", "it is not a kubeconfig from kubeadm", remedy) from None
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": cluster, "cluster": {"server": endpoint, "certificate-authority-data": authority}}],
        "contexts": [{"name": cluster, "context": {"cluster": cluster, "user": cluster}}],
        "current-context": cluster,
        "users": [{"name": cluster, "user": user}],
    }


def _existing(given: str, cluster: str, key: str) -> Mapping[str, Any] | None:
    """Return the kubeconfig that may be replaced, or None if the file is missing or empty. Refuse any other file."""
    remedy = "Give another path, or move that file away"
    try:
        with Path(given).expanduser().open("rb") as file:
            content = file.read(bounded_yaml.MAX_CHARACTERS + 1)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise CloudError(key, f"{given!r} exists and cannot be read ({error.strerror})", remedy) from None
    if not content.strip():
        return None
    try:
        found: Mapping[str, Any] = bounded_yaml.load(content.decode())
        names = [[entry["name"] for entry in found[section] or ()] for section in _SECTIONS]
    except (Invalid, LookupError, TypeError, ValueError):
        raise CloudError(key, f"{given!r} exists and is not a kubeconfig, so it is not replaced", remedy) from None
    if names != [[cluster]] * len(_SECTIONS):
        cause = f"{given!r} is not a kubeconfig with only the cluster, context and user {cluster!r}"
        raise CloudError(key, f"{cause}, so it is not replaced", remedy)
    return found
