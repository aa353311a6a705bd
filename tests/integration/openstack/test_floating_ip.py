"""What only OpenStack's floating IPs have: ports, several networks and floating subnets."""

import ipaddress

import pytest

from tests.sandbox import faults
from tests.support.cloud import only
from tests.support.flows import converge, refused


@pytest.mark.soak
def test_a_server_with_several_ports(openstack):
    server = openstack.create_foreign_server("web")
    nova, neutron = openstack.http["nova"], openstack.http["neutron"]

    def plug(network_id):
        attachment = nova.post(f"/servers/{server['id']}/os-interface", {"interfaceAttachment": {"net_id": network_id}})
        return attachment["interfaceAttachment"]["fixed_ips"][0]["ip_address"]

    island = neutron.post("/networks", {"network": {"name": "island"}})["network"]["id"]
    neutron.post("/subnets", {"subnet": {"network_id": island, "cidr": "10.251.0.0/24", "ip_version": 4}})
    plug(island)
    reachable = openstack.module("floating_ip", server="web", check=True)["floating_ip"]
    assert reachable["fixed_address"] == server["private_ip"]

    second = plug(openstack.module("network", cluster="second")["network"]["id"])
    message = refused(openstack, "floating_ip", server="web")
    assert all(text in message for text in ("fixed_address", server["private_ip"], second))
    ip = converge(openstack, "floating_ip", server="web", fixed_address=second)["floating_ip"]
    assert only(openstack.list("floating_ip"), id=ip["id"])["fixed_ip_address"] == second

    other = converge(openstack, "floating_ip", server="web", fixed_address=server["private_ip"])["floating_ip"]
    message = refused(openstack, "floating_ip", server="web")
    assert ip["address"] in message
    assert other["address"] in message


def test_other_peoples_addresses_and_floating_subnets(openstack):
    neutron = openstack.http["neutron"]
    public = neutron.get("/networks", name="public")["networks"][0]["id"]
    network = openstack.foreign_network()["id"]
    ports = [neutron.post("/ports", {"port": {"name": name, "network_id": network}})["port"] for name in "ab"]
    free, taken = (
        neutron.post("/floatingips", {"floatingip": {"floating_network_id": public, **target}})["floatingip"]
        for target in ({}, {"port_id": ports[0]["id"]})
    )
    assert converge(openstack, "floating_ip", port="a")["floating_ip"]["id"] == taken["id"]
    assert "not allocated by this collection" in refused(openstack, "floating_ip", port="a", state="absent")

    subnet = only(openstack.admin_http["neutron"].get("/subnets", network_id=public)["subnets"], name="public-2")
    ip = converge(openstack, "floating_ip", port="b", subnet=subnet["id"])["floating_ip"]
    assert ipaddress.ip_address(ip["address"]) in ipaddress.ip_network(subnet["cidr"])
    assert only(openstack.floating_ips(), id=free["id"])["attached_to"] is None

    hide = faults.rewrite(lambda reply: {"floatingips": []})
    late = openstack.proxy.add(hide, method="GET", path=r"/floatingips(\?|$)", times=2)
    assert openstack.module("floating_ip", port="a")["floating_ip"]["id"] == taken["id"]
    assert (late.fired, len(openstack.floating_ips())) == (2, 3)


def test_several_external_networks_are_listed(openstack):
    """The second is visible to this project alone, so that other tests keep their single one."""
    admin = openstack.admin_http["neutron"]
    network = admin.post("/networks", {"network": {"name": "partner"}})["network"]["id"]
    openstack.cleanup.callback(admin.delete, f"/networks/{network}")
    policy = {"object_type": "network", "object_id": network, "action": "access_as_external"}
    admin.post("/rbac-policies", {"rbac_policy": {**policy, "target_tenant": openstack.project_id}})
    for module, options in (("floating_ip", {"name": "spare"}), ("network", {"cluster": "shop"})):
        message = refused(openstack, module, **options)
        assert f"partner ({network})" in message
        assert "public (" in message
    assert converge(openstack, "floating_ip", name="spare", network="public")["changed"]
    assert converge(openstack, "network", cluster="shop", external="public")["changed"]


def test_a_server_that_is_still_building_is_waited_for(openstack):
    openstack.module("network", cluster="shop")
    openstack.module("instance_group", cluster="shop", groups=[openstack.group()], wait=False)

    def building(reply):
        reply["servers"][0]["status"] = "BUILD"

    slow = openstack.proxy.add(faults.rewrite(building), method="GET", path=r"/servers/detail(\?|$)", times=3)
    with openstack.recording() as seen:
        ip = openstack.module("floating_ip", server="shop-workers-1")["floating_ip"]
    assert slow.fired == 3
    assert openstack.server("shop-workers-1")["public_ip"] == ip["address"]
    assert [request.method for request in seen.requests if request.path.endswith("/floatingips")] == [
        "GET",
        "GET",
        "POST",
        "GET",  # the next task must find it in the list
    ]
