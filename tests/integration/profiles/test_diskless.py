"""Flavors without a disk, one storage zone for several compute zones, and image names that move."""

import pytest

from tests.sandbox import faults
from tests.support import flows
from tests.support.cloud import only
from tests.support.profiles import diskless

NO_BALANCER = {"load_balancer": False, "public": False}
WITHOUT_DRAIN = {"slipway_roll_without_drain": True}


@pytest.fixture
def scs(openstack):
    diskless.apply(openstack)
    return openstack


def file_with(cloud, **keys):
    return cloud.cluster_file(groups=[cloud.group("cp", "control_plane", **keys)], api=NO_BALANCER)


def test_a_flavor_without_a_disk_needs_a_root_volume(scs):
    message = flows.refused(scs, "cluster_plan", cluster_file=file_with(scs, zones=list(diskless.ZONES)))
    assert message.count(f"size {scs.size} has no disk") == 1
    assert "Set root_volume_gb to 20 or more" in message
    assert flows.plan(scs, diskless.cluster_file(scs))["changed"]
    assert flows.plan(scs, file_with(scs, allow_size_without_disk=True))["changed"]


@pytest.mark.soak
def test_novas_own_refusal_names_the_root_volume_too(scs):
    with pytest.raises(AssertionError, match=r"flavors with zero disk.*Set root_volume_gb"):
        flows.provision(scs, file_with(scs, allow_size_without_disk=True))


@pytest.mark.soak
def test_an_administrator_and_a_cluster_with_such_a_server_need_no_key(scs):
    keystone = scs.admin_http["keystone"]
    admin = only(keystone.get("/roles")["roles"], name="admin")["id"]
    keystone.put(f"/projects/{scs.project_id}/users/{scs.user_id}/roles/{admin}")
    flows.provision(scs, file_with(scs))
    assert only(scs.list("server"))["flavor"]["disk"] == 0

    # Taking the role away would empty Keystone's caches under other tests.
    def as_member(document):
        document["token"]["roles"] = [role for role in document["token"]["roles"] if role["id"] != admin]

    scs.proxy.add(faults.rewrite(as_member), service="keystone", method="POST")
    grown = file_with(scs)
    grown["slipway_groups"].append(scs.group())
    assert flows.plan(scs, grown)["changed"]
    assert "has no disk" in flows.refused(scs, "cluster_plan", cluster_file=grown | {"slipway_cluster": "other"})


@pytest.mark.soak
def test_members_keep_their_zones_and_a_newer_image_is_only_reported(scs, subtests):
    keys = {"root_volume_gb": 20, "zones": list(diskless.ZONES), "volumes": [{"name": "data", "size_gb": 1}]}

    def workers(image):
        return scs.group(count=2, image=image, **keys)

    def file(image):
        return file_with(scs, root_volume_gb=20) | {
            "slipway_groups": [scs.group("cp", "control_plane", root_volume_gb=20), workers(image)],
            **WITHOUT_DRAIN,
        }

    def zones():
        return {server["name"]: server["metadata"]["zone"] for server in scs.list("server")}

    flows.provision(scs, file(diskless.IMAGE))
    before = zones()
    assert (before["shop-workers-1"], before["shop-workers-2"]) == diskless.ZONES
    older, newer = diskless.replace_image(scs)

    with subtests.test("no server is out of date, and the roll says how to get the newer image"):
        for same in (diskless.IMAGE, older):
            assert flows.plan(scs, file(same), "roll")["plan"] == []
        warnings = " ".join(flows.plan(scs, file(diskless.IMAGE), "roll")["warnings"])
        assert "shop-workers-1, shop-workers-2" in warnings
        assert f"set image to {newer}" in warnings
    with subtests.test("a roll keeps each member in its zone"):
        plan = flows.plan(scs, file(newer), "roll")["plan"]
        created = {one["name"]: one["reason"] for one in plan if (one["action"], one["kind"]) == ("create", "server")}
        assert {name: reason.split()[-1] for name, reason in created.items()} == {
            name: zone for name, zone in before.items() if "workers" in name
        }
    with subtests.test("a member that was lost comes back in its zone"):
        scs.delete_server("shop-workers-2")
        flows.provision(scs, file(diskless.IMAGE))
        assert zones() == before


def test_an_image_that_glance_does_not_list_is_used_only_by_its_id(make_cloud):
    owner, cloud = make_cloud("openstack"), make_cloud("openstack")
    name = f"node-{cloud.project_id}"
    shared = diskless.add_image(owner, name, visibility="shared")
    owner.http["glance"].post(f"/images/{shared}/members", {"member": cloud.project_id})
    community = diskless.add_image(owner, name, visibility="shared")
    owner.http["glance"].post(f"/images/{community}/members", {"member": cloud.project_id})
    cloud.http["glance"].put(f"/images/{community}/members/{cloud.project_id}", {"status": "rejected"})

    # A real community image would be visible to all projects of the lab, so the proxy lists this one as such.
    def without_it(document):
        document["images"] = [image for image in document["images"] if image["id"] != community]

    item = owner.http["glance"].get(f"/images/{community}") | {"visibility": "community"}
    cloud.proxy.add(faults.reply(200, {"images": [item]}), service="glance", path="visibility=community")
    cloud.proxy.add(faults.rewrite(without_it), service="glance", path=r"/images\?")
    hidden = diskless.add_image(cloud, name, visibility="private", os_hidden=True)

    message = flows.refused(cloud, "cluster_plan", cluster_file=file_with(cloud, image=name))
    assert f"{shared} (shared but not accepted, of project {owner.project_id})" in message
    assert f"{community} (a community image, of project {owner.project_id})" in message
    assert f"{hidden} (hidden, of project {cloud.project_id})" in message
    for image in (shared, community, hidden):
        assert flows.plan(cloud, file_with(cloud, image=image))["changed"]
    cloud.http["glance"].put(f"/images/{shared}/members/{cloud.project_id}", {"status": "accepted"})
    assert flows.plan(cloud, file_with(cloud, image=name))["changed"]
