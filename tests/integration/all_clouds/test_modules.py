"""Each module alone, on every cloud. `converge` also checks check mode and the second run."""

import pytest

from tests.support.cloud import only, wait_until
from tests.support.flows import converge, gist, provision, refused, teardown


@pytest.mark.live
@pytest.mark.soak_on("openstack")
def test_network_firewall_and_groups_build_a_cluster_by_hand(cloud):
    named = cloud.named
    assert "it has no network" in refused(cloud, "instance_group", cluster=named("shop"), groups=[cloud.group()])
    network = converge(cloud, "network", cluster=named("shop"), cidr=cloud.spare_cidr)["network"]
    assert (network["cidr"], network["owned"]) == (cloud.spare_cidr, True)
    assert network["id"] in [one["id"] for one in cloud.list("network")]

    web = cloud.group(rules=[{"ports": [80, "8000-8100"], "cidrs": ["10.0.0.1"]}])
    converge(cloud, "firewall", cluster=named("shop"), groups=[web], ssh_allowed_cidrs=["198.51.100.0/24"])
    changed = converge(cloud, "firewall", cluster=named("shop"), ssh_allowed_cidrs=["192.0.2.0/24"])["firewalls"]
    rules = {rule for firewall in changed for rule in firewall["rules"]}
    assert {"tcp 22 from 192.0.2.0/24", "tcp 80 from 10.0.0.1/32", "tcp 8000-8100 from 10.0.0.1/32"} <= rules
    assert not cloud.module("firewall", cluster=named("shop"), groups=[{"name": "workers"}])["changed"]
    held = str(cloud.snapshot())
    assert ("192.0.2.0/24" in held, "198.51.100.0/24" in held) == (True, False)

    groups = converge(cloud, "instance_group", cluster=named("shop"), groups=[web], ssh_public_key=cloud.public_key)
    member, server = groups["instance_groups"][0]["members"][0], cloud.server(named("shop-workers-1"))
    assert [member[key] for key in ("id", "private_ip", "public_ip")] == [
        server[key] for key in ("id", "private_ip", "public_ip")
    ]
    assert not cloud.module("instance_group", cluster=named("shop"), groups=[{"name": "workers"}])["changed"]

    wanted = [{"name": "cp", "count": 3}]
    info = cloud.adhoc("instance_group_info", cluster=named("shop"), groups=wanted).succeeded().result
    assert [(one["name"], one["target_size"], one["members"]) for one in info["instance_groups"]] == [("cp", 3, [])]
    assert [(one["name"], one["members"][0]["id"]) for one in info["unmatched"]] == [("workers", server["id"])]

    converge(cloud, "instance_group", cluster=named("shop"), groups=[{"name": "workers"}], state="absent")
    converge(cloud, "firewall", cluster=named("shop"), state="absent")
    converge(cloud, "network", cluster=named("shop"), state="absent")
    assert cloud.snapshot().keys() <= {"key_pair", "ssh_key", "tag"}  # the cluster's, which teardown removes


@pytest.mark.live
def test_floating_ip(cloud, subtests):
    """Also scenario: a rerun returns the same address and writes nothing."""
    named = cloud.named
    one, two = cloud.create_foreign_server(named("web-1")), cloud.create_foreign_server(named("web-10"))
    before = cloud.snapshot()
    theirs = [ip["id"] for ip in cloud.floating_ips()]
    reserved = converge(cloud, "floating_ip", name=named("spare"))["floating_ip"]
    assert reserved["attached_to"] is None

    ip = converge(cloud, "floating_ip", server=named("web-1"))["floating_ip"]
    assert ip["address"] != reserved["address"]
    assert only(cloud.floating_ips(), address=ip["address"])["attached_to"] == ip["attached_to"] == one["id"]
    with subtests.test("an ad hoc command returns the same address"):
        assert cloud.adhoc("floating_ip", server=one["id"]).succeeded().result["floating_ip"] == ip

    with subtests.test("unclear requests are refused"):
        assert "move: true" in refused(cloud, "floating_ip", server=named("web-10"), address=ip["address"])
        if cloud.provider != "scaleway":  # where a server holds several
            assert ip["address"] in refused(cloud, "floating_ip", server=named("web-1"), name=named("spare"))
        assert f"Similar names: {one['name']}" in refused(cloud, "floating_ip", server=named("web1"))
    with cloud.recording() as seen:
        converge(cloud, "floating_ip", server=named("web-10"), address=ip["address"], move=True)
    with subtests.test("one request moves the address"):
        assert len(seen.writes) == 1
        assert only(cloud.floating_ips(), address=ip["address"])["attached_to"] == two["id"]

    detached = converge(cloud, "floating_ip", server=named("web-10"), state="detached")["floating_ip"]
    with subtests.test("a detached address stays reserved"):
        assert detached["address"] == ip["address"]
        assert only(cloud.floating_ips(), address=ip["address"])["attached_to"] is None
    assert converge(cloud, "floating_ip", server=named("web-1"))["floating_ip"]["address"] == ip["address"]

    assert converge(cloud, "floating_ip", server=named("web-1"), state="absent")["floating_ip"] is None
    converge(cloud, "floating_ip", name=named("spare"), state="absent")
    assert [ip["id"] for ip in cloud.floating_ips()] == theirs
    assert cloud.snapshot() == before


