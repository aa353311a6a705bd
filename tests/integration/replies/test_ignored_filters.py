"""A cloud may ignore a filter without an error. What it then lists is not ours."""

import pytest

from tests.integration.replies.altered_replies import ignore_filters
from tests.sandbox import faults
from tests.support.cloud import only
from tests.support.flows import provision, teardown
from tests.support.leftovers import make_network, plant_balancer, plant_data_volume

MONITOR = {"type": "TCP", "delay": 5, "timeout": 3, "max_retries": 3}


def refuse_each_create_once(cloud):
    """A 503 does not say whether the create was carried out, so the collection searches for its result."""
    refused, refuse = set(), faults.server_error(503)

    def fault(request, proceed):
        if request.is_login or request.path in refused:
            return proceed()
        refused.add(request.path)
        return refuse(request, proceed)

    cloud.proxy.add(fault, method="POST")
    return refused


def full_file(cloud, name):
    groups = [cloud.group("cp", "control_plane", volumes=[{"name": "etcd", "size_gb": 1}])]
    return cloud.cluster_file(name, groups=groups)


@pytest.mark.soak_on("openstack")
def test_a_cluster_is_built_and_removed_beside_another_without_filters(cloud):
    provision(cloud, full_file(cloud, "other"))
    before, file = cloud.snapshot(), full_file(cloud, "shop")
    ignore_filters(cloud)
    refuse_each_create_once(cloud)

    provision(cloud, file)

    after = cloud.snapshot()
    assert {kind: {key: after[kind][key] for key in items} for kind, items in before.items()} == before
    assert cloud.balancer("shop-api")["backends"] == [cloud.server("shop-cp-1")["private_ip"]]
    assert provision(cloud, file) == []
    teardown(cloud)
    assert cloud.snapshot() == before


def test_a_strangers_network_is_not_taken_for_one_whose_reply_was_lost(openstack):
    neutron = openstack.http["neutron"]
    foreign = neutron.post("/networks", {"network": {"name": "foreign"}})["network"]
    ignore_filters(openstack)
    refusal = openstack.proxy.add(faults.server_error(503), method="POST", path="/networks$", times=1)

    openstack.module("network", cluster="shop")

    assert refusal.fired
    assert only(openstack.list("network"), id=foreign["id"])["subnets"] == []


@pytest.mark.soak
def test_the_parts_of_another_load_balancer_are_neither_deleted_nor_used(openstack):
    site = make_network(openstack, "theirs", "10.77.0.0/24")
    pool = {"name": "ours-tcp-443", "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN", "healthmonitor": MONITOR}
    listener = {"name": "ours-tcp-443", "protocol": "TCP", "protocol_port": 443, "default_pool": pool}
    plant_balancer(openstack, "other", "web", site, public=False, listeners=[listener])
    before = openstack.snapshot()
    options = {"name": "ours", "network": site.network_id, "public": False}
    openstack.module("load_balancer", **options, listeners=[{"port": 6443}])
    ignore_filters(openstack)

    assert not openstack.module("load_balancer", **options, listeners=[{"port": 6443}])["changed"]
    refused_paths = refuse_each_create_once(openstack)
    openstack.module("load_balancer", **options, listeners=[{"port": 443}])

    after = openstack.snapshot()
    assert {path.rpartition("/")[2] for path in refused_paths} == {"listeners", "pools", "healthmonitors"}
    assert openstack.balancer("ours")["ports"] == [443]
    for kind in ("listener", "pool", "health_monitor"):
        assert len(after[kind]) == 2
        assert before[kind].items() <= after[kind].items()


@pytest.mark.soak
def test_an_administrator_does_not_clean_up_another_project(make_cloud):
    ours, theirs = make_cloud("openstack"), make_cloud("openstack")
    plant_balancer(theirs, "shop", "web", make_network(theirs, "theirs", "10.77.0.0/24"))
    keystone = ours.admin_http["keystone"]
    admin = only(keystone.get("/roles")["roles"], name="admin")["id"]
    keystone.put(f"/projects/{ours.project_id}/users/{ours.user_id}/roles/{admin}")
    ignore_filters(ours)

    assert ours.module("cluster_info")["clusters"] == []
    assert ours.module("lb_cleanup", check=True, cluster="shop", floating_ips="release_all")["plan"] == []


def test_a_cluster_of_the_same_name_in_another_project_stays(scaleway):
    other_project = scaleway.simulator.other_project_id
    scaleway.module("network", cluster="shop", project_id=other_project)
    scaleway.module("load_balancer", cluster="shop", name="web", listeners=[{"port": 80}], project_id=other_project)
    before = scaleway.snapshot()
    assert before["load_balancer"]
    ignore_filters(scaleway)

    assert teardown(scaleway) == []

    assert scaleway.snapshot() == before


def test_a_volume_in_another_region_stays(digitalocean):
    plant_data_volume(digitalocean, "shop")
    ignore_filters(digitalocean)

    digitalocean.module("volume_cleanup", cluster="shop", region="ams3", delete_data_volumes=True)

    assert len(digitalocean.volumes()) == 1


def test_a_record_of_another_name_is_not_taken_for_ours(digitalocean):
    zone = digitalocean.provide_dns_zone()
    digitalocean.api.post(f"/domains/{zone}/records", {"type": "A", "name": "www", "data": "203.0.113.7"})
    ignore_filters(digitalocean)

    digitalocean.module("dns_record", cluster="shop", zone=zone, name=f"api.{zone}", addresses=["203.0.113.7"])

    records = digitalocean.resources()["dns_record"]
    assert sorted(record["name"] for record in records if record["type"] == "A") == ["api", "www"]
