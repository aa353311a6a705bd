"""Clusters on a network of the operator, behind the operator's router, and on networks without port security."""

import pytest

from tests.sandbox import faults
from tests.support import flows
from tests.support.cloud import ADMIN_RANGE, only
from tests.support.profiles import _provider_network as provider
from tests.support.profiles import direct_attach, direct_attach_without_routers

NO_BALANCER = {"load_balancer": False}
PRIVATE_API = {"load_balancer": False, "public": False}


def allowed_ranges(cloud):
    """The first port and the range of each inbound rule that names a range."""
    rules = [rule for group in cloud.list("security_group") for rule in group["security_group_rules"]]
    inbound = [rule for rule in rules if rule["direction"] == "ingress" and not rule["remote_group_id"]]
    return {(rule["port_range_min"], rule["remote_ip_prefix"]) for rule in inbound}


def refusal(cloud, **keys):
    return flows.refused(cloud, "cluster_plan", cluster_file=cloud.cluster_file(workers=0, **keys))


def test_a_direct_server_is_public_at_its_fixed_address_and_closed_to_other_tenants(openstack):
    direct_attach_without_routers.apply(openstack)
    file = direct_attach.cluster_file(openstack, workers=0)
    assert "no routers and no floating IPs. Use a provider network" in refusal(openstack, api=NO_BALANCER)

    flows.provision(openstack, file)

    again, address = flows.plan(openstack, file), openstack.server("shop-cp-1")["private_ip"]
    assert (again["plan"], again["api"]["address"]) == ([], address)
    assert again["instance_groups"][0]["members"][0]["public_ip"] == address
    assert allowed_ranges(openstack) == {(22, ADMIN_RANGE), (6443, ADMIN_RANGE)}


@pytest.mark.soak
def test_the_playbook_and_then_a_module_alone_allocate_no_floating_ip(openstack):
    direct_attach.apply(openstack)
    file = direct_attach.cluster_file(openstack, workers=0)
    openstack.playbook("provision", file).succeeded()

    grown = flows.converge(openstack, "instance_group", cluster="shop", groups=[openstack.group(public_ip=True)])

    member = only(grown["instance_groups"], name="workers")["members"][0]
    assert member["public_ip"] == openstack.server("shop-workers-1")["private_ip"]
    assert openstack.floating_ips() == []


@pytest.mark.soak
def test_a_direct_cluster_is_repaired_rolled_and_torn_down_by_the_playbooks(openstack):
    direct_attach_without_routers.apply(openstack)
    before, file = openstack.snapshot(), direct_attach.cluster_file(openstack)
    flows.provision(openstack, file)
    address = openstack.server("shop-cp-1")["private_ip"]
    openstack.delete_server("shop-cp-1")

    openstack.playbook("provision", file).succeeded()
    assert openstack.server("shop-cp-1")["private_ip"] == address

    old = {server["id"] for server in openstack.servers()}
    for group in file["slipway_groups"]:
        group["user_data"] = "#cloud-config\n"
    rolled = {"slipway_roll_without_drain": True, "slipway_roll_control_plane": False}
    openstack.playbook("roll", file | rolled).succeeded()

    servers, planned = openstack.servers(), flows.plan(openstack, file)
    assert [server["id"] in old for server in servers] == [True, False]
    members = [member for group in planned["instance_groups"] for member in group["members"]]
    assert {member["public_ip"] for member in members} == {server["private_ip"] for server in servers}
    assert (planned["plan"], planned["api"]["address"], openstack.floating_ips()) == ([], address, [])
    assert allowed_ranges(openstack) == {(22, ADMIN_RANGE), (6443, ADMIN_RANGE)}

    openstack.playbook("teardown", file | {"slipway_confirm": "shop"}).succeeded()
    assert openstack.snapshot() == before


@pytest.mark.soak
def test_a_load_balancer_needs_the_subnet_to_be_allowed_and_is_public_at_its_fixed_address(openstack):
    provider.lend_network(openstack)
    network = {"existing": "provider", "direct": True}
    assert f"add {provider.CIDR} to" in refusal(openstack, network=network, api={"allowed_cidrs": [ADMIN_RANGE]})
    file = openstack.cluster_file(workers=0, network=network, api={"allowed_cidrs": [ADMIN_RANGE, provider.CIDR]})

    flows.provision(openstack, file)

    again = flows.plan(openstack, file)
    assert (again["plan"], again["api"]["address"]) == ([], only(openstack.list("load_balancer"))["vip_address"])
    assert allowed_ranges(openstack) == {(22, ADMIN_RANGE), (6443, provider.CIDR)}
    flows.teardown(openstack)
    assert openstack.snapshot() == {}


