"""Changes to a cluster that already exists: what must be refused, and what must stay as it is."""

from dataclasses import replace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import (
    DnsRecord,
    Firewall,
    FloatingIP,
    Listener,
    LoadBalancer,
    Network,
    Router,
    RouterInterface,
    Rule,
    Server,
    Status,
    Subnet,
)
from ansible_collections.slipway.cloud.plugins.module_utils.options.modules.dns_record import DnsRecordOptions
from ansible_collections.slipway.cloud.plugins.module_utils.options.modules.firewall import FirewallOptions
from ansible_collections.slipway.cloud.plugins.module_utils.options.modules.floating_ip import FloatingIPOptions
from ansible_collections.slipway.cloud.plugins.module_utils.options.modules.load_balancer import LoadBalancerOptions
from ansible_collections.slipway.cloud.plugins.module_utils.options.sections import read_options
from ansible_collections.slipway.cloud.plugins.module_utils.provision.plan import plan_provision
from ansible_collections.slipway.cloud.plugins.module_utils.resources.dns_record import plan_dns
from ansible_collections.slipway.cloud.plugins.module_utils.resources.firewall.plan import plan_firewall
from ansible_collections.slipway.cloud.plugins.module_utils.resources.floating_ip import plan_floating_ip
from ansible_collections.slipway.cloud.plugins.module_utils.resources.load_balancer.plan import plan_load_balancer
from tests.unit.in_memory_cloud import CLOUDS, InMemoryCloud, cluster_file
from tests.unit.provision.test_plan import OFFICE, api_sources, built, group

UUID = "0b6a3c52-1111-4222-8333-123456789abc"


def balancer(cloud, **given):
    return cloud.ask(plan_load_balancer, read_options(LoadBalancerOptions, {"name": "web", **given}))


def firewall(cloud, **given):
    return cloud.ask(plan_firewall, read_options(FirewallOptions, {"cluster": "shop", **given}))


def dns(cloud, **given):
    given = {"cluster": "shop", "zone": "example.com", "api": {"port": 6443}, **given}
    return cloud.ask(plan_dns, read_options(DnsRecordOptions, given))


def error_text(plan):
    return " ".join(map(str, plan.errors))


def web(cloud):
    return next(load_balancer for load_balancer in cloud.all(LoadBalancer) if load_balancer.name == "web")


def edit(cloud, kind, change):
    """Change resources without a plan, as a person would. If `change` returns None, the resource is deleted."""
    cloud.resources = list(
        filter(None, (change(resource) if isinstance(resource, kind) else resource for resource in cloud.resources))
    )


def running(provider, *resources, **keys):
    """Return a cloud with a built cluster. Its floating IPs are attached, as a real cloud does at creation."""
    cloud = built(InMemoryCloud(provider, *resources), cluster_file(**keys))
    holders = {server.launch.address_id: server.id for server in cloud.all(Server)}
    edit(cloud, FloatingIP, lambda ip: replace(ip, target_id=holders.get(ip.id, ip.target_id)))
    return cloud


def landlord(provider, name, cidr, **subnet):
    if not CLOUDS[provider].has_subnets:
        return [Network(name=name, id=name, cidr=cidr)]
    return [
        Network(name=name, id=name),
        Subnet(name=name, id=f"{name}-subnet", network_id=name, cidr=cidr, **subnet),
        Router(name=name, id=f"{name}-router", external_id="public"),
        RouterInterface(name="", id=f"{name}-link", router_id=f"{name}-router", subnet_id=f"{name}-subnet"),
    ]


@pytest.mark.parametrize("provider", CLOUDS)
@pytest.mark.parametrize("count", [1, 3])
def test_a_first_balancer_does_not_take_the_api_address_unasked(provider, count):
    cloud, file = running(provider, api={"load_balancer": False}), cluster_file(groups=[group(count=count)])
    assert "would lose the API address 100.64." in error_text(cloud.ask(plan_provision, file))
    cloud.apply(balancer(cloud, cluster="shop", name="shop-api", listeners=[{"port": 6443}]))
    assert error_text(cloud.ask(plan_provision, file)) == ""


