"""Named floating IPs that move between members, and servers with IPv6 or with several addresses."""

import pytest

from tests.support import flows
from tests.support.cloud import ADMIN_RANGE, only
from tests.support.flows import converge, provision, refused, teardown

INGRESS = {"cluster": "shop", "name": "ingress"}
ONE, TWO = "shop-workers-1", "shop-workers-2"


def restricted(cloud, *groups, **api):
    """A cluster file whose API allows only some ranges, so that the members' addresses are among them."""
    groups = [cloud.group("cp", "control_plane"), *groups]
    return cloud.cluster_file(groups=groups, api={"allowed_cidrs": [ADMIN_RANGE], **api})


def addresses(cloud):
    """What the inventory is made from."""
    groups = cloud.module("instance_group_info", cluster="shop")["instance_groups"]
    return {one["name"]: (one["public_ip"], one["private_ip"]) for group in groups for one in group["members"]}


def holder(cloud, address):
    return only(cloud.servers(), id=only(cloud.floating_ips(), address=address)["attached_to"])["name"]


def add_flexible_ip(scaleway, server, kind):
    body = {"project": scaleway.project_id, "type": kind, "server": scaleway.server(server)["id"]}
    return scaleway.api.post(f"/instance/v1/zones/{scaleway.zone}/ips", body)["ip"]


@pytest.mark.parametrize("provider", ["digitalocean", "scaleway"])
def test_a_named_address_moves_between_public_members(make_cloud, provider):
    cloud = make_cloud(provider)
    file = restricted(cloud, cloud.group(count=2))
    provision(cloud, file)
    own = addresses(cloud)

    first = converge(cloud, "floating_ip", **INGRESS, server=ONE)
    address = first["floating_ip"]["address"]
    assert (first["changed"], first["warnings"], holder(cloud, address)) == (True, [], ONE)
    assert address != own[ONE][0]
    assert "move: true" in refused(cloud, "floating_ip", **INGRESS, server=TWO)
    assert converge(cloud, "floating_ip", **INGRESS, server=TWO, move=True)["floating_ip"]["address"] == address
    assert holder(cloud, address) == TWO
    assert (provision(cloud, file), addresses(cloud)) == ([], own)

    teardown(cloud)
    assert cloud.floating_ips() == []


@pytest.mark.soak_on("openstack")
def test_a_target_that_can_hold_only_one_address(cloud):
    """On Scaleway that is a load balancer."""
    if cloud.provider == "scaleway":
        cloud.module("load_balancer", name="web", listeners=[{"port": 80}])
        target = {"load_balancer": "web"}
    else:
        target = {"server": cloud.create_foreign_server("web")["name"]}
    own = cloud.module("floating_ip", **target)["floating_ip"]["address"]

    result = cloud.module("floating_ip", name="ingress", **target)
    assert (result["changed"], result["floating_ip"]["address"]) == (False, own)
    assert "No floating IP named 'ingress' is allocated" in result["warnings"][0]
    named = cloud.module("floating_ip", name="ingress")["floating_ip"]["address"]
    message = refused(cloud, "floating_ip", name="ingress", **target, move=True)
    assert "does not support" in message if "load_balancer" in target else f"cannot also hold {named}" in message


@pytest.mark.soak
def test_openstack_members_with_an_address_of_their_own_and_a_second_network(openstack):
    cloud = openstack
    file = restricted(cloud, cloud.group(count=2), cloud.group("edge", public_ip=True))
    provision(cloud, file)
    before = addresses(cloud)
    kept = cloud.module("floating_ip", **INGRESS, server="shop-edge-1")
    assert (kept["changed"], kept["floating_ip"]["address"]) == (False, before["shop-edge-1"][0])
    assert "public_ip: false in group edge" in kept["warnings"][0]

    address = converge(cloud, "floating_ip", **INGRESS, server=ONE)["floating_ip"]["address"]
    converge(cloud, "floating_ip", **INGRESS, server=TWO, move=True)
    assert cloud.server(TWO)["public_ip"] == address
    assert "is its own address" in refused(cloud, "floating_ip", **INGRESS, server="shop-edge-1", move=True)

    # A second interface with IPv6 makes room for the named address. The member keeps its own addresses.
    network = cloud.module("network", cluster="other", cidr="10.1.0.0/24")["network"]["id"]
    ipv6 = {"network_id": network, "cidr": "fd00:1::/64", "ip_version": 6}
    cloud.http["neutron"].post("/subnets", {"subnet": ipv6})
    path = f"/servers/{cloud.server('shop-edge-1')['id']}/os-interface"
    plugged = cloud.http["nova"].post(path, {"interfaceAttachment": {"net_id": network}})["interfaceAttachment"]
    second = next(ip["ip_address"] for ip in plugged["fixed_ips"] if "." in ip["ip_address"])
    assert f"fixed_address: {second}" in refused(cloud, "floating_ip", **INGRESS, server="shop-edge-1", move=True)
    converge(cloud, "floating_ip", **INGRESS, server="shop-edge-1", fixed_address=second, move=True)
    assert (provision(cloud, file), addresses(cloud)) == ([], before)
    teardown(cloud)
    assert cloud.floating_ips() == []


