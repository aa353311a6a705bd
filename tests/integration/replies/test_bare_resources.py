"""Every command works beside resources that have no more than the API demands, and leaves them alone."""

import pytest

from tests.integration.audit_and_inventory import listing
from tests.integration.replies.bare import DEAD_CLUSTER, POOL, plant_bare_resources
from tests.sandbox import faults
from tests.support.cloud import only
from tests.support.flows import converge, provision, teardown
from tests.support.leftovers import make_network, plant_balancer, plant_data_volume
from tests.support.leftovers_flow import ids, reasons, run_teardown


@pytest.mark.soak_on("openstack")
def test_audit_cleanup_and_adoption_beside_bare_resources(cloud):
    dead, persons, site = plant_bare_resources(cloud)
    before = cloud.snapshot()

    report = cloud.module("cluster_info")
    reported = [*report["unattributed"], *(one for cluster in report["leftovers"] for one in cluster["resources"])]
    assert dead in ids(reported)
    assert not cloud.module("volume_cleanup", cluster=DEAD_CLUSTER, delete_data_volumes=True)["changed"]
    assert ids(cloud.module("lb_cleanup", cluster=DEAD_CLUSTER, subnet=site.subnet_id)["deleted"]) == {dead}

    after = cloud.snapshot()
    assert set(before["load_balancer"]) - set(after["load_balancer"]) == {dead}
    for kind in ("server", "volume", "floating_ip", "network"):
        assert after[kind] == before[kind]

    converge(cloud, "load_balancer", name=persons, adopt=True, listeners=[{"port": 80}])
    assert only(cloud.balancers(), id=persons)["ports"] == [80]


@pytest.mark.soak
def test_a_cluster_is_built_listed_and_removed_beside_bare_resources(cloud):
    plant_bare_resources(cloud)
    before, file = cloud.snapshot(), cloud.cluster_file(workers=0)

    provision(cloud, file)
    assert provision(cloud, file) == []
    assert list(listing.listed(cloud, listing.source(cloud))[1]) == ["shop-cp-1"]
    teardown(cloud)

    assert cloud.snapshot() == before


def test_the_ordinary_service_load_balancer_has_no_health_monitor(openstack):
    site = make_network(openstack, "theirs", "10.77.0.0/24")
    listeners = [{"protocol": "TCP", "protocol_port": 80, "default_pool": POOL}]
    planted = plant_balancer(openstack, DEAD_CLUSTER, "web", site, public=False, listeners=listeners)
    assert "healthmonitor_id" not in only(openstack.list("pool"))

    assert ids(only(openstack.module("cluster_info")["leftovers"])["resources"]) == {planted.id}
    assert openstack.module("load_balancer", check=True, name=planted.name, adopt=True)["changed"]
    run_teardown(openstack, DEAD_CLUSTER)

    assert openstack.list("load_balancer") == []


@pytest.mark.soak
def test_our_load_balancer_gets_back_its_monitor_and_its_pool(openstack):
    options = {"name": "web", "network": openstack.foreign_network()["id"], "listeners": [{"port": 80}]}
    openstack.module("load_balancer", **options)
    before = openstack.shape()

    for kind, path in (("health_monitor", "healthmonitors"), ("pool", "pools")):
        openstack.http["octavia"].delete(f"/{path}/{only(openstack.list(kind))['id']}")
        openstack.wait_for_balancers()
        assert converge(openstack, "load_balancer", **options)["changed"]
        assert openstack.shape() == before


@pytest.mark.soak
def test_a_failed_control_plane_server_is_not_replaced_when_nova_does_not_say_whether_it_ran(openstack):
    file = openstack.cluster_file(workers=0)
    provision(openstack, file)

    def failed_without_a_launch_time(document):
        for server in document["servers"]:
            server["status"] = "ERROR"
            del server["OS-SRV-USG:launched_at"]

    rule = openstack.proxy.add(faults.rewrite(failed_without_a_launch_time), method="GET", path="/servers/detail")
    result = openstack.module("cluster_plan", check=True, cluster_file=file)

    assert rule.fired
    assert result["plan"] == []
    assert any(one.startswith("shop-cp-1 is in state ERROR") and "only on request" in one for one in result["warnings"])


@pytest.mark.soak
def test_a_volume_that_is_attached_to_a_host_and_not_to_a_server_stays(openstack):
    volume = plant_data_volume(openstack, DEAD_CLUSTER)
    attach = {"os-attach": {"host_name": "metal-1", "mountpoint": "/dev/sdb"}}
    openstack.admin_http["cinder"].post(f"/volumes/{volume}/action", attach)
    openstack.cleanup.callback(openstack.admin_http["cinder"].post, f"/volumes/{volume}/action", {"os-detach": {}})
    assert only(only(openstack.list("volume"))["attachments"])["server_id"] is None

    result = openstack.module("volume_cleanup", cluster=DEAD_CLUSTER, delete_data_volumes=True, timeout=20)

    assert "it is attached to" in reasons(result["kept"])[volume]
    assert ids(openstack.volumes()) == {volume}
