"""Public addresses through their less common turns, on every cloud."""

import pytest

from tests.support import flows
from tests.support.cloud import only
from tests.support.flows import converge, provision, refused, teardown


@pytest.mark.live
@pytest.mark.soak_on("openstack")
def test_a_balancer_that_is_not_waited_for_and_its_address(cloud):
    named = cloud.named
    web = {"cluster": named("shop"), "name": named("web")}
    cloud.module("network", cluster=named("shop"))
    before = cloud.snapshot()
    listeners = [{"port": 80, "protocol": "http"}]
    listeners += [{"port": 80 + (cloud.provider == "digitalocean"), "protocol": "udp"}] * (cloud.provider != "scaleway")
    started = cloud.module("load_balancer", **web, listeners=listeners, wait=False)["load_balancer"]
    by_id = {**web, "name": started["id"]}
    done = cloud.module("load_balancer", **by_id, listeners=listeners)
    address = cloud.balancer(named("web"))["address"]
    assert (done["changed"], done["load_balancer"]["status"]) == (False, "active")
    assert started["address"] in (None, address)
    assert done["load_balancer"]["address"] == address

    if cloud.provider == "digitalocean":
        assert "droplets only" in refused(cloud, "floating_ip", load_balancer=named("web"))
    else:
        ip = cloud.module("floating_ip", load_balancer=named("web"))
        assert (ip["changed"], ip["floating_ip"]["address"]) == (False, address)
        assert ip["floating_ip"]["attached_to"] == started["id"]
        converge(cloud, "load_balancer", **by_id, state="absent", keep_address=True)
        assert only(cloud.floating_ips())["address"] == address
        again = converge(cloud, "load_balancer", **web, listeners=listeners[:1])["load_balancer"]
        assert again["address"] == cloud.balancer(named("web"))["address"] == address

    if cloud.provider == "openstack":
        private = converge(cloud, "load_balancer", **web, public=False)["load_balancer"]
        assert (private["addresses"], cloud.floating_ips()) == ([private["private_address"]], [])
        public = converge(cloud, "load_balancer", **web, public=True)["load_balancer"]
        assert public["address"] == only(cloud.floating_ips())["address"]
    else:
        assert "public cannot change" in refused(cloud, "load_balancer", **web, public=False)
    converge(cloud, "load_balancer", **web, state="absent")
    assert cloud.snapshot() == before


def test_a_balancer_needs_only_a_name_and_a_port(make_cloud):
    for cloud in map(make_cloud, ("digitalocean", "scaleway")):
        cloud.create_foreign_server("web-1")
        ip = converge(cloud, "floating_ip", server="web-1")["floating_ip"]["address"]
        converge(cloud, "load_balancer", name="web", listeners=[{"port": 80}], targets={"servers": ["web-1"]})
        reachable = ip if cloud.provider == "scaleway" else cloud.server("web-1")["private_ip"]
        assert cloud.balancer("web")["backends"] == [reachable]
        cloud.delete_server("web-1")
        converge(cloud, "floating_ip", server="web-1", state="absent")
        converge(cloud, "load_balancer", name="web", state="absent")
        assert (cloud.floating_ips(), cloud.balancers()) == ([], [])


@pytest.mark.live
@pytest.mark.soak_on("openstack")
def test_a_private_api_behind_a_bastion_on_an_existing_network(cloud):
    named = cloud.named
    network = cloud.module("network", cluster=named("landlord"))["network"]["id"]
    before = cloud.snapshot()
    groups = [
        cloud.group(name="cp", role="control_plane", user_data="api __SLIPWAY_API_ADDRESS__"),
        cloud.group(name="door", role="bastion"),
    ]
    api = {"public": False, "allowed_cidrs": ["198.51.100.0/24"]}
    file = {**cloud.cluster_file(api=api), "slipway_groups": groups, "slipway_network": {"existing": network}}
    provision(cloud, file)
    assert provision(cloud, file) == []
    report = cloud.module("load_balancer", cluster=named("shop"), name=named("shop-api"))["load_balancer"]
    assert report["addresses"] == [report["address"]] == [report["private_address"]]
    assert cloud.server(named("shop-door-1"))["public_ip"] in str(report["listeners"][0]["allowed_cidrs"])
    assert "cannot move to" in refused(cloud, "cluster_plan", cluster_file={**file, "slipway_network": {}})
    teardown(cloud)
    assert cloud.snapshot() == before


@pytest.mark.live
@pytest.mark.soak_on("openstack")
def test_a_single_server_with_restricted_ranges_keeps_the_api_address(cloud):
    named = cloud.named

    def file(**api):
        api |= {"allowed_cidrs": ["198.51.100.0/24"]}
        return {**cloud.cluster_file(api=api), "slipway_groups": [cloud.group(name="cp", role="control_plane")]}

    provision(cloud, file(load_balancer=False))
    assert provision(cloud, file(load_balancer=False)) == []
    address = cloud.server(named("shop-cp-1"))["public_ip"]
    rules = {rule for one in cloud.module("firewall", cluster=named("shop"))["firewalls"] for rule in one["rules"]}
    assert {f"tcp 6443 from {address}/32", "tcp 6443 from 198.51.100.0/24"} <= rules
    assert "tcp 6443 from 0.0.0.0/0" not in rules
    assert f"would lose the API address {address}" in refused(cloud, "cluster_plan", cluster_file=file())


def test_teardown_spares_an_allocated_address_that_the_file_names(scaleway):
    flows.provision(scaleway, scaleway.cluster_file(workers=0))
    address = scaleway.balancer("shop-api")["address"]
    mistyped = scaleway.cluster_file(workers=0, api={"address": f"{address}x"}, confirm="shop")
    assert "slipway_api.address" in flows.refused(scaleway, "cluster_plan", cluster_file=mistyped, goal="teardown")
    planned = flows.plan(scaleway, scaleway.cluster_file(workers=0, api={"address": address}), "teardown")
    flows.teardown(scaleway, keep=planned["options"]["keep"])
    assert {kind: [one["ip_address"] for one in items.values()] for kind, items in scaleway.snapshot().items()} == {
        "load_balancer_ip": [address]
    }


def test_a_lost_server_that_comes_back_private_has_its_address_released_in_the_same_run(scaleway):
    scaleway.create_foreign_network("office")
    file = scaleway.cluster_file(network={"existing": "office"}, api={"load_balancer": False})
    flows.provision(scaleway, file)
    scaleway.delete_server("shop-workers-1")
    file["slipway_groups"][1]["public_ip"] = False
    flows.provision(scaleway, file)
    assert [ip["attached_to"] for ip in scaleway.floating_ips()] == [scaleway.server("shop-cp-1")["id"]]
    assert flows.plan(scaleway, file)["plan"] == []