@pytest.mark.soak
def test_rules_for_the_whole_subnet_stay_until_the_key_narrows_them(openstack):
    provider.lend_network(openstack)

    def file(**keys):
        return openstack.cluster_file(workers=0, network={"existing": "provider", **keys}, api=PRIVATE_API)

    flows.provision(openstack, file(trust_subnet=True))
    assert {(30000, provider.CIDR), (6443, provider.CIDR)} < allowed_ranges(openstack)
    kept = flows.plan(openstack, file())
    assert kept["plan"] == []
    assert any("slipway_network.trust_subnet: false" in text for text in kept["warnings"])

    flows.provision(openstack, file(trust_subnet=False))

    assert allowed_ranges(openstack) == {(22, ADMIN_RANGE)}
    assert flows.plan(openstack, file())["plan"] == []


@pytest.mark.soak
def test_what_neutron_would_refuse_later_is_refused_in_the_plan(openstack):
    provider.lend_network(openstack)
    provider.lend_network(openstack, "open", port_security_enabled=False)
    network = {"existing": "provider"}

    assert "slipway_network.direct: true" in refusal(openstack, network=network, api=NO_BALANCER)
    assert "Remove pod_cidrs" in refusal(
        openstack, network={**network, "pod_cidrs": ["10.244.0.0/16"]}, api=PRIVATE_API
    )
    assert "port security turned off" in refusal(openstack, network={"existing": "open"}, api=PRIVATE_API)


@pytest.mark.soak
@pytest.mark.parametrize("owner", ["operator", "project"])
def test_behind_the_operators_router_external_chooses_the_floating_ips_network(openstack, owner):
    provider.show_as_external(openstack, provider.lend_network(openstack, "public-b", ["198.18.9.0/24"]))
    admin, project_id = openstack.admin_http["neutron"], provider.OPERATOR
    if owner == "operator":
        network = provider.lend_network(openstack)
    else:
        network = openstack.http["neutron"].post("/networks", {"network": {"name": "provider"}})["network"]
        subnet = {"network_id": network["id"], "cidr": provider.CIDR, "ip_version": 4}
        openstack.http["neutron"].post("/subnets", {"subnet": subnet})
    public_id = only(admin.get("/networks", name="public")["networks"])["id"]
    router = {"project_id": project_id, "external_gateway_info": {"network_id": public_id}}
    path = f"/routers/{admin.post('/routers', {'router': router})['router']['id']}"
    interface = {"subnet_id": admin.get(f"/networks/{network['id']}")["network"]["subnets"][0]}
    admin.put(f"{path}/add_router_interface", interface)
    try:
        assert "slipway_network.external" in refusal(openstack, network={"existing": "provider"})
        file = openstack.cluster_file(
            groups=[openstack.group("cp", "control_plane", public_ip=True)],
            network={"existing": "provider", "external": "public"},
        )

        flows.provision(openstack, file)

        assert [ip["floating_network_id"] for ip in openstack.list("floating_ip")] == [public_id] * 2
        assert flows.plan(openstack, file)["plan"] == []
        flows.teardown(openstack)
        assert openstack.floating_ips() == openstack.servers() == []
    finally:
        for ip in openstack.floating_ips():
            openstack.delete_floating_ip(ip["address"])
        admin.put(f"{path}/remove_router_interface", interface)
        admin.delete(path)


@pytest.mark.soak
def test_the_clusters_own_network_gets_port_security_also_after_an_interrupted_run(openstack):
    provider.turn_port_security_off_by_default(openstack)
    openstack.proxy.add(faults.reply(418), method="PUT", path="/networks/", times=1)
    openstack.module_fails("network", cluster="shop")

    flows.converge(openstack, "network", cluster="shop")
    openstack.module("network", cluster="blog")

    assert [network["port_security_enabled"] for network in openstack.list("network")] == [True, True]


@pytest.mark.soak
def test_on_an_existing_network_without_port_security_only_our_ports_get_it(openstack):
    path, network = f"/networks/{openstack.foreign_network()['id']}", {"existing": "foreign"}
    openstack.http["neutron"].put(path, {"network": {"port_security_enabled": False}})
    assert "Set port_security_enabled" in refusal(openstack, network=network)

    flows.provision(openstack, openstack.cluster_file(workers=0, network=network, api=NO_BALANCER))

    port = only(openstack.list("port"), name="shop-cp-1")
    assert (port["port_security_enabled"], len(port["security_groups"])) == (True, 2)
    assert not only(openstack.list("network"))["port_security_enabled"]


@pytest.mark.soak
def test_a_404_does_not_hide_the_routers_of_a_neutron_that_has_the_extension(openstack):
    openstack.proxy.add(faults.reply(404, direct_attach_without_routers.NOT_FOUND), method="GET", path="/routers")
    assert "404" in flows.refused(openstack, "network", cluster="shop")


@pytest.mark.soak
def test_a_full_subnet_is_named_with_the_key_that_chooses_another(openstack):
    network = provider.lend_network(openstack, cidrs=["198.18.0.0/30"])
    openstack.http["neutron"].post("/ports", {"port": {"network_id": network["id"]}})
    failed = openstack.module_fails("instance_group", cluster="shop", network="provider", groups=[openstack.group()])
    assert "choose another one with subnet" in failed["msg"]
