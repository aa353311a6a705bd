"""The providers' own material, which the simulators are checked against. It is not in this repository."""

import os
from pathlib import Path

import pytest

VARIABLE = "SLIPWAY_PROVIDER_DATA"
DIGITALOCEAN = "digitalocean-openapi-extended.json"


def unavailable(what):
    """Skip the calling test, except in CI, where nothing may be left out."""
    if os.environ.get("CI"):
        pytest.fail(what)
    pytest.skip(what)


def find(name):
    """The path of DigitalOcean's description or of `scaleway-recordings`, or None."""
    folder = os.environ.get(VARIABLE)
    return Path(folder, name) if folder and Path(folder, name).exists() else None


def require(name):
    return find(name) or unavailable(f"{name} is missing: set {VARIABLE} to the folder that holds it")
