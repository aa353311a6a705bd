"""Fixtures for the tests whose servers boot. See tests/sandbox/boot/README.md."""

import pytest

from tests.sandbox.boot.sandbox import Sandbox
from tests.sandbox.credentials import PROVIDERS


@pytest.fixture
def start_sandbox(tmp_path):
    """Start an empty cloud whose servers boot: start_sandbox(provider). It stops when the test ends."""
    with Sandbox(tmp_path / "sandbox") as sandbox:
        yield sandbox.start


@pytest.fixture(params=PROVIDERS)
def provider(request):
    return request.param


@pytest.fixture
def sandbox(start_sandbox, provider):
    return start_sandbox(provider)
