"""The planners of a provision, tested on the in-memory cloud."""

from collections import Counter

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from ansible_collections.slipway.cloud.plugins.module_utils.engine import placeholders
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import (
    BalancerDriver,
    Firewall,
    FloatingIP,
    LoadBalancer,
    Rule,
    Server,
)
from ansible_collections.slipway.cloud.plugins.module_utils.options.modules.load_balancer import LoadBalancerOptions
from ansible_collections.slipway.cloud.plugins.module_utils.options.sections import read_options
from ansible_collections.slipway.cloud.plugins.module_utils.provision.plan import plan_provision
from ansible_collections.slipway.cloud.plugins.module_utils.resources.load_balancer.plan import plan_load_balancer
from tests.unit.in_memory_cloud import CLOUDS, InMemoryCloud, cluster_file

DRIVERS = [BalancerDriver(name=name, id=name) for name in ("amphora", "ovn")]
OFFICE = "198.51.100.0/24"


def group(name="cp", role="control_plane", **more):
    return {"name": name, "role": role, "size": "small", "image": "ubuntu", **more}


def built(cloud, file):
    cloud.apply(cloud.ask(plan_provision, file))
    return cloud


def api_sources(cloud):
    rules = {rule for firewall in cloud.all(Firewall) if firewall.mark.group == "cp" for rule in firewall.rules}
    return {rule.source for rule in rules if rule.first_port == 6443}


@pytest.mark.parametrize(
    ("drivers", "asked"),
    [pytest.param(DRIVERS, "ovn", id="asked-for"), pytest.param(DRIVERS[1:], None, id="the-only-one")],
)
def test_ovn_filters_on_the_members_firewall(drivers, asked):
    cloud = InMemoryCloud("openstack", *drivers)
    groups = [group(), group("door", "bastion")]
    file = cluster_file(api={"driver": asked, "allowed_cidrs": [OFFICE]}, groups=groups)
    [balancer] = built(cloud, file).all(LoadBalancer)
    assert (balancer.listeners[0].algorithm, balancer.listeners[0].allowed_cidrs) == ("source_ip_port", frozenset())
    [door] = [ip.address for ip in cloud.all(FloatingIP) if ip.mark.group == "door"]
    assert api_sources(cloud) == {OFFICE, "10.6.0.0/20", f"{door}/32"}
    assert cloud.ask(plan_provision, file).changes == []


@pytest.mark.parametrize(
    ("api", "sources"),
    [
        pytest.param({"allowed_cidrs": [OFFICE]}, {"10.6.0.0/20"}, id="amphora-filters-itself"),
        pytest.param({"driver": "ovn"}, {"10.6.0.0/20", "0.0.0.0/0"}, id="ovn-keeps-the-clients-address"),
        pytest.param({"load_balancer": False}, {"10.6.0.0/20", "0.0.0.0/0"}, id="no-balancer"),
        pytest.param({"load_balancer": False, "public": False}, {"10.6.0.0/20"}, id="no-balancer-and-private"),
    ],
)
def test_who_reaches_the_api_port(api, sources):
    assert api_sources(built(InMemoryCloud("openstack", *DRIVERS), cluster_file(api=api))) == sources


@pytest.mark.parametrize("provider", CLOUDS)
def test_nothing_else_is_open_by_default(provider):
    cloud, file = InMemoryCloud(provider), cluster_file()
    assert any("SSH is open to nobody" in warning for warning in cloud.ask(plan_provision, file).warnings)
    sources = {rule.source for firewall in built(cloud, file).all(Firewall) for rule in firewall.rules}
    assert sources <= {"10.6.0.0/20", "members"}
    opened = built(cloud, cluster_file(ssh={"allowed_cidrs": OFFICE})).all(Firewall)
    assert Rule("tcp", OFFICE, 22, 22) in {rule for firewall in opened for rule in firewall.rules}


@pytest.mark.parametrize(
    ("provider", "keys", "words"),
    [
        ("openstack", {"api": {"driver": "ovm"}}, "Similar names: ovn"),
        ("openstack", {"network": {"cidr": "10.6.0.0/29"}, "groups": [group(count=3)]}, "no room for 3 servers"),
        ("openstack", {"network": {"pod_cidrs": "10.0.0.0/8"}}, "overlaps the servers' range"),
        ("openstack", {"groups": [group(zones=["z11"])]}, "Similar names: z1"),
        ("openstack", {"groups": [group(tags=["a/b"])]}, "does not allow the tag 'a/b'"),
        ("openstack", {"groups": [group(user_data="x" * 50_000)]}, "takes 50000 bytes"),
        (
            "openstack",
            {"groups": [group(user_data="__SLIPWAY_API_ADRESS__")]},
            "Similar names: __SLIPWAY_API_ADDRESS__",
        ),
        ("digitalocean", {"network": {"mtu": 1400}}, "does not support 'network: mtu'"),
        ("digitalocean", {"network": {"cidr": "100.64.0.0/24"}}, "not a private range"),
        ("digitalocean", {"network": {"cidr": "10.0.0.0/8"}}, "from /16 to /28"),
        ("digitalocean", {"api": {"address": "192.0.2.1"}}, "does not support 'load_balancer: address"),
        ("digitalocean", {"groups": [group(rules=[{"ports": [*range(1, 48)], "cidrs": OFFICE}])]}, "48 different"),
        ("scaleway", {"groups": [group(public_ip=False), group(name="web", role="worker")]}, "has a NAT gateway"),
        ("scaleway", {"api": {"address": "192.0.2.1"}}, "does not hold it"),
        ("scaleway", {"api": {"dns_name": "a.example.org", "dns_zone": "example.com"}}, "not in the zone"),
    ],
)
def test_refusals(provider, keys, words):
    errors = InMemoryCloud(provider, *DRIVERS).ask(plan_provision, cluster_file(**keys)).errors
    assert [error for error in errors if words in str(error) and error.remedy], errors


