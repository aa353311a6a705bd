"""Behaviour that DigitalOcean's users report, or about which its sources disagree. A run must work either way."""

import pytest

from tests.sandbox import faults
from tests.support.cloud import only, timeout_held_until
from tests.support.flows import converge, provision, refused, teardown

WEB = {"name": "web", "listeners": [{"port": 80}]}
INTERNAL = {"cluster": "shop", "name": "web", "public": False}


@pytest.fixture
def cloud(digitalocean):
    return digitalocean


@pytest.fixture(params=["not found", "without an id"])
def unseen_actions(request, cloud):
    """Actions take effect, but cannot be followed."""

    def drop_actions(reply):
        reply.pop("action", None)
        reply.get("links", {}).pop("actions", None)

    cloud.simulator.settings.hides_actions = True
    if request.param == "without an id":
        cloud.proxy.add(faults.rewrite(drop_actions), method="POST")


@pytest.mark.simulator(transition_seconds=0.15)
@pytest.mark.usefixtures("unseen_actions")
def test_a_reserved_ip_whose_actions_never_appear_is_assigned_moved_and_released(cloud):
    first, second = (cloud.create_foreign_server(name) for name in ("first", "second"))
    for server in (first, second):
        assert cloud.module("floating_ip", name="live", server=server["name"], move=True, timeout=60)["changed"]
        assert only(cloud.floating_ips())["attached_to"] == server["id"]
    cloud.module("floating_ip", name="live", state="absent", timeout=60)
    assert (cloud.floating_ips(), cloud.list("tag")) == ([], [])


@pytest.mark.simulator(transition_seconds=0.15)
@pytest.mark.usefixtures("unseen_actions")
def test_droplets_and_volumes_whose_actions_never_appear(cloud):
    def run(size_gb):
        group = cloud.group(count=1, volumes=[{"name": "data", "size_gb": size_gb}])
        cloud.module("instance_group", cluster="shop", groups=[group], timeout=60)
        return only(cloud.volumes())

    cloud.module("network", cluster="shop")
    volume = run(1)
    assert run(2) == {**volume, "size_gb": 2}
    cloud.api.post(f"/volumes/{volume['id']}/actions", {"type": "detach", "droplet_id": int(volume["attached_to"])})
    cloud.snapshot()  # waits for that action
    assert run(2)["attached_to"] == volume["attached_to"]
    cloud.module("cluster_teardown", cluster="shop", confirm="shop", delete_data_volumes=True, timeout=60)
    assert cloud.snapshot() == {}


def test_droplets_are_created_although_the_list_of_actions_is_not_found(cloud):
    def stay_new(reply):
        for droplet in () if rule.fired else reply["droplets"]:
            droplet["status"] = "new"

    cloud.module("network", cluster="shop")
    rule = cloud.proxy.add(faults.reply(404, {"id": "not_found"}), method="GET", path="/actions")
    cloud.proxy.add(faults.rewrite(stay_new), method="GET", path=r"/droplets\?")
    cloud.env["SLIPWAY_PACE"] = "0.01"
    cloud.module("instance_group", cluster="shop", groups=[cloud.group(count=1)])
    assert rule.fired
    assert only(cloud.servers())["status"] == "active"


def test_an_action_that_neither_appears_nor_takes_effect_is_no_success(cloud):
    cloud.create_foreign_server("web")
    cloud.module("floating_ip", name="live")
    cloud.proxy.add(faults.reply(201, {"action": {"id": 7}}), method="POST", path="/actions$")
    reads = cloud.proxy.add(faults.call(), path="/actions/7")
    with timeout_held_until(lambda: reads.fired > 1):
        message = cloud.module_fails("floating_ip", name="live", server="web", timeout=1)["msg"]
    assert "DigitalOcean does not show its action" in message


@pytest.mark.simulator(vpc_range_races=2)
def test_a_vpc_without_cidr_is_requested_again_if_another_cluster_got_its_range(cloud):
    cloud.module("network", cluster="shop")
    cloud.simulator.settings.vpc_range_races = 1
    cloud.module("network", cluster="blog")
    assert [vpc["name"] for vpc in cloud.list("network")] == ["default-fra1", "shop", "blog"]


