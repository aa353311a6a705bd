"""Reads the versions of Kubernetes on a server, and the record of its last upgrade."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..files import read_json
from . import progress, static_pods
from .programs import ServerError, output_of

PROGRAMS = Path("/usr/local/bin")
UPGRADE_FILE = progress.OWN_FOLDER / "upgrade.json"
_VERSION = r"v([0-9]+\.[0-9]+\.[0-9]+)"


def read_versions() -> dict[str, str | None]:
    """Return `versions` for the module node_info."""
    kubelet = _printed(PROGRAMS / "kubelet", "--version")
    image = re.search(rf"^ *image: .*:{_VERSION}", static_pods.manifest(static_pods.API_SERVER) or "", re.MULTILINE)
    return {
        "kubeadm": _printed(PROGRAMS / "kubeadm", "version", "--output=short"),
        "kubelet": kubelet,
        "running_kubelet": kubelet and _running_kubelet(kubelet),
        "api_server": image[1] if image else None,
    }


def read_upgrade() -> dict[str, Any]:
    """Return the `version` of the last upgrade that was begun here, and whether it has `finished`."""
    with suppress(ValueError):
        return read_json(UPGRADE_FILE) or {}
    return {}


def _printed(program: Path, *arguments: str) -> str | None:
    with suppress(ServerError):
        if found := re.search(_VERSION, output_of([str(program), *arguments])):
            return found[1]
    return None


def _running_kubelet(installed: str) -> str | None:
    with suppress(ServerError, OSError):
        process = output_of(["systemctl", "show", "--property=MainPID", "--value", "kubelet"]).strip()
        program = Path("/proc", process, "exe")
        return installed if os.path.samefile(program, PROGRAMS / "kubelet") else _printed(program, "--version")
    return None
