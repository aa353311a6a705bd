"""`slipway_protected` is recorded in the cloud, and holds against any file."""

import pytest

from tests.support import flows
from tests.support.leftovers import plant_balancer, plant_data_volume
from tests.support.leftovers_flow import run_teardown, teardown_file

REFUSAL = "Cluster 'shop': it is protected, and this run would"


def test_teardown_with_the_confirmation_saved_in_the_file_is_refused(digitalocean):
    cloud = digitalocean
    file = cloud.cluster_file(confirm="shop")
    cloud.playbook("provision", {**file, "slipway_protected": True}).succeeded()
    with cloud.recording() as seen:
        run = cloud.playbook("teardown", file)
    assert (run.rc, seen.writes) == (2, [])
    assert run.result["msg"].startswith(REFUSAL)
    assert "first run provision.yml with slipway_protected: false" in run.result["msg"]


@pytest.mark.soak_on("openstack")
def test_protection_holds_against_every_file_and_module_until_a_provision_lifts_it(cloud):
    file = cloud.cluster_file(control_plane=3)
    flows.provision(cloud, {**file, "slipway_protected": True})
    plant_balancer(cloud, "shop", exact=True)
    for silent in ({}, {"slipway_protected": None}, {"slipway_protected": ""}, {"slipway_protected": True}):
        assert flows.plan(cloud, file | silent)["plan"] == []
    assert [one["protected"] for one in cloud.module("cluster_info")["clusters"]] == [True]

    for says in ({}, {"protected": False}):
        message = flows.refused(cloud, "cluster_plan", cluster_file=teardown_file(cloud, **says), goal="teardown")
        assert message.startswith(REFUSAL)
    for other_file, what in (
        (cloud.cluster_file(control_plane=3, workers=0, prune=True), "delete the group workers"),
        (cloud.cluster_file(control_plane=1, shrink_control_plane=True), "shrink its control plane from 3 to 1"),
    ):
        assert f"{REFUSAL} {what}" in flows.refused(cloud, "cluster_plan", cluster_file=other_file)
    for module, options in (
        ("cluster_teardown", {"confirm": "shop"}),
        ("cluster_teardown", {"confirm": "shop", "state": "stopped"}),
        ("lb_cleanup", {"force": True}),
        ("load_balancer", {"name": "shop-api", "state": "absent"}),
        ("instance_group", {"groups": [{"name": "workers"}], "state": "absent"}),
        ("instance_group", {"groups": [cloud.group("cp", "control_plane", 1)], "shrink_control_plane": True}),
    ):
        assert REFUSAL in flows.refused(cloud, module, cluster="shop", **options)

    flows.provision(cloud, cloud.cluster_file(control_plane=3, workers=2))
    flows.provision(cloud, file)  # workers may still be scaled down
    assert len(cloud.servers()) == 4
    flows.provision(cloud, {**file, "slipway_protected": False})
    run_teardown(cloud)
    assert (cloud.servers(), cloud.balancers()) == ([], [])


@pytest.mark.soak_on("openstack")
def test_protection_outlives_the_servers_and_covers_only_its_own_cluster(cloud):
    small = {"workers": 0, "api": {"load_balancer": False}}
    flows.provision(cloud, cloud.cluster_file(**small))
    flows.converge(cloud, "cluster_protection", cluster="shop", protected=True)
    cloud.delete_server("shop-cp-1")
    assert REFUSAL in flows.refused(cloud, "cluster_teardown", cluster="shop", confirm="shop")
    assert REFUSAL in flows.refused(cloud, "firewall", cluster="shop", state="absent")

    flows.provision(cloud, cloud.cluster_file("shop-test", **small))
    run_teardown(cloud, "shop-test")
    flows.converge(cloud, "cluster_protection", cluster="shop", protected=False)
    run_teardown(cloud)
    assert cloud.snapshot() == {}


def test_protecting_a_misspelt_cluster_is_an_error(digitalocean):
    flows.provision(digitalocean, digitalocean.cluster_file(workers=0))
    message = flows.refused(digitalocean, "cluster_protection", cluster="shpo", protected=True)
    assert "The clusters there are: shop" in message


def test_the_control_plane_is_not_swapped_for_as_many_blank_servers(digitalocean):
    cloud = digitalocean
    flows.provision(cloud, cloud.cluster_file(control_plane=3, workers=0, protected=True))
    groups = [cloud.group("cp", "control_plane", 1), cloud.group("masters", "control_plane", 2)]
    file = cloud.cluster_file(groups=groups, shrink_control_plane=True)
    message = flows.refused(cloud, "cluster_plan", cluster_file=file)
    assert message.startswith(f"{REFUSAL} take shop-cp-2, shop-cp-3 out of its control plane")
    options = {"cluster": "shop", "groups": [cloud.group("cp", "control_plane", 3)], "shrink_control_plane": True}
    assert REFUSAL in flows.refused(cloud, "instance_group", delete=["shop-cp-1"], **options)
    assert cloud.module("instance_group", check=True, replace=["shop-cp-1"], **options)["changed"]


def test_a_copied_file_that_keeps_the_kubernetes_name_does_not_delete_the_protected_clusters_disks(digitalocean):
    cloud, small = digitalocean, {"workers": 0, "api": {"load_balancer": False}}
    flows.provision(cloud, cloud.cluster_file(protected=True, **small))
    flows.provision(cloud, cloud.cluster_file("shop-test", **small))
    disk = plant_data_volume(cloud, "shop")
    copied = {"kubernetes_name": "shop", "delete_data_volumes": True}
    file = teardown_file(cloud, "shop-test", **copied)
    message = flows.refused(cloud, "cluster_plan", cluster_file=file, goal="teardown")
    assert message.startswith("slipway_kubernetes_name: cluster 'shop' is protected, and this run would delete volume")
    for module, more in (("volume_cleanup", {}), ("cluster_teardown", {"confirm": "shop-test"})):
        assert "'shop' is protected" in flows.refused(cloud, module, cluster="shop-test", **copied, **more)
    run_teardown(cloud, "shop-test", kubernetes_name="shop")
    assert [volume["id"] for volume in cloud.volumes()] == [disk]


def test_a_file_that_still_says_protected_is_told_so(digitalocean):
    flows.provision(digitalocean, digitalocean.cluster_file(workers=0, api={"load_balancer": False}, protected=False))
    file = teardown_file(digitalocean, protected=True)
    message = flows.refused(digitalocean, "cluster_plan", cluster_file=file, goal="teardown")
    assert message.startswith("slipway_protected: it is true, and this run would remove")
