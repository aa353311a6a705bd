"""What teardown must not take from those who share the account, or must at least say."""

import json
from dataclasses import replace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import FloatingIP, Status, Volume
from ansible_collections.slipway.cloud.plugins.module_utils.options.modules.cleanup import TeardownOptions
from ansible_collections.slipway.cloud.plugins.module_utils.teardown.plan import plan_teardown
from tests.sandbox import faults
from tests.support.flows import provision, refused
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

    assert (set(plan.deletions), [one.resource.id for one in plan.kept]) == ({own.id}, [moved.id])


def test_an_address_that_goes_with_its_balancer_is_announced():
    world = World("digitalocean")
    world.balancer(world.network("prod"), cluster="prod", address="203.0.113.9")

    (warning,) = planned(world, keep=("floating_ips",)).warnings
    assert "despite floating_ips on the keep list: 203.0.113.9" in warning


@pytest.mark.parametrize("state", ["stopped", "absent"])
def test_services_that_answered_the_plan_must_answer_the_run(digitalocean, state):
    provision(digitalocean, digitalocean.cluster_file(workers=0))
    # The proxy stands in for an API server that no longer answers.
    digitalocean.proxy.add(faults.reset(), path="^/api/v1/")
    kubeconfig = {
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
        "clusters": [{"name": "c", "cluster": {"server": digitalocean.env["DIGITALOCEAN_API_URL"]}}],
        "users": [{"name": "c", "user": {"token": "none"}}],
    }
    options = {"cluster": "shop", "confirm": "shop", "state": state, "kubeconfig": json.dumps(kubeconfig)}

    assert "its API server does not answer" in refused(
        digitalocean, "cluster_teardown", require_services=True, **options
    )
