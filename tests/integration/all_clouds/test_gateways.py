"""Clusters on an existing network whose way to the internet is a NAT gateway or a Public Gateway."""

import pytest

from tests.sandbox import faults
from tests.support import flows
from tests.support.cloud import ADMIN_RANGE, only


@pytest.fixture(params=["digitalocean", "scaleway"])
def simulated(request, make_cloud):
    cloud = make_cloud(request.param)
    cloud.create_foreign_network("office")
    return cloud


def on_office(cloud, allowed=(ADMIN_RANGE,), **keys):
    groups = [cloud.group("cp", "control_plane", **keys)]
    return cloud.cluster_file(network={"existing": "office"}, api={"allowed_cidrs": list(allowed)}, groups=groups)


def admitted(cloud):
    """Return the ranges and addresses that the API's load balancer allows, as the cloud shows them."""
    if cloud.provider == "digitalocean":
        entries = [entry.partition(":")[2] for entry in only(cloud.list("load_balancer"))["firewall"]["allow"]]
    else:
        allowing = [acl for acl in cloud.list("acl") if acl["action"]["type"] == "allow"]
        entries = [entry for acl in allowing for entry in acl["match"]["ip_subnet"]]
    return {entry.removesuffix("/32") for entry in entries}


def warnings(cloud, file):
    return "\n".join(flows.plan(cloud, file).get("warnings", ()))


def test_the_api_admits_the_gateway_of_private_members_and_no_other(simulated):
    simulated.create_foreign_network("other", "10.251.0.0/24")
    simulated.create_gateway("other")
    file = on_office(simulated, public_ip=False)
    assert "network 'office' has no NAT gateway as its default route" in warnings(simulated, file)

    address = simulated.create_gateway("office")
    assert "gateway" not in warnings(simulated, file)
    flows.provision(simulated, file)
    assert admitted(simulated) == {ADMIN_RANGE, "10.250.0.0/24", address}
    assert flows.plan(simulated, file)["plan"] == []

    flows.teardown(simulated)
    assert simulated.servers() == simulated.balancers() == []


def test_a_gateway_that_is_not_the_default_route_is_no_way_out(simulated):
    simulated.create_gateway("office", default_route=False)
    assert "has no NAT gateway as its default route" in warnings(simulated, on_office(simulated, public_ip=False))
    assert "gateway" not in warnings(simulated, on_office(simulated))


def test_a_cluster_of_public_servers_does_not_ask_for_gateways(simulated):
    with simulated.recording() as seen:
        flows.provision(simulated, on_office(simulated))
    assert [request.path for request in seen.requests if "gateways" in request.path] == []


def test_a_token_that_cannot_read_gateways_keeps_their_address_and_still_removes_others(digitalocean):
    digitalocean.create_foreign_network("office")
    address = digitalocean.create_gateway("office")
    flows.provision(digitalocean, on_office(digitalocean, [ADMIN_RANGE, "192.0.2.7/32"], public_ip=False))

    refusal = faults.reply(403, {"id": "forbidden", "message": "You are not authorized to perform this operation"})
    rule = digitalocean.proxy.add(refusal, path="/vpc_nat_gateways")
    file = on_office(digitalocean, public_ip=False)
    said = warnings(digitalocean, file)
    assert "nat_gateway:read" in said
    assert "has no NAT gateway" not in said
    flows.provision(digitalocean, file)
    assert rule.fired
    assert admitted(digitalocean) == {ADMIN_RANGE, "10.250.0.0/24", address}


@pytest.mark.parametrize("is_attached", [True, False], ids=["on-the-network", "elsewhere-in-the-vpc"])
def test_a_pushed_default_route_refuses_the_first_public_servers(scaleway, is_attached):
    scaleway.create_foreign_network("office", default_route_propagation_enabled=not is_attached)
    scaleway.create_foreign_network("other", "10.251.0.0/24")
    scaleway.create_gateway("office" if is_attached else "other")
    file = on_office(scaleway)
    file["slipway_groups"].append(scaleway.group("jump", "bastion"))

    message = flows.refused(scaleway, "cluster_plan", cluster_file=file, goal="provision")
    assert "Group 'cp': gateway 'nat' pushes a default route to network 'office'" in message
    assert "Set public_ip: false, or turn off push_default_route" in message
    assert "Remove this group and use the gateway's own SSH bastion" in message

    scaleway.simulator.settings.denied_apis.add("vpc-gw")
    assert "VPCGatewayReadOnly" in warnings(scaleway, file)


def test_a_cluster_that_has_public_servers_is_warned_of_a_new_gateway_and_can_grow(scaleway):
    scaleway.create_foreign_network("office")
    flows.provision(scaleway, on_office(scaleway))
    scaleway.create_gateway("office")
    assert "cannot answer on their public addresses" in warnings(scaleway, on_office(scaleway))
    assert flows.plan(scaleway, on_office(scaleway))["plan"] == []
    assert flows.plan(scaleway, on_office(scaleway, count=3))["changed"]
