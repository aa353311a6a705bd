"""Octavia's ways: one call to create, one change at a time, ERROR, and balancers left half-built."""

import pytest

from tests.sandbox import faults
from tests.support.cloud import only, timeout_held_until
from tests.support.flows import converge, gist, refused

WEB = {"cluster": "shop", "name": "web"}


@pytest.fixture
def subnet(openstack):
    return openstack.module("network", cluster="shop", cidr="10.6.0.0/24")["network"]["subnet_id"]


def targets(*hosts):
    return {"addresses": [f"10.6.0.{host}" for host in hosts]}


def reported_as(status):
    def edit(reply):
        for balancer in reply["loadbalancers"]:
            balancer["provisioning_status"] = status

    return faults.rewrite(edit)


def writes(seen):
    return [(request.method, request.path.rpartition("/")[2]) for request in seen.writes]


@pytest.mark.usefixtures("subnet")
def test_members_change_in_one_call_whatever_happens_meanwhile(openstack):
    with openstack.recording() as seen:
        openstack.module("load_balancer", **WEB, listeners=[{"port": 80}], targets=targets(11, 12, 13))
    assert writes(seen) == [("POST", "loadbalancers"), ("POST", "floatingips")]

    immutable = faults.reply(409, {"faultstring": "Load Balancer is immutable and cannot be updated."})
    busy = openstack.proxy.add(immutable, method="PUT", times=2)
    vanish = faults.call(before=lambda _request: openstack.remove_backend("web", "10.6.0.11"))
    vanished = openstack.proxy.add(vanish, method="PUT", times=1)
    with openstack.recording() as seen:
        openstack.module("load_balancer", **WEB, targets=targets(13, 14))
    assert (busy.fired, vanished.fired, writes(seen)) == (2, 1, [("PUT", "members")] * 3)
    balancer = openstack.balancer("web")
    assert balancer["backends"] == ["10.6.0.13", "10.6.0.14"]

    pending = openstack.proxy.add(reported_as("PENDING_UPDATE"), method="GET", path=r"/loadbalancers(\?|$)")
    with timeout_held_until(lambda: pending.fired > 2):
        message = refused(openstack, "load_balancer", **WEB, targets=targets(15), timeout=5)
    assert all(text in message for text in (balancer["id"], "PENDING_UPDATE", "timeout of 5 s"))


@pytest.mark.usefixtures("subnet")
@pytest.mark.soak
def test_error_is_a_failure_and_the_next_run_replaces_it(openstack):
    """The lab's own switch for this would fail other tests' balancers too, so the state is rewritten on its way."""
    options = {**WEB, "listeners": [{"port": 80}]}
    openstack.proxy.add(reported_as("ERROR"), method="GET", path=r"/loadbalancers(\?|$)")
    failure = openstack.module_fails("load_balancer", **options)
    broken = openstack.balancer("web")
    assert f"({broken['id']}): it ended in ERROR" in failure["msg"]
    assert (failure["changed"], failure["plan"][0]["id"], openstack.floating_ips()) == (True, broken["id"], [])

    openstack.proxy.clear()
    openstack.wait_for_balancers()
    address = openstack.module("load_balancer", **options)["load_balancer"]["address"]
    openstack.proxy.add(reported_as("ERROR"), method="GET", path=r"/loadbalancers(\?|$)", times=1)
    replaced = openstack.module("load_balancer", **options)["load_balancer"]
    assert replaced["id"] == openstack.balancer("web")["id"] != broken["id"]
    assert replaced["address"] == openstack.balancer("web")["address"] == address

    openstack.proxy.add(reported_as("ERROR"), method="GET", path=r"/loadbalancers(\?|$)", times=1)
    openstack.module("load_balancer", **WEB, state="absent")
    assert (openstack.balancers(), openstack.floating_ips()) == ([], [])


