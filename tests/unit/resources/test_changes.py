"""Changes to what is already built, on paper: what must be refused, and what must stay as it is."""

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
from ansible_collections.slipway.cloud.plugins.module_utils.resources.firewall import plan_firewall
from ansible_collections.slipway.cloud.plugins.module_utils.resources.floating_ip import plan_floating_ip
from ansible_collections.slipway.cloud.plugins.module_utils.resources.load_balancer.plan import plan_load_balancer
from tests.unit.accounts import CLOUDS, Paper, cluster_file
from tests.unit.provision.test_plan import OFFICE, api_sources, built, group

UUID = "0b6a3c52-1111-4222-8333-123456789abc"


def balancer(paper, **given):
    return paper.ask(plan_load_balancer, read_options(LoadBalancerOptions, {"name": "web", **given}))


def firewall(paper, **given):
    return paper.ask(plan_firewall, read_options(FirewallOptions, {"cluster": "shop", **given}))


def dns(paper, **given):
    given = {"cluster": "shop", "zone": "example.com", "api": {"port": 6443}, **given}
    return paper.ask(plan_dns, read_options(DnsRecordOptions, given))


def refusals(plan):
    return " ".join(map(str, plan.errors))


def web(paper):
    return next(one for one in paper.all(LoadBalancer) if one.name == "web")


def edit(paper, kind, change):
    """Behind the planners' back. A change that returns None deletes."""
    paper.resources = list(filter(None, (change(one) if isinstance(one, kind) else one for one in paper.resources)))


def running(provider, *resources, **keys):
    """A built cluster, with the addresses that a cloud attaches as it creates their holders."""
    paper = built(Paper(provider, *resources), cluster_file(**keys))
    holders = {one.launch.address_id: one.id for one in paper.all(Server)}
    edit(paper, FloatingIP, lambda ip: replace(ip, target_id=holders.get(ip.id, ip.target_id)))
    return paper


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
    paper, file = running(provider, api={"load_balancer": False}), cluster_file(groups=[group(count=count)])
    assert "would give up the API address 100.64." in refusals(paper.ask(plan_provision, file))
    paper.apply(balancer(paper, cluster="shop", name="shop-api", listeners=[{"port": 6443}]))
    assert refusals(paper.ask(plan_provision, file)) == ""


@pytest.mark.parametrize(("provider", "is_new"), [("openstack", False), ("scaleway", False), ("digitalocean", True)])
def test_a_deleted_balancer_comes_back_and_warns_only_of_a_new_address(provider, is_new):
    paper = running(provider)
    edit(paper, LoadBalancer, lambda _one: None)
    edit(paper, FloatingIP, lambda ip: replace(ip, target_id="") if ip.mark.part == "balancer-address" else ip)
    plan = paper.ask(plan_provision, cluster_file())
    assert any("new address" in warning for warning in plan.warnings) == is_new
    paper.apply(plan)
    assert len(paper.all(LoadBalancer)) == 1


def test_a_deleted_api_address_is_replaced_with_a_warning():
    paper = running("openstack")
    edit(paper, FloatingIP, lambda _ip: None)
    assert any("new address" in warning for warning in paper.ask(plan_provision, cluster_file()).warnings)


@pytest.mark.parametrize("provider", CLOUDS)
@pytest.mark.parametrize("network", [{}, {"existing": "b"}], ids=["taken-out", "changed"])
def test_a_cluster_is_not_split_over_two_networks(provider, network):
    networks = [*landlord(provider, "a", "10.6.0.0/20"), *landlord(provider, "b", "10.7.0.0/20")]
    keys = {"api": {"load_balancer": False}, "network": {"existing": "a"}}
    paper = running(provider, *networks, **keys)
    assert refusals(paper.ask(plan_provision, cluster_file(**keys))) == ""
    assert "cannot move to" in refusals(paper.ask(plan_provision, cluster_file(**{**keys, "network": network})))


@pytest.mark.parametrize("network", [{"existing": "a"}, {"router": "a", "cidr": "10.8.0.0/24"}])
def test_a_network_without_a_way_out_is_warned_of(network):
    paper = Paper("openstack", *landlord("openstack", "a", "10.6.0.0/20"))
    file = cluster_file(network=network, api={"public": False})
    assert "internet" not in str(paper.ask(plan_provision, file).warnings)
    edit(paper, Router, lambda router: replace(router, external_id=""))
    assert "another way to the internet" in str(paper.ask(plan_provision, file).warnings)


@pytest.mark.parametrize("provider", CLOUDS)
def test_a_listener_that_turns_to_http_keeps_its_ranges_and_target_port(provider):
    paper = running(provider)
    listener = {"port": 80, "target_port": 30080, "allowed_cidrs": [OFFICE]}
    paper.apply(balancer(paper, cluster="shop", listeners=[listener]))
    [before] = web(paper).listeners
    paper.apply(balancer(paper, cluster="shop", listeners=[{"port": 80, "protocol": "http"}]))
    assert web(paper).listeners == (replace(before, protocol="http"),)


def test_a_tcp_listener_joins_a_udp_one_on_its_port():
    paper, udp = running("openstack"), {"port": 53, "protocol": "udp"}
    paper.apply(balancer(paper, cluster="shop", listeners=[udp]))
    assert balancer(paper, cluster="shop", listeners=[{"port": 53}]).changes == []
    paper.apply(balancer(paper, cluster="shop", listeners=[{"port": 53}, udp]))
    assert [(one.protocol, one.health_check.protocol) for one in web(paper).listeners] == [("tcp",) * 2, ("udp",) * 2]


