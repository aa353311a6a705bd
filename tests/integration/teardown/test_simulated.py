"""Cleanup on DigitalOcean and Scaleway, whose controllers name no cluster unless they are told to."""

from dataclasses import replace

import pytest

from tests.sandbox import faults
from tests.support.cloud import only, timeout_held_until, wait_until
from tests.support.flows import converge, provision, refused
from tests.support.leftovers import (
    make_network,
    marked,
    plant_balancer,
    plant_data_volume,
    plant_service_balancers,
    site_of,
)
from tests.support.leftovers_flow import ids, reasons, run_teardown, teardown_file


@pytest.fixture(params=["digitalocean", "scaleway"])
def cloud(request, make_cloud):
    return make_cloud(request.param)


def on_shared_network(cloud, name="shop"):
    site = make_network(cloud, "shared", "10.77.0.0/24")
    provision(cloud, cloud.cluster_file(name, workers=2, network={"existing": "shared"}))
    return replace(site, nodes=tuple(server for server in cloud.servers() if "workers" in server["name"]))


def test_a_balancer_with_a_foreign_backend_stays_and_the_clusters_own_goes_before_its_servers(cloud):
    site = on_shared_network(cloud)
    stranger = cloud.create_foreign_server("stranger", "shared")
    own = plant_balancer(cloud, "shop", "a", site)
    mixed = plant_balancer(cloud, "shop", "b", replace(site, nodes=(*site.nodes, stranger)))
    idle = plant_balancer(cloud, "shop", "c", replace(site, nodes=()))

    result = run_teardown(cloud)

    assert ids(cloud.balancers()) == {mixed.id, idle.id}
    assert ids(cloud.servers()) == {stranger["id"]}
    assert own.id in ids(result["plan"])
    assert "backend stranger is not" in reasons(result["kept"])[mixed.id]
    assert "others may use" in reasons(result["kept"])[idle.id]
    assert run_teardown(cloud)["plan"] == []


def test_a_refused_deletion_keeps_the_servers_that_prove_whose_the_balancer_is(cloud):
    balancer = plant_balancer(cloud, "shop", "a", on_shared_network(cloud))
    refusal = cloud.proxy.add(faults.reply(400, {"message": "not today"}), method="DELETE", path=balancer.id)

    failed = cloud.module_fails("cluster_teardown", cluster="shop", confirm="shop")

    assert refusal.fired
    assert balancer.id in failed["msg"]
    assert ids(cloud.balancers()) == {balancer.id}
    assert len(cloud.servers()) == {"digitalocean": 1, "scaleway": 2}[cloud.provider]
    cloud.proxy.clear()
    run_teardown(cloud)
    assert (cloud.balancers(), cloud.servers()) == ([], [])


def test_on_the_clusters_own_network_a_refused_deletion_holds_up_no_server(cloud):
    make_network(cloud, "other", "10.77.0.0/24")
    before = cloud.snapshot()
    provision(cloud, cloud.cluster_file())
    balancer = plant_balancer(cloud, "shop", public=False)
    cloud.proxy.add(faults.reply(400, {"message": "not today"}), method="DELETE", path=balancer.id)

    cloud.module_fails("cluster_teardown", cluster="shop", confirm="shop")

    assert (cloud.servers(), ids(cloud.balancers())) == ([], {balancer.id})
    cloud.proxy.clear()
    run_teardown(cloud)
    assert cloud.snapshot() == before


def test_lb_cleanup_refuses_a_living_cluster_and_when_forced_deletes_no_server(cloud):
    provision(cloud, cloud.cluster_file())
    planted, spared = plant_service_balancers(cloud, "shop", 2)
    servers = cloud.servers()

    assert "control-plane server shop-cp-1 is running" in refused(cloud, "lb_cleanup", cluster="shop")
    cloud.module("cluster_teardown", cluster="shop", confirm="shop", state="stopped")
    assert "shop-workers-1, a backend of" in refused(cloud, "lb_cleanup", cluster="shop")
    result = converge(cloud, "lb_cleanup", cluster="shop", force=True, keep=[spared.name])

    assert (ids(result["deleted"]), ids(result["kept"]), result["pending"]) == ({planted.id}, {spared.id}, [])
    assert {one["name"] for one in cloud.balancers()} == {"shop-api", spared.name}
    assert ids(cloud.servers()) == ids(servers)


