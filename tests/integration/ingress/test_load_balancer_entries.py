"""The entries of slipway_load_balancers in provision, roll and teardown, and backends that follow groups."""

import pytest

from tests.support.comparing_plans import assert_as_planned
from tests.support.flows import converge, gist, plan, provision, refused, teardown
from tests.support.roles import module_calls

LISTENERS = [{"port": 80, "target_port": 30080}]
ENTRY = {"name": "shop-ingress", "targets": {"groups": ["workers"]}, "listeners": LISTENERS}
OFFICE = ["198.51.100.0/24"]


def file_with(cloud, *entries, workers=1, **overrides):
    file = cloud.cluster_file(workers=workers, load_balancers=list(entries) or None, **overrides)
    if not workers:
        file["slipway_groups"].append(cloud.group(count=0))
    return file


def assert_follows(cloud, name="shop-ingress"):
    workers = [server["private_ip"] for server in cloud.servers() if "-workers-" in server["name"]]
    assert cloud.balancer(name)["backends"] == sorted(workers)


def records(cloud):
    found = cloud.snapshot().get("dns_record", {}).values()
    return {record["name"]: record["data"] for record in found if record["type"] == "A"}


def scale(cloud, count, **options):
    return converge(cloud, "instance_group", cluster="shop", groups=[cloud.group(count=count)], **options)


@pytest.mark.soak_on("openstack")
def test_an_entry_follows_its_group_and_is_pruned(cloud):
    provision(cloud, file_with(cloud, ENTRY))
    assert_follows(cloud)
    assert provision(cloud, file_with(cloud, ENTRY)) == []
    assert not cloud.module("load_balancer", cluster="shop", **ENTRY)["changed"]

    cloud.delete_server("shop-workers-1")
    provision(cloud, file_with(cloud, ENTRY, workers=2))
    assert_follows(cloud)
    [shown] = plan(cloud, file_with(cloud, ENTRY, workers=2))["load_balancers"]
    assert shown["address"] == cloud.balancer("shop-ingress")["address"]

    without = plan(cloud, file_with(cloud, workers=2))
    assert without["plan"] == []
    assert [(kept["name"], kept["reason"]) for kept in without["kept"] if kept["kind"] != "volume"] == [
        ("shop-ingress", "shop-ingress is no longer in slipway_load_balancers")
    ]
    provision(cloud, file_with(cloud, workers=2, prune=True))
    assert [balancer["name"] for balancer in cloud.balancers()] == ["shop-api"]
    assert shown["address"] not in [ip["address"] for ip in cloud.floating_ips()]
    assert provision(cloud, file_with(cloud, workers=2, prune=True)) == []
    teardown(cloud)
    assert cloud.snapshot() == {}


@pytest.mark.soak_on("openstack")
def test_one_made_by_hand_follows_its_group_and_is_never_pruned(cloud):
    provision(cloud, file_with(cloud))
    converge(cloud, "load_balancer", cluster="shop", **ENTRY)
    assert provision(cloud, file_with(cloud, ENTRY)) == []
    scale(cloud, 0)
    assert not cloud.module("load_balancer", cluster="shop", **ENTRY)["changed"]
    scale(cloud, 2)
    assert_follows(cloud)

    # This is also what a run leaves that is killed after it has created the servers.
    cloud.remove_backend("shop-ingress", cloud.server("shop-workers-2")["private_ip"])
    assert gist(provision(cloud, file_with(cloud, workers=2, prune=True))) == [
        ("update", "load_balancer", "shop-ingress")
    ]
    assert_follows(cloud)


def test_a_call_that_does_not_wait_is_finished_by_the_next(digitalocean):
    provision(digitalocean, file_with(digitalocean, ENTRY))
    for wait in (False, True):
        digitalocean.module("instance_group", cluster="shop", groups=[digitalocean.group(count=2)], wait=wait)
    assert_follows(digitalocean)


