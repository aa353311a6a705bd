"""Where no recording shows what Scaleway does, the collection works with either answer."""

import pytest

from tests.sandbox import faults
from tests.support.cloud import only, wait_until
from tests.support.flows import converge, gist, plan, provision, teardown

INSTANCE = "/instance/v1/zones/fr-par-1"


def build(cloud, **more):
    """Create one worker, and return its path."""
    cloud.module("network", cluster="shop")
    cloud.module("instance_group", cluster="shop", groups=[cloud.group(**more)])
    return f"{INSTANCE}/servers/{cloud.server('shop-workers-1')['id']}"


def power_off(cloud, server):
    cloud.api.post(f"{server}/action", {"action": "poweroff"})
    wait_until(lambda: cloud.api.get(server)["server"]["state"] == "stopped", "the server to stop")


def add_interface(cloud, server):
    """Put the server on a second network, which is not the cluster's."""
    body = {"name": "theirs", "project_id": cloud.project_id, "subnets": ["10.99.0.0/24"]}
    network = cloud.api.post("/vpc/v2/regions/fr-par/private-networks", body)
    return cloud.api.post(f"{server}/private_nics", {"private_network_id": network["id"]})["private_nic"]


def test_a_data_volume_is_deleted_only_once_it_is_detached(scaleway):
    server = build(scaleway, volumes=[{"name": "data", "size_gb": 1}])
    power_off(scaleway, server)
    scaleway.simulator.settings.transition_seconds = 0.7
    scaleway.api.delete(server)

    teardown(scaleway)

    assert scaleway.snapshot() == {}


def test_a_server_that_is_starting_is_shut_down_once_it_runs(scaleway):
    server = build(scaleway)

    def restart(request, proceed):
        power_off(scaleway, server)
        scaleway.simulator.settings.transition_seconds = 0.4
        scaleway.api.post(f"{server}/action", {"action": "poweron"})
        return proceed()

    rule = scaleway.proxy.add(restart, method="GET", path=f"^{server}$", times=1)
    with scaleway.recording() as seen:
        scaleway.module("instance_group", cluster="shop", groups=[scaleway.group(count=0)])

    assert (rule.fired, scaleway.servers()) == (1, [])
    assert [write.status for write in seen.writes if write.path.endswith("/action")] == [202]


def test_a_server_that_someone_else_has_just_started_is_no_error(scaleway):
    server = build(scaleway)
    power_off(scaleway, server)

    def start_first(request, proceed):
        scaleway.api.post(f"{server}/action", {"action": "poweron"})
        return proceed()

    rule = scaleway.proxy.add(start_first, method="POST", path="/action$")
    scaleway.module("instance_group", cluster="shop", groups=[scaleway.group()])

    assert (rule.fired, scaleway.servers()[0]["status"]) == (1, "active")


@pytest.mark.simulator(interfaces_outlive_servers=True)
@pytest.mark.parametrize("tags", [None, []], ids=["marked", "of an earlier release"])
def test_only_our_interface_is_deleted_with_its_server(scaleway, tags):
    server = build(scaleway)
    ours = only(scaleway.api.get(server)["server"]["private_nics"])
    scaleway.api.patch(f"{server}/private_nics/{ours['id']}", {"tags": tags})
    theirs = add_interface(scaleway, server)

    teardown(scaleway, timeout=10)

    assert [network["name"] for network in scaleway.list("network")] == ["theirs"]
    assert {ip["resource"]["id"] for ip in scaleway.list("private_ip")} == {theirs["id"]}


def test_a_server_whose_deletion_was_interrupted_is_not_started_in_silence(scaleway):
    server = build(scaleway)
    scaleway.proxy.add(faults.reply(403), method="DELETE", path=f"^{server}$")
    scaleway.module_fails("instance_group", cluster="shop", groups=[scaleway.group(count=0)])

    result = scaleway.module("instance_group", cluster="shop", groups=[scaleway.group()])

    assert any(line.startswith("shop-workers-1 is on no Private Network") for line in result["warnings"])


def test_a_second_interface_does_not_change_the_private_address(scaleway):
    file = scaleway.cluster_file(workers=0)
    provision(scaleway, file)
    before = scaleway.server("shop-cp-1")
    add_interface(scaleway, f"{INSTANCE}/servers/{before['id']}")

    def newest_first(document):
        for server in document["servers"]:
            server["private_nics"].reverse()

    scaleway.proxy.add(faults.rewrite(newest_first), method="GET", path=r"/servers\?")

    assert provision(scaleway, file) == []
    (group,) = scaleway.module("instance_group_info", cluster="shop")["instance_groups"]
    assert only(group["members"])["private_ip"] == before["private_ip"]


@pytest.mark.simulator(max_tag_length=100)
def test_no_tag_is_longer_than_those_in_recorded_traffic(scaleway):
    file = scaleway.cluster_file(groups=[scaleway.group("cp", "control_plane", user_data="#cloud-config\n")])
    provision(scaleway, file)
    assert provision(scaleway, file) == []
    teardown(scaleway)
    assert scaleway.snapshot() == {}


@pytest.mark.parametrize("status", [400, 403, 404])
def test_any_refusal_means_that_the_third_zone_of_paris_has_no_load_balancers(scaleway, status):
    file = scaleway.cluster_file()
    expected = gist(plan(scaleway, file)["plan"])
    rule = scaleway.proxy.add(faults.reply(status, {"type": "other"}), path="^/lb/v1/zones/fr-par-3/")
    assert gist(plan(scaleway, file)["plan"]) == expected
    assert rule.fired


@pytest.mark.simulator(domains=("example.com", "gone.example", "0b000000.privatedns"))
def test_zones_that_vanish_or_belong_to_a_private_network_do_not_hide_our_records(scaleway):
    converge(scaleway, "dns_record", cluster="shop", zone="example.com", name="a.example.com", addresses=["192.0.2.1"])
    closed = scaleway.proxy.add(faults.reply(403), path=r"privatedns/records")

    def delete_zone(request, proceed):
        with scaleway.simulator.state() as account:
            account.tables["dns_zone"].pop("gone.example", None)
        return proceed()

    vanished = scaleway.proxy.add(delete_zone, path=r"gone\.example/records")
    teardown(scaleway)

    assert closed.fired
    assert vanished.fired
    assert scaleway.snapshot() == {}
