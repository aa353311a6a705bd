"""Fail a unit test that starts a process or uses the network, so that `make unit` stays fast and needs no setup."""

from contextlib import ExitStack
from unittest import mock

import pytest

FORBIDDEN_CALLS = (
    "subprocess.Popen.__init__",
    "os.fork",
    "os.posix_spawn",
    "os.system",
    "socket.socket.connect",
    "socket.socket.connect_ex",
    "socket.socket.listen",
)
# These start their servers once for the whole session, before the calls above are watched.
FORBIDDEN_FIXTURES = ("lab", "kubernetes_server")
ADVICE = "A unit test uses no server and no subprocess. Move this test to tests/integration."


def pytest_runtest_setup(item):
    for name in FORBIDDEN_FIXTURES:
        if name in item.fixturenames:
            pytest.fail(f"The test needs the fixture {name}. {ADVICE}", pytrace=False)


@pytest.fixture(autouse=True)
def no_server_or_subprocess():
    def refusal(name):
        # The code under test cannot hide this failure, because `except Exception` does not catch it.
        return lambda *_args, **_kwargs: pytest.fail(f"The test called {name}. {ADVICE}")

    with ExitStack() as stack:
        for name in FORBIDDEN_CALLS:
            stack.enter_context(mock.patch(name, refusal(name)))
        yield
