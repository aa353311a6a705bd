"""Rules that name groups, in the cases that only Neutron has."""

import pytest

from tests.support.cloud import only
from tests.support.flows import converge

pytestmark = pytest.mark.soak


def ingress_rules(openstack, name):
    rules = only(openstack.list("security_group"), name=name)["security_group_rules"]
    return [rule for rule in rules if rule["direction"] == "ingress"]


def test_a_rule_for_the_group_itself_and_the_same_rule_for_the_api_replace_each_other(openstack):
    """Neutron takes the two for one rule, and refuses a duplicate."""
    openstack.module("network", cluster="shop")
    groups = [{"name": "cp", "role": "control_plane", "rules": [{"ports": [6443], "groups": ["cp"]}]}]
    for port in (6443, 7443, 6443):
        api = {"port": port, "public": False, "load_balancer": False}
        converge(openstack, "firewall", cluster="shop", trust_subnet=False, api=api, groups=groups)
        assert sorted(rule["port_range_min"] for rule in ingress_rules(openstack, "shop-cp")) == sorted({6443, port})


def test_a_group_is_a_source_for_both_ip_versions_of_its_network(openstack):
    network = openstack.module("network", cluster="shop")["network"]["id"]
    subnet = {"network_id": network, "ip_version": 6, "cidr": "2001:db8:1::/64", "enable_dhcp": False}
    openstack.http["neutron"].post("/subnets", {"subnet": subnet})
    groups = [{"name": "web"}, {"name": "db", "trust_members": False, "rules": [{"ports": [5432], "groups": ["web"]}]}]
    converge(openstack, "firewall", cluster="shop", groups=groups)

    web = only(openstack.list("security_group"), name="shop-web")["id"]
    for name in ("shop-web", "shop-db"):
        rules = [rule for rule in ingress_rules(openstack, name) if rule["remote_group_id"] == web]
        assert sorted(rule["ethertype"] for rule in rules) == ["IPv4", "IPv6"]
