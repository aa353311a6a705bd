"""Prices come from three APIs, each in its own form."""

from contextlib import ExitStack

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine.queries import Query
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import Price
from ansible_collections.slipway.cloud.plugins.module_utils.options.connection import Connection
from ansible_collections.slipway.cloud.plugins.module_utils.providers.registry import connect


def test_hourly_prices_become_monthly_ones(scaleway, monkeypatch):
    for name, value in scaleway.env.items():
        monkeypatch.setenv(name, value)
    prices = connect(Connection(provider="scaleway", region="fr-par"), ExitStack()).read(Query(Price))
    monthly = {price.name: price.monthly for price in prices if price.zone == "fr-par-2"}
    expected = {"server:PLAY2-NANO": 18.25, "load_balancer:lb-s": 14.6, "volume_gb": 0.073, "volume_gb:15000": 0.146}
    assert {name: monthly[name] for name in expected} == pytest.approx(expected)
    assert {price.currency for price in prices} == {"EUR"}
