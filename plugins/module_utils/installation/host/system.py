"""Decides whether Kubernetes can be installed on a server's operating system and processor."""

from __future__ import annotations

from ...model.errors import CloudError
from ..version_numbers import version_numbers

_OLDEST = {"debian": (12,), "ubuntu": (22, 4)}
_ARCHITECTURES = {"x86_64": "amd64", "amd64": "amd64", "aarch64": "arm64", "arm64": "arm64"}
_SUPPORTED = "Debian 12 or later, or Ubuntu 22.04 or later"


def system_problem(host: str, system: str, version: str, name: str, machine: str) -> CloudError | None:
    """Return why this server is not supported, if it is not.

    `system`, `version` and `name` are ID, VERSION_ID and PRETTY_NAME of /etc/os-release. `machine` is `uname -m`.
    """
    numbers = version_numbers(version)
    # Debian's testing and unstable releases have no number.
    if system not in _OLDEST or (numbers and numbers < _OLDEST[system]):
        found = name or f"{system} {version}".strip() or "an unknown system"
        cause = f"it runs {found}, but Kubernetes is installed only on {_SUPPORTED}"
        return CloudError(f"Server {host}", cause, "Replace the server with one that has such an image")
    if machine not in _ARCHITECTURES:
        cause = f"its processor is {machine or 'unknown'}, but Kubernetes is installed only on amd64 and arm64"
        return CloudError(f"Server {host}", cause, "Replace the server with one of another size")
    return None


def architecture(machine: str) -> str:
    """Return the name that downloads use for a supported processor."""
    return _ARCHITECTURES[machine]