@pytest.mark.soak
def test_anothers_half_built_balancer_is_adopted_and_completed(openstack, subnet):
    octavia, neutron = openstack.http["octavia"], openstack.http["neutron"]
    body = {"name": "web", "vip_subnet_id": subnet, "tags": ["theirs"], "description": "By hand"}
    listeners = [{"protocol": "TCP", "protocol_port": 80}]
    pools = [{"name": "loose", "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN"}]
    made = octavia.post("/loadbalancers", {"loadbalancer": {**body, "listeners": listeners, "pools": pools}})
    openstack.wait_for_balancers()
    public = neutron.get("/networks", name="public")["networks"][0]["id"]
    own = neutron.post("/floatingips", {"floatingip": {"floating_network_id": public}})["floatingip"]
    address = own["floating_ip_address"]

    options = {**WEB, "listeners": [{"port": 80}], "targets": targets(11), "address": address}
    assert "adopt: true" in refused(openstack, "load_balancer", **options)
    assert "adopt: true" in refused(openstack, "load_balancer", **WEB, state="absent")
    converge(openstack, "load_balancer", **options, adopt=True, tags=["blue"])
    expected = {"id": made["loadbalancer"]["id"], "name": "web", "address": address, "ports": [80]}
    assert openstack.balancer("web") == {**expected, "backends": ["10.6.0.11"]}
    assert (len(openstack.list("pool")), len(openstack.list("health_monitor"))) == (1, 1)

    converge(openstack, "load_balancer", **WEB, tags=["green"])
    held = only(openstack.list("load_balancer"))
    assert ({*held["tags"]} & {"theirs", "blue", "green"}, held["description"]) == ({"theirs", "green"}, "By hand")
    assert "driver cannot change" in refused(openstack, "load_balancer", **WEB, driver="ovn")
    assert "cluster 'shop'" in refused(openstack, "load_balancer", name="web", state="absent")

    assert gist(converge(openstack, "load_balancer", **WEB, state="absent")["plan"]) == [
        ("delete", "load_balancer", "web")
    ]
    assert openstack.floating_ips() == [{"id": own["id"], "address": address, "attached_to": None}]


def test_a_new_api_listener_waits_an_hour_and_every_other_timeout_stays(openstack):
    def timeouts():
        listeners = openstack.list("listener")
        return {one["protocol_port"]: (one["timeout_client_data"], one["timeout_member_data"]) for one in listeners}

    openstack.module("network", cluster="shop")
    openstack.module("load_balancer", cluster="shop", name="shop-web", public=False, listeners=[{"port": 80}])
    api = {"cluster": "shop", "name": "shop-api", "public": False}
    openstack.module("load_balancer", **api, listeners=[{"port": 6443}])
    assert timeouts() == {80: (50_000, 50_000), 6443: (3_600_000, 3_600_000)}

    listener_id = only(openstack.list("listener"), protocol_port=6443)["id"]
    openstack.http["octavia"].put(f"/listeners/{listener_id}", {"listener": {"timeout_client_data": 50_000}})
    openstack.wait_for_balancers()
    listeners = [{"port": 6443, "allowed_cidrs": ["192.0.2.0/24"]}, {"port": 443}]
    openstack.module("load_balancer", **api, listeners=listeners)
    assert timeouts() == {80: (50_000, 50_000), 6443: (50_000, 3_600_000), 443: (3_600_000, 3_600_000)}


@pytest.mark.usefixtures("subnet")
@pytest.mark.soak
def test_each_part_of_a_listener_changes_in_place(openstack):
    def set_listener(**settings):
        openstack.module(
            "load_balancer", **WEB, public=False, listeners=[{"port": 80, **settings}], targets=targets(11)
        )
        return [only(openstack.list(kind)) for kind in ("listener", "pool", "health_monitor")]

    first = set_listener(allowed_cidrs=["192.0.2.0/24"])
    listener, pool, monitor = set_listener(allowed_cidrs=[], algorithm="source_ip", health_check={"interval": 9})
    assert (listener["allowed_cidrs"] or [], pool["lb_algorithm"], monitor["delay"]) == ([], "SOURCE_IP", 9)
    assert [part["id"] for part in first] == [listener["id"], pool["id"], monitor["id"]]

    assert set_listener(health_check={"path": "/healthz"})[2]["type"] == "HTTP"
    listener, pool, _monitor = set_listener(proxy_protocol=True)
    assert (listener["id"], listener["default_pool_id"], pool["protocol"]) == (first[0]["id"], pool["id"], "PROXY")
    assert openstack.balancer("web")["backends"] == ["10.6.0.11"]
