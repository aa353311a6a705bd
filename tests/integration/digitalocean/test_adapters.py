"""What is particular to DigitalOcean's API: its refusals, its whole replacements and its lost replies."""

import json
import sys

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine.http_client import Request
from ansible_collections.slipway.cloud.plugins.module_utils.engine.runtime import Runtime
from ansible_collections.slipway.cloud.plugins.module_utils.options.connection import Connection
from ansible_collections.slipway.cloud.plugins.module_utils.providers.digitalocean.client import DigitalOceanClient
from tests.sandbox import faults
from tests.support.cloud import only
from tests.support.flows import converge, provision, refused, teardown

RULE = {"entry_protocol": "tcp", "entry_port": 80, "target_protocol": "tcp", "target_port": 80}


@pytest.fixture
def cloud(digitalocean):
    return digitalocean


def workers(cloud, count=1, **more):
    return {"cluster": "shop", "groups": [cloud.group(count=count, **more)]}


def test_a_lost_reply_at_each_kind_of_create_doubles_nothing(cloud):
    cloud.api.post("/domains", {"name": "example.org"})
    before = cloud.snapshot()
    always = ("vpcs", "firewalls", "keys", "volumes", "droplets", "load_balancers", "records", "reserved_ips")
    rules = [cloud.proxy.add(faults.lose_reply(), method="POST", path=f"/{kind}$") for kind in always]
    rules += [
        cloud.proxy.add(faults.lose_reply(), method="POST", path=path, times=1) for path in ("/tags$", "/actions$")
    ]
    groups = [cloud.group("cp", "control_plane", volumes=[{"name": "etcd", "size_gb": 1}]), cloud.group(count=2)]
    provision(cloud, cloud.cluster_file(groups=groups, api={"dns_name": "api.example.org", "dns_zone": "example.org"}))
    cloud.module("floating_ip", cluster="shop", server="shop-cp-1")
    cloud.module("floating_ip", cluster="shop", name="spare")
    counts = {kind: len(items) for kind, items in cloud.snapshot().items() if kind not in ("tag", "dns_zone")}
    assert counts == {
        **{"network": 1, "firewall": 3, "ssh_key": 1, "server": 3, "volume": 1, "load_balancer": 1},
        **{"floating_ip": 2, "dns_record": len(before["dns_record"]) + 2},
    }
    teardown(cloud)
    assert all(rule.fired for rule in rules)
    assert cloud.snapshot() == before


def test_two_clusters_may_race_for_the_default_vpc_and_for_a_key(cloud):
    def first(path, body):
        cloud.proxy.add(faults.call(before=lambda _sent: cloud.api.post(path, body)), method="POST", path=path, times=1)

    first("/vpcs", {"name": "default-fra1", "region": "fra1"})
    first("/account/keys", {"name": "theirs", "public_key": cloud.public_key})
    cloud.module("network", cluster="shop")
    cloud.module("instance_group", **workers(cloud), ssh_public_key=cloud.public_key)
    assert {vpc["name"]: vpc["default"] for vpc in cloud.list("network")} == {"default-fra1": True, "shop": False}
    assert [key["name"] for key in cloud.list("ssh_key")] == ["theirs"]


def test_a_balancers_update_keeps_what_we_do_not_manage(cloud):
    cloud.api.post("/tags", {"name": "front"})
    secure = {**RULE, "entry_protocol": "https", "target_protocol": "https", "entry_port": 443, "tls_passthrough": True}
    theirs = {
        "name": "web",
        "region": "fra1",
        "tag": "front",
        "size_unit": 3,
        "forwarding_rules": [RULE, secure],
        "health_check": {"protocol": "http", "port": 8081, "path": "/up", "healthy_threshold": 7},
        "sticky_sessions": {"type": "cookies", "cookie_name": "seat", "cookie_ttl_seconds": 30},
        "http_idle_timeout_seconds": 300,
        "enable_backend_keepalive": True,
        "firewall": {"deny": ["ip:192.0.2.66"], "allow": ["cidr:192.0.2.0/24"]},
    }
    cloud.api.post("/load_balancers", theirs)
    cloud.wait_for_balancers()
    before = only(cloud.list("load_balancer"))
    converge(cloud, "load_balancer", name="web", adopt=True, size="2")
    assert only(cloud.list("load_balancer")) == {**before, "size_unit": 2}


def test_a_firewalls_update_repairs_drift_and_keeps_what_others_put_behind_it(cloud):
    every = [{"protocol": "icmp"}, *({"protocol": name, "ports": ["1-65535"]} for name in ("tcp", "udp"))]
    options = workers(cloud, rules=[{**rule, "cidrs": ["192.0.2.7"]} for rule in every])
    cloud.module("network", cluster="shop")
    converge(cloud, "firewall", **options, pod_cidrs=["10.244.0.0/16"])
    before = only(cloud.list("firewall"), name="slipway.v1.shop.firewall.group.workers.scope.fra1")
    cloud.api.post("/tags", {"name": "theirs"})
    drifted = {"name": before["name"], "inbound_rules": before["inbound_rules"], "tags": ["theirs"]}
    cloud.api.put(f"/firewalls/{before['id']}", drifted)
    converge(cloud, "firewall", **options)
    assert only(cloud.list("firewall"), id=before["id"]) == {**before, "tags": [*before["tags"], "theirs"]}