def test_a_dead_foreign_cluster_is_found_by_its_named_network_but_a_persons_balancer_there_stays(cloud):
    site = make_network(cloud, "theirs", "10.77.0.0/24")
    left = plant_balancer(cloud, "Old_Cluster", "a", site)
    persons = plant_balancer(cloud, "Old_Cluster", "b", site, name="intranet")

    assert not cloud.module("lb_cleanup", cluster="Old_Cluster")["changed"]
    assert "Similar names: theirs" in refused(cloud, "lb_cleanup", cluster="Old_Cluster", subnet="thiers")
    result = run_teardown(cloud, "Old_Cluster", subnet="theirs")

    assert (ids(result["plan"]), ids(cloud.balancers())) == ({left.id}, {persons.id})


def test_a_stranger_on_the_network_is_named_and_a_later_run_finishes(cloud):
    make_network(cloud, "other", "10.77.0.0/24")
    provision(cloud, cloud.cluster_file())
    plant_balancer(cloud, "shop", public=False)
    stranger = cloud.create_foreign_server("stranger", site_of(cloud, "shop").network_id)

    assert stranger["id"] in run_teardown(cloud, fails=True)["msg"]

    assert (cloud.servers(), cloud.balancers()) == ([stranger], [])
    cloud.delete_server("stranger")
    run_teardown(cloud)
    assert marked(cloud, "network", "shop") == []


def test_a_spared_server_keeps_what_it_needs_without_failing_the_run(cloud):
    make_network(cloud, "other", "10.77.0.0/24")
    provision(cloud, cloud.cluster_file())
    worker = cloud.server("shop-workers-1")

    result = run_teardown(cloud, keep=["shop-workers-1"])

    assert cloud.servers() == [worker]
    assert reasons(result["kept"])[only(marked(cloud, "network", "shop"))["id"]].startswith("it is needed by")


def test_data_volumes_go_only_on_request_and_with_proof(cloud):
    provision(cloud, cloud.cluster_file())
    worker = cloud.server("shop-workers-1")
    attached, unproven = plant_data_volume(cloud, "shop", worker), plant_data_volume(cloud, None, worker)
    loose, neighbours = plant_data_volume(cloud, "shop"), plant_data_volume(cloud, "shop-2")

    listed = converge(cloud, "volume_cleanup", cluster="shop")
    assert (listed["deleted"], ids(listed["kept"])) == ([], {attached, unproven, loose})
    assert ids(converge(cloud, "volume_cleanup", cluster="shop", delete_data_volumes=True)["deleted"]) == {loose}
    result = run_teardown(cloud, delete_data_volumes=True)

    assert ids(cloud.volumes()) == {unproven, neighbours}
    assert "do not prove" in reasons(result["kept"])[unproven]


def test_bad_input_is_refused_before_any_write(cloud):
    plan = {"goal": "teardown", "cluster_file": teardown_file(cloud, keep=["floating-ips"])}
    assert "Write floating_ips" in refused(cloud, "cluster_plan", **plan)
    assert "without spaces" in refused(cloud, "lb_cleanup", cluster="my shop")
    assert "host bits" in refused(cloud, "route_cleanup", cluster="shop", cidrs=["10.6.0.1/24"])
    assert "does not support" in refused(cloud, "route_cleanup", cluster="shop", router="main")
    assert not cloud.module("route_cleanup", cluster="shop")["changed"]


def test_scaleways_addresses_are_kept_unless_all_are_asked_for_and_then_not_forgotten(scaleway):
    site = make_network(scaleway, "theirs", "10.77.0.0/24")
    first = plant_balancer(scaleway, "prod", "a", site, exact=True, zone="fr-par-2")
    kept = scaleway.module("lb_cleanup", cluster="prod", floating_ips="release")["floating_ips"]["kept"]
    assert f"address={first.address} state=absent" in only(kept)["reason"]

    second = plant_balancer(scaleway, "prod", "b", site, exact=True)
    options = {"cluster": "prod", "floating_ips": "release_all"}
    assert ids(scaleway.module("lb_cleanup", wait=False, **options)["pending"]) == {second.id}
    assert ids(scaleway.module("lb_cleanup", **options)["floating_ips"]["released"]) == {second.address_id}

    assert ids(scaleway.floating_ips()) == {first.address_id}
    scaleway.module("floating_ip", address=first.address, state="absent")
    assert scaleway.floating_ips() == []


