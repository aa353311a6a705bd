"""DigitalOcean's own client drives the simulator, and the OpenAPI description judges both."""

import base64
import json

import pytest
import yaml
from azure.core.pipeline.policies import HeadersPolicy
from pydo import Client
from werkzeug.test import Client as WsgiClient

from tests.sandbox import outside
from tests.sandbox.digitalocean import Simulator
from tests.sandbox.digitalocean.api import catalog
from tests.sandbox.provider_data.digitalocean import SOURCE
from tests.sandbox.serving import Served

PUBLIC_KEY = "ssh-ed25519 " + base64.b64encode(b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + bytes(32)).decode()
DROPLET = {"region": "fra1", "size": "s-2vcpu-4gb", "image": "ubuntu-24-04-x64"}
API_RULE = {"entry_protocol": "tcp", "entry_port": 443, "target_protocol": "tcp", "target_port": 6443}


@pytest.fixture
def simulator():
    return Simulator(openapi=outside.require(outside.DIGITALOCEAN), transition_seconds=0)


@pytest.fixture
def do(simulator):
    with Served(simulator) as served:
        token = simulator.environment(served.url)["DIGITALOCEAN_ACCESS_TOKEN"]
        # pydo's own policy sends a token over HTTPS only.
        bearer = HeadersPolicy({"Authorization": f"Bearer {token}"})
        yield Client(token, endpoint=served.url, authentication_policy=bearer, retry_total=0)
    assert simulator.violations == []


def test_catalogue(do):
    assert do.account.get()["account"]["status"] == "active"
    assert {"fra1", "ams3", "nyc3"} <= {region["slug"] for region in do.regions.list()["regions"]}
    assert {size["slug"]: size["price_monthly"] for size in do.sizes.list()["sizes"]}["s-2vcpu-4gb"] == 24
    ubuntu = do.images.get("ubuntu-24-04-x64")["image"]
    assert do.images.get(ubuntu["id"])["image"] == ubuntu
    assert [image["slug"] for image in do.images.list(private=True)["images"]] == [None]