def test_targets_that_are_named_one_by_one_do_not_grow(scaleway):
    provision(scaleway, file_with(scaleway, {**ENTRY, "targets": {"servers": ["shop-workers-1"]}}))
    scale(scaleway, 2)
    assert scaleway.balancer("shop-ingress")["backends"] == [scaleway.server("shop-workers-1")["private_ip"]]


def test_a_released_one_gets_no_write_and_follows_by_its_backends(digitalocean):
    provision(digitalocean, file_with(digitalocean))
    digitalocean.module("load_balancer", cluster="shop", **ENTRY)
    [tag] = [tag["name"] for tag in digitalocean.list("tag") if ":targets:" in tag["name"]]
    digitalocean.api.post("/tags", {"name": tag.partition(":targets:")[0]})
    digitalocean.api.delete(f"/tags/{tag}")
    assert not converge(digitalocean, "load_balancer", cluster="shop", **ENTRY)["changed"]
    provision(digitalocean, file_with(digitalocean, workers=2))
    assert_follows(digitalocean)


@pytest.mark.soak_on("openstack")
@pytest.mark.parametrize("surge", [1, pytest.param(0, marks=pytest.mark.soak)])
def test_a_roll_moves_the_backends(cloud, surge):
    file = file_with(cloud, ENTRY, roll_without_drain=True, max_surge=surge, max_unavailable=1 - surge)
    provision(cloud, file)
    file["slipway_groups"][1]["size"] = cloud.other_size
    planned, done = plan(cloud, file, "roll"), []
    for call in module_calls("roll", file, planned):
        done += cloud.module(call.module, **call.options)["plan"]
    done, expected = ([entry for entry in found if entry["kind"] != "note"] for found in (done, planned["plan"]))
    assert_as_planned(done, expected)
    assert_follows(cloud)
    if surge:
        order = [(entry["action"], entry["name"]) for entry in done]
        assert order.index(("update", "shop-ingress")) < order.index(("update", "shop-workers-1"))
    assert plan(cloud, file)["plan"] == []

    file["slipway_load_balancers"] = [ENTRY, {**ENTRY, "name": "new"}]
    assert "Run provision.yml first" in refused(cloud, "cluster_plan", cluster_file=file, goal="roll")


@pytest.mark.parametrize("provider", ["digitalocean", "scaleway", pytest.param("openstack", marks=pytest.mark.soak)])
def test_the_dns_record_follows_the_file(request, provider):
    cloud = request.getfixturevalue(provider)
    zone = cloud.provide_dns_zone()

    def entry(name, host=None):
        return {**ENTRY, "name": name, **({"dns_name": f"{host}.{zone}", "dns_zone": zone} if host else {})}

    provision(cloud, file_with(cloud, entry("blue", "www"), workers=0))
    blue = cloud.balancer("blue")["address"]
    assert records(cloud) == {"www": blue}
    assert not cloud.module("dns_record", cluster="shop", name=f"www.{zone}", zone=zone, addresses=[blue])["changed"]

    done = provision(cloud, file_with(cloud, entry("blue"), entry("green", "www"), workers=0))
    green = cloud.balancer("green")["address"]
    assert [change["action"] for change in done if change["kind"] == "dns_record"] == ["update"]
    assert records(cloud) == {"www": green}
    assert plan(cloud, file_with(cloud, entry("blue"), entry("green", "www"), workers=0))["plan"] == []

    provision(cloud, file_with(cloud, entry("blue", "old"), entry("green", "shop"), workers=0))
    assert records(cloud) == {"old": blue, "shop": green}
    provision(cloud, file_with(cloud, entry("green"), workers=0, prune=True))
    assert records(cloud) == {}