def test_a_cidr_that_another_cluster_has_just_taken_is_refused_at_once(cloud):
    cloud.create_foreign_network("first")
    take = faults.call(before=lambda _sent: cloud.create_foreign_network("second", "10.6.0.0/24"))
    rule = cloud.proxy.add(take, method="POST", path="/vpcs$")
    assert "Choose another range" in cloud.module_fails("network", cluster="shop", cidr="10.6.0.0/24")["msg"]
    assert rule.fired == 1


@pytest.mark.parametrize("cidr", ["10.244.0.0/16", "10.245.7.0/24", "10.246.0.0/16", "10.229.0.0/20"])
def test_a_reserved_range_is_refused_in_the_plan(cloud, cidr):
    message = refused(cloud, "network", cluster="shop", cidr=cidr)
    assert cidr in message
    assert "which DigitalOcean reserves" in message


def test_the_range_next_to_a_reserved_one_is_accepted(cloud):
    assert converge(cloud, "network", cluster="shop", cidr="10.246.1.0/24")["changed"]


@pytest.mark.simulator(refuses_port_zero=True, requires_healthy_threshold=True, refuses_internal_firewall=True)
def test_a_cluster_is_built_under_the_strictest_reading_of_the_api(cloud):
    file = cloud.cluster_file(workers=1)
    provision(cloud, file)
    assert provision(cloud, file) == []
    for port in (80, 81):
        converge(cloud, "load_balancer", **INTERNAL, listeners=[{"port": port}])
    teardown(cloud)
    assert cloud.snapshot() == {}


def test_an_internal_load_balancer_gets_and_loses_its_allowed_ranges(cloud):
    cloud.module("network", cluster="shop")
    for cidrs in (["10.0.0.0/8"], []):
        converge(cloud, "load_balancer", **INTERNAL, listeners=[{"port": 80, "allowed_cidrs": cidrs}])
        assert only(cloud.list("load_balancer"))["firewall"]["allow"] == [f"cidr:{cidr}" for cidr in cidrs]


@pytest.mark.simulator(refuses_internal_firewall=True)
def test_allowed_ranges_that_the_cloud_refuses_are_not_dropped(cloud):
    cloud.module("network", cluster="shop")
    listeners = [{"port": 80, "allowed_cidrs": ["10.0.0.0/8"]}]
    message = cloud.module_fails("load_balancer", **INTERNAL, listeners=listeners)["msg"]
    assert "leave out allowed_cidrs" in message
    assert (cloud.balancers(), cloud.list("tag")) == ([], [])


@pytest.mark.simulator(max_balancer_droplets=10)
def test_a_refusal_of_more_than_ten_targets_names_the_limit(cloud):
    cloud.module("network", cluster="shop")
    cloud.module("instance_group", cluster="shop", groups=[cloud.group(count=11)])
    options = {"cluster": "shop", **WEB, "targets": {"groups": ["workers"]}}
    assert "at most 10 droplets" in cloud.module_fails("load_balancer", **options)["msg"]
    cloud.simulator.settings.max_balancer_droplets = None
    cloud.module("load_balancer", **options)
    assert len(only(cloud.balancers())["backends"]) == 11


@pytest.mark.parametrize("step", [1, -1], ids=["own first", "own last"])
def test_further_addresses_of_a_droplet_change_nothing(cloud, step):
    def add_private_address(reply):
        for droplet in reply.get("droplets") or ():
            other = {"ip_address": f"10.9.0.{droplet['id'] % 250 + 1}", "type": "private"}
            droplet["networks"]["v4"] = [*droplet["networks"]["v4"], other][::step]

    def addresses():
        groups = cloud.module("instance_group_info", cluster="shop")["instance_groups"]
        servers = [server for group in groups for server in group["members"]]
        return {server["name"]: (server["private_ip"], server["public_ip"]) for server in servers}

    file = cloud.cluster_file(workers=1, api={"allowed_cidrs": ["192.0.2.0/24"]})
    provision(cloud, file)
    before, worker = addresses(), cloud.server("shop-workers-1")
    cloud.api.post(f"/droplets/{worker['id']}/actions", {"type": "enable_ipv6"})
    cloud.wait_for_actions()
    cloud.api.post("/reserved_ips", {"droplet_id": int(worker["id"])})
    cloud.wait_for_actions()
    cloud.proxy.add(faults.rewrite(add_private_address), method="GET", path="/droplets")

    assert provision(cloud, file) == []
    assert addresses() == before
