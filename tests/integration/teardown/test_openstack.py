"""Cleanup on the real OpenStack services. Servers are dear there, so each test does much with few."""

import uuid
from collections import Counter
from dataclasses import replace

import pytest

from tests.sandbox import faults
from tests.support.cloud import only, timeout_held_until
from tests.support.flows import converge, provision, refused
from tests.support.leftovers import (
    make_network,
    marked,
    plant_balancer,
    plant_routes,
    plant_security_groups,
    plant_service_balancers,
    site_of,
    site_on,
)
from tests.support.leftovers_flow import ids, reasons, run_teardown, teardown_file


def show_state(balancer_id, state):
    def edit(body):
        for one in body["loadbalancers"]:
            if one["id"] == balancer_id:
                one["provisioning_status"] = state

    return faults.rewrite(edit)


def test_names_match_exactly_and_the_default_name_needs_a_subnet(openstack):
    a, b = make_network(openstack, "a", "10.71.0.0/24"), make_network(openstack, "b", "10.72.0.0/24")
    prod = plant_balancer(openstack, "prod", "web", a)
    neighbours = [plant_balancer(openstack, name, "web", a, public=False) for name in ("prod2", "prod_eu")]
    tag = "kube_service_prod_default_db"
    adopted = plant_balancer(openstack, "prod", "db", a, public=False, name="mine", description="", tags=[tag])
    on_a, on_b = (plant_balancer(openstack, "kubernetes", "web", site, public=False) for site in (a, b))
    own_group, other_group = (plant_security_groups(openstack, name, ["web"])[0] for name in ("prod", "prod_eu"))

    result = converge(openstack, "lb_cleanup", cluster="prod")
    # Those with the default name could be this cluster's, so they are listed.
    assert (ids(result["deleted"]), ids(result["kept"])) == ({prod.id}, {adopted.id, on_a.id, on_b.id})
    assert all("subnet" in one["reason"] for one in result["kept"] if one["id"] != adopted.id)
    assert ids(result["floating_ips"]["kept"]) == ids(openstack.floating_ips()) == {prod.address_id}
    assert ids(openstack.list("security_group")) & {own_group, other_group} == {other_group}

    assert "Give the cluster's subnet" in refused(openstack, "lb_cleanup", cluster="kubernetes")
    assert ids(openstack.module("lb_cleanup", cluster="kubernetes", subnet="a")["deleted"]) == {on_a.id}
    assert ids(openstack.list("load_balancer")) == {adopted.id, on_b.id, *(one.id for one in neighbours)}


@pytest.mark.soak
def test_a_stuck_balancer_keeps_its_address_and_no_address_is_forgotten(openstack):
    site = make_network(openstack, "a", "10.71.0.0/24")
    stuck, going, plain = plant_service_balancers(openstack, "prod", 3, site)
    persons = plant_balancer(openstack, "prod", "own", site, address_description="Our shop's address")
    options = {"cluster": "prod", "floating_ips": "release"}

    openstack.proxy.add(show_state(stuck.id, "PENDING_UPDATE"), method="GET", path="/loadbalancers")
    openstack.proxy.add(show_state(going.id, "PENDING_DELETE"), method="GET", path="/loadbalancers")
    with openstack.recording() as seen:
        started = openstack.module("lb_cleanup", wait=False, **options)
    assert ids(started["pending"]) == {stuck.id, going.id, plain.id, persons.id}
    assert {one.path.rpartition("/")[2] for one in seen.writes if one.method == "DELETE"} == {plain.id, persons.id}

    openstack.http["octavia"].delete(f"/loadbalancers/{going.id}", cascade="true")
    openstack.wait_for_balancers()
    with timeout_held_until(lambda: len(openstack.list("floating_ip")) == 2):
        failed = openstack.module_fails("lb_cleanup", timeout=6, **options)
    assert all(word in failed["msg"] for word in (stuck.id, "PENDING_UPDATE", "operator"))
    assert ids(failed["pending"]) == {stuck.id}
    assert ids(openstack.floating_ips()) == {stuck.address_id, persons.address_id}
    assert only(openstack.floating_ips(), id=stuck.address_id)["attached_to"] == stuck.id

    openstack.proxy.clear()
    assert ids(openstack.module("lb_cleanup", **options)["floating_ips"]["released"]) == {stuck.address_id}
    assert (openstack.list("load_balancer"), ids(openstack.floating_ips())) == ([], {persons.address_id})


