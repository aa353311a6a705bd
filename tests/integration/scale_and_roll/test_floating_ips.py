"""Floating IPs that follow a group or a member through scaling, repairs and rolls."""

import pytest

from tests.integration.scale_and_roll.running_cluster import Cluster
from tests.support import flows
from tests.support.cloud import ADMIN_RANGE, only, wait_until
from tests.support.flows import converge, provision, refused

MAIL = {"name": "mail", "group": "workers"}
LIVE = {"cluster": "shop", "name": "live"}
DISK = [{"name": "data", "size_gb": 1}]


def holder(cloud, address):
    """The name of the server that has the floating IP, as the cloud shows it."""
    names = {server["id"]: server["name"] for server in cloud.servers()}
    return names.get(only(cloud.floating_ips(), address=address)["attached_to"])


def address_of(cloud, file, name="mail"):
    return only(flows.plan(cloud, file)["floating_ips"], name=name)["address"]


def reasons(done, address):
    return [entry["reason"] for entry in done if entry["kind"] == "floating_ip" and address in entry["reason"]]


def with_workers(cloud, file, count, **more):
    return {**file, "slipway_groups": [cloud.group("cp", "control_plane"), cloud.group(count=count, **more)]}


def stop(cloud, name):
    server = cloud.server(name)
    if cloud.provider == "digitalocean":
        cloud.api.post(f"/droplets/{server['id']}/actions", {"type": "power_off"})
    elif cloud.provider == "scaleway":
        cloud.api.post(f"/instance/v1/zones/{cloud.zone}/servers/{server['id']}/action", {"action": "poweroff"})
    else:
        cloud.http["nova"].post(f"/servers/{server['id']}/action", {"os-stop": None})
    wait_until(lambda: cloud.server(name)["status"] == "stopped", f"{name} to stop")


def reserve(cloud):
    """A floating IP of the user, which has no mark."""
    if cloud.provider == "digitalocean":
        return cloud.api.post("/reserved_ips", {"region": cloud.region})["reserved_ip"]["ip"]
    if cloud.provider == "scaleway":
        body = {"project": cloud.project_id, "tags": ["theirs"]}
        return cloud.api.post(f"/instance/v1/zones/{cloud.zone}/ips", body)["ip"]["address"]
    body = {"floatingip": {"floating_network_id": cloud._external_id(), "description": "our  own address"}}
    return cloud.http["neutron"].post("/floatingips", body)["floatingip"]["floating_ip_address"]


def release_made(cloud, server):
    """The floating IP `live` as release 0.1.0 left it: marked and attached, with no record of its member."""
    address = cloud.module("floating_ip", **LIVE)["floating_ip"]["address"]
    ip_id, server_id = only(cloud.floating_ips(), address=address)["id"], cloud.server(server)["id"]
    if cloud.provider == "digitalocean":
        cloud.api.post(f"/reserved_ips/{address}/actions", {"type": "assign", "droplet_id": int(server_id)})
        cloud.wait_for_actions()
    elif cloud.provider == "scaleway":
        cloud.api.patch(f"/instance/v1/zones/{cloud.zone}/ips/{ip_id}", {"server": server_id})
    else:
        port_id = only(cloud.list("port"), device_id=server_id)["id"]
        cloud.http["neutron"].put(f"/floatingips/{ip_id}", {"floatingip": {"port_id": port_id}})
    return address