def test_mistakes_neither_delete_nor_open_an_entry(scaleway):
    def restricted(cidrs):
        return {**ENTRY, "listeners": [{**LISTENERS[0], "allowed_cidrs": cidrs}]}

    def refusal(file):
        return refused(scaleway, "cluster_plan", cluster_file=file)

    provision(scaleway, file_with(scaleway, restricted(OFFICE), workers=0, protected=True))
    assert "would open port 80 of load balancer shop-ingress" in refusal(file_with(scaleway, restricted(""), workers=0))
    pruning = file_with(scaleway, workers=0, prune=True)
    assert "it is protected, and this run would delete load balancer shop-ingress" in refusal(pruning)
    pruning["slipway_protected"] = False
    assert "slipway_load_balancers: it is empty" in refusal({**pruning, "slipway_load_balancers": None})
    assert ("load_balancer", "shop-ingress") in [
        (change["kind"], change["name"]) for change in plan(scaleway, pruning)["saved_plan"]["dangerous"]
    ]


@pytest.mark.soak_on("openstack")
def test_a_key_that_is_removed_goes_back_to_its_default(cloud):
    listener = {**LISTENERS[0], "protocol": "http", "allowed_cidrs": OFFICE, "proxy_protocol": True}
    listener |= {"health_check": {"path": "/up", "retries": 5}, "idle_timeout": 300, "sticky_sessions": True}
    plain = {**ENTRY, "name": "plain"}
    provision(cloud, file_with(cloud, {**ENTRY, "listeners": [listener]}, plain, workers=0))
    provision(cloud, file_with(cloud, ENTRY, plain, workers=0))
    reset, new = (cloud.module("load_balancer", cluster="shop", name=name) for name in ("shop-ingress", "plain"))
    [expected] = new["load_balancer"]["listeners"]
    if cloud.provider == "openstack":  # its operator chooses the default timeout, and the API does not show it
        expected["idle_timeout"] = 300
    assert reset["load_balancer"]["listeners"] == [expected]
    assert provision(cloud, file_with(cloud, ENTRY, plain, workers=0)) == []


@pytest.mark.parametrize("provider", ["scaleway", pytest.param("openstack", marks=pytest.mark.soak)])
def test_addresses_that_are_kept_or_left_behind(request, provider):
    cloud = request.getfixturevalue(provider)
    entries = [{**ENTRY, "name": name} for name in ("pruned", "lost", "last")]
    provision(cloud, file_with(cloud, *entries, workers=0))
    addresses = {entry["name"]: cloud.balancer(entry["name"])["address"] for entry in entries}
    entries[0]["keep_address"] = entries[2]["keep_address"] = True
    provision(cloud, file_with(cloud, *entries, workers=0))
    cloud.module("load_balancer", cluster="shop", name="lost", state="absent", keep_address=True)

    file = file_with(cloud, entries[2], workers=0, prune=True)
    provision(cloud, file)
    assert provision(cloud, file) == []
    assert {ip["address"] for ip in cloud.floating_ips()} & set(addresses.values()) == {
        addresses["pruned"],
        addresses["last"],
    }
    assert [kept["name"] for kept in plan(cloud, file, "teardown")["kept"]] == [addresses["last"]]


@pytest.mark.parametrize("provider", ["scaleway", pytest.param("digitalocean", marks=pytest.mark.soak)])
def test_lets_encrypt_comes_after_the_dns_record_and_is_pruned(request, provider):
    cloud = request.getfixturevalue(provider)
    zone = cloud.provide_dns_zone()
    listeners = [{"port": 80, "redirect_to_https": True}, {"port": 443, "lets_encrypt": [f"www.{zone}"]}]
    file = file_with(cloud, {**ENTRY, "listeners": listeners, "dns_name": f"www.{zone}", "dns_zone": zone})
    provision(cloud, file)
    assert cloud.balancer("shop-ingress")["ports"] == [80, 443]
    assert len(cloud.snapshot()["certificate"]) == 1
    assert provision(cloud, file) == []
    provision(cloud, file_with(cloud, prune=True))
    assert ("certificate" in cloud.snapshot(), records(cloud)) == (False, {})