def test_routes_go_by_their_next_hop_and_a_concurrent_one_survives(openstack):
    site, neutron = make_network(openstack, "a", "10.71.0.0/24"), openstack.http["neutron"]
    router = only(openstack.list("router"))["id"]
    subnet = {"network_id": site.network_id, "cidr": "fd71::/64", "ip_version": 6}
    subnet = neutron.post("/subnets", {"subnet": subnet})["subnet"]
    neutron.put(f"/routers/{router}/add_router_interface", {"subnet_id": subnet["id"]})
    plant_routes(openstack, router, ["10.71.0.10", "fd71::10", "10.71.0.130", "10.71.0.200"])
    meanwhile = faults.call(before=lambda _request: plant_routes(openstack, router, ["10.71.0.201"], first=9))
    rule = openstack.proxy.add(meanwhile, method="PUT", times=1)

    def next_hops():
        return {route["nexthop"] for route in only(openstack.list("router"))["routes"]}

    result = converge(openstack, "route_cleanup", router="foreign", cidrs=["10.71.0.0/25", "fd71::/64"])
    assert {one["next_hop"] for one in result["deleted"]} == {"10.71.0.10", "fd71::10"}
    assert (rule.fired, next_hops()) == (1, {"10.71.0.130", "10.71.0.200", "10.71.0.201"})

    missing = openstack.proxy.add(faults.reply(404), path="remove_extraroutes")
    openstack.module("route_cleanup", router=router, cidrs=["10.71.0.130"])
    assert (missing.fired, next_hops()) == (1, {"10.71.0.200", "10.71.0.201"})
    assert not openstack.module("route_cleanup", router="gone", cidrs=["10.71.0.0/24"])["changed"]


@pytest.mark.soak
def test_teardown_names_a_strangers_port_and_removes_all_else(openstack):
    """The controller has the default name, and the cluster's subnet is also on a person's router."""
    make_network(openstack, "theirs", "10.71.0.0/24")
    neutron, router = openstack.http["neutron"], only(openstack.list("router"))["id"]
    third = plant_routes(openstack, router, ["10.71.0.9"], first=9)
    before = openstack.snapshot()
    provision(openstack, openstack.cluster_file(workers=0, api={"load_balancer": False}))
    site = site_of(openstack, "shop")
    plant_balancer(openstack, "kubernetes", "web", site)
    plant_security_groups(openstack, "kubernetes", ["web"], site.nodes)

    def port(**fields):
        return neutron.post("/ports", {"port": {"network_id": site.network_id, **fields}})["port"]["id"]

    neutron.put(f"/routers/{router}/add_router_interface", {"port_id": port()})
    plant_routes(openstack, router, [site.nodes[0]["private_ip"], "10.6.0.250"])
    firewalls = [group["id"] for group in marked(openstack, "security_group", "shop")]
    port(description="slipway:v1:shop:port:group:cp:index:3", security_groups=firewalls)  # a failed server's
    port(name=f"octavia-lb-{uuid.uuid4()}", device_owner="Octavia")  # a failed balancer's
    strangers = port(name="printer")

    result = run_teardown(openstack, fails=True)

    assert strangers in result["msg"]
    assert "port printer" in reasons(result["kept"])[site.network_id]
    assert only(openstack.list("router"))["routes"] == third
    left = {kind: set(items) - set(before.get(kind, ())) for kind, items in openstack.snapshot().items()}
    left = {kind: found for kind, found in left.items() if found}
    assert left == {"network": {site.network_id}, "subnet": {site.subnet_id}, "port": {strangers}}
    neutron.delete(f"/ports/{strangers}")
    run_teardown(openstack)
    assert openstack.snapshot() == before


@pytest.mark.soak
def test_an_existing_network_stays_without_the_routes_to_our_servers(openstack):
    network = openstack.foreign_network()
    router = only(openstack.list("router"))["id"]
    plant_routes(openstack, router, ["10.250.0.250"], first=9)
    generic = plant_balancer(openstack, "kubernetes", "theirs", site_on(openstack, network), public=False)
    before = openstack.snapshot()
    provision(openstack, openstack.cluster_file(workers=0, network={"existing": "foreign"}))
    site = replace(site_on(openstack, network), nodes=tuple(openstack.servers()))
    plant_balancer(openstack, "shop", "web", site)
    plant_routes(openstack, router, [site.nodes[0]["private_ip"]])

    result = run_teardown(openstack)

    assert openstack.snapshot() == before
    assert "not on the cluster's own network" in reasons(result["kept"])[generic.id]


@pytest.mark.soak
@pytest.mark.parametrize(("groups", "limit"), [(0, 150), (10, 170)])
def test_thirteen_servers_and_ten_leftovers_go_in_one_run_with_few_requests(openstack, groups, limit):
    provision(openstack, openstack.cluster_file(control_plane=3, workers=10))
    site = site_of(openstack, "shop")
    plant_service_balancers(openstack, "shop", 10, site)
    if groups:
        plant_security_groups(openstack, "shop", [f"web-{number}" for number in range(groups)], site.nodes)
        plant_routes(openstack, only(openstack.list("router"))["id"], [one["private_ip"] for one in site.nodes])
    openstack.env["SLIPWAY_PACE"] = "1"

    with openstack.recording() as seen:
        openstack.playbook("teardown", teardown_file(openstack)).succeeded()

    assert openstack.snapshot() == {}
    tally = Counter((one.method, one.service) for one in seen.requests)
    print(len(seen.requests), "requests:", tally)
    assert len(seen.requests) <= limit
