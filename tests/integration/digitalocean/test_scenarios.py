"""Situations in which tools for DigitalOcean have failed their users."""

import pytest

from tests.sandbox import faults
from tests.sandbox.digitalocean.settings import Fault
from tests.support.cloud import only, timeout_held_until
from tests.support.flows import converge, provision, teardown

WEB = {"name": "web", "listeners": [{"port": 80}]}


def sent(recording, method, path):
    return [one for one in recording.requests if one.method == method and one.path.startswith(f"/v2/{path}")]


@pytest.mark.parametrize("status", [403, 409])
def test_a_vpc_that_still_counts_its_former_members_is_deleted_in_the_same_run(make_cloud, status):
    cloud = make_cloud("digitalocean", vpc_delete_refusals=2, vpc_refusal_status=status)
    cloud.module("network", cluster="shop")
    with cloud.recording() as seen:
        teardown(cloud)
    assert [one.status for one in sent(seen, "DELETE", "vpcs")] == [status, status, 204]
    assert [(vpc["name"], vpc["default"]) for vpc in cloud.list("network")] == [("default-fra1", True)]


def test_a_vpc_that_became_the_default_is_kept_and_reported(digitalocean):
    network = digitalocean.module("network", cluster="shop")["network"]
    digitalocean.api.patch(f"/vpcs/{network['id']}", {"default": True})
    with digitalocean.recording() as seen:
        result = digitalocean.module("cluster_teardown", cluster="shop", confirm="shop")
    assert seen.writes == []
    assert "default" in only(result["kept"], id=network["id"])["reason"]


def test_ours_on_the_last_pages_are_seen(make_cloud):
    cloud = make_cloud("digitalocean", max_page_size=20)
    droplet = {"region": "fra1", "size": cloud.size, "image": cloud.image}
    for batch in range(2):
        cloud.api.post("/droplets", {**droplet, "names": [f"other-{batch}-{number}" for number in range(10)]})
    rule = {"entry_protocol": "tcp", "entry_port": 80, "target_protocol": "tcp", "target_port": 80}
    for number in range(24):
        balancer = {"name": f"other-{number}", "region": "fra1", "forwarding_rules": [rule], "droplet_ids": []}
        cloud.api.post("/load_balancers", balancer)
    file = cloud.cluster_file(workers=24)
    provision(cloud, file)
    with cloud.recording() as seen:
        assert provision(cloud, file) == []
    assert seen.writes == []
    assert (len(cloud.servers()), len(cloud.balancers())) == (45, 25)


def test_a_spent_minute_is_waited_out_briefly(digitalocean):
    cloud = digitalocean
    cloud.module("network", cluster="shop")
    cloud.simulator.settings.faults += [Fault("GET", "/v2/droplets", 429), Fault("POST", "/v2/droplets", 429)]
    with cloud.recording() as seen:  # the headers put the hour's reset far past this timeout
        cloud.module("instance_group", cluster="shop", groups=[cloud.group(count=3)], timeout=50)
    assert [one.method for one in seen.requests if one.status == 429] == ["GET", "POST"]
    assert len(cloud.servers()) == 3


def test_a_busy_balancer_is_asked_again_and_no_other_refusal_is(digitalocean):
    cloud, settings = digitalocean, digitalocean.simulator.settings
    before = cloud.module("load_balancer", **WEB)["load_balancer"]
    settings.busy_load_balancer_updates = 2
    with cloud.recording() as seen:
        after = cloud.module("load_balancer", name="web", listeners=[{"port": 81}])["load_balancer"]
    assert [one.status for one in seen.writes] == [403, 403, 200]
    assert (after["id"], after["address"], cloud.balancer("web")["ports"]) == (before["id"], before["address"], [81])

    forbidden = faults.reply(403, {"id": "forbidden", "message": "You are not authorized to perform this operation"})
    rule = cloud.proxy.add(forbidden, method="PUT")
    assert "scopes" in cloud.module_fails("load_balancer", **WEB)["msg"]
    assert rule.fired == 1

    cloud.proxy.clear()
    settings.busy_load_balancer_updates = 10**6
    with timeout_held_until(lambda: settings.busy_load_balancer_updates < 10**6):
        message = cloud.module_fails("load_balancer", **WEB, timeout=3)["msg"]
    assert "processes previous actions" in message
    assert "timeout of 3 s" in message


def test_members_leave_the_balancer_then_shut_down_then_go(digitalocean):
    cloud = digitalocean
    cloud.module("network", cluster="shop")
    cloud.module("instance_group", cluster="shop", groups=[cloud.group(count=4)])
    cloud.module("load_balancer", cluster="shop", **WEB, targets={"groups": ["workers"]})
    with cloud.recording() as seen:
        cloud.module("instance_group", cluster="shop", groups=[cloud.group(count=2)])
    taken = [one for one in seen.writes if one.status < 300]
    assert [one.method for one in (taken[0], taken[1], taken[-1])] == ["PUT", "POST", "DELETE"]
    assert [one.body for one in taken if one.method == "POST"] == [b'{"type": "shutdown"}'] * 2
    assert cloud.balancer("web")["backends"] == sorted(server["private_ip"] for server in cloud.servers())
    assert len(cloud.servers()) == 2


def test_a_rerun_finds_the_reserved_ip_and_releasing_it_leaves_no_tag(digitalocean):
    cloud = digitalocean
    server = cloud.create_foreign_server("web")
    before = cloud.snapshot()
    address = converge(cloud, "floating_ip", server="web")["floating_ip"]["address"]
    assert cloud.module("floating_ip", server="web")["floating_ip"]["address"] == address
    assert cloud.floating_ips() == [{"id": address, "address": address, "attached_to": server["id"]}]
    cloud.module("floating_ip", server="web", state="absent")
    assert cloud.snapshot() == before
