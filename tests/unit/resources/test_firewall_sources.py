"""Rules that name groups and load balancers, trust_members, and the rules for a load balancer's target ports."""

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine.executor import dependencies
from ansible_collections.slipway.cloud.plugins.module_utils.model.errors import CloudError
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import (
    BalancerDriver,
    Firewall,
    Network,
    Port,
    Router,
    RouterInterface,
    Subnet,
)
from ansible_collections.slipway.cloud.plugins.module_utils.options.modules.firewall import FirewallOptions
from ansible_collections.slipway.cloud.plugins.module_utils.options.modules.instance_group import InstanceGroupOptions
from ansible_collections.slipway.cloud.plugins.module_utils.options.sections import read_options
from ansible_collections.slipway.cloud.plugins.module_utils.provision.plan import plan_provision
from ansible_collections.slipway.cloud.plugins.module_utils.resources.firewall.plan import plan_firewall
from ansible_collections.slipway.cloud.plugins.module_utils.resources.instance_group.plan import plan_groups
from ansible_collections.slipway.cloud.plugins.module_utils.safety.openings import notices
from ansible_collections.slipway.cloud.plugins.module_utils.safety.request import UserRequest
from tests.unit.in_memory_cloud import InMemoryCloud, cluster_file

FILTERING = ("openstack", "digitalocean")
SUBNET, PODS = "10.6.0.0/20", "10.244.0.0/16"
DRIVERS = [BalancerDriver(name=name, id=name) for name in ("amphora", "ovn")]
EXISTING = [
    Network(name="office", id="office"),
    Subnet(name="office", id="office-1", network_id="office", cidr=SUBNET),
    Router(name="office", id="router", external_id="public"),
    RouterInterface(name="office", id="interface", router_id="router", subnet_id="office-1"),
]
SEPARATE = {"trust_members": False}


def file_with(cp=(), web=(), db=(), door=(), **keys):
    """A cluster file with four groups. A group's argument has its further keys, or is None to leave it out."""
    roles = {"cp": ("control_plane", cp), "web": ("worker", web), "db": ("worker", db), "door": ("bastion", door)}
    groups = [
        {"name": name, "role": role, "size": "small", "image": "ubuntu", **dict(more)}
        for name, (role, more) in roles.items()
        if more is not None
    ]
    return cluster_file(groups=groups, **keys)


def ingress(target_port=8080, group="web", protocol="tcp", **more):
    listener = {"port": 80, "target_port": target_port, "protocol": protocol}
    return [{"name": "ingress", "targets": {"groups": [group]}, "listeners": [listener], **more}]


def rule(port, **sources):
    return {"rules": [{"ports": [port], **sources}]}


def provision(cloud, file):
    plan = cloud.ask(plan_provision, file)
    cloud.apply(plan)
    assert cloud.ask(plan_provision, file).changes == []
    return plan


def built(provider, file, *resources):
    cloud = InMemoryCloud(provider, *resources)
    provision(cloud, file)
    return cloud


def by_hand(cloud, **options):
    plan = cloud.ask(plan_firewall, read_options(FirewallOptions, {"cluster": "shop", **options}))
    cloud.apply(plan)
    return plan


def rules_of(cloud, group):
    return {str(rule) for firewall in cloud.all(Firewall) if firewall.mark.group == group for rule in firewall.rules}


def refusal(cloud, file):
    with pytest.raises(CloudError) as raised:
        cloud.ask(plan_provision, file).raise_errors()
    return str(raised.value)


@pytest.mark.parametrize(
    ("provider", "keys", "words"),
    [
        ("openstack", {"db": rule(5432, groups=["wep"])}, "Similar names: web"),
        ("digitalocean", {"db": rule(80, load_balancers=["shop-apo"])}, "Similar names: shop-api"),
        ("openstack", {"cp": SEPARATE}, "the control plane and the other nodes must reach each other"),
        ("openstack", {"db": SEPARATE, "kubernetes": {"version": "1.34.3"}}, "only a bastion can have trust_members"),
        ("scaleway", {"db": SEPARATE}, "Scaleway does not support 'group: trust_members: false'"),
        ("scaleway", {"db": rule(5432, groups=["web"])}, "Scaleway does not support 'group: rules[].groups"),
        ("scaleway", {"db": rule(80, load_balancers=["shop-api"])}, "filter only public traffic"),
    ],
)
def test_refusals(provider, keys, words):
    assert words in refusal(InMemoryCloud(provider), file_with(**keys))


