"""Networks on which a server would boot but not work: without source NAT, resolvers or DHCP."""

import pytest

from tests.sandbox import faults
from tests.support import flows
from tests.support.cloud import only


def said(result):
    return "\n".join(result.get("warnings", ()))


def test_a_new_subnet_without_resolvers_and_a_router_without_snat_get_a_warning(openstack):
    created = said(openstack.module("network", cluster="shop"))
    assert "The new subnet has no dns_servers" in created
    assert "enable_snat" not in created
    assert only(openstack.list("subnet"))["dns_nameservers"] == []

    router = only(openstack.list("router"))
    gateway = {"network_id": router["external_gateway_info"]["network_id"], "enable_snat": False}
    openstack.admin_http["neutron"].put(f"/routers/{router['id']}", {"router": {"external_gateway_info": gateway}})
    again = openstack.module("network", cluster="shop")
    existing = openstack.module("network", cluster="blog", existing="shop")
    group = openstack.module("instance_group", check=True, cluster="shop", groups=[openstack.group()])
    for result in (again, existing, group):
        assert "Router 'shop' has enable_snat turned off" in said(result)
        assert "dns_servers" not in said(result)
    assert not again["changed"]


def test_only_a_server_on_a_subnet_without_dhcp_gets_a_config_drive_by_itself(openstack):
    def group(**keys):
        return {"cluster": "shop", "network": "foreign", "groups": [openstack.group(**keys)]}

    subnet_id = openstack.foreign_network()["subnets"][0]
    openstack.module("instance_group", **group())
    openstack.http["neutron"].put(f"/subnets/{subnet_id}", {"subnet": {"enable_dhcp": False}})
    refusing = openstack.module("instance_group", check=True, **group(count=2, config_drive=False))
    assert "subnet 'foreign' has no DHCP" in said(refusing)

    flows.converge(openstack, "instance_group", **group(count=2))
    drives = {server["name"]: server["config_drive"] for server in openstack.list("server")}
    assert drives == {"shop-workers-1": "", "shop-workers-2": "True"}
    asking = openstack.module("instance_group", check=True, **group(count=2, config_drive=True))
    assert [member["outdated_fields"] for member in asking["instance_groups"][0]["members"]] == [["config_drive"], []]


@pytest.mark.soak
def test_a_lost_reply_to_any_create_leaves_no_duplicate(openstack):
    lost = set()

    def lose_the_first(request, proceed):
        kind = request.path.rpartition("/")[2]
        if kind in lost or not (request.method == "POST" or kind == "add_router_interface"):
            return proceed()
        lost.add(kind)
        return faults.lose_reply()(request, proceed)

    openstack.proxy.add(lose_the_first, service="neutron")
    file = openstack.cluster_file(workers=0, api={"load_balancer": False})
    flows.provision(openstack, file)

    assert len(lost) == 8
    counts = [len(openstack.list(kind)) for kind in ("network", "subnet", "router", "floating_ip", "security_group")]
    assert counts == [1, 1, 1, 1, 3]
    assert flows.plan(openstack, file)["plan"] == []
    flows.teardown(openstack)
    assert openstack.snapshot() == {}


def test_members_reach_each_other_over_ipv6_on_a_dual_stack_network(openstack):
    subnet = {"network_id": openstack.foreign_network()["id"], "cidr": "2001:db8::/64", "ip_version": 6}
    openstack.http["neutron"].post("/subnets", {"subnet": subnet})

    flows.converge(openstack, "firewall", cluster="shop", network="foreign")

    group = only(openstack.list("security_group"), name="shop")
    from_members = [rule for rule in group["security_group_rules"] if rule["remote_group_id"] == group["id"]]
    assert sorted(rule["ethertype"] for rule in from_members) == ["IPv4", "IPv6"]


def test_the_network_module_takes_its_step_without_pod_cidrs_as_the_filters_example_shows(openstack):
    file = openstack.cluster_file(network={"trust_subnet": True})
    step = flows.plan(openstack, file)["steps"]["network"]
    options = {name: value for name, value in step.items() if name != "pod_cidrs"}
    assert openstack.module("network", check=True, **options)["changed"]
