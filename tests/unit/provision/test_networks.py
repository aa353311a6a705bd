"""Plans for networks that other projects own or use, and the quotas and marks of a new network."""

from dataclasses import replace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.cluster import membership
from ansible_collections.slipway.cloud.plugins.module_utils.engine.plan import Plan
from ansible_collections.slipway.cloud.plugins.module_utils.model.marks import Mark, Part
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import (
    BalancerDriver,
    Firewall,
    FloatingIP,
    Network,
    Quota,
    Role,
    Router,
    Server,
    Subnet,
)
from ansible_collections.slipway.cloud.plugins.module_utils.options.groups import GroupSpec
from ansible_collections.slipway.cloud.plugins.module_utils.options.modules.firewall import FirewallOptions
from ansible_collections.slipway.cloud.plugins.module_utils.provision.plan import plan_provision
from ansible_collections.slipway.cloud.plugins.module_utils.resources.firewall.plan import plan_firewall
from tests.support.cloud import PUBLIC_KEY
from tests.unit.in_memory_cloud import InMemoryCloud, cluster_file

NETWORK = Network(name="provider", id="provider", is_shared=True)
SUBNET = Subnet(
    name="provider", id="subnet", network_id="provider", cidr="10.6.0.0/20", foreign=True, allows_port_settings=False
)
OFFICE = "198.51.100.0/24"
ALONE = {"load_balancer": False, "allowed_cidrs": [OFFICE]}
CONTROL_PLANE = {"name": "cp", "role": "control_plane", "size": "small", "image": "ubuntu"}


def on_provider(api=None, groups=(CONTROL_PLANE,), **network):
    return cluster_file(
        network={"existing": "provider", **network}, api=ALONE if api is None else api, groups=list(groups)
    )


def errors(cloud, file):
    return "\n".join(map(str, cloud.ask(plan_provision, file).errors))


def sources(cloud):
    return {rule.source for firewall in cloud.all(Firewall) for rule in firewall.rules}


@pytest.mark.parametrize(
    ("network", "file", "remedy"),
    [
        pytest.param(NETWORK, on_provider(), "slipway_network.external", id="router-unknown"),
        pytest.param(replace(NETWORK, external=True), on_provider(external="public"), "direct: true", id="external"),
        pytest.param(replace(NETWORK, is_shared=False), on_provider(direct=True), "is not shared", id="not-shared"),
        pytest.param(replace(NETWORK, has_port_security=False), on_provider(direct=True), "port security", id="open"),
        pytest.param(NETWORK, on_provider(direct=True, pod_cidrs=["10.244.0.0/16"]), "Remove pod_cidrs", id="pods"),
        pytest.param(NETWORK, on_provider({"public": False}), "trust_subnet: true", id="private-load-balancer"),
        pytest.param(NETWORK, cluster_file(network={"direct": True}), "slipway_network.existing", id="own-network"),
    ],
)
def test_refusals(network, file, remedy):
    assert remedy in errors(InMemoryCloud("openstack", network, SUBNET), file)


@pytest.mark.parametrize("provider", ["digitalocean", "scaleway"])
@pytest.mark.parametrize(("key", "value"), [("direct", True), ("trust_subnet", False)])
def test_the_other_clouds_refuse_the_keys(provider, key, value):
    assert f"Remove {key}" in errors(InMemoryCloud(provider), cluster_file(network={key: value}))


@pytest.mark.parametrize("subnet", [SUBNET, replace(SUBNET, foreign=False)], ids=["borrowed", "lent"])
def test_only_groups_with_public_ip_false_are_private_on_a_direct_network(subnet):
    cloud = InMemoryCloud("openstack", NETWORK, subnet)
    groups = [CONTROL_PLANE, {**CONTROL_PLANE, "name": "web", "role": "worker"}]
    groups.append({**groups[1], "name": "db", "public_ip": False})
    file = on_provider(groups=groups, direct=True)
    cloud.apply(cloud.ask(plan_provision, file))

    servers = cloud.all(Server)
    public = {server.id: server.private_ip for server in servers if server.name != "shop-db-1"}
    assert (cloud.ask(membership.public_addresses, servers), cloud.all(FloatingIP)) == (public, [])
    assert sources(cloud) == {"members", OFFICE}
    assert cloud.ask(plan_provision, file).changes == []


def test_narrow_rules_for_the_api_survive_a_task_that_changes_only_the_groups_rules():
    cloud = InMemoryCloud("openstack", NETWORK, SUBNET)
    cloud.apply(cloud.ask(plan_provision, on_provider(direct=True)))
    want = FirewallOptions(cluster="shop", network="provider", groups=(GroupSpec(name="cp", rules=()),))
    assert cloud.ask(plan_firewall, want).changes == []


def test_a_task_without_api_opens_no_port_to_a_shared_subnet():
    cloud = InMemoryCloud("openstack", NETWORK, SUBNET)
    want = FirewallOptions(cluster="shop", network="provider", groups=(GroupSpec(name="cp", role=Role.CONTROL_PLANE),))
    cloud.apply(cloud.ask(plan_firewall, want))
    assert sources(cloud) == {"members"}