@pytest.mark.parametrize("provider", FILTERING)
def test_a_separate_group_gets_nothing_through_the_firewall_for_all(provider):
    cloud = built(provider, file_with(db=SEPARATE, door=SEPARATE, network={"pod_cidrs": [PODS]}))
    assert rules_of(cloud, "") == {"tcp 22 from group door"}
    assert rules_of(cloud, "db") == rules_of(cloud, "door") == set()
    from_members = {"any from group cp", "any from group web", f"any from {PODS}"}
    assert {text for text in rules_of(cloud, "web") if text.startswith("any")} == from_members
    assert f"tcp 30000-32767 from {SUBNET}" in rules_of(cloud, "web")
    assert {port.mark.group for port in cloud.all(Port) if port.allowed_cidrs} <= {"cp", "web"}


@pytest.mark.parametrize("provider", FILTERING)
def test_switching_by_hand_keeps_what_is_left_out_and_returns_to_the_same_rules(provider):
    network = {"pod_cidrs": [PODS], **({"trust_subnet": False} if provider == "openstack" else {})}
    keys = {"network": network, "ssh": {"allowed_cidrs": ["198.51.100.0/24"]}, "db": rule(5432, groups=["web"])}
    cloud = built(provider, file_with(**keys))
    before = set(cloud.all(Firewall)), set(cloud.all(Port))

    by_hand(cloud, groups=[{"name": "db", **SEPARATE}])
    keys["db"] |= SEPARATE
    assert cloud.ask(plan_provision, file_with(**keys)).changes == []
    assert by_hand(cloud).changes == by_hand(cloud, groups=[{"name": "db"}]).changes == []

    by_hand(cloud, groups=[{"name": "db", "trust_members": True}])
    assert (set(cloud.all(Firewall)), set(cloud.all(Port))) == before
    assert not any(firewall.mark.attributes for firewall in cloud.all(Firewall))


@pytest.mark.parametrize("provider", FILTERING)
def test_rules_are_added_in_their_new_place_before_they_are_removed(provider):
    def waits(file):
        needs = dependencies(provision(cloud, file).changes)
        return {change.resource.name: {other.resource.name for other in others} for change, others in needs.items()}

    cloud = built(provider, file_with())
    assert waits(file_with(db=SEPARATE))["shop"] == {"shop-cp", "shop-web", "shop-db", "shop-door"}
    back = waits(file_with())
    assert (back["shop"], back["shop-cp"], back["shop-web"]) == (set(), {"shop"}, {"shop"})


def test_a_new_pod_range_is_reported_although_the_plan_changes_a_firewall_twice():
    cloud = built("digitalocean", file_with(db=SEPARATE, load_balancers=ingress()))
    changes = cloud.ask(plan_provision, file_with(db=SEPARATE, network={"pod_cidrs": [PODS]}, prune=True)).changes
    assert [change.resource.name for change in changes].count("shop-web") == 2
    told = cloud.ask(notices, changes, UserRequest(cluster="shop"))
    assert f"This will open SSH to {PODS} on firewall shop-web." in told


def test_a_rule_for_all_ports_settles_where_any_protocol_is_three_rules():
    everything = [{"protocol": name, "ports": ["1-65535"], "groups": ["web"]} for name in ("tcp", "udp")]
    everything.append({"protocol": "icmp", "groups": ["web"]})
    cloud = built("digitalocean", file_with(db={"rules": everything, **SEPARATE}, cp={"rules": everything[:1]}))
    assert rules_of(cloud, "db") == {f"{name} from group web" for name in ("tcp", "udp", "icmp")}
    assert by_hand(cloud).changes == []


@pytest.mark.parametrize("provider", FILTERING)
def test_pruning_a_group_that_rules_name(provider):
    cloud = built(provider, file_with(db=SEPARATE, web=rule(9100, groups=["db"])))
    still_named = file_with(db=None, web=rule(9100, groups=["db"]))
    assert cloud.ask(plan_provision, still_named).changes == []
    assert "will have no such group" in refusal(cloud, file_with(db=None, web=rule(9100, groups=["db"]), prune=True))
    provision(cloud, file_with(db=None, prune=True))
    assert rules_of(cloud, "web") == set()
    assert "any from members" in rules_of(cloud, "")