def test_scaleway_members_with_ipv6_and_more_addresses(scaleway, subtests):
    cloud = scaleway
    file = restricted(cloud, cloud.group())
    provision(cloud, file)
    before = addresses(cloud)
    prefix = add_flexible_ip(cloud, ONE, "routed_ipv6")["prefix"]
    extra = [add_flexible_ip(cloud, ONE, "routed_ipv4")["address"] for _number in range(4)]
    with subtests.test("the unchanged file changes nothing"):
        assert (provision(cloud, file), addresses(cloud)) == ([], before)
    with subtests.test("the server alone means its own address, but not for a release"):
        assert cloud.module("floating_ip", cluster="shop", server=ONE)["floating_ip"]["address"] == before[ONE][0]
        assert "with name or address" in refused(cloud, "floating_ip", cluster="shop", server=ONE, state="absent")
    with subtests.test("a sixth IPv4 address is refused"):
        assert "Detach one of them" in refused(cloud, "floating_ip", **INGRESS, server=ONE)
    with subtests.test("an IPv6 prefix moves to a server that has an IPv4 address"):
        inside = prefix.replace("/64", "1")
        moved = converge(cloud, "floating_ip", address=inside, server="shop-cp-1", move=True)["floating_ip"]
        assert (moved["address"], moved["attached_to"]) == (prefix, cloud.server("shop-cp-1")["id"])
    with subtests.test("a member with only IPv6 gets an IPv4 address again"):
        cloud.delete_floating_ip(before["shop-cp-1"][0])
        provision(cloud, file)
        public_ip = cloud.server("shop-cp-1")["public_ip"]
        assert public_ip is not None
        assert addresses(cloud)["shop-cp-1"][0] == public_ip
    with subtests.test("teardown keeps the addresses that are not ours"):
        teardown(cloud)
        converge(cloud, "floating_ip", address=prefix, state="absent")
        assert sorted(ip["address"] for ip in cloud.floating_ips()) == sorted(extra)


@pytest.mark.soak_on("openstack")
@pytest.mark.parametrize("provider", ["openstack", "digitalocean", "scaleway"])
def test_an_ipv6_address_and_its_record_that_were_added_by_hand_stay(make_cloud, provider):
    cloud = make_cloud(provider)
    zone = cloud.provide_dns_zone()
    file = restricted(cloud, load_balancer=False, dns_name=f"api.{zone}", dns_zone=zone)
    provision(cloud, file)
    before = addresses(cloud)
    record = {"name": "api", "type": "AAAA", "data": "2001:db8::7", "ttl": 300}
    if provider == "scaleway":
        add_flexible_ip(cloud, "shop-cp-1", "routed_ipv6")
        cloud.api.patch(f"/domain/v2beta1/dns-zones/{zone}/records", {"changes": [{"add": {"records": [record]}}]})
    elif provider == "openstack":
        record_set = {"name": f"api.{zone}.", "type": "AAAA", "records": [record["data"]]}
        cloud.http["designate"].post(f"/zones/{cloud.dns_zones()[0]['id']}/recordsets", record_set)
    else:
        cloud.api.post(f"/droplets/{cloud.server('shop-cp-1')['id']}/actions", {"type": "enable_ipv6"})
        cloud.wait_for_actions()
        cloud.api.post(f"/domains/{zone}/records", record)
    assert (provision(cloud, file), addresses(cloud)) == ([], before)
    assert flows.plan(cloud, file)["api"]["address"] == before["shop-cp-1"][0]
    both = {"cluster": "shop", "name": f"api.{zone}", "zone": zone, "addresses": ["192.0.2.1", "2001:db8::8"]}
    assert "AAAA 2001:db8::7" in refused(cloud, "dns_record", **both)