def test_an_entry_from_its_creation_to_its_release(each_cloud):
    cloud = each_cloud
    before = cloud.snapshot()
    file = cloud.cluster_file(workers=3, floating_ips=[MAIL], api={"allowed_cidrs": [ADMIN_RANGE]})
    provision(cloud, file)
    address = address_of(cloud, file)
    assert (holder(cloud, address), provision(cloud, file)) == ("shop-workers-1", [])
    by_hand = converge(cloud, "floating_ip", cluster="shop", **MAIL)
    assert (by_hand["changed"], by_hand["floating_ip"]["server"]) == (False, "shop-workers-1")
    ranges = cloud.module("load_balancer", cluster="shop", name="shop-api")["load_balancer"]["listeners"][0]
    assert (f"{address}/32" in ranges["allowed_cidrs"]) == (cloud.provider == "openstack")

    # The user chooses the member, and the floating IP leaves it before a scale-down deletes it.
    converge(cloud, "floating_ip", cluster="shop", name="mail", server="shop-workers-3", move=True)
    assert (provision(cloud, file), holder(cloud, address)) == ([], "shop-workers-3")
    file = with_workers(cloud, file, 2)
    done = provision(cloud, file)
    assert reasons(done, address) == [f"move {address} to shop-workers-1, because shop-workers-3 leaves its group"]
    assert holder(cloud, address) == "shop-workers-1"

    stop(cloud, "shop-workers-1")
    provision(cloud, file)
    assert holder(cloud, address) == "shop-workers-2"
    cloud.delete_server("shop-workers-2")
    provision(cloud, file)
    assert (holder(cloud, address), provision(cloud, file)) == ("shop-workers-1", [])

    del file["slipway_floating_ips"]
    planned = flows.plan(cloud, file)
    assert planned["plan"] == []
    assert only(planned["kept"], kind="floating_ip")["reason"] == "mail is no longer in slipway_floating_ips"
    pruned = {**file, "slipway_prune": True}
    assert "it is empty" in refused(cloud, "cluster_plan", cluster_file={**pruned, "slipway_floating_ips": ""})
    assert "slipway_protected" in refused(cloud, "cluster_plan", cluster_file={**pruned, "slipway_protected": True})
    provision(cloud, pruned)
    assert address not in [ip["address"] for ip in cloud.floating_ips()]
    assert provision(cloud, pruned) == []
    flows.teardown(cloud)
    assert cloud.snapshot() == before


def test_an_address_of_the_user_follows_and_is_left_as_it_was(each_cloud):
    cloud = each_cloud
    address = reserve(cloud)
    before = cloud.shape()
    file = cloud.cluster_file(workers=2, floating_ips=[{**MAIL, "address": address}])
    provision(cloud, file)
    assert (address_of(cloud, file), provision(cloud, file)) == (address, [])
    assert not converge(cloud, "floating_ip", cluster="shop", address=address, **MAIL)["changed"]
    result = cloud.module("instance_group", cluster="shop", delete=["shop-workers-1"])
    assert holder(cloud, address) == only(result["floating_ips"])["server"] == "shop-workers-2"

    planned = flows.plan(cloud, cloud.cluster_file(workers=1, prune=True))
    assert (planned["plan"], "never released" in only(planned["kept"])["reason"]) == ([], True)
    assert "follows group workers" in refused(cloud, "floating_ip", cluster="other", address=address, state="absent")
    flows.teardown(cloud)
    assert cloud.shape() == before
    assert "slipway" not in str(cloud.snapshot())


def test_what_was_made_by_hand_satisfies_the_file_and_is_not_pruned(each_cloud):
    cloud = each_cloud
    file = cloud.cluster_file(api={"allowed_cidrs": [ADMIN_RANGE]})
    provision(cloud, file)
    address = converge(cloud, "floating_ip", cluster="shop", **MAIL)["floating_ip"]["address"]
    assert provision(cloud, {**file, "slipway_floating_ips": [MAIL]}) == []
    assert provision(cloud, {**file, "slipway_prune": True}) == []
    assert "move: true" in refused(cloud, "floating_ip", cluster="shop", name="mail", group="cp")
    assert "Similar names: workers" in refused(cloud, "floating_ip", cluster="shop", name="mail", group="worker")

    converge(cloud, "floating_ip", cluster="shop", name="mail", state="detached")
    provision(cloud, file)
    assert holder(cloud, address) is None
    converge(cloud, "floating_ip", cluster="shop", **MAIL)
    converge(cloud, "floating_ip", cluster="shop", name="mail", state="absent")
    assert provision(cloud, file) == []


def test_an_entry_changes_its_group_while_the_old_group_is_pruned(simulated):
    cloud = simulated
    file = cloud.cluster_file(floating_ips=[MAIL])
    provision(cloud, file)
    address = address_of(cloud, file)
    groups = [cloud.group("cp", "control_plane"), cloud.group("web")]
    file = cloud.cluster_file(groups=groups, floating_ips=[{**MAIL, "group": "web"}], prune=True)
    provision(cloud, file)
    assert (holder(cloud, address), provision(cloud, file)) == ("shop-web-1", [])
    flows.teardown(cloud, keep=["mail"])
    assert [ip["address"] for ip in cloud.floating_ips()] == [address]