@pytest.mark.parametrize("group", [{"name": "new"}, {"name": "web", "count": 2, **SEPARATE}])
def test_no_server_boots_with_the_wrong_firewalls(group):
    cloud = built("openstack", file_with(db=SEPARATE))
    options = {"cluster": "shop", "groups": [{"size": "small", "image": "ubuntu", **group}]}
    with pytest.raises(CloudError, match="Run the firewall module with this group first"):
        cloud.ask(plan_groups, read_options(InstanceGroupOptions, options)).raise_errors()


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        pytest.param({}, {"db": SEPARATE}, [], id="separating-opens-nothing"),
        pytest.param({}, {"db": {**SEPARATE, **rule(22, groups=["web"])}}, [], id="it-had-that-access"),
        pytest.param({}, {"db": rule(22, groups=["web"])}, [], id="between-trusting-groups"),
        pytest.param({"db": SEPARATE}, {}, ["SSH to the cluster's servers on firewall shop-db"], id="trusting-again"),
        pytest.param(
            {"db": SEPARATE},
            {"db": SEPARATE, "cp": rule(6443, groups=["db"])},
            ["the API to group db on firewall shop-cp"],
            id="from-a-separate-group",
        ),
        pytest.param(
            {"web": rule(22, cidrs=["192.0.2.0/24"])},
            {"web": rule(22, load_balancers=["shop-api"])},
            ["SSH to load balancer shop-api on firewall shop-web"],
            id="from-a-load-balancer",
        ),
    ],
)
def test_dangerous_changes(old, new, expected):
    network = {"pod_cidrs": [PODS]}
    cloud = built("digitalocean", file_with(**old, network=network))
    changes = cloud.ask(plan_provision, file_with(**new, network=network)).changes
    assert cloud.ask(notices, changes, UserRequest(cluster="shop")) == [f"This will open {text}." for text in expected]


@pytest.mark.parametrize(
    ("provider", "keys", "expected"),
    [
        ("openstack", {"load_balancers": ingress(30080)}, set()),
        ("openstack", {"load_balancers": ingress()}, {f"tcp 8080 from {SUBNET}"}),
        ("digitalocean", {"load_balancers": ingress(30080)}, set()),
        ("digitalocean", {"load_balancers": ingress()}, {"tcp 8080 from load balancer ingress"}),
        ("digitalocean", {"load_balancers": ingress(30080), "web": SEPARATE}, {"tcp 30080 from load balancer ingress"}),
        (
            "digitalocean",
            {"load_balancers": ingress(53, protocol="udp")},
            {"udp 53 from load balancer ingress", "tcp 53 from load balancer ingress"},
        ),
        ("scaleway", {"load_balancers": ingress()}, set()),
    ],
)
def test_a_load_balancer_reaches_its_target_ports(provider, keys, expected):
    cloud = built(provider, file_with(**keys))
    assert rules_of(cloud, "web") == expected
    assert expected.isdisjoint(rules_of(cloud, "db") | rules_of(cloud, ""))
    assert by_hand(cloud, groups=[{"name": "web", "rules": []}]).changes == []
    del keys["load_balancers"]
    assert cloud.ask(plan_provision, file_with(**keys)).changes == []
    provision(cloud, file_with(**keys, prune=True))
    assert rules_of(cloud, "web") == set()


@pytest.mark.parametrize(
    ("keys", "words", "web"),
    [
        ({"network": {"existing": "office"}}, "the project's other servers", rule(8080, load_balancers=["ingress"])),
        ({"db": SEPARATE}, "trust_members: false keeps apart", rule(8080, load_balancers=["ingress"])),
        ({"network": {"trust_subnet": False}}, "trust_subnet is false", rule(8080, load_balancers=["ingress"])),
        ({"load_balancers": ingress(driver="ovn")}, "keeps the clients' addresses", rule(8080, cidrs=["0.0.0.0/0"])),
    ],
)
def test_a_target_port_is_opened_to_others_only_by_an_explicit_rule(keys, words, web):
    cloud, keys = InMemoryCloud("openstack", *DRIVERS, *EXISTING), {"load_balancers": ingress(), **keys}
    message = refusal(cloud, file_with(**keys))
    assert words in message
    assert "add this rule to the group: {protocol: tcp, ports: [8080], " in message
    provision(cloud, file_with(**keys, web=web))

    # The rule and the port that needed it can go in one run.
    provision(
        cloud,
        file_with(
            **{**keys, "load_balancers": [{**keys["load_balancers"][0], "targets": {"addresses": ["10.6.0.9"]}}]}
        ),
    )


def test_the_plan_says_when_the_source_is_the_subnet():
    plan = InMemoryCloud("openstack").ask(plan_provision, file_with(load_balancers=ingress()))
    expected = f"tcp 8080 from the whole subnet {SUBNET} (for load balancer ingress)"
    assert any(expected in change.reason for change in plan.changes)