@pytest.mark.parametrize(
    ("provider", "options", "words"),
    [
        ("openstack", {"driver": "ovn", "listeners": [{"port": 80, "allowed_cidrs": [OFFICE]}]}, "no allowed_cidrs"),
        ("openstack", {"driver": "ovn", "listeners": [{"port": 80, "algorithm": "round_robin"}]}, "source_ip_port"),
        ("openstack", {"driver": "ovn", "listeners": [{"port": 80, "protocol": "http"}]}, "no protocol http"),
        ("openstack", {"driver": "ovn", "listeners": [{"port": 80, "proxy_protocol": True}]}, "no proxy_protocol"),
        ("openstack", {"listeners": [{"port": 80}, {"port": 80, "protocol": "http"}]}, "listed 2 times"),
        ("openstack", {"listeners": [{"port": 80, "health_check": {"interval": 2, "timeout": 3}}]}, "longer than"),
        ("openstack", {"listeners": [{"port": 80}], "targets": {"groups": ["cpp"]}}, "Similar names: cp"),
        ("openstack", {}, "no listener"),
        ("digitalocean", {"listeners": [{"port": 80, "proxy_protocol": True}, {"port": 81}]}, "one proxy_protocol"),
        ("digitalocean", {"listeners": [{"port": 80}], "targets": {"addresses": ["10.6.0.9"]}}, "sends to servers"),
    ],
)
def test_load_balancer_refusals(provider, options, words):
    cloud = built(InMemoryCloud(provider, *DRIVERS), cluster_file())
    want = read_options(LoadBalancerOptions, {"cluster": "shop", "name": "web", **options})
    assert words in " ".join(map(str, cloud.ask(plan_load_balancer, want).errors))


@st.composite
def files(draw):
    def some_group(name, role, least):
        volumes = draw(st.lists(st.sampled_from(["etcd", "data"]), unique=True))
        return group(
            name,
            role,
            count=draw(st.integers(least, 4)),
            public_ip=draw(st.sampled_from([None, True])),
            volumes=[{"name": volume, "size_gb": 10} for volume in volumes],
            rules=[{"ports": port, "cidrs": OFFICE} for port in draw(st.sets(st.sampled_from([22, 80, "1-65535"])))],
            tags=draw(st.lists(st.sampled_from(["blue", "green"]))),
            user_data=draw(st.sampled_from([None, "join __SLIPWAY_API_ADDRESS__"])),
        )

    workers = draw(st.lists(st.sampled_from(["a", "b", "gpu-c"]), unique=True))
    return cluster_file(
        groups=[some_group("cp", "control_plane", 1), *(some_group(name, "worker", 0) for name in workers)],
        api={"port": draw(st.sampled_from([443, 6443])), "allowed_cidrs": draw(st.sampled_from([None, OFFICE]))},
        ssh={"allowed_cidrs": draw(st.sampled_from([None, OFFICE]))},
        network={"pod_cidrs": draw(st.sampled_from([None, "10.244.0.0/16"]))},
        prune=True,
        shrink_control_plane=True,
    )


@pytest.mark.parametrize("provider", CLOUDS)
@settings(max_examples=20, derandomize=True, deadline=None, database=None, phases=[Phase.generate])
@given(first=files(), second=files())
def test_any_file_leads_to_any_other_and_then_rests(provider, first, second):
    cloud = InMemoryCloud(provider)
    for file in (first, second):
        built(cloud, file)
        assert not list(placeholders.within(tuple(cloud.resources)))
        servers = cloud.all(Server)
        assert Counter(server.mark.group for server in servers) == +Counter(
            {group.name: group.count for group in file.groups}
        )
        [listener] = cloud.all(LoadBalancer)[0].listeners
        assert len(listener.backends) == file.groups[0].count
        assert not any("__SLIPWAY" in server.launch.user_data for server in servers)
        # Creating a server attaches its volumes and its address, which the in-memory cloud does not do.
        again = cloud.ask(plan_provision, file).changes
        assert [change for change in again if not change.reason.startswith("attach to")] == []
        cloud.resources = [
            resource for resource in cloud.resources if resource.kind != "volume" or resource.mark is None
        ]


@pytest.mark.parametrize(
    ("provider", "groups", "allowed", "warns"),
    [
        pytest.param("openstack", [group()], [OFFICE], True, id="private servers"),
        pytest.param("openstack", [group(), group("jump", "bastion")], [OFFICE], False, id="a bastion"),
        pytest.param("openstack", [group(public_ip=True)], [OFFICE], False, id="a public server"),
        pytest.param("openstack", [group()], [OFFICE, "10.8.0.0/16"], False, id="a VPN"),
        pytest.param("openstack", [group()], [], False, id="SSH is not wanted"),
        pytest.param("digitalocean", [group()], [OFFICE], False, id="built-in addresses"),
        pytest.param("scaleway", [group()], [OFFICE], False, id="addresses from the create call"),
    ],
)
def test_ssh_that_can_reach_no_server_gets_a_warning(provider, groups, allowed, warns):
    cloud, file = InMemoryCloud(provider), cluster_file(groups=groups, ssh={"allowed_cidrs": allowed})
    for _run in ("first", "second"):
        plan = cloud.ask(plan_provision, file)
        assert any("No server has a public address" in text for text in plan.warnings) == warns
        cloud.apply(plan)
