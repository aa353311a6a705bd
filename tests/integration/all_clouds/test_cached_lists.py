"""An adapter's answer depends on the cloud and the list cache, and never on what the adapter read earlier."""

from contextlib import ExitStack

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine.queries import Query, with_id
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import LoadBalancer
from ansible_collections.slipway.cloud.plugins.module_utils.options.connection import Connection
from ansible_collections.slipway.cloud.plugins.module_utils.providers.registry import connect

BALANCER = {"cluster": "shop", "name": "web"}


@pytest.fixture
def connected(cloud, monkeypatch):
    """A connection to a cloud that has one load balancer."""
    cloud.module("network", cluster="shop")
    cloud.module("load_balancer", **BALANCER, listeners=[{"port": 80}])
    for name, value in cloud.env.items():
        monkeypatch.setenv(name, value)
    with ExitStack() as cleanup:
        yield connect(Connection(provider=cloud.provider, region=cloud.region), cleanup)


def test_a_deleted_load_balancer_is_not_found_by_its_id(cloud, connected):
    (balancer,) = connected.read(Query(LoadBalancer))
    cloud.module("load_balancer", **BALANCER, state="absent")
    connected.runtime.list_cache.invalidate()
    assert list(connected.read(with_id(LoadBalancer, balancer.id))) == []


@pytest.mark.soak_on("openstack")
def test_a_list_has_the_marks_while_a_wait_is_in_progress(cloud, connected):
    adapter, listed = connected.adapters[LoadBalancer], []
    balancer = LoadBalancer(name="web", id=cloud.balancer("web")["id"])
    adapter.watch(balancer, lambda _now: listed.extend(adapter.list_all()))
    assert [found.belongs_to("shop") for found in listed] == [True]
