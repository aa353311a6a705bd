"""A service that is absent, forbidden, old or dead stops only what needs it, and never reads as "nothing exists"."""

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.providers import token_cache
from tests.integration.audit_and_inventory import listing
from tests.sandbox import faults
from tests.support import flows
from tests.support.profiles import _catalog

NO_BALANCER = {"load_balancer": False}
FORBIDDEN = faults.reply(403, {"forbidden": {"message": "Policy does not allow this request to be performed."}})
ETCD = [{"name": "etcd", "size_gb": 1}]


@pytest.fixture
def cloud(openstack):
    openstack.env["SLIPWAY_PACE"] = "0.1"  # each task makes five attempts to reach a dead service
    return openstack


def refusal(cloud, file, goal="provision"):
    return flows.refused(cloud, "cluster_plan", check=True, cluster_file=file, goal=goal)


def teardown_refusal(cloud):
    return flows.refused(cloud, "cluster_teardown", cluster="shop", confirm="shop")


def test_what_cannot_be_listed_stops_only_a_file_that_needs_it(cloud, subtests):
    cloud.proxy.add(FORBIDDEN, service="octavia")
    cloud.proxy.add(FORBIDDEN, path="/os-server-groups")
    cinder = cloud.proxy.add(faults.server_error(503), service="cinder")

    with subtests.test("a file that needs none of them"):
        planned = flows.plan(cloud, cloud.cluster_file(api=NO_BALANCER))
        assert "placement_group" not in {change["kind"] for change in planned["plan"]}
        for words in ("Load balancers: they cannot", "Volumes: they cannot", "shop-cp-1 gets no placement group"):
            assert words in " ".join(planned["warnings"])
        assert cinder.fired == 5

    with subtests.test("a file that needs them"):
        assert "set slipway_api.load_balancer: false" in refusal(cloud, cloud.cluster_file())
        for disks in ({"volumes": ETCD}, {"root_volume_gb": 20}):
            file = cloud.cluster_file(groups=[cloud.group("cp", "control_plane", **disks)], api=NO_BALANCER)
            assert "leave out volumes and root_volume_gb" in refusal(cloud, file)

    with subtests.test("a module for that kind"):
        assert "HTTP 403" in flows.refused(cloud, "load_balancer", name="web", state="absent")
        assert "HTTP 403" in flows.refused(cloud, "lb_cleanup", cluster="shop")
        assert "HTTP 503" in flows.refused(cloud, "volume_cleanup", cluster="shop")

    with subtests.test("a teardown does not succeed while volumes may be left"):
        assert "it may still have volumes" in teardown_refusal(cloud)

    with subtests.test("an entry of the keep list may name what cannot be listed"):
        planned = flows.plan(cloud, cloud.cluster_file(api=NO_BALANCER, keep=["data"]), "teardown")
        assert "'data' matches nothing that this run can see" in " ".join(planned["warnings"])

    with subtests.test("the cost says which service does not answer"):
        cost = flows.plan(cloud, cloud.cluster_file(api=NO_BALANCER))["monthly_cost"]
        assert (cost["not_listed"], cost["complete"]) == (["volume"], False)

    with subtests.test("cloud_info"):
        offered = cloud.module("cloud_info", prices={"currency": "EUR", "server": {cloud.size: 5}}, max_price=5)
        assert [entry["section"] for entry in offered["unreadable"]] == ["load_balancer_sizes", "volume_types"]
        assert [size["name"] for size in offered["sizes"]] == [cloud.size]

    with subtests.test("the audit"):
        report = cloud.module("cluster_info")
        assert {entry["kind"] for entry in report["unreadable"]} == {"load_balancer", "volume", "placement_group"}
        assert report["lines"][-1] == "Nothing is left over among the resources that could be listed."


def test_a_dead_service_that_every_cluster_needs_fails_before_the_timeout(cloud):
    _catalog.kill(cloud, "compute")
    message = refusal(cloud, cloud.cluster_file())
    assert "no answer" in message
    assert "ran out" not in message


def test_a_service_that_answered_an_earlier_task_of_the_run_is_waited_for(cloud, tmp_path):
    cloud.env["SLIPWAY_PACE"] = "0.01"
    with token_cache.enabled(str(tmp_path)):
        outage = cloud.proxy.add(faults.server_error(503), service="cinder")
        assert [entry["kind"] for entry in cloud.module("cluster_info")["unreadable"]] == ["volume"]
        cloud.proxy.remove(outage)
        assert cloud.module("cluster_info")["unreadable"] == []

        outage = cloud.proxy.add(faults.server_error(503), service="cinder", times=7)
        assert cloud.module("cluster_info")["unreadable"] == []
        assert outage.fired == 7


@pytest.mark.soak
def test_a_teardown_does_not_succeed_while_an_outage_may_hide_billed_resources(cloud, subtests):
    cloud.env["SLIPWAY_PACE"] = "0.02"
    network = cloud.foreign_network()
    before = cloud.snapshot()
    groups = [cloud.group("cp", "control_plane", public_ip=False)]
    file = cloud.cluster_file(groups=groups, network={"existing": network["id"]}, api={"public": False})
    flows.provision(cloud, file)

    with subtests.test("the servers stay while a load balancer on a shared network may be the cluster's"):
        cloud.proxy.add(faults.server_error(503), service="octavia")
        assert "no server is deleted" in teardown_refusal(cloud)
    cloud.proxy.clear()

    with subtests.test("the rest is deleted, and then the teardown fails"):
        cloud.proxy.add(faults.server_error(503), service="cinder")
        message = cloud.module_fails("cluster_teardown", cluster="shop", confirm="shop")["msg"]
        assert "may still have volumes" in message
        assert "has_block_storage: false" in message
        assert cloud.snapshot() == before

    with subtests.test("the cluster is not reported as gone"):
        planned = flows.plan(cloud, file, "teardown")
        assert list(planned["steps"]) == ["cluster_teardown"]
        assert "no cluster" not in " ".join(planned["lines"] + planned["warnings"])
        warnings = cloud.module("cluster_info", cluster="shop")["warnings"]
        assert "among the resources that could be listed" in " ".join(warnings)

    with subtests.test("a load balancer without any server"):
        cloud.proxy.clear()
        cloud.http["octavia"].post("/loadbalancers", {"loadbalancer": {"vip_subnet_id": network["subnets"][0]}})
        cloud.wait_for_balancers()
        cloud.proxy.add(faults.server_error(503), service="octavia")
        assert "may still have load balancers" in teardown_refusal(cloud)


