"""Octavia's OVN driver, new and old."""

import pytest

from tests.sandbox import faults
from tests.support import flows
from tests.support.cloud import ADMIN_RANGE, only
from tests.support.profiles import ovn, ovn_old

WEB = {"cluster": "shop", "name": "web", "listeners": [{"port": 80}], "targets": {"addresses": ["10.6.0.11"]}}


def test_the_firewall_filters_the_clients_and_teardown_plans_what_it_does(openstack):
    ovn.apply(openstack)
    file = openstack.cluster_file(workers=0, api={"driver": "ovn", "allowed_cidrs": [ADMIN_RANGE]})
    flows.provision(openstack, file)
    assert openstack.balancer("shop-api")["backends"] == [openstack.server("shop-cp-1")["private_ip"]]
    assert len(openstack.list("health_monitor")) == 1
    rules = [rule for group in openstack.list("security_group") for rule in group["security_group_rules"]]
    sources = {rule["remote_ip_prefix"] for rule in rules if rule["port_range_min"] == 6443}
    assert (ADMIN_RANGE in sources, "0.0.0.0/0" in sources) == (True, False)

    planned = openstack.module("cluster_teardown", check=True, cluster="shop", confirm="shop")
    assert planned["kept"] == []
    assert {"floating_ip", "network", "router"} <= {entry["kind"] for entry in planned["plan"]}
    assert sorted(flows.gist(flows.teardown(openstack))) == sorted(flows.gist(planned["plan"]))
    assert openstack.snapshot() == {}


def test_an_old_driver_gets_its_parts_one_by_one_and_no_monitor(openstack):
    driver = ovn_old.apply(openstack)
    openstack.module("network", cluster="shop")
    options = {**WEB, "driver": "ovn", "public": False}

    made = openstack.module("load_balancer", **options)
    again = openstack.module("load_balancer", **options)

    assert (driver.pending_ids, openstack.balancer("web")["backends"]) == (set(), ["10.6.0.11"])
    assert (made["load_balancer"]["listeners"][0]["health_check"], again["changed"]) == (None, False)
    assert "has no health checks" in only(made["warnings"])
    assert again["warnings"] == made["warnings"]

    # After an upgrade of the cloud, the user does what the warning says.
    driver.has_monitors = True
    held = only(openstack.list("load_balancer"))
    tags = [tag for tag in held["tags"] if tag not in made["warnings"][0]]
    openstack.http["octavia"].put(f"/loadbalancers/{held['id']}", {"loadbalancer": {"tags": tags}})
    assert not openstack.module("load_balancer", **options).get("warnings")
    assert len(openstack.list("health_monitor")) == 1


@pytest.mark.soak
def test_ovn_as_the_default_among_several_drivers(openstack):
    ovn.apply(openstack)
    openstack.module("network", cluster="shop")
    assert openstack.module("load_balancer", **WEB)["load_balancer"]["driver"] == "amphora"

    hidden = openstack.proxy.add(faults.reply(403, {"faultstring": "Policy does not allow this"}), path="/providers")
    failure = openstack.module_fails("load_balancer", **{**WEB, "name": "second"})
    assert (bool(hidden.fired), "such as ovn, in driver" in failure["msg"]) == (True, True)
    assert openstack.module("load_balancer", **{**WEB, "name": "second"}, driver="ovn")["changed"]


@pytest.mark.soak
@pytest.mark.parametrize("path", ["/listeners$", "/members$"])
def test_a_creation_that_is_interrupted_is_completed(openstack, path):
    ovn_old.apply(openstack)
    openstack.module("network", cluster="shop")
    options = {**WEB, "driver": "ovn", "public": False}
    stop = openstack.proxy.add(faults.reply(418), path=path, is_write=True, times=1)
    openstack.module_fails("load_balancer", **options)
    assert stop.fired

    openstack.module("load_balancer", **options)

    assert (openstack.balancer("web")["ports"], openstack.balancer("web")["backends"]) == ([80], ["10.6.0.11"])
    assert not openstack.module("load_balancer", **options)["changed"]