@pytest.mark.soak_on("digitalocean")
def test_a_roll_moves_each_address_once(each_cloud, start):
    cloud = each_cloud
    cluster = start(cloud, workers=3, floating_ips=[MAIL], max_surge=0, max_unavailable=1)
    mail = address_of(cloud, cluster.file)
    cluster.change(image=cloud.other_image)
    assert len(reasons(cluster.rolled(), mail)) == 1
    assert holder(cloud, mail) == "shop-workers-2"

    live = release_made(cloud, "shop-workers-1")
    assert not converge(cloud, "floating_ip", **LIVE, server="shop-workers-1")["changed"]
    cluster.change(image=cloud.image)
    done = cluster.rolled(max_surge=1, max_unavailable=0)
    assert (len(reasons(done, mail)), len(reasons(done, live))) == (1, 1)
    assert holder(cloud, live) == "shop-workers-4"
    assert holder(cloud, mail) in cluster.members()
    cluster.assert_settled()


@pytest.mark.soak_on("scaleway")
def test_an_address_waits_for_the_only_member_also_after_an_interrupted_roll(each_cloud, start):
    cloud = each_cloud
    cluster = start(cloud, groups=[cloud.group("cp", "control_plane"), cloud.group(volumes=DISK)])
    live = release_made(cloud, "shop-workers-1")
    cluster.change(image=cloud.other_image)
    cluster.boots = False
    _done, failure = cluster.roll(ready_timeout=1)
    assert "shop-workers-1" in failure
    cluster.register()
    cluster.set_ready("shop-workers-1", True)
    cluster.rolled()
    assert holder(cloud, live) == "shop-workers-1"
    cluster.assert_settled()


def test_an_address_on_one_member_follows_its_repair_or_the_plan_says_why_not(each_cloud):
    cloud = each_cloud
    file = cloud.cluster_file(workers=2)
    provision(cloud, file)
    live = converge(cloud, "floating_ip", **LIVE, server="shop-workers-2")["floating_ip"]["address"]
    cloud.delete_server("shop-workers-2")
    provision(cloud, file)
    assert holder(cloud, live) == "shop-workers-2"
    cloud.module("instance_group", cluster="shop", groups=[cloud.group(count=2)], replace=["shop-workers-2"])
    assert holder(cloud, live) == "shop-workers-2"

    file = with_workers(cloud, file, 1)
    assert f"Floating IP {live} cannot follow shop-workers-2" in str(flows.plan(cloud, file)["warnings"])
    provision(cloud, file)
    assert (holder(cloud, live), provision(cloud, file)) == (None, [])


@pytest.mark.parametrize(
    ("provider", "group", "entries", "message"),
    [
        ("scaleway", {}, [MAIL, MAIL], "the name 'mail' is listed 2 times"),
        ("scaleway", {}, [{**MAIL, "group": "worker"}], "has no group 'worker'"),
        ("scaleway", {"count": 0}, [MAIL], "has a count of 0"),
        ("scaleway", {}, [{"name": "mail"}], "slipway_floating_ips[mail].group: it is required"),
        ("scaleway", {}, [{**MAIL, "address": "192.0.2.9"}], "does not hold it"),
        ("scaleway", {}, [{**MAIL, "network": "public"}], "Scaleway does not support"),
        ("scaleway", {"public_ip": False}, [MAIL], "cannot answer on it"),
        ("scaleway", {}, [{**MAIL, "name": f"m{n}"} for n in range(5)], "can hold only 4"),
        ("digitalocean", {"public_ip": False}, [MAIL], "only to a public server"),
        ("digitalocean", {}, [MAIL, {**MAIL, "name": "ftp"}], "can hold only 1"),
        pytest.param("openstack", {"public_ip": True}, [MAIL], "a floating IP of its own", marks=pytest.mark.soak),
    ],
)
def test_what_cannot_work_is_refused(make_cloud, provider, group, entries, message):
    cloud = make_cloud(provider)
    file = cloud.cluster_file(groups=[cloud.group("cp", "control_plane"), cloud.group(**group)], floating_ips=entries)
    assert message in refused(cloud, "cluster_plan", cluster_file=file)


def test_an_entry_cannot_take_a_members_own_address(scaleway):
    provision(scaleway, scaleway.cluster_file())
    entry = {**MAIL, "address": scaleway.server("shop-workers-1")["public_ip"]}
    assert "own address" in refused(scaleway, "cluster_plan", cluster_file=scaleway.cluster_file(floating_ips=[entry]))


