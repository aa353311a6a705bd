"""Which of a member's several addresses counts, in whatever order the cloud lists them."""

from dataclasses import replace
from itertools import permutations

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.audit.clusters import cluster_resources
from ansible_collections.slipway.cloud.plugins.module_utils.cluster import membership
from ansible_collections.slipway.cloud.plugins.module_utils.cluster.nodes import match_cluster_nodes
from ansible_collections.slipway.cloud.plugins.module_utils.kubernetes.model import Node
from ansible_collections.slipway.cloud.plugins.module_utils.model.marks import Mark, Part
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import FloatingIP, Network, Port, Server
from tests.unit.in_memory_cloud import InMemoryCloud

SERVER = Server(name="shop-w-1", id="s", mark=Mark("shop", Part.MEMBER, "w", 1), private_ip="10.6.0.5")


def floating_ip(address, mark=None):
    return FloatingIP(name=address, id=address, address=address, mark=mark, target_id=SERVER.id)


OWN = floating_ip("203.0.113.9", Mark("shop", Part.MEMBER_ADDRESS, "w", 1))
NAMED = floating_ip("203.0.113.1", Mark("shop", Part.FLOATING_IP, name="ingress"))
BY_HAND, PREFIX = floating_ip("203.0.113.5"), floating_ip("2001:db8::/64")


@pytest.mark.parametrize(
    ("attached", "expected"),
    [([OWN, NAMED, BY_HAND, PREFIX], OWN), ([NAMED, BY_HAND, PREFIX], BY_HAND), ([NAMED, PREFIX], NAMED)],
)
def test_the_public_address_is_the_ipv4_address_that_is_most_likely_to_stay(attached, expected):
    for ips in permutations(attached):
        assert InMemoryCloud("scaleway", *ips).ask(membership.public_addresses, [SERVER]) == {"s": expected.address}


def test_an_ipv6_prefix_is_not_a_public_address():
    assert InMemoryCloud("scaleway", PREFIX).ask(membership.public_addresses, [SERVER]) == {}


OWN_PORT = Port(
    name="", id="p", mark=Mark("shop", Part.PORT, "w", 1), network_id="n", device_id="s", address="10.6.0.5"
)
NETWORK, OFFICE = Network(name="shop", id="n", cidr="10.6.0.0/24"), Network(name="office", id="o", cidr="10.1.0.0/24")
NEIGHBOUR = replace(SERVER, id="t", mark=Mark("shop", Part.MEMBER, "w", 2), private_ip="10.6.0.6")


@pytest.mark.parametrize(
    ("provider", "others"),
    [
        pytest.param("openstack", [OWN_PORT], id="its-own-port"),
        pytest.param("scaleway", [OFFICE, replace(NETWORK, mark=Mark("shop", Part.NETWORK))], id="our-network"),
        pytest.param("scaleway", [OFFICE, NETWORK, NEIGHBOUR], id="the-network-of-the-other-members"),
    ],
)
def test_the_private_address_is_the_one_in_the_clusters_network(provider, others):
    server = replace(SERVER, private_ip="10.1.0.5", private_ips=("10.1.0.5", "10.6.0.5", "fd00::5"))
    assert InMemoryCloud(provider, server, *others).ask(membership.members, "shop")[0].server.private_ip == "10.6.0.5"


def test_a_node_may_report_any_of_its_servers_floating_ips():
    node = Node(name=SERVER.name, id="node", ready=True, addresses=("10.6.0.5", NAMED.address))
    matches = InMemoryCloud("scaleway", OWN, NAMED, PREFIX, node).ask(match_cluster_nodes, [SERVER])
    assert (matches.proven, matches.unmatched) == (True, [])


def test_the_audit_lists_every_address_of_a_member():
    found = InMemoryCloud("scaleway", SERVER, OWN, BY_HAND, PREFIX).ask(cluster_resources, "shop")
    assert set(found.attached) == {BY_HAND, PREFIX}
