"""Checks for the Python packages that only some runs need."""

from __future__ import annotations

import sys
from importlib.util import find_spec

from ..model.errors import CloudError


def require_package(module: str, package: str, purpose: str) -> None:
    """Raise an error that says how to install the package, if its module cannot be imported."""
    if find_spec(module) is None:
        cause = f"it needs the Python package {package}, which {sys.executable} does not have"
        raise CloudError(purpose, cause, f"Run: {sys.executable} -m pip install {package}")