def test_a_stuck_balancer_is_named_and_holds_up_only_its_network(scaleway):
    provision(scaleway, scaleway.cluster_file())
    stuck, _other = plant_service_balancers(scaleway, "shop", 2, public=False)
    scaleway.simulator.settings.stuck_load_balancers[stuck.id] = "pending"

    with timeout_held_until(lambda: not scaleway.servers() and len(scaleway.list("load_balancer")) == 1):
        message = run_teardown(scaleway, fails=True, timeout=6)["msg"]

    assert stuck.id in message
    assert (scaleway.servers(), ids(scaleway.balancers())) == ([], {stuck.id})
    scaleway.simulator.settings.stuck_load_balancers.clear()
    run_teardown(scaleway)
    assert scaleway.snapshot() == {}


def test_digitaloceans_public_access_firewall_goes_with_the_droplets_that_it_guards(digitalocean):
    provision(digitalocean, digitalocean.cluster_file())
    droplets = [int(server["id"]) for server in digitalocean.servers()]
    rule = {"protocol": "tcp", "ports": "30080", "sources": {"addresses": ["0.0.0.0/0"]}}
    for name in ("k8s-public-access-shop", "k8s-public-access-shop-2"):
        digitalocean.api.post("/firewalls", {"name": name, "inbound_rules": [rule], "droplet_ids": droplets})

    assert (
        "still used"
        in only(digitalocean.module("lb_cleanup", cluster="shop", force=True)["firewalls"]["kept"])["reason"]
    )
    run_teardown(digitalocean)

    assert [one["name"] for one in digitalocean.list("firewall")] == ["k8s-public-access-shop-2"]


def test_the_playbook_predicts_survives_a_failed_task_and_then_only_reads(scaleway):
    provision(scaleway, scaleway.cluster_file())
    planted = plant_balancer(scaleway, "shop")
    volume, file = plant_data_volume(scaleway, "shop"), teardown_file(scaleway)

    with scaleway.recording() as checking:
        checked = scaleway.playbook("teardown", file, check=True).succeeded()
    assert checking.writes == []
    assert "cannot be recovered" in checked.output

    fault = scaleway.proxy.add(faults.reply(400, {"message": "not now"}), method="DELETE", path=planted.id, times=1)
    run = scaleway.playbook("teardown", file).succeeded()
    assert fault.fired
    assert {kind: set(items) for kind, items in scaleway.snapshot().items()} == {
        "volume": {volume},
        "load_balancer_ip": {planted.address_id},
    }
    shown = [task["result"]["lines"] for task in run.tasks if task["action"] == "slipway.cloud.show"]
    plan_text, summary = map("\n".join, shown)
    assert all(word in plan_text for word in (planted.name, planted.address))
    assert all(word in summary for word in ("slipway_delete_data_volumes", "2 kept"))

    with scaleway.recording() as repeating:
        again = scaleway.playbook("teardown", file).succeeded()
    assert (repeating.writes, again.changed) == ([], 0)
    ours = [task["action"] for task in again.tasks if "slipway" in task["action"]]
    assert ours == ["slipway.cloud.cluster_plan", "slipway.cloud.show"]


def test_a_balancer_that_went_between_two_lists_is_no_blocker(scaleway):
    scaleway.module("network", cluster="shop")
    balancer = plant_balancer(scaleway, "shop", public=False)
    scaleway.proxy.add(faults.stale_list(), path="^/ipam/")
    scaleway.module("cluster_teardown", cluster="shop", check=True)
    scaleway.api.delete(f"/lb/v1/zones/{scaleway.zone}/lbs/{balancer.id}")
    wait_until(lambda: not scaleway.list("load_balancer"), "the load balancer to go")

    scaleway.module("cluster_teardown", cluster="shop", confirm="shop")

    assert scaleway.snapshot() == {}
