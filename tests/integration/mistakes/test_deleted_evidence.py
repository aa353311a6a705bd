"""A cluster's servers can be the only proof of which load balancers are its own."""

import re
from dataclasses import replace

import pytest

from tests.support.cloud import only
from tests.support.flows import provision, refused
from tests.support.leftovers import make_network, plant_balancer, site_on
from tests.support.leftovers_flow import ids, reasons, run_teardown


def on_shared_network(cloud):
    site = make_network(cloud, "shared", "10.77.0.0/24")
    provision(cloud, cloud.cluster_file(workers=0, network={"existing": "shared"}, api={"load_balancer": False}))
    return replace(site, nodes=tuple(cloud.servers()))


def test_the_advice_for_a_running_cluster_keeps_the_proof_and_works(digitalocean):
    planted = plant_balancer(digitalocean, "shop", "web", on_shared_network(digitalocean))

    message = refused(digitalocean, "lb_cleanup", cluster="shop")
    assert "Power its servers off" in message
    assert "Do not delete the servers" in message
    digitalocean.api.post(f"/droplets/{only(digitalocean.servers())['id']}/actions", {"type": "power_off"})
    digitalocean.wait_for_actions()

    assert ids(digitalocean.module("lb_cleanup", cluster="shop")["deleted"]) == {planted.id}
    assert digitalocean.balancers() == []


@pytest.mark.soak_on("openstack")
def test_once_the_servers_are_deleted_the_load_balancer_is_listed_with_subnet_as_the_remedy(cloud):
    site = on_shared_network(cloud)
    planted = plant_balancer(cloud, "kubernetes", "web", site, public=False)
    cloud.delete_server("shop-cp-1")

    for result in (cloud.module("lb_cleanup", cluster="shop"), run_teardown(cloud)):
        assert f"subnet={site.subnet_id} (slipway_subnet" in reasons(result["kept"])[planted.id]
    assert ids(cloud.balancers()) == {planted.id}

    cloud.module("lb_cleanup", cluster="shop", subnet=site.subnet_id)
    assert cloud.balancers() == []


def test_on_the_default_network_the_remedy_is_to_name_the_load_balancer(digitalocean):
    default = digitalocean.api.post("/vpcs", {"name": "default-fra1", "region": digitalocean.region})["vpc"]
    first, second = (plant_balancer(digitalocean, "shop", name, site_on(digitalocean, default)) for name in "ab")

    reason = reasons(digitalocean.module("lb_cleanup", cluster="shop")["kept"])[first.id]
    digitalocean.module("load_balancer", **dict(re.findall(r"(\w+)=(\S+)", reason)))

    assert "region's default network" in reason
    assert ids(digitalocean.balancers()) == {second.id}


def test_a_load_balancer_that_is_clearly_another_clusters_is_not_listed(digitalocean):
    shared = make_network(digitalocean, "shared", "10.77.0.0/24")
    stranger = digitalocean.create_foreign_server("stranger", "shared")
    plant_balancer(digitalocean, "other", "web", replace(shared, nodes=(stranger,)))
    digitalocean.module("network", cluster="other")
    plant_balancer(digitalocean, "other", "web")

    assert digitalocean.module("lb_cleanup", cluster="shop")["kept"] == []