def test_a_droplet_that_ignores_the_shutdown_is_forced_off(cloud):
    cloud.env["SLIPWAY_PACE"] = "0.01"
    cloud.simulator.settings.ignore_shutdown = True
    cloud.module("network", cluster="shop")
    cloud.module("instance_group", **workers(cloud))
    with cloud.recording() as seen:
        result = cloud.module("instance_group", **workers(cloud, 0))
    taken = [one for one in seen.writes if one.status < 300 and "/droplets/" in one.path]
    assert [json.loads(one.body).get("type", one.method) for one in taken] == ["shutdown", "power_off", "DELETE"]
    assert any("forced off" in warning for warning in result["warnings"])
    assert cloud.servers() == []


def test_a_droplet_that_failed_is_reported_and_then_replaced(cloud):
    cloud.simulator.settings.failing_droplets = 1
    cloud.module("network", cluster="shop")
    message = cloud.module_fails("instance_group", **workers(cloud, 2))["msg"]
    assert "shop-workers-1" in message
    assert "errored" in message
    converge(cloud, "instance_group", **workers(cloud, 2))
    assert [server["status"] for server in cloud.servers()] == ["active", "active"]


def test_gpu_droplets_are_seen_even_if_a_list_by_tag_hides_them(cloud):
    cloud.region = "ams3"
    cloud.proxy.add(faults.reply(200, {"droplets": [], "meta": {"total": 0}}), method="GET", path="tag_name=")
    cloud.module("network", cluster="shop")
    converge(cloud, "instance_group", **workers(cloud, size="gpu-h100x1-80gb"))
    assert len(cloud.servers()) == 1


def test_a_database_on_the_vpc_is_named_at_once(cloud):
    cloud.module("network", cluster="shop")
    members = {"members": [{"name": "orders", "urn": "do:dbaas:1"}], "meta": {"total": 1}}
    cloud.proxy.add(faults.reply(200, members), path="/members")
    assert "orders (do:dbaas:1)" in refused(cloud, "network", cluster="shop", state="absent")


def test_bad_input_gets_one_message_before_any_write(cloud, monkeypatch):
    def refusal(group=None, **overrides):
        file = cloud.cluster_file(groups=[cloud.group("cp", "control_plane", **group or {})], **overrides)
        return refused(cloud, "cluster_plan", cluster_file=file, region=None)

    assert "Similar names: fra1" in refusal(region="fra")
    assert "DigitalOcean needs one" in refused(cloud, "network", cluster="shop", region=None)
    assert "Similar names: ubuntu-24-04-x64" in refusal({"image": "ubuntu-24-04"})
    assert "Similar names: s-2vcpu-2gb" in refusal({"size": "s-2vcpu-2g"})
    assert "out of stock in fra1" in refusal({"size": "gpu-h100x1-80gb"})
    assert "needs a disk of 25 GB" in refusal({"size": "s-1vcpu-512mb-10gb", "image": "golden-node"})
    cloud.simulator.settings.droplet_limit = 2
    assert "needs 3 more, and 2 of 2 are left" in refusal({"count": 3})
    cloud.api.post("/vpcs", {"name": "far", "region": "nyc1", "ip_range": "10.6.0.0/16"})
    assert "overlaps 10.6.0.0/16" in refusal(network={"cidr": "10.6.1.0/24"})
    assert "is not a URL" in refused(cloud, "network", cluster="shop", api_url="127.0.0.1")

    with cloud.recording() as seen:
        message = refused(cloud, "network", cluster="shop", api_token="dop_v1_mistyped")
    assert ("token was refused" in message, "mistyped" in message, len(seen.requests)) == (True, False, 1)
    cloud.env = {key: value for key, value in cloud.env.items() if "TOKEN" not in key}
    assert "set DIGITALOCEAN_ACCESS_TOKEN" in refused(cloud, "network", cluster="shop")
    monkeypatch.setitem(sys.modules, "digitalocean", None)
    assert "pip install python-digitalocean" in refused(cloud, "network", cluster="shop")


def test_stock_and_limits_that_run_out_in_the_run_get_the_clouds_reason_and_a_remedy(cloud):
    cloud.module("network", cluster="shop")
    cloud.simulator.settings.sizes_out_of_stock = {cloud.size}
    message = cloud.module_fails("instance_group", **workers(cloud))["msg"]
    assert "Size is not available in this region (HTTP 422). Choose another size" in message
    cloud.simulator.settings.load_balancer_limit = 0
    assert "higher limit" in cloud.module_fails("load_balancer", name="web", listeners=[{"port": 80}])["msg"]
    assert cloud.list("tag") == []


@pytest.mark.parametrize(("path", "allowed"), [("account/keys", 10), ("vpcs", 250)])
def test_the_client_pauses_at_the_end_of_a_minutes_allowance(monkeypatch, path, allowed):
    monkeypatch.delenv("SLIPWAY_PACE", raising=False)
    task, pauses = Runtime(600), []
    client = DigitalOceanClient(Connection(api_token="token", api_url="http://127.0.0.1:9"), task, "fra1")
    monkeypatch.setattr(task.deadline, "sleep", pauses.append)
    monkeypatch.setattr(client.sdk, "send", lambda *_request: None)
    for _request in range(allowed):
        client.send(Request("GET", path), 1)
    assert pauses == []
    client.send(Request("GET", path), 1)
    assert len(pauses) == 1
    assert 30 < pauses[0] <= 61
