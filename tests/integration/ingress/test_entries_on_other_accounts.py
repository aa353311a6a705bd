"""The entries of slipway_load_balancers and slipway_floating_ips, beside what an account already has or lacks."""

import pytest

from tests.support import tls
from tests.support.cloud import ADMIN_RANGE, only
from tests.support.flows import plan, provision, refused, teardown
from tests.support.profiles import direct_attach, look_alike

ENTRY = {"name": "ingress", "targets": {"groups": ["cp"]}, "listeners": [{"port": 80, "target_port": 30080}]}


def file_with(cloud, *entries, **keys):
    return cloud.cluster_file(workers=0, api={"load_balancer": False}, load_balancers=list(entries) or None, **keys)


@pytest.mark.soak_on("openstack")
def test_an_entry_with_tcp_and_https_beside_a_floating_ip(cloud):
    listeners = [*ENTRY["listeners"], tls.issue().listener(target_port=30080, idle_timeout=300)]
    entry, mail = {**ENTRY, "targets": {"groups": ["web"]}, "listeners": listeners}, {"name": "mail", "group": "web"}
    file = file_with(cloud, entry, floating_ips=[mail], groups=[cloud.group("cp", "control_plane"), cloud.group("web")])
    provision(cloud, file)
    with cloud.recording() as seen:
        provision(cloud, file)
        cloud.module("load_balancer", cluster="shop", **entry)
        cloud.module("floating_ip", cluster="shop", **mail)
    assert seen.writes == []
    provision(cloud, {**file, "slipway_prune": True, "slipway_load_balancers": [{**entry, "name": "front"}]})
    assert len(cloud.snapshot()["certificate"]) == 1
    teardown(cloud)
    assert cloud.snapshot() == {}


@pytest.mark.parametrize("provider", ["digitalocean", pytest.param("openstack", marks=pytest.mark.soak)])
def test_what_a_deleted_load_balancer_leaves(request, provider):
    cloud = request.getfixturevalue(provider)
    zone = cloud.provide_dns_zone()
    named = {**ENTRY, "name": "named", "dns_name": f"www.{zone}", "dns_zone": zone}
    provision(cloud, file_with(cloud, {**ENTRY, "public": False, "listeners": [tls.issue().listener()]}, named))
    cloud.module("load_balancer", cluster="shop", name="named", state="absent")
    balancer_id = cloud.balancer("ingress")["id"]
    if provider == "digitalocean":
        cloud.api.delete(f"/load_balancers/{balancer_id}")
    else:
        cloud.http["octavia"].delete(f"/loadbalancers/{balancer_id}", cascade="true")
    cloud.wait_for_balancers()

    assert "its load balancer named no longer exists" in str(plan(cloud, file_with(cloud))["warnings"])
    provision(cloud, file_with(cloud, prune=True))
    assert not cloud.snapshot().get("certificate")


def test_an_adopted_load_balancer_is_never_pruned(digitalocean):
    cloud = digitalocean
    provision(cloud, file_with(cloud))
    rule = {"entry_protocol": "tcp", "entry_port": 80, "target_protocol": "tcp", "target_port": 80}
    theirs = {"name": "ingress", "region": cloud.region, "forwarding_rules": [rule], "droplet_ids": []}
    cloud.api.post("/load_balancers", {**theirs, "vpc_uuid": only(cloud.list("server"))["vpc_uuid"]})
    cloud.wait_for_balancers()
    assert "adopt: true" in refused(cloud, "cluster_plan", cluster_file=file_with(cloud, ENTRY))
    provision(cloud, file_with(cloud, {**ENTRY, "adopt": True}))
    assert cloud.balancer("ingress")["backends"] == [cloud.server("shop-cp-1")["private_ip"]]
    assert provision(cloud, file_with(cloud, ENTRY)) == []
    assert provision(cloud, file_with(cloud, prune=True)) == []


@pytest.mark.soak
def test_an_entry_is_refused_on_a_cloud_without_load_balancers(openstack):
    look_alike.apply(openstack)
    message = refused(openstack, "cluster_plan", cluster_file=file_with(openstack, ENTRY))
    assert "slipway_load_balancers: this region has no service for load balancers" in message


@pytest.mark.soak
def test_entries_on_a_provider_network(openstack):
    direct_attach.apply(openstack)
    file = {**direct_attach.cluster_file(openstack, workers=0), "slipway_load_balancers": [ENTRY]}
    for keys, message in (
        ({"slipway_floating_ips": [{"name": "mail", "group": "cp"}]}, "which has no floating IPs"),
        ({"slipway_load_balancers": [{**ENTRY, "public": False}]}, "it would be open to everyone"),
    ):
        assert message in refused(openstack, "cluster_plan", cluster_file=file | keys)
    file["slipway_load_balancers"] = [{**ENTRY, "listeners": [{"port": 80, "allowed_cidrs": [ADMIN_RANGE]}]}]
    assert "to other projects in that subnet" in refused(openstack, "cluster_plan", cluster_file=file)
    file["slipway_groups"][0]["rules"] = [{"protocol": "tcp", "ports": [80], "load_balancers": ["ingress"]}]
    provision(openstack, file)
    assert (provision(openstack, file), openstack.floating_ips()) == ([], [])
    assert not openstack.module("load_balancer", cluster="shop", **file["slipway_load_balancers"][0])["changed"]


@pytest.mark.soak
def test_a_floating_ip_comes_from_the_network_and_subnet_of_its_entry(openstack):
    cloud, mail = openstack, {"name": "mail", "group": "workers"}
    network = cloud.http["neutron"].get(f"/networks/{cloud._external_id()}")["network"]
    wrong = cloud.cluster_file(api={"load_balancer": False}, floating_ips=[{**mail, "subnet": "missing"}])
    assert "Floating subnet 'missing'" in refused(cloud, "cluster_plan", cluster_file=wrong)
    file = {**wrong, "slipway_floating_ips": [{**mail, "network": network["name"], "subnet": network["subnets"][0]}]}
    provision(cloud, file)
    assert (only(plan(cloud, file)["floating_ips"])["server"], provision(cloud, file)) == ("shop-workers-1", [])
