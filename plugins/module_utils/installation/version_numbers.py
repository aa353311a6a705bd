"""Makes versions of Kubernetes and of its addons comparable."""

from __future__ import annotations

import re


def version_numbers(version: str) -> tuple[int, ...]:
    """Return the major, minor and patch numbers of a version such as 1.34.3, v0.28.9 or v1.33.1+k3s1."""
    return tuple(int(number) for number in re.findall(r"[0-9]+", version)[:3])