def test_life_cycle_of_a_cluster(do, simulator):
    default = do.vpcs.create({"name": "first", "region": "fra1"})["vpc"]
    vpc = do.vpcs.create({"name": "prod", "region": "fra1", "ip_range": "10.10.0.0/24"})["vpc"]
    assert (default["default"], vpc["default"]) == (True, False)
    assert do.vpcs.patch(vpc["id"], {"description": "ours"})["vpc"]["description"] == "ours"
    key = do.ssh_keys.create({"name": "prod", "public_key": PUBLIC_KEY})["ssh_key"]
    assert do.ssh_keys.update(key["fingerprint"], {"name": "admin"})["ssh_key"]["id"] == key["id"]
    do.tags.create({"name": "prod"})
    ssh = {"protocol": "tcp", "ports": "22", "sources": {"addresses": ["192.0.2.0/24"]}}
    firewall = do.firewalls.create({"name": "prod", "tags": ["prod"], "inbound_rules": [ssh]})["firewall"]
    assert firewall["status"] == "waiting"
    peers = {"protocol": "udp", "ports": "all", "sources": {"tags": ["prod"]}}
    do.firewalls.add_rules(firewall["id"], {"inbound_rules": [peers]})
    do.firewalls.delete_rules(firewall["id"], {"inbound_rules": [ssh]})

    members = DROPLET | {"vpc_uuid": vpc["id"], "tags": ["prod"], "ssh_keys": [key["id"]], "user_data": "#cloud-config"}
    created = do.droplets.create(members | {"names": ["a", "b"], "ipv6": True})
    assert [(each["status"], each["networks"]["v4"]) for each in created["droplets"]] == [("new", [])] * 2
    assert do.actions.get(created["links"]["actions"][0]["id"])["action"]["status"] == "completed"
    first, second = (each["id"] for each in created["droplets"])
    assert do.droplets.get(first)["droplet"]["networks"]["v4"][0]["ip_address"] == "10.10.0.2"
    assert simulator.user_data(first) == "#cloud-config"
    [applied] = do.droplets.list_firewalls(first)["firewalls"]
    assert (applied["status"], applied["inbound_rules"]) == ("succeeded", [peers | {"ports": "0"}])

    volume = do.volumes.create({"name": "data", "region": "fra1", "size_gigabytes": 10})["volume"]["id"]
    third = do.droplets.create(members | {"name": "c", "volumes": [volume]})["droplet"]["id"]
    do.volume_actions.post_by_id(volume, {"type": "detach", "droplet_id": third})
    do.volume_actions.post({"type": "attach", "volume_name": "data", "region": "fra1", "droplet_id": first})
    do.volume_actions.post_by_id(volume, {"type": "resize", "size_gigabytes": 20})
    do.tags.assign_resources("prod", {"resources": [{"resource_id": volume, "resource_type": "volume"}]})
    [held] = do.volumes.list(name="data", region="fra1")["volumes"]
    assert (held["droplet_ids"], held["size_gigabytes"], held["tags"]) == ([first], 20, ["prod"])
    assert len(do.volume_actions.list(volume)["actions"]) == 3
    assert do.tags.get("prod")["tag"]["resources"]["count"] == 4

    wanted = {"name": "api", "region": "fra1", "vpc_uuid": vpc["id"], "forwarding_rules": [API_RULE]}
    extras = {"droplet_ids": [first], "firewall": {"allow": ["cidr:192.0.2.0/24"]}, "tags": ["k8s:prod"]}
    balancer = do.load_balancers.create(wanted | extras)["load_balancer"]
    assert (balancer["status"], balancer["ip"], "tags" in balancer) == ("new", "", False)
    do.load_balancers.add_droplets(balancer["id"], {"droplet_ids": [second]})
    do.load_balancers.remove_droplets(balancer["id"], {"droplet_ids": [first]})
    do.load_balancers.add_forwarding_rules(balancer["id"], {"forwarding_rules": [API_RULE | {"entry_port": 6443}]})
    do.load_balancers.remove_forwarding_rules(balancer["id"], {"forwarding_rules": [API_RULE]})
    [active] = do.load_balancers.list()["load_balancers"]
    assert (active["status"], active["droplet_ids"]) == ("active", [second])
    assert [rule["entry_port"] for rule in active["forwarding_rules"]] == [6443]
    replaced = do.load_balancers.update(balancer["id"], wanted | {"tag": "prod"})["load_balancer"]
    assert (replaced["ip"], replaced["droplet_ids"]) == (active["ip"], [first, second, third])
    assert replaced["firewall"] == {"allow": [], "deny": []}
    assert do.vpcs.list_members(vpc["id"])["meta"]["total"] == 4

    address = do.reserved_ips.create({"droplet_id": first})["reserved_ip"]["ip"]
    do.reserved_ips_actions.post(address, {"type": "assign", "droplet_id": second})
    assert do.reserved_ips.get(address)["reserved_ip"]["droplet"]["id"] == second
    do.domains.create({"name": "example.com"})
    record = do.domains.create_record("example.com", {"type": "A", "name": "api", "data": address})["domain_record"]
    do.domains.patch_record("example.com", record["id"], {"type": "A", "ttl": 60})
    assert do.domains.list_records("example.com", name="api.example.com")["domain_records"] == [record | {"ttl": 60}]
    project = next(each["id"] for each in do.projects.list()["projects"] if not each["is_default"])
    moved = do.projects.assign_resources(project, {"resources": [f"do:droplet:{first}", "do:droplet:1"]})
    assert [each["status"] for each in moved["resources"]] == ["assigned", "not_found"]
    assert do.projects.list_resources_default()["meta"]["total"] == 6

    do.droplet_actions.post(third, {"type": "shutdown"})
    do.droplet_actions.post(third, {"type": "resize", "size": "s-4vcpu-8gb"})
    do.droplet_actions.post(third, {"type": "rename", "name": "big"})
    assert [(each["status"], each["vcpus"]) for each in do.droplets.list(name="BIG")["droplets"]] == [("off", 4)]
    assert len(do.droplet_actions.post_by_tag({"type": "power_cycle"}, tag_name="prod")["actions"]) == 3

    do.domains.delete_record("example.com", record["id"])
    do.load_balancers.delete(balancer["id"])
    do.reserved_ips_actions.post(address, {"type": "unassign"})
    assert do.reserved_ips.list()["reserved_ips"][0]["droplet"] is None
    do.reserved_ips.delete(address)
    do.droplets.destroy(first)
    do.droplets.destroy_by_tag(tag_name="prod")
    do.volumes.delete(volume)
    do.firewalls.delete(firewall["id"])
    do.ssh_keys.delete(key["id"])
    do.tags.delete("prod")
    do.vpcs.delete(vpc["id"])
    for family in (do.droplets, do.volumes, do.firewalls, do.ssh_keys, do.tags, do.load_balancers, do.reserved_ips):
        assert family.list()["meta"]["total"] == 0
    assert do.vpcs.list()["vpcs"] == [default]
    assert do.droplets.get(first)["id"] == "not_found"


def send(simulator, method, path, body=None):
    headers = {"Authorization": f"Bearer {simulator.settings.token}"}
    return WsgiClient(simulator).open(f"/v2/{path}", method=method, json=body, headers=headers)


def test_every_described_operation_is_served(simulator):
    described = json.loads(simulator.settings.openapi.read_text())["paths"]
    paths = yaml.safe_load(SOURCE.read_text())["operations"]  # a description may have more than these
    simulator.settings.openapi = None
    operations = [(method, path) for path, methods in paths.items() for method in methods]
    for method, path in operations:
        send(simulator, method, "/".join("1" if "{" in part else part for part in path.split("/")[2:]))
    assert len(operations) == 97
    assert [(method, path) for method, path in operations if method not in described.get(path, ())] == []
    assert [line for line in simulator.violations if "not be found" in line or "not allowed" in line] == []


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "named"),
    [
        ("POST", "load_balancers", {"name": "a", "region": "fra1", "forwarding_rules": [API_RULE]}, 202, "droplet_ids"),
        ("POST", "droplets", DROPLET | {"name": "a", "size": 4}, 422, "size"),
        ("GET", "droplets?per_page=201", None, 200, "200"),
        ("PUT", "account/keys/1", {"name": 4}, 404, "name"),
    ],
)
def test_a_wrong_request_is_a_violation_each_time(simulator, method, path, body, status, named):
    assert send(simulator, method, path, body).status_code == status
    send(simulator, method, path, body)
    assert [named in line for line in simulator.violations if ": request: " in line] == [True, True]


def test_a_wrong_reply_is_a_violation(simulator, monkeypatch):
    send(simulator, "GET", "sizes")
    monkeypatch.setitem(catalog.SIZES["c-2"], "memory", "plenty")
    send(simulator, "GET", "sizes")
    [violation] = simulator.violations
    assert violation.startswith("GET /v2/sizes: reply: ")
    assert "plenty" in violation
