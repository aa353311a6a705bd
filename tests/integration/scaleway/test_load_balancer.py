"""Balancers, under the reading that each change leaves them busy for a while."""

import pytest

from tests.sandbox import faults
from tests.support.cloud import only, wait_until
from tests.support.flows import converge

pytestmark = pytest.mark.simulator(busy_after_each_change=True)
LB = "/lb/v1/zones/fr-par-1"
TARGETS = {"addresses": ["192.0.2.1"]}


def by_hand(cloud, method, path, body):
    def at_rest():
        return all([one["status"] for one in lb["instances"]] == ["ready"] for lb in cloud.list("load_balancer"))

    wait_until(at_rest, "the load balancers to apply their changes")
    return getattr(cloud.api, method)(LB + path, body)


def acls(cloud):
    listed = sorted(cloud.list("acl"), key=lambda acl: acl["index"])
    return [(acl["action"]["type"], len(acl["match"]["ip_subnet"])) for acl in listed]


def test_allowed_ranges_become_acls_and_others_finer_rules_stay(scaleway):
    def allow(ranges):
        converge(scaleway, "load_balancer", name="web", listeners=[{"port": 80, "allowed_cidrs": ranges}])

    allow([f"198.51.100.{number}/32" for number in range(70)])
    assert acls(scaleway) == [("allow", 60), ("allow", 10), ("deny", 2)]
    ban = {"name": "ban", "index": 0, "action": {"type": "deny"}, "match": {"ip_subnet": ["203.0.113.9"]}}
    by_hand(scaleway, "post", f"/frontends/{scaleway.list('frontend')[0]['id']}/acls", ban)
    allow(["203.0.113.0/24"])
    assert acls(scaleway) == [("deny", 1), ("allow", 1), ("deny", 2)]
    allow([])
    assert [acl["name"] for acl in scaleway.list("acl")] == ["ban"]


@pytest.mark.parametrize("cut", ["attach-private-network", "backends", "frontends", "acls", "servers"])
def test_a_half_built_balancer_admits_nobody_and_is_completed(scaleway, cut):
    scaleway.module("network", cluster="shop")
    listeners = [{"port": 80, "allowed_cidrs": ["198.51.100.0/24"]}]
    options = {"name": "web", "cluster": "shop", "listeners": listeners, "targets": TARGETS}
    scaleway.proxy.add(faults.reply(403), is_write=True, path=f"/{cut}$")
    scaleway.module_fails("load_balancer", **options)
    scaleway.proxy.clear()
    half = scaleway.balancer("web")
    assert half["backends"] == []
    converge(scaleway, "load_balancer", **options)
    assert scaleway.balancers() == [{**half, "ports": [80], "backends": ["192.0.2.1"]}]
    assert [len(scaleway.list(kind)) for kind in ("backend", "acl", "load_balancer_network")] == [1, 2, 1]


def test_an_adopted_balancer_keeps_what_we_do_not_manage_and_its_address(scaleway):
    new = {"description": "theirs", "tags": ["team"], "type": "LB-S", "project_id": scaleway.project_id}
    neighbour = by_hand(scaleway, "post", "/lbs", {**new, "name": "web-2"})
    path = f"/lbs/{by_hand(scaleway, 'post', '/lbs', {**new, 'name': 'web'})['id']}"
    check = {"port": 9000, "check_delay": 5000, "check_timeout": 3000, "check_max_retries": 3}
    backend = {"name": "pool", "forward_protocol": "tcp", "forward_port": 80, "health_check": check}
    backend = by_hand(scaleway, "post", f"{path}/backends", {**backend, "timeout_server": 1234})
    for port in (80, 81):
        by_hand(
            scaleway, "post", f"{path}/frontends", {"name": "in", "inbound_port": port, "backend_id": backend["id"]}
        )

    listeners = [{"port": 80, "target_port": 8080}, {"port": 81, "target_port": 8081}]
    converge(scaleway, "load_balancer", name="web", adopt=True, listeners=listeners, size="LB-GP-M", targets=TARGETS)
    ports = {one["id"]: one["forward_port"] for one in scaleway.list("backend")}
    assert {one["inbound_port"]: ports[one["backend"]] for one in scaleway.list("frontend")} == {80: 8080, 81: 8081}
    kept, adopted = only(scaleway.list("backend"), name="pool"), only(scaleway.list("load_balancer"), name="web")
    assert (kept["timeout_server"], kept["health_check"]["port"]) == (1234, 9000)
    assert (adopted["description"], adopted["tags"][0], adopted["type"]) == ("theirs", "team", "lb-gp-m")

    converge(scaleway, "load_balancer", name="web", state="absent")
    assert [(one["id"], one["tags"]) for one in scaleway.list("load_balancer")] == [(neighbour["id"], ["team"])]
    assert only(scaleway.floating_ips(), attached_to=None)["id"] == adopted["ip"][0]["id"]


def test_a_balancer_in_error_is_replaced_on_the_same_address(scaleway):
    scaleway.simulator.settings.failing_load_balancers = 1
    options = {"name": "web", "listeners": [{"port": 80}], "zone": "fr-par-2"}
    assert "it ended in error" in scaleway.module_fails("load_balancer", **options)["msg"]
    broken = scaleway.balancer("web")
    converge(scaleway, "load_balancer", **options)
    assert (scaleway.balancer("web")["address"], scaleway.balancer("web")["ports"]) == (broken["address"], [80])
    assert [(one["zone"], one["status"]) for one in scaleway.list("load_balancer")] == [("fr-par-2", "ready")]


def test_only_a_new_api_listener_waits_an_hour(scaleway):
    scaleway.module("network", cluster="shop")
    for name, port in (("shop-web", 80), ("shop-api", 6443)):
        scaleway.module("load_balancer", cluster="shop", name=name, listeners=[{"port": port}])
    timeouts = {backend["forward_port"]: backend["timeout_tunnel"] for backend in scaleway.list("backend")}
    assert timeouts == {80: 900_000, 6443: 3_600_000}
