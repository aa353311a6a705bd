"""Copies of servers and of root disks, and disks whose server has gone: all are kept and reported."""

import pytest

from tests.integration.mistakes.files import rollable
from tests.sandbox import faults
from tests.support import flows
from tests.support.cloud import only, wait_until

TWO_CLOUDS = ["scaleway", pytest.param("openstack", marks=pytest.mark.soak)]


def copy_server(cloud, original, name):
    """A new server with the original's tags and metadata, as from a snapshot. Returns its id."""
    source = only(cloud.list("server"), name=original)
    if cloud.provider == "digitalocean":
        return cloud.create_foreign_server(name, tags=source["tags"], vpc_uuid=source["vpc_uuid"])["id"]
    copy = cloud.create_foreign_server(name)["id"]
    if cloud.provider == "scaleway":
        cloud.api.patch(f"/instance/v1/zones/{cloud.zone}/servers/{copy}", {"tags": source["tags"]})
    else:
        cloud.http["nova"].post(f"/servers/{copy}/metadata", {"metadata": source["metadata"]})
        cloud.http["nova"].put(f"/servers/{copy}/tags", {"tags": source["tags"]})
    return copy


def ids(cloud):
    return {server["id"] for server in cloud.servers()}


def assert_copy_is_only_reported(cloud, name):
    file = rollable(cloud, count=2)
    flows.provision(cloud, file)
    copy = copy_server(cloud, "shop-workers-2", name)
    before = cloud.snapshot()

    planned = flows.plan(cloud, file)
    assert copy in [one["id"] for one in planned["kept"]]
    assert [text for text in planned["warnings"] if copy in text and "delete option" in text and "remove its" in text]
    workers = only(planned["instance_groups"], name="workers")["members"]
    assert [one["name"] for one in workers] == ["shop-workers-1", "shop-workers-2"]
    assert flows.provision(cloud, file) == []
    assert [text for text in cloud.module("instance_group_info", cluster="shop")["warnings"] if copy in text]
    changed = rollable(cloud, count=2, image=cloud.other_image)
    assert copy in flows.refused(cloud, "cluster_plan", cluster_file=changed, goal="roll")
    assert cloud.snapshot() == before

    servers = ids(cloud)
    cloud.module("instance_group", cluster="shop", groups=[{"name": "workers", "count": 2}], delete=copy)
    assert ids(cloud) == servers - {copy}
    planned = flows.plan(cloud, file)
    assert (planned["plan"], planned["kept"]) == ([], [])


@pytest.mark.parametrize("name", ["debug-copy", pytest.param("debug-7", marks=pytest.mark.soak)])
def test_a_droplet_with_a_workers_tags_costs_no_server(digitalocean, name):
    assert_copy_is_only_reported(digitalocean, name)


@pytest.mark.parametrize("provider", TWO_CLOUDS)
def test_a_server_with_a_workers_mark_costs_no_server(make_cloud, provider):
    assert_copy_is_only_reported(make_cloud(provider), "debug-copy")


@pytest.mark.soak
def test_the_playbook_and_the_inventory_name_a_copy(digitalocean):
    file = rollable(digitalocean, count=3)
    flows.provision(digitalocean, file)
    copy_server(digitalocean, "shop-workers-3", "debug-copy")
    before = ids(digitalocean)
    run = digitalocean.playbook("provision", file)
    assert (run.rc, "debug-copy" in run.output, ids(digitalocean)) == (0, True, before)
    source = digitalocean.folder / "shop.slipway.yml"
    source.write_text(f"plugin: slipway.cloud.cluster\nprovider: digitalocean\nregion: {digitalocean.region}\n")
    assert "Server 'debug-copy'" in digitalocean.start("ansible-inventory", "-i", str(source), "--graph").wait().output


@pytest.mark.soak_on("openstack")
def test_teardown_deletes_no_copy_until_it_is_told_what_to_do_with_it(cloud):
    flows.provision(cloud, cloud.cluster_file(api={"load_balancer": False}))
    copy = copy_server(cloud, "shop-workers-1", "debug-copy")
    assert f"it (id {copy}) has a member's mark" in flows.refused(
        cloud, "cluster_teardown", cluster="shop", confirm="shop"
    )
    flows.teardown(cloud, keep=[str(copy)])
    assert ids(cloud) == {copy}
    cloud.module("instance_group", cluster="shop", groups=[{"name": "workers", "count": 0}], delete=copy)
    flows.teardown(cloud)
    assert cloud.servers() == []


def root_disk(scaleway, name):
    return only(scaleway.volumes(), attached_to=scaleway.server(name)["id"])["id"]


def test_the_root_disk_of_a_server_that_was_deleted_by_hand_and_a_copy_of_one_stay(scaleway):
    file = scaleway.cluster_file(workers=0, roll_without_drain=True)
    flows.provision(scaleway, file)
    disk = root_disk(scaleway, "shop-cp-1")
    body = {"name": "backup", "project_id": scaleway.project_id, "perf_iops": 5000, "from_empty": {"size": 10**10}}
    body["tags"] = only(scaleway.list("volume"), id=disk)["tags"]
    copy = scaleway.api.post(f"/block/v1/zones/{scaleway.zone}/volumes", body)["id"]
    scaleway.delete_server("shop-cp-1")

    flows.provision(scaleway, file)

    assert {one["id"] for one in scaleway.volumes()} == {disk, copy, root_disk(scaleway, "shop-cp-1")}
    planned = flows.plan(scaleway, file)
    assert (planned["plan"], {one["id"] for one in planned["kept"]}) == ([], {disk, copy})
    assert f"delete volume {disk}" in only(planned["kept"], id=disk)["reason"]
    changed = {**file, "slipway_roll_control_plane": True, "slipway_etcd_handled": True}
    changed["slipway_groups"] = [scaleway.group("cp", "control_plane", image=scaleway.other_image)]
    rolled = flows.plan(scaleway, changed, "roll")
    assert (len(rolled["batches"]), sorted(one["id"] for one in rolled["kept"])) == (1, sorted([disk, copy]))
    flows.teardown(scaleway)
    assert scaleway.snapshot() == {}


def cut_off_a_scale_down(scaleway, path):
    """Returns the root disk of the server that was to go."""
    flows.provision(scaleway, rollable(scaleway, count=1))
    disk = root_disk(scaleway, "shop-workers-1")
    cut = scaleway.proxy.add(faults.reply(400, {"message": "cut off"}), method="DELETE", path=path)
    scaleway.module_fails("instance_group", cluster="shop", groups=[{"name": "workers", "count": 0}])
    scaleway.proxy.clear()
    assert cut.fired
    return disk


def test_the_next_run_deletes_the_root_disk_of_a_server_that_we_deleted(scaleway):
    disk = cut_off_a_scale_down(scaleway, "/volumes/")
    assert disk in [one["id"] for one in scaleway.volumes()]
    flows.provision(scaleway, rollable(scaleway, count=0))
    wait_until(lambda: disk not in [one["id"] for one in scaleway.volumes()], "the disk to go", 10)


@pytest.mark.soak
def test_a_scale_down_that_was_taken_back_does_not_cost_the_root_disk_later(scaleway):
    disk, file = cut_off_a_scale_down(scaleway, "/servers/"), rollable(scaleway, count=1)
    flows.provision(scaleway, file)
    scaleway.delete_server("shop-workers-1")
    flows.provision(scaleway, file)
    assert disk in [one["id"] for one in scaleway.volumes()]
