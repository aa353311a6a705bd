"""Scaleway's product catalog has prices in several units."""

from contextlib import ExitStack

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine.queries import prices_in
from ansible_collections.slipway.cloud.plugins.module_utils.options.connection import Connection
from ansible_collections.slipway.cloud.plugins.module_utils.providers.registry import connect
from tests.sandbox import faults


@pytest.fixture
def monthly(scaleway, monkeypatch):
    for name, value in scaleway.env.items():
        monkeypatch.setenv(name, value)

    def read(*zones):
        prices = connect(Connection(provider="scaleway", region="fr-par"), ExitStack()).read(prices_in(zones))
        assert all(price.currency == "EUR" and price.zone.startswith("fr-par") for price in prices)
        return {price.name: price.monthly for price in prices if price.zone == "fr-par-2"}

    return read


@pytest.mark.parametrize(("numbers", "requests"), [("", 1), ("2", 1), ("12", 2), ("123", 1)])
def test_hourly_prices_become_monthly_ones(scaleway, monthly, numbers, requests):
    expected = {
        **{"server:PLAY2-NANO": 18.25, "load_balancer:lb-s": 14.6, "nat_gateway:vpc-gw-s": 21.9},
        **{"volume_gb": 0.073, "volume_gb:sbs_5k": 0.073, "volume_gb:sbs_15k": 0.146, "floating_ip:ipv6": 0},
        **dict.fromkeys(("floating_ip", "floating_ip:load_balancer", "floating_ip:nat_gateway"), 3.65),
    }
    with scaleway.recording() as seen:
        found = monthly(*(f"fr-par-{number}" for number in numbers))
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert len(seen.requests) == requests


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"unit_of_measure": {"unit": "minute", "size": 1}}, 18.25 * 60),
        ({"unit_of_measure": {"unit": "hour", "size": 10}}, 1.825),
        ({"unit_of_measure": {"unit": "token", "size": 1}}, None),
        ({"unit_of_measure": None}, None),
        ({"price": {"retail_price": {"currency_code": "EUR", "units": 0}}}, None),
    ],
)
def test_the_unit_counts_and_an_incomplete_price_is_left_out(scaleway, monthly, fields, expected):
    scaleway.proxy.add(faults.rewrite(lambda reply: {**reply, "products": [one | fields for one in reply["products"]]}))
    assert monthly("fr-par-2").get("server:PLAY2-NANO") == pytest.approx(expected)
