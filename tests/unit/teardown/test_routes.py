"""A route is the cluster's if its next hop is in one of the cluster's ranges."""

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import Route, Router
from ansible_collections.slipway.cloud.plugins.module_utils.teardown.network.routes import routes_to

NEXT_HOPS = ("10.6.0.1", "10.6.0.10", "10.7.0.1", "fd00::1")
ROUTER = Router(name="shared", routes=frozenset(Route("10.244.0.0/24", next_hop) for next_hop in NEXT_HOPS))


@pytest.mark.parametrize(
    ("cidrs", "expected"),
    [
        pytest.param([], set(), id="no-range"),
        pytest.param(["10.6.0.1/32"], {"10.6.0.1"}, id="one-server"),
        pytest.param(["10.6.0.0/24"], {"10.6.0.1", "10.6.0.10"}, id="subnet"),
        pytest.param(["10.7.0.0/24", "10.6.0.10/32"], {"10.6.0.10", "10.7.0.1"}, id="subnet-and-server"),
        pytest.param(["fd00::1/128"], {"fd00::1"}, id="ipv6-server"),
        pytest.param(["fd00::/32"], {"fd00::1"}, id="ipv6-range-of-32-bits"),
    ],
)
def test_routes_to(cidrs, expected):
    assert {route.next_hop for route in routes_to(ROUTER, cidrs)} == expected