@pytest.mark.parametrize("driver", ["amphora", "ovn"])
def test_a_private_load_balancer_on_a_direct_network_needs_allowed_ranges(driver):
    cloud = InMemoryCloud("openstack", NETWORK, SUBNET, BalancerDriver(name=driver, id=driver))
    api = {"public": False, "driver": driver}
    assert "in slipway_api.allowed_cidrs" in errors(cloud, on_provider(api, direct=True, trust_subnet=True))
    assert errors(cloud, on_provider({**api, "allowed_cidrs": [OFFICE]}, direct=True, trust_subnet=True)) == ""


def test_a_task_without_trust_subnet_keeps_narrow_rules_and_a_file_without_it_does_not():
    cloud = InMemoryCloud("openstack")
    cloud.apply(cloud.ask(plan_provision, cluster_file(api=ALONE, network={"trust_subnet": False})))
    (subnet,) = cloud.all(Subnet)

    cloud.apply(cloud.ask(plan_firewall, FirewallOptions(cluster="shop", ssh_allowed_cidrs=(OFFICE,))))
    assert subnet.cidr not in sources(cloud)

    cloud.apply(cloud.ask(plan_provision, cluster_file(api=ALONE)))
    assert subnet.cidr in sources(cloud)


def test_pod_cidrs_in_another_projects_subnet_are_refused_only_if_a_port_would_get_them():
    cloud = InMemoryCloud("openstack", NETWORK, SUBNET)
    want = FirewallOptions(cluster="shop", network="provider", pod_cidrs=("10.244.0.0/16",))
    assert cloud.ask(plan_firewall, want).errors == []
    cloud.apply(cloud.ask(plan_provision, on_provider(direct=True)))
    assert "Remove pod_cidrs" in str(cloud.ask(plan_firewall, want).errors[0])


def test_kubernetes_can_be_installed_on_a_direct_network():
    cloud = InMemoryCloud("openstack", NETWORK, SUBNET)
    file = cluster_file(
        provider="openstack",
        network={"existing": "provider", "direct": True},
        api=ALONE,
        ssh={"public_key": PUBLIC_KEY, "user": "ubuntu", "allowed_cidrs": [OFFICE]},
        groups=[CONTROL_PLANE, {**CONTROL_PLANE, "name": "web", "role": "worker"}],
        kubernetes={"version": "1.34.3"},
    )
    assert errors(cloud, file) == ""


def test_a_floating_ip_that_works_shows_that_the_subnet_has_a_router():
    cloud = InMemoryCloud("openstack", NETWORK, SUBNET)
    first = cloud.ask(plan_provision, on_provider(external="public"))
    assert any("Add that address to slipway_api.allowed_cidrs" in text for text in first.warnings)
    cloud.apply(first)
    again = cloud.ask(plan_provision, on_provider())
    assert (again.errors, again.changes) == ([], [])


@pytest.mark.parametrize(
    ("network", "keys", "remedy"),
    [
        pytest.param(NETWORK, {}, "slipway_network.external", id="router-unknown"),
        pytest.param(replace(NETWORK, external=True), {"external": "public"}, "direct: true", id="external"),
        pytest.param(NETWORK, {"external": "public"}, "", id="router-named"),
        pytest.param(NETWORK, {"public": False}, "", id="private"),
    ],
)
def test_a_public_load_balancer_needs_a_router_even_if_the_rest_of_the_cluster_is_private(network, keys, remedy):
    entry = {"name": "web", "targets": {"groups": ["cp"]}, "listeners": [{"port": 80, "target_port": 30080}], **keys}
    file = cluster_file(
        network={"existing": "provider", "trust_subnet": True},
        api={"load_balancer": False, "public": False},
        groups=[CONTROL_PLANE],
        load_balancers=[entry],
    )
    found = errors(InMemoryCloud("openstack", network, SUBNET), file)
    assert remedy in found if remedy else found == ""


def test_the_router_quota_points_to_the_key_router():
    quota = Quota(name="router", id="router", limit=1, used=1)
    cloud = InMemoryCloud("openstack", quota, Router(name="office", id="r1"))
    assert "slipway_network.router to a router that the project has (office)" in errors(cloud, cluster_file())


def test_each_new_firewall_needs_two_egress_rules_of_the_quota():
    built = InMemoryCloud("openstack")
    built.apply(built.ask(plan_provision, cluster_file()))
    inbound = sum(len(firewall.rules) for firewall in built.all(Firewall))
    cloud = InMemoryCloud("openstack", Quota(name="firewall_rule", id="rules", limit=inbound + 3, used=0))
    assert f"needs {inbound + 4} more" in errors(cloud, cluster_file())


def test_the_first_dns_record_needs_a_firewall_of_the_quota():
    cloud = InMemoryCloud("openstack", Quota(name="firewall", id="firewalls", limit=2, used=0))
    assert "Quota" not in errors(cloud, cluster_file())
    assert "needs 3 more" in errors(cloud, cluster_file(api={"dns_name": "a.example.com", "dns_zone": "example.com"}))


def test_a_mark_that_no_cloud_can_store_is_refused():
    plan, name = Plan(), "a" + "." * 45
    plan.create(FloatingIP(name=name, mark=Mark(name, Part.FLOATING_IP, name=name)), "")
    assert "Shorten the names" in str(plan.errors[0])