@pytest.mark.parametrize(("provider", "is_new"), [("openstack", False), ("scaleway", False), ("digitalocean", True)])
def test_a_deleted_balancer_comes_back_and_warns_only_of_a_new_address(provider, is_new):
    cloud = running(provider)
    edit(cloud, LoadBalancer, lambda _one: None)
    edit(cloud, FloatingIP, lambda ip: replace(ip, target_id="") if ip.mark.part == "balancer-address" else ip)
    plan = cloud.ask(plan_provision, cluster_file())
    assert any("new address" in warning for warning in plan.warnings) == is_new
    cloud.apply(plan)
    assert len(cloud.all(LoadBalancer)) == 1


def test_a_deleted_api_address_is_replaced_with_a_warning():
    cloud = running("openstack")
    edit(cloud, FloatingIP, lambda _ip: None)
    assert any("new address" in warning for warning in cloud.ask(plan_provision, cluster_file()).warnings)


@pytest.mark.parametrize("provider", CLOUDS)
@pytest.mark.parametrize("network", [{}, {"existing": "b"}], ids=["taken-out", "changed"])
def test_a_cluster_is_not_split_over_two_networks(provider, network):
    networks = [*landlord(provider, "a", "10.6.0.0/20"), *landlord(provider, "b", "10.7.0.0/20")]
    keys = {"api": {"load_balancer": False}, "network": {"existing": "a"}}
    cloud = running(provider, *networks, **keys)
    assert error_text(cloud.ask(plan_provision, cluster_file(**keys))) == ""
    assert "cannot move to" in error_text(cloud.ask(plan_provision, cluster_file(**{**keys, "network": network})))


@pytest.mark.parametrize("network", [{"existing": "a"}, {"router": "a", "cidr": "10.8.0.0/24"}])
def test_a_network_without_a_way_out_is_warned_of(network):
    cloud = InMemoryCloud("openstack", *landlord("openstack", "a", "10.6.0.0/20"))
    file = cluster_file(network=network, api={"public": False})
    assert "internet" not in str(cloud.ask(plan_provision, file).warnings)
    edit(cloud, Router, lambda router: replace(router, external_id=""))
    assert "another way to the internet" in str(cloud.ask(plan_provision, file).warnings)


@pytest.mark.parametrize("provider", CLOUDS)
def test_a_listener_that_turns_to_http_keeps_its_ranges_and_target_port(provider):
    cloud = running(provider)
    listener = {"port": 80, "target_port": 30080, "allowed_cidrs": [OFFICE]}
    cloud.apply(balancer(cloud, cluster="shop", listeners=[listener]))
    [before] = web(cloud).listeners
    cloud.apply(balancer(cloud, cluster="shop", listeners=[{"port": 80, "protocol": "http"}]))
    assert web(cloud).listeners == (replace(before, protocol="http"),)


def test_a_tcp_listener_joins_a_udp_one_on_its_port():
    cloud, udp = running("openstack"), {"port": 53, "protocol": "udp"}
    cloud.apply(balancer(cloud, cluster="shop", listeners=[udp]))
    assert balancer(cloud, cluster="shop", listeners=[{"port": 53}]).changes == []
    cloud.apply(balancer(cloud, cluster="shop", listeners=[{"port": 53}, udp]))
    assert [(listener.protocol, listener.health_check.protocol) for listener in web(cloud).listeners] == [
        ("tcp",) * 2,
        ("udp",) * 2,
    ]


def test_how_udp_listeners_can_be_probed():
    udp = {"port": 53, "protocol": "udp"}
    https = [{**udp, "health_check": {"protocol": "https"}}]
    assert "cannot have an https health check" in error_text(
        balancer(running("openstack"), cluster="shop", listeners=https)
    )
    assert "must also answer on TCP port 53" in str(balancer(InMemoryCloud("digitalocean"), listeners=[udp]).warnings)


def test_an_adopted_listener_keeps_a_protocol_that_we_do_not_offer():
    https = Listener(port=443, target_port=80, protocol="https")
    cloud = InMemoryCloud("digitalocean", LoadBalancer(name="web", id=UUID, public=True, size="1", listeners=(https,)))
    cloud.apply(balancer(cloud, name=UUID, adopt=True, listeners=[{"port": 443}, {"port": 80}]))
    assert [(listener.port, listener.protocol) for listener in web(cloud).listeners] == [(80, "tcp"), (443, "https")]


