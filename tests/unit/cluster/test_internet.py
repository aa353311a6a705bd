"""Whether private servers reach the internet, and the warning about a small root disk."""

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.cluster.networking import has_way_out
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import (
    NatGateway,
    Router,
    RouterInterface,
    Size,
    Subnet,
)
from ansible_collections.slipway.cloud.plugins.module_utils.provision.plan import plan_provision
from tests.unit.in_memory_cloud import InMemoryCloud, cluster_file

LINK = RouterInterface(name="", id="link", router_id="router", subnet_id="subnet")


def router(**fields):
    return Router(name="router", id="router", **{"external_id": "public", **fields})


def gateway(**fields):
    return NatGateway(name="nat", id="nat", **{"network_id": "network", "is_default_route": True, **fields})


@pytest.mark.parametrize(
    ("provider", "resources", "expected"),
    [
        pytest.param("openstack", [router(), LINK], True, id="router"),
        pytest.param("openstack", [router(translates=False), LINK], False, id="router-without-snat"),
        pytest.param("openstack", [router(external_id=""), LINK], False, id="router-without-external-network"),
        pytest.param("openstack", [router()], False, id="router-that-is-not-attached"),
        pytest.param("openstack", [LINK], None, id="router-of-the-operator"),
        pytest.param("digitalocean", [gateway()], True, id="gateway"),
        pytest.param("digitalocean", [gateway(network_id="other")], False, id="gateway-of-another-network"),
        pytest.param("digitalocean", [gateway(is_readable=False)], None, id="gateway-that-cannot-be-read"),
        pytest.param("scaleway", [gateway(is_default_route=False)], False, id="gateway-without-default-route"),
        pytest.param("scaleway", [gateway(translates=False)], False, id="gateway-without-masquerade"),
    ],
)
def test_has_way_out(provider, resources, expected):
    subnet = Subnet(name="subnet", id="subnet", network_id="network", cidr="10.6.0.0/24")
    assert InMemoryCloud(provider, *resources).ask(has_way_out, subnet) is expected


@pytest.mark.parametrize(
    ("provider", "keys", "remedy"),
    [
        ("openstack", {"size": "tiny"}, "Set root_volume_gb to 20 or more"),
        ("openstack", {"size": "tiny", "root_volume_gb": 20}, None),
        ("openstack", {"size": "tiny", "role": "bastion"}, None),
        ("digitalocean", {"size": "tiny"}, "Choose a larger size"),
        ("scaleway", {"size": "small", "root_volume_gb": 10}, "Set root_volume_gb to 20 or more"),
        ("scaleway", {"size": "small"}, None),
    ],
)
def test_only_new_nodes_with_a_small_root_disk_get_a_warning(provider, keys, remedy):
    cloud = InMemoryCloud(provider, Size(name="tiny", id="size-2", disk_gb=10))
    control_plane = {"name": "cp", "role": "control_plane", "size": "small", "image": "ubuntu"}
    file = cluster_file(groups=[control_plane, {"name": "more", "image": "ubuntu", **keys}])
    plan = cloud.ask(plan_provision, file)
    found = [text for text in plan.warnings if "root disk of only 10 GB" in text]
    assert [text.endswith(f"{remedy}.") for text in found] == ([True] if remedy else [])
    cloud.apply(plan)
    assert not any("root disk" in text for text in cloud.ask(plan_provision, file).warnings)
