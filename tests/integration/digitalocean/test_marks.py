"""Marks on a cloud where much is account-wide and some things can carry none."""

import pytest

from tests.sandbox import faults
from tests.support.cloud import only
from tests.support.flows import converge, provision, refused, teardown

WEB = {"name": "web", "listeners": [{"port": 80}]}
RULE = {"entry_protocol": "tcp", "entry_port": 80, "target_protocol": "tcp", "target_port": 80}
RECORD = {"cluster": "shop", "name": "api.example.org", "zone": "example.org"}


def tags(cloud):
    return {tag["name"] for tag in cloud.list("tag")}


def records(cloud):
    found = cloud.resources()["dns_record"]
    return sorted((one["type"], one["name"], one["data"]) for one in found if one["type"] in ("A", "TXT"))


def die(cloud, module, at_write, after, **options):
    cloud.proxy.add(faults.Crash(at_write, after=after, refusal=faults.reply(403)))
    cloud.module_fails(module, **options)
    cloud.proxy.clear()


def test_one_name_in_two_regions_is_two_clusters(digitalocean):
    cloud = digitalocean
    file = cloud.cluster_file(workers=0)
    provision(cloud, file)
    before = cloud.snapshot()
    cloud.region = "ams3"
    provision(cloud, cloud.cluster_file(workers=0), as_planned=False)
    assert [balancer["name"] for balancer in cloud.balancers()] == ["shop-api", "shop-api-ams3"]
    assert provision(cloud, cloud.cluster_file(workers=0)) == []
    teardown(cloud)
    assert cloud.snapshot() == before


def test_the_longest_names_fit(digitalocean):
    cloud, name = digitalocean, "9" + "a.b_" * 3 + "c" * 50
    group = cloud.group("g_" + "x" * 28, "control_plane", volumes=[{"name": "v" * 22, "size_gb": 1}])
    file = cloud.cluster_file(name, groups=[group])
    provision(cloud, file)
    assert provision(cloud, file) == []
    assert "Shorten" in refused(cloud, "load_balancer", cluster=name, name="W" * 63, listeners=[{"port": 80}])
    teardown(cloud, name)
    assert cloud.snapshot() == {}


def test_tags_go_with_their_last_droplet_unless_they_are_the_users_own(digitalocean):
    cloud = digitalocean
    cloud.api.post("/tags", {"name": "theirs"})
    cloud.module("network", cluster="shop")

    def apply(count, **more):
        cloud.module("instance_group", cluster="shop", groups=[cloud.group(count=count, **more)])
        return tags(cloud)

    first = apply(2, tags=["theirs", "blue"])
    assert apply(1, tags=["theirs", "blue"]) == first
    second = apply(1, tags=["theirs", "green"])
    assert (len(second), "blue" in second, "green" in second) == (len(first), False, True)
    assert apply(0) == {"theirs"}


@pytest.mark.parametrize(("at_write", "after"), [(2, False), (2, True), (3, True)])
def test_a_balancer_is_still_ours_after_a_crash(digitalocean, at_write, after):
    cloud = digitalocean
    die(cloud, "load_balancer", at_write, after, **WEB)
    made = converge(cloud, "load_balancer", **WEB)["load_balancer"]
    assert tags(cloud) == {f"slipway:v1::balancer:name:web:scope:fra1:id:{made['id']}"}
    cloud.module("load_balancer", name="web", state="absent")
    assert cloud.snapshot() == {}


def test_a_stranger_that_takes_our_balancers_name_is_not_ours(digitalocean):
    cloud = digitalocean
    ours = cloud.module("load_balancer", **WEB)["load_balancer"]
    cloud.api.delete(f"/load_balancers/{ours['id']}")
    cloud.api.post("/load_balancers", {"name": "web", "region": "fra1", "forwarding_rules": [RULE], "droplet_ids": []})
    assert "adopt" in refused(cloud, "load_balancer", name="web", state="absent")


def test_a_reserved_ip_is_still_ours_after_a_crash(digitalocean):
    cloud = digitalocean
    cloud.module("network", cluster="shop")
    cloud.module("instance_group", cluster="shop", groups=[cloud.group()])
    die(cloud, "floating_ip", 2, True, cluster="shop", server="shop-workers-1")
    cloud.wait_for_actions()
    assert len(cloud.floating_ips()) == 1
    teardown(cloud)
    assert cloud.snapshot() == {}


def test_a_companion_vouches_for_one_address_and_never_outlives_teardown(digitalocean):
    cloud = digitalocean
    cloud.api.post("/domains", {"name": "example.org"})
    before = cloud.snapshot()
    die(cloud, "dns_record", 3, False, **RECORD, addresses=["192.0.2.1"])
    assert [kind for kind, _name, _data in records(cloud)] == ["TXT"]
    teardown(cloud)
    assert cloud.snapshot() == before

    cloud.module("dns_record", **RECORD, addresses=["192.0.2.1"])
    converge(cloud, "dns_record", **RECORD, addresses=["192.0.2.2"])
    companion = ("TXT", "_slipway.api", "slipway:v1:shop:dns:scope:fra1 192.0.2.2")
    assert records(cloud) == [("A", "api", "192.0.2.2"), companion]
    cloud.api.post("/domains/example.org/records", {"type": "A", "name": "api", "data": "192.0.2.9"})
    teardown(cloud)
    assert (records(cloud), tags(cloud)) == ([("A", "api", "192.0.2.9")], set())


def test_a_token_that_may_not_read_dns_gets_a_warning(digitalocean):
    cloud = digitalocean
    cloud.api.post("/domains", {"name": "example.org"})
    cloud.module("dns_record", **RECORD, addresses=["192.0.2.1"])
    cloud.module("network", cluster="shop")
    cloud.proxy.add(faults.reply(403, {"id": "forbidden", "message": "You are not authorized"}), path="/domains")
    result = cloud.module("cluster_teardown", cluster="shop", confirm="shop")
    assert any("may not read DNS" in warning for warning in result["warnings"])
    assert "network" not in cloud.snapshot()
    cloud.proxy.clear()
    teardown(cloud)
    assert (records(cloud), tags(cloud)) == ([], set())


def test_a_key_that_is_already_registered_is_borrowed_and_never_deleted(digitalocean):
    cloud = digitalocean
    key = cloud.api.post("/account/keys", {"name": "laptop", "public_key": cloud.public_key})["ssh_key"]
    before = cloud.snapshot()
    cloud.module("network", cluster="shop")
    with cloud.recording() as seen:
        cloud.module("instance_group", cluster="shop", groups=[cloud.group()], ssh_public_key=cloud.public_key)
    assert f'"ssh_keys": [{key["id"]}]'.encode() in only([vars(one) for one in seen.writes])["body"]
    teardown(cloud)
    assert cloud.snapshot() == before