def test_a_balancer_by_id():
    cloud = InMemoryCloud("digitalocean")
    assert "no load balancer has this id" in error_text(balancer(cloud, name=UUID, listeners=[{"port": 80}]))
    assert balancer(cloud, name=UUID, state="absent") == balancer(cloud, state="absent")
    cloud.apply(balancer(cloud, listeners=[{"port": 80}]))
    cloud.resources.append(replace(web(cloud), id=UUID, mark=None))
    assert "already managed under that name" in error_text(balancer(cloud, name=UUID, adopt=True))


@pytest.mark.parametrize("provider", ["openstack", "scaleway"])
def test_an_address_that_is_named_is_never_released(provider):
    cloud = running(provider)
    cloud.apply(balancer(cloud, cluster="shop", listeners=[{"port": 80}]))
    [ip] = [ip for ip in cloud.all(FloatingIP) if ip.name == "web"]
    cloud.apply(balancer(cloud, cluster="shop", state="absent", address=ip.address))
    assert ip in cloud.resources


def test_a_private_balancer_stays_private_around_a_borrowed_address():
    cloud = running("openstack")
    cloud.apply(balancer(cloud, cluster="shop", public=False, listeners=[{"port": 80}]))
    cloud.resources.append(FloatingIP(name="", id="lent", address="192.0.2.1", target_id=web(cloud).port_id))
    assert balancer(cloud, cluster="shop").changes == []
    cloud.resources.pop()
    assert balancer(cloud, cluster="shop").changes == []


def test_an_own_address_needs_no_choice_of_external_network():
    shared = landlord("openstack", "a", "10.6.0.0/20", foreign=True)[:2]
    ip = FloatingIP(name="", id="own", address="192.0.2.1", network_id="other")
    cloud = InMemoryCloud("openstack", *shared, Network(name="other", id="other", external=True), ip)
    cloud.apply(balancer(cloud, network="a", address=ip.address, listeners=[{"port": 80}]))
    assert cloud.all(FloatingIP)[0].target_id == web(cloud).port_id


@pytest.mark.parametrize("private_ip", ["", "10.9.0.5"])
def test_a_balancer_on_no_network_sends_to_public_addresses(private_ip):
    cloud = InMemoryCloud("scaleway", Server(name="one", id="one", private_ip=private_ip))
    given = {"listeners": [{"port": 80}], "targets": {"servers": ["one"]}}
    assert "no address that load balancer 'web' can reach" in error_text(balancer(cloud, **given))
    cloud.resources.append(FloatingIP(name="", id="flexible", address="192.0.2.1", target_id="one"))
    cloud.apply(balancer(cloud, **given))
    assert web(cloud).listeners[0].backends == {"192.0.2.1"}


def test_a_floating_ip_that_cannot_be_attached_yet_is_not_passed_over():
    cloud = InMemoryCloud("openstack", Server(name="one", id="one", status=Status.BUSY))
    plan = cloud.ask(plan_floating_ip, read_options(FloatingIPOptions, {"server": "one"}))
    assert (len(plan.busy), "wait: true" in error_text(plan)) == (1, True)


def test_the_apis_record_is_not_deleted_by_the_way():
    cloud = running("digitalocean", api={"dns_name": "api.example.com", "dns_zone": "example.com"})
    assert len(cloud.all(DnsRecord)) == 1
    assert dns(cloud, name="old.example.com", state="absent").changes == []
    edit(cloud, LoadBalancer, lambda found: replace(found, status=Status.BUSY, address="", private_address=""))
    plan = dns(cloud, name="api.example.com")
    assert (plan.changes, len(plan.busy), "wait: true" in error_text(plan)) == ([], 1, True)


@pytest.mark.parametrize("provider", CLOUDS)
def test_the_firewalls_api_option_is_applied_or_refused(provider):
    cloud, api = running(provider, api={"load_balancer": False}), {"load_balancer": False, "allowed_cidrs": [OFFICE]}
    assert "no control-plane group" in error_text(firewall(cloud, api=api))
    cloud.apply(firewall(cloud, api=api, groups=[{"name": "cp"}]))
    assert api_sources(cloud) & {OFFICE, "0.0.0.0/0"} == {OFFICE}


def test_a_new_groups_own_firewall_gets_the_clusters_ssh_ranges():
    cloud = running("scaleway", ssh={"allowed_cidrs": [OFFICE]})
    cloud.apply(firewall(cloud, groups=[{"name": "cp"}, {"name": "new"}]))
    assert [firewall.rules for firewall in cloud.all(Firewall) if firewall.mark.group == "new"] == [
        {Rule("tcp", OFFICE, 22, 22)}
    ]