def test_how_udp_listeners_can_be_probed():
    udp = {"port": 53, "protocol": "udp"}
    https = [{**udp, "health_check": {"protocol": "https"}}]
    assert "cannot have an https health check" in refusals(
        balancer(running("openstack"), cluster="shop", listeners=https)
    )
    assert "must also answer on TCP port 53" in str(balancer(Paper("digitalocean"), listeners=[udp]).warnings)


def test_an_adopted_listener_keeps_a_protocol_that_we_do_not_offer():
    https = Listener(port=443, target_port=80, protocol="https")
    paper = Paper("digitalocean", LoadBalancer(name="web", id=UUID, public=True, size="1", listeners=(https,)))
    paper.apply(balancer(paper, name=UUID, adopt=True, listeners=[{"port": 443}, {"port": 80}]))
    assert [(one.port, one.protocol) for one in web(paper).listeners] == [(80, "tcp"), (443, "https")]


def test_a_balancer_by_id():
    paper = Paper("digitalocean")
    assert "no load balancer has this id" in refusals(balancer(paper, name=UUID, listeners=[{"port": 80}]))
    assert balancer(paper, name=UUID, state="absent") == balancer(paper, state="absent")
    paper.apply(balancer(paper, listeners=[{"port": 80}]))
    paper.resources.append(replace(web(paper), id=UUID, mark=None))
    assert "already managed under that name" in refusals(balancer(paper, name=UUID, adopt=True))


@pytest.mark.parametrize("provider", ["openstack", "scaleway"])
def test_an_address_that_is_named_is_never_released(provider):
    paper = running(provider)
    paper.apply(balancer(paper, cluster="shop", listeners=[{"port": 80}]))
    [ip] = [one for one in paper.all(FloatingIP) if one.name == "web"]
    paper.apply(balancer(paper, cluster="shop", state="absent", address=ip.address))
    assert ip in paper.resources


def test_a_private_balancer_stays_private_around_a_borrowed_address():
    paper = running("openstack")
    paper.apply(balancer(paper, cluster="shop", public=False, listeners=[{"port": 80}]))
    paper.resources.append(FloatingIP(name="", id="lent", address="192.0.2.1", target_id=web(paper).port_id))
    assert balancer(paper, cluster="shop").changes == []
    paper.resources.pop()
    assert balancer(paper, cluster="shop").changes == []


def test_an_own_address_needs_no_choice_of_external_network():
    shared = landlord("openstack", "a", "10.6.0.0/20", foreign=True)[:2]
    ip = FloatingIP(name="", id="own", address="192.0.2.1", network_id="other")
    paper = Paper("openstack", *shared, Network(name="other", id="other", external=True), ip)
    paper.apply(balancer(paper, network="a", address=ip.address, listeners=[{"port": 80}]))
    assert paper.all(FloatingIP)[0].target_id == web(paper).port_id


@pytest.mark.parametrize("private_ip", ["", "10.9.0.5"])
def test_a_balancer_on_no_network_sends_to_public_addresses(private_ip):
    paper = Paper("scaleway", Server(name="one", id="one", private_ip=private_ip))
    given = {"listeners": [{"port": 80}], "targets": {"servers": ["one"]}}
    assert "no address that load balancer 'web' can reach" in refusals(balancer(paper, **given))
    paper.resources.append(FloatingIP(name="", id="flexible", address="192.0.2.1", target_id="one"))
    paper.apply(balancer(paper, **given))
    assert web(paper).listeners[0].backends == {"192.0.2.1"}


def test_a_floating_ip_that_cannot_be_attached_yet_is_not_passed_over():
    paper = Paper("openstack", Server(name="one", id="one", status=Status.BUSY))
    plan = paper.ask(plan_floating_ip, read_options(FloatingIPOptions, {"server": "one"}))
    assert (len(plan.busy), "wait: true" in refusals(plan)) == (1, True)


def test_the_apis_record_is_not_deleted_by_the_way():
    paper = running("digitalocean", api={"dns_name": "api.example.com", "dns_zone": "example.com"})
    assert len(paper.all(DnsRecord)) == 1
    assert dns(paper, name="old.example.com", state="absent").changes == []
    edit(paper, LoadBalancer, lambda one: replace(one, status=Status.BUSY, address="", private_address=""))
    plan = dns(paper, name="api.example.com")
    assert (plan.changes, len(plan.busy), "wait: true" in refusals(plan)) == ([], 1, True)


@pytest.mark.parametrize("provider", CLOUDS)
def test_the_firewalls_api_option_is_applied_or_refused(provider):
    paper, api = running(provider, api={"load_balancer": False}), {"load_balancer": False, "allowed_cidrs": [OFFICE]}
    assert "no control-plane group" in refusals(firewall(paper, api=api))
    paper.apply(firewall(paper, api=api, groups=[{"name": "cp"}]))
    assert api_sources(paper) & {OFFICE, "0.0.0.0/0"} == {OFFICE}


def test_a_new_groups_own_firewall_gets_the_clusters_ssh_ranges():
    paper = running("scaleway", ssh={"allowed_cidrs": [OFFICE]})
    paper.apply(firewall(paper, groups=[{"name": "cp"}, {"name": "new"}]))
    assert [one.rules for one in paper.all(Firewall) if one.mark.group == "new"] == [{Rule("tcp", OFFICE, 22, 22)}]
