"""Generated accounts over HTTP: after a teardown, the account is as it was before the cluster came."""

import random

import pytest

from tests.integration.faults.life_cycle import assert_same
from tests.support.cloud import only
from tests.support.flows import provision
from tests.support.leftovers import (
    make_network,
    marked,
    plant_balancer,
    plant_data_volume,
    plant_routes,
    plant_security_groups,
    site_of,
)
from tests.support.leftovers_flow import run_teardown

NAMES = ["prod", "prod2", "prod-2", "prod_eu", "prod.eu", "pro"]
QUICK = {"openstack": 0, "digitalocean": 4, "scaleway": 4}  # how many seeds `make test` runs
SEEDS = {"openstack": 8, "digitalocean": 15, "scaleway": 15}
ACCOUNTS = [
    pytest.param(provider, seed, marks=[pytest.mark.soak] * (seed >= quick))
    for provider, quick in QUICK.items()
    for seed in range(SEEDS[provider])
]


def plant_leftovers(cloud, dice, name, site, is_provisioned):
    """Returns the addresses that nothing ties to the cluster."""
    exact = dice.random() < 0.5
    known_as = "kubernetes" if cloud.provider == "openstack" and not exact else name
    planted = [plant_balancer(cloud, known_as, f"web-{n}", site, exact=exact) for n in range(dice.randint(1, 2))]
    plant_data_volume(cloud, name, dice.choice([None, *site.nodes]))
    if cloud.provider == "openstack":
        plant_security_groups(cloud, known_as, ["web-0"], site.nodes)
        if is_provisioned:
            router = only(marked(cloud, "router", name))["id"]
            plant_routes(cloud, router, [node["private_ip"] for node in site.nodes])
    return {one.address_id for one in planted} if cloud.provider == "scaleway" else set()


@pytest.mark.parametrize(("provider", "seed"), ACCOUNTS)
def test_teardown_removes_exactly_the_target(make_cloud, provider, seed):
    cloud, dice = make_cloud(provider), random.Random(f"{provider} {seed}")
    target, living, dead = dice.sample(NAMES, 3)
    shared = make_network(cloud, "shared", "10.77.0.0/24")
    plant_leftovers(cloud, dice, dead, shared, is_provisioned=False)
    if provider != "openstack":
        plant_balancer(cloud, target, "own", shared, name="mine")

    def build(name):
        provision(cloud, cloud.cluster_file(name, workers=0, api={"load_balancer": dice.random() < 0.3}))
        return plant_leftovers(cloud, dice, name, site_of(cloud, name), is_provisioned=True)

    if provider != "openstack" or seed:
        build(living)
    before = cloud.snapshot()
    untraceable = build(target)

    run_teardown(cloud, target, delete_data_volumes=True)

    after = cloud.snapshot()
    assert {after["load_balancer_ip"].pop(key)["lb_id"] for key in untraceable} <= {None}
    if provider == "digitalocean":
        del after["tag"][f"k8s:{target.replace('.', ':')}"]  # the CSI driver's, now empty and free of charge
    assert_same(after, before)