@pytest.mark.soak
def test_a_roll_needs_neither_octavia_nor_cinder(cloud):
    flows.provision(cloud, cloud.cluster_file(api=NO_BALANCER))
    file = cloud.cluster_file(api=NO_BALANCER, roll_without_drain=True, keep=["shop-cp-1"])
    file["slipway_groups"][-1]["user_data"] = "#cloud-config\n"
    cloud.proxy.add(FORBIDDEN, service="octavia", path="/loadbalancers")
    cloud.proxy.add(faults.server_error(503), service="cinder")
    assert flows.plan(cloud, file, "roll")["plan"]


@pytest.mark.soak
def test_the_inventory_caches_nothing_from_an_outage_and_keeps_its_warnings(cloud, tmp_path):
    source = listing.source(cloud, cache=True, cache_plugin="jsonfile", cache_connection=str(tmp_path / "cache"))
    for fault, is_cached in ((faults.server_error(503), False), (FORBIDDEN, False), (FORBIDDEN, True)):
        cloud.proxy.clear()
        cloud.proxy.add(fault, service="octavia")
        with cloud.recording() as seen:
            output = " ".join(listing.run(cloud, source, "--graph").succeeded().output.split())
        assert "Load balancers: they cannot be listed" in output
        assert (not seen.requests) == is_cached


@pytest.mark.soak
def test_someone_elses_load_balancer_on_a_shared_network_does_not_stop_a_teardown(cloud):
    network = cloud.foreign_network()
    cloud.http["octavia"].post("/loadbalancers", {"loadbalancer": {"vip_subnet_id": network["subnets"][0]}})
    cloud.wait_for_balancers()
    before = cloud.snapshot()
    cloud.proxy.add(FORBIDDEN, service="octavia")
    flows.provision(cloud, cloud.cluster_file(workers=0, network={"existing": network["id"]}, api=NO_BALANCER))
    flows.teardown(cloud)
    assert cloud.snapshot() == before


def test_a_service_can_be_turned_off(cloud):
    cloud.env |= {"OS_HAS_LOAD_BALANCER": "false", "OS_HAS_BLOCK_STORAGE": "false"}
    with cloud.recording() as seen:
        assert cloud.module("cluster_info")["warnings"] == []
    assert {"octavia", "cinder"}.isdisjoint(request.service for request in seen.requests)
    cloud.env["OS_HAS_LOAD_BALANCER"] = "never"
    assert "'never' is neither true nor false" in flows.refused(cloud, "cluster_info")


@pytest.mark.soak
def test_what_a_cluster_has_is_neither_doubled_nor_broken_while_it_cannot_be_listed(cloud, subtests):
    def file(**keys):
        return cloud.cluster_file(groups=[cloud.group("cp", "control_plane", volumes=ETCD), cloud.group()], **keys)

    flows.provision(cloud, file())
    remove_worker = {"cluster": "shop", "groups": [cloud.group(count=0)]}

    with subtests.test("Octavia is forbidden"):
        cloud.proxy.add(FORBIDDEN, service="octavia")
        assert "HTTP 403" in refusal(cloud, file())
        assert "HTTP 403" in refusal(cloud, file(api=NO_BALANCER))
        assert "HTTP 403" in teardown_refusal(cloud)
        assert "no server is deleted" in flows.refused(cloud, "instance_group", **remove_worker)
        assert cloud.module("cluster_info")["clusters"][0]["api"]["status"] == "error"
    cloud.proxy.clear()

    with subtests.test("Octavia is missing from the catalog"):
        _catalog.move(cloud, "load-balancer", lambda url: url, new_type="unknown")
        assert "which this run cannot see" in teardown_refusal(cloud)
    cloud.proxy.clear()

    with subtests.test("Cinder is dead"):
        _catalog.kill(cloud, "block-storage")
        assert "Group 'cp': it needs" in refusal(cloud, file())
        keep_volume = {"cluster": "shop", "groups": file()["slipway_groups"]}
        assert "Volume 'shop-cp-1-etcd': it needs" in flows.refused(cloud, "instance_group", **keep_volume)
        assert "Server 'shop-cp-1': it is not deleted, because it has volumes" in teardown_refusal(cloud)
    cloud.proxy.clear()

    with subtests.test("teardown says what it left, and a later one deletes it"):
        cloud.proxy.add(FORBIDDEN, path="/os-server-groups")
        assert "Placement groups cannot be listed" in " ".join(flows.plan(cloud, file(), "teardown")["lines"])
        result = cloud.module("cluster_teardown", cluster="shop", confirm="shop")
        assert "Placement groups: they cannot be listed" in " ".join(result["warnings"])
        assert list(cloud.snapshot()) == ["server_group"]
        cloud.proxy.clear()
        flows.teardown(cloud)
        assert cloud.snapshot() == {}
