"""Fixtures for the tests whose servers boot. See tests/sandbox/boot/README.md."""

from contextlib import ExitStack

import pytest

from tests.sandbox.boot.sandbox import Sandbox
from tests.sandbox.credentials import PROVIDERS
from tests.support.boot.accounts import ACCOUNTS, Booted

CLOUD = pytest.StashKey[Booted]()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and CLOUD in item.stash:
        try:
            text = item.stash[CLOUD].report()
        except Exception as error:  # the test's own failure matters more
            text = f"The servers could not be read: {error}"
        report.sections.append(("the servers", text))
    return report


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


@pytest.fixture
def boot(start_sandbox, request, tmp_path):
    """Make an empty account on a cloud whose servers boot: boot(provider). A test can have only one."""

    def make(provider):
        cloud = request.node.stash[CLOUD] = ACCOUNTS[provider](tmp_path, cleanup, start_sandbox(provider))
        cleanup.callback(request.node.stash.__delitem__, CLOUD)
        if not request.node.get_closest_marker("plain_ansible"):
            # The fork server is outside the sealed network, so only the callback quick_start is used.
            cloud.quick_start = {"QUICK_START_PROVIDER": provider}
        return cloud

    with ExitStack() as cleanup:
        yield make