def test_a_members_own_address_comes_back_as_its_first_one(scaleway):
    file = scaleway.cluster_file(floating_ips=[MAIL])
    provision(scaleway, file)
    address = address_of(scaleway, file)
    scaleway.delete_floating_ip(scaleway.server("shop-workers-1")["public_ip"])
    provision(scaleway, file)
    _own, second = only(scaleway.list("server"), name="shop-workers-1")["public_ips"]
    assert (second["address"], provision(scaleway, file)) == (address, [])


def test_a_group_stays_in_the_zone_of_its_floating_ip(scaleway):
    cloud, both = scaleway, ["fr-par-2", "fr-par-1"]
    file = cloud.cluster_file(floating_ips=[MAIL])
    provision(cloud, with_workers(cloud, file, 1, zones=["fr-par-1"]))
    address = address_of(cloud, file)
    moved = with_workers(cloud, file, 1, zones=["fr-par-2"])
    assert "add fr-par-1 to the group's zones" in refused(cloud, "cluster_plan", cluster_file=moved)

    cloud.delete_server("shop-workers-1")
    provision(cloud, with_workers(cloud, file, 1, zones=both))
    assert holder(cloud, address) == "shop-workers-1"

    # The member with the floating IP gets the highest number, which a scale-down would otherwise delete.
    provision(cloud, with_workers(cloud, file, 2, zones=both))
    cloud.module("instance_group", cluster="shop", delete=["shop-workers-1", "shop-workers-2"])
    cloud.module("instance_group", cluster="shop", groups=[cloud.group(zones=["fr-par-2"])])
    provision(cloud, with_workers(cloud, file, 2, zones=both))
    provision(cloud, with_workers(cloud, file, 1, zones=both))
    assert holder(cloud, address) == "shop-workers-2"


def test_a_group_moves_to_another_zone_and_gets_a_new_floating_ip(scaleway):
    cloud = scaleway
    provision(cloud, cloud.cluster_file(floating_ips=[MAIL]))
    moved = with_workers(cloud, cloud.cluster_file(), 1, zones=["fr-par-2"])
    with_entry = {**moved, "slipway_floating_ips": [MAIL]}
    roll = {**with_entry, "slipway_roll_without_drain": True}
    assert "To give it up" in refused(cloud, "cluster_plan", cluster_file=roll, goal="roll")
    provision(cloud, {**moved, "slipway_prune": True})
    assert "could never leave that zone" in refused(cloud, "cluster_plan", cluster_file=with_entry)
    Cluster(cloud, None, moved).rolled(roll_without_drain=True)
    provision(cloud, with_entry)
    assert cloud.server(holder(cloud, address_of(cloud, with_entry)))["zone"] == "fr-par-2"


def test_teardown_keeps_an_allocated_address_that_an_entry_names(digitalocean):
    cloud = digitalocean
    address = cloud.module("floating_ip", **LIVE)["floating_ip"]["address"]
    file = cloud.cluster_file(workers=0, floating_ips=[{"name": "mail", "group": "cp", "address": address}])
    provision(cloud, file)
    assert address in str(cloud.module("cluster_info")["clusters"])
    for value, message in (("", "it is empty"), (f"{address}x", "slipway_floating_ips[mail].address")):
        wrong = {**file, "slipway_confirm": "shop", "slipway_floating_ips": [{**MAIL, "address": value}]}
        assert message in refused(cloud, "cluster_plan", cluster_file=wrong, goal="teardown")
    flows.teardown(cloud, keep=flows.plan(cloud, file, "teardown")["options"]["keep"])
    assert [ip["address"] for ip in cloud.floating_ips()] == [address]
    assert "assignment" not in str(cloud.snapshot())


def test_the_quota_is_checked(make_cloud):
    cloud = make_cloud("digitalocean", reserved_ip_limit=1)
    file = cloud.cluster_file(floating_ips=[MAIL, {"name": "ftp", "group": "cp"}])
    assert "Quota for floating_ip" in refused(cloud, "cluster_plan", cluster_file=file)


@pytest.mark.soak
def test_the_playbooks_show_each_address_and_its_server(digitalocean, start):
    cloud = digitalocean
    cluster = start(cloud)
    file = {**cluster.file, "slipway_floating_ips": [MAIL]}
    output = cloud.playbook("provision", file).succeeded().output
    address = address_of(cloud, file)
    assert f"Floating IP mail: {address} (on shop-workers-1)" in output
    cluster.change(image=cloud.other_image)
    assert f"Floating IP mail: {address} (on shop-workers-2)" in cloud.playbook("roll", file).succeeded().output
