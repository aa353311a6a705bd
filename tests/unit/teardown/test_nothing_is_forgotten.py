"""Teardown deletes or keeps every resource that has the cluster's mark. If it does neither, it refuses to start."""

import importlib
import pkgutil
import random
from dataclasses import replace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils import model, providers
from ansible_collections.slipway.cloud.plugins.module_utils.cluster.discovery import MARKED_KINDS
from ansible_collections.slipway.cloud.plugins.module_utils.engine.adapter import Adapter
from ansible_collections.slipway.cloud.plugins.module_utils.model import ccm, resources
from ansible_collections.slipway.cloud.plugins.module_utils.model.marks import Mark, Part
from ansible_collections.slipway.cloud.plugins.module_utils.options.modules.cleanup import TeardownOptions
from ansible_collections.slipway.cloud.plugins.module_utils.teardown import marked_resources
from ansible_collections.slipway.cloud.plugins.module_utils.teardown.plan import plan_teardown
from tests.support.leftovers_world import CAPABILITIES, World

# A router interface cannot hold a mark. Teardown finds it by its subnet.
CREATED_WITHOUT_A_MARK = {resources.RouterInterface}
NEVER_CREATED = {
    ccm.Service,
    resources.NetworkAttachment,
    resources.VolumeType,
    resources.Size,
    resources.BalancerSize,
    resources.BalancerDriver,
    resources.Image,
    resources.Zone,
    resources.Quota,
    resources.Limit,
    resources.Region,
    resources.Price,
}
REQUIRED_FIELDS = {
    resources.DnsRecord: {"dns_zone": "example.org", "type": "A", "value": "203.0.113.1"},
    resources.NatGateway: {"network_id": "elsewhere"},
    resources.Port: {"network_id": "elsewhere"},
    resources.Subnet: {"network_id": "elsewhere", "cidr": "10.9.0.0/24"},
    resources.SshKey: {"public_key": "ssh-ed25519 AAAA"},
    resources.Volume: {"size_gb": 1},
}


def subclasses(base, package):
    found = {child for direct in base.__subclasses__() for child in (direct, *subclasses(direct, package))}
    return {child for child in found if child.__module__.startswith(package.__name__)}


def teardown_plan(world, *keep):
    return plan_teardown(world.account(), TeardownOptions(cluster="shop", keep=keep))


def reasons_for_keeping(plan):
    return {kept.resource.id: kept.reason for kept in plan.kept}


def add_one_of_each_kind(world):
    return [world.add(kind, "shop", **REQUIRED_FIELDS.get(kind, {})) for kind in MARKED_KINDS]


def add_root_disk(world, server_id):
    return world.add(resources.Volume, mark=Mark("shop", Part.ROOT_DISK), size_gb=10, server_id=server_id)


def test_every_kind_of_the_model_is_in_marked_kinds_or_is_a_stated_exception():
    assert subclasses(resources.Resource, model) - CREATED_WITHOUT_A_MARK - NEVER_CREATED == set(MARKED_KINDS)


def test_every_kind_that_an_adapter_creates_is_in_marked_kinds():
    for cloud in CAPABILITIES:
        package = importlib.import_module(f"{providers.__name__}.{cloud}")
        for module in pkgutil.iter_modules(package.__path__):
            importlib.import_module(f"{package.__name__}.{module.name}")
    created = {
        adapter.kind
        for adapter in subclasses(Adapter, providers)
        if hasattr(adapter, "kind") and (adapter.create, adapter.create_many) != (Adapter.create, Adapter.create_many)
    }
    assert created - CREATED_WITHOUT_A_MARK == set(MARKED_KINDS)


@pytest.mark.parametrize("status", resources.Status)
@pytest.mark.parametrize("provider", CAPABILITIES)
def test_teardown_has_a_decision_for_each_kind_in_each_status(provider, status):
    world = World(provider)
    for resource in add_one_of_each_kind(world):
        world.resources[resource.id] = replace(resource, status=status)
    plan = teardown_plan(world)
    assert plan.errors == []
    assert {*plan.deletions, *reasons_for_keeping(plan)} == set(world.resources)


def test_a_resource_that_no_planner_handles_is_an_error(monkeypatch):
    world = World("openstack")
    key = world.add(resources.SshKey, "shop", public_key="ssh-ed25519 AAAA")
    world.add(resources.SshKey, "blog", public_key="ssh-ed25519 BBBB")
    monkeypatch.setattr(marked_resources, "delete_all", lambda *_arguments: [])
    (error,) = teardown_plan(world).errors
    assert error.subject == key.label
    assert "teardown would neither delete nor keep it" in error.cause


def test_a_root_disk_is_left_to_the_deletion_of_its_server():
    world = World("scaleway")
    disk = add_root_disk(world, world.server(world.network("shop"), "shop").id)
    plan = teardown_plan(world)
    assert plan.errors == []
    assert disk.id not in {*plan.deletions, *reasons_for_keeping(plan)}


def test_the_root_disk_of_a_kept_server_is_listed_as_kept():
    world = World("scaleway")
    server = world.server(world.network("shop"), "shop")
    disk = add_root_disk(world, server.id)
    plan = teardown_plan(world, server.name)
    assert plan.errors == []
    assert disk.id in reasons_for_keeping(plan)


def test_a_subnet_whose_network_has_lost_its_mark_is_listed_as_kept():
    world = World("openstack")
    subnet = world.network("shop")
    world.resources[subnet.network_id] = replace(world.resources[subnet.network_id], mark=None)
    plan = teardown_plan(world)
    assert plan.errors == []
    assert reasons_for_keeping(plan) == {subnet.id: "its network does not have the cluster's mark"}


@pytest.mark.parametrize("provider", CAPABILITIES)
def test_no_keep_list_lost_mark_or_missing_resource_leads_to_a_refusal(provider):
    """Lists are read in parallel, so one can lack a resource that another still refers to."""
    for seed in range(200):
        dice, world = random.Random(seed), World(provider)
        subnet = world.network("shop")
        servers = [world.server(subnet, cluster) for cluster in ("shop", "shop", dice.choice(["shop", "blog", None]))]
        world.address(world.balancer(subnet, servers, "shop"), "shop")
        add_root_disk(world, servers[0].id)
        add_one_of_each_kind(world)
        for resource in dice.sample(list(world.resources.values()), dice.randrange(4)):
            world.resources[resource.id] = replace(resource, mark=None)
        for resource_id in dice.sample(list(world.resources), dice.randrange(4)):
            del world.resources[resource_id]
        assert teardown_plan(world, *dice.sample(list(world.resources), dice.randrange(4))).errors == [], seed
