"""A teardown's plan keeps what belongs to others in the same account, or warns about it."""

from dataclasses import replace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import FloatingIP, Status, Volume
from ansible_collections.slipway.cloud.plugins.module_utils.options.modules.cleanup import TeardownOptions
from ansible_collections.slipway.cloud.plugins.module_utils.teardown.plan import plan_teardown
from tests.support.leftovers import SCALEWAY_TAG
from tests.support.leftovers_world import World

NAMED = {
    "openstack": {"name": "kube_service_prod_default_web"},
    "digitalocean": {"name": "a" * 32, "tags": frozenset(["k8s:prod"])},
    "scaleway": {"name": "prod_0a1b2c3d-1111-4222-8333-444455556666", "tags": frozenset([SCALEWAY_TAG])},
}


def planned(world, **options):
    return plan_teardown(world.account(), TeardownOptions(cluster="prod", **options))


@pytest.mark.parametrize("provider", NAMED)
def test_one_marked_address_does_not_force_the_teardown_of_a_living_cluster(provider):
    world = World(provider)
    theirs = world.network()
    node = world.server(theirs)
    balancer = world.balancer(theirs, [node], **NAMED[provider])
    world.add(FloatingIP, "prod", address="203.0.113.9")

    (refusal,) = planned(world).errors
    assert balancer.id in str(refusal)
    assert planned(world, keep=(balancer.id,)).errors == []
    world.resources[node.id] = replace(node, status=Status.STOPPED)
    assert planned(world).errors == []


def test_a_successor_of_the_same_name_does_not_take_the_old_clusters_balancer():
    world = World("openstack")
    home, theirs = world.network("prod"), world.network()
    world.balancer(home, [world.server(home, "prod")], **NAMED["openstack"])
    old = world.balancer(theirs, [world.server(theirs)], **NAMED["openstack"])

    assert [old.id in str(refusal) for refusal in planned(world).errors] == [True]


def test_a_disk_that_two_drivers_tagged_stays():
    world, text = World("digitalocean"), "Created by DigitalOcean CSI driver"
    own = world.add(Volume, size_gb=1, description=text, tags=frozenset(["prod"]))
    moved = world.add(Volume, size_gb=1, description=text, tags=frozenset(["prod", "next"]))

    plan = planned(world, delete_data_volumes=True)

    assert (set(plan.deletions), [kept.resource.id for kept in plan.kept]) == ({own.id}, [moved.id])


def test_an_address_that_is_deleted_with_its_load_balancer_is_announced():
    world = World("digitalocean")
    world.balancer(world.network("prod"), cluster="prod", address="203.0.113.9")

    (warning,) = planned(world, keep=("floating_ips",)).warnings
    assert "despite floating_ips on the keep list: 203.0.113.9" in warning