@pytest.mark.live
def test_load_balancer(cloud):
    named = cloud.named
    network = cloud.module("network", cluster=named("landlord"))["network"]["id"]
    servers = [cloud.create_foreign_server(name, network) for name in map(named, ("web-1", "web-2"))]
    before = cloud.snapshot()
    web = {"name": named("web"), "network": network}

    made = converge(cloud, "load_balancer", **web, listeners=[{"port": 80}], targets={"servers": [named("web-1")]})
    report, held = made["load_balancer"], cloud.balancer(named("web"))
    assert (report["id"], report["address"], report["status"]) == (held["id"], held["address"], "active")
    assert report["addresses"][0] == report["address"] != report["private_address"]
    assert (held["ports"], held["backends"]) == ([80], [servers[0]["private_ip"]])

    check = {"protocol": "http", "path": "/healthz", "interval": 10}
    settings = {"health_check": check, "proxy_protocol": True, "allowed_cidrs": ["198.51.100.0/24"]}
    listeners = [{"port": 80, "target_port": 30080, **settings}, {"port": 443, "target_port": 30080, **settings}]
    changed = converge(cloud, "load_balancer", **web, listeners=listeners, targets={"servers": [named("web-2")]})
    assert gist(changed["plan"]) == [("update", "load_balancer", named("web"))]
    assert cloud.balancer(named("web")) == {**held, "ports": [80, 443], "backends": [servers[1]["private_ip"]]}
    assert all(text in str(cloud.snapshot()) for text in ("/healthz", "198.51.100.0/24", "30080"))

    left = converge(cloud, "load_balancer", name=named("web"), listeners=[{"port": 443}])["load_balancer"]["listeners"]
    assert left == changed["load_balancer"]["listeners"][1:]
    assert cloud.balancer(named("web")) == {**held, "ports": [443], "backends": [servers[1]["private_ip"]]}

    other = cloud.module("network", cluster=named("other"))["network"]["id"]
    assert "subnet cannot change" in refused(cloud, "load_balancer", name=named("web"), network=other)
    cloud.module("network", cluster=named("other"), state="absent")
    assert converge(cloud, "load_balancer", name=named("web"), state="absent")["load_balancer"] is None
    assert cloud.snapshot() == before


@pytest.mark.live
@pytest.mark.soak_on("openstack")
def test_the_apis_dns_name(cloud):
    named = cloud.named
    zone = cloud.provide_dns_zone()
    www, api, k8s = map(named, ("www", "api", "k8s"))

    def records():
        found = cloud.snapshot().get("dns_record", {}).values()
        return sorted((one["name"], one["data"]) for one in found if one["type"] in ("A", "AAAA"))

    other = {"name": f"{www}.{zone}", "zone": zone, "cluster": named("other")}
    converge(cloud, "dns_record", **other, addresses=["192.0.2.1", "2001:db8::1"])
    converge(cloud, "dns_record", **other, addresses=["192.0.2.2"])
    assert records() == [(www, "192.0.2.2")]
    before = cloud.snapshot()

    def file(name):
        return cloud.cluster_file(workers=0, api={"dns_name": f"{name}.{zone}", "dns_zone": zone})

    assert "not this cluster's" in refused(cloud, "cluster_plan", cluster_file=file(www))
    provision(cloud, file(api))
    address = cloud.balancer(named("shop-api"))["address"]
    assert records() == [(api, address), (www, "192.0.2.2")]
    provision(cloud, file(k8s))
    assert records() == [(k8s, address), (www, "192.0.2.2")]
    assert provision(cloud, file(k8s)) == []
    teardown(cloud)
    assert cloud.snapshot() == before


def test_a_module_closes_its_connections(cloud):
    """A long test that calls modules in its own process would otherwise run out of file descriptors."""
    cloud.module("instance_group_info", cluster="shop")
    wait_until(lambda: cloud.proxy.open_connections == 0, "the module's connections to close", timeout=10)
