"""Runs the contract's tests that are marked `live`. Without the conftest, whose guard hides real accounts."""

import pytest

from tests.live.own import Failed
from tests.support.commands import ROOT

# What one test holds at once, at most. test_live.py counts.
MOST = {"servers": 4, "load balancers": 3}


class OnOwnAccount:
    def __init__(self, account):
        self.account = account

    def pytest_collection_modifyitems(self, items):
        provider = self.account.provider
        items[:] = [one for one in items if not hasattr(one, "callspec") or provider in one.callspec.params.values()]
        for item in items:
            if "dns" in item.name and not self.account.dns_zone:
                item.add_marker(pytest.mark.skip("give DNS_ZONE"))

    @pytest.fixture
    def cloud(self):
        yield self.account
        self.account.restore()


def check(account, selection):
    """Stops at the first failure, since every further test costs money."""
    flags = ["--noconftest", "-p", "no:cacheprovider", "-x", "-v", "--no-header", "--tb=short", "--capture=no"]
    chosen = ["-m", "live", "-k", selection, str(ROOT / "tests" / "integration" / "all_clouds")]
    code = pytest.main([*flags, *chosen], plugins=[OnOwnAccount(account)])
    if code == pytest.ExitCode.NO_TESTS_COLLECTED:
        raise Failed(f"No test matches {selection!r}")
    if code:
        raise Failed("Interrupted" if code == pytest.ExitCode.INTERRUPTED else "A test of the contract failed")
