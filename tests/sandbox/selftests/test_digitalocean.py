"""The DigitalOcean simulator's refusals, pages, limits and staged failures, on a clock that the tests move."""

import base64
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from werkzeug.test import Client

from tests.sandbox import outside
from tests.sandbox.digitalocean import Fault, Simulator, cloud

DROPLET = {"region": "fra1", "size": "s-1vcpu-2gb", "image": "ubuntu-24-04-x64"}
RULE = {"entry_protocol": "tcp", "entry_port": 443, "target_protocol": "tcp", "target_port": 6443}
UNTARGETED = {"name": "api", "region": "fra1", "forwarding_rules": [RULE]}
BALANCER = UNTARGETED | {"droplet_ids": []}
VOLUME = {"name": "data", "region": "fra1", "size_gigabytes": 10}
KEY = "ssh-ed25519 " + base64.b64encode(b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + bytes(32)).decode()
SSH = {"protocol": "tcp", "ports": "22", "sources": {"addresses": ["192.0.2.1"]}}


class Account:
    def __init__(self):
        self.simulator = Simulator(openapi=outside.find(outside.DIGITALOCEAN))
        self.settings, self.now = self.simulator.settings, 1_700_000_000

    def __call__(self, method, path, body=None):
        headers = {"Authorization": f"Bearer {self.settings.token}"}
        return Client(self.simulator).open(f"/v2/{path}", method=method, json=body, headers=headers)

    def wait(self, seconds=1):
        self.now += seconds

    def get(self, path):
        return next(iter(self("GET", path).json.values()))

    def make(self, path, body):
        reply = self("POST", path, body)
        assert reply.status_code in (201, 202), reply.json
        self.wait()
        return next(iter(reply.json.values()))

    def refusal(self, method, path, body=None):
        reply = self(method, path, body)
        return f"{reply.status_code} {reply.json['message']}"


@pytest.fixture
def api(monkeypatch):
    account = Account()
    clock = SimpleNamespace(time=lambda: account.now, strftime=time.strftime, gmtime=time.gmtime)
    monkeypatch.setattr(cloud, "time", clock)
    yield account
    assert account.simulator.violations == []


def test_a_token_is_needed(api):
    reply = Client(api.simulator).get("/v2/account", headers={"Authorization": "Bearer other"})
    assert (reply.status_code, reply.json["id"]) == (401, "unauthorized")


@pytest.mark.parametrize(
    ("path", "body", "expected"),
    [
        ("droplets", DROPLET | {"names": [f"n{index}" for index in range(11)]}, "422 You can create between"),
        ("droplets", DROPLET | {"name": "a", "flavor": "b"}, "422 unknown field flavor"),
        ("droplets", DROPLET | {"name": "a_b"}, "422 name is invalid"),
        ("droplets/", DROPLET | {"name": "a"}, "404"),
        ("tags", {"name": "a.b"}, "422 name is invalid"),
        ("volumes", VOLUME | {"name": "Data"}, "422 name is invalid"),
        ("firewalls", {"name": "fw", "inbound_rules": [SSH | {"ports": "9-1"}]}, "422 invalid port range"),
        ("load_balancers", BALANCER | {"tag": "a", "droplet_ids": [1]}, "422 tag and droplet_ids"),
        ("load_balancers", BALANCER | {"firewall": {"allow": ["192.0.2.0/24"]}}, "422 invalid firewall rule"),
    ],
)
def test_a_malformed_request_is_refused_and_listed(api, path, body, expected):
    assert api.refusal("POST", path, body).startswith(expected)
    assert "refused as invalid" in api.simulator.violations[0]
    api.simulator.violations.clear()


@pytest.mark.parametrize(
    ("settings", "path", "body", "expected"),
    [
        ({}, "droplets", {"size": "huge"}, "invalid size"),
        ({}, "droplets", {"image": "plan9"}, "invalid image"),
        ({}, "droplets", {"region": "ams2"}, "Region is not available"),
        ({}, "droplets", {"region": "ams3", "image": 180000001}, "image is not available"),
        ({}, "droplets", {"ssh_keys": [7]}, "invalid key"),
        ({}, "droplets", {"user_data": "x" * 65537}, "too large"),
        ({"sizes_out_of_stock": {"s-1vcpu-2gb"}}, "droplets", {}, "Size is not available"),
        ({"droplet_limit": 1}, "droplets", {}, "droplet limit"),
        ({"volume_limit": 0}, "volumes", VOLUME, "volume limit"),
        ({"reserved_ip_limit": 0}, "reserved_ips", {"region": "fra1"}, "reserved IP limit"),
        ({"load_balancer_limit": 0}, "load_balancers", BALANCER, "load balancer limit"),
        ({}, "load_balancers", UNTARGETED | {"tag": "new"}, "tag new does not exist"),
        ({}, "firewalls", {"name": "fw", "tags": ["new"], "inbound_rules": [SSH]}, "tag new does not exist"),
        ({}, "vpcs", {"name": "a", "region": "fra1", "ip_range": "10.0.0.0/8"}, "no larger than /16"),
        ({}, "vpcs", {"name": "a", "region": "fra1", "ip_range": "192.0.2.0/24"}, "RFC1918"),
        ({}, "account/keys", {"name": "a", "public_key": "ssh-rsa nonsense"}, "Key invalid"),
    ],
)
def test_a_refused_creation_leaves_nothing(api, settings, path, body, expected):
    for name, value in settings.items():
        setattr(api.settings, name, value)
    if path == "droplets":
        body = DROPLET | {"names": ["a", "b"], "tags": ["new"]} | body
    refusal = api.refusal("POST", path, body)
    assert refusal.startswith("422")
    assert expected in refusal
    assert [api.get(each) for each in (path, "vpcs", "tags")] == [[], [], []]


@pytest.mark.parametrize(
    ("path", "body", "second", "expected"),
    [
        ("account/keys", {"name": "a", "public_key": KEY}, {"public_key": f"{KEY} b"}, "422 SSH Key is already in use"),
        ("volumes", VOLUME, {}, "409"),
        (
            "vpcs",
            {"name": "a", "region": "fra1", "ip_range": "10.0.0.0/16"},
            {"name": "b", "region": "ams3"},
            "422 This",
        ),
        ("vpcs", {"name": "a", "region": "fra1"}, {}, "422 a VPC with the same name"),
    ],
)
def test_duplicates(api, path, body, second, expected):
    api.make(path, body)
    assert api.refusal("POST", path, body | second).startswith(expected)


@pytest.mark.parametrize("status", [403, 409])
def test_a_vpc_outlives_its_members_and_the_default_stays(api, status):
    api.settings.vpc_refusal_status, api.settings.vpc_linger_seconds, api.settings.vpc_delete_refusals = status, 5, 1
    default = api.make("droplets", DROPLET | {"name": "stray"})["vpc_uuid"]
    assert api.refusal("DELETE", f"vpcs/{default}") == "403 Can not delete default VPCs"
    vpc = api.make("vpcs", {"name": "ours", "region": "fra1"})["id"]
    api("DELETE", f"droplets/{api.make('droplets', DROPLET | {'name': 'a', 'vpc_uuid': vpc})['id']}")
    statuses = []
    for seconds in (0, 1, 5, 0):
        api.wait(seconds)
        statuses.append(api("DELETE", f"vpcs/{vpc}").status_code)
    assert statuses == [status, status, status, 204]
    api("PATCH", f"vpcs/{api.make('vpcs', {'name': 'heir', 'region': 'fra1'})['id']}", {"default": True})
    assert [each["default"] for each in api.get("vpcs")] == [False, True]


def test_a_droplet_takes_one_action_at_a_time_and_may_ignore_shutdown(api):
    api.settings.ignore_shutdown = True
    path = f"droplets/{api.make('droplets', DROPLET | {'name': 'a'})['id']}"
    api("POST", f"{path}/actions", {"type": "shutdown"})
    assert api.refusal("DELETE", path) == "422 Droplet already has a pending event."
    api.wait()
    assert api.get(path)["status"] == "active"
    api.make(f"{path}/actions", {"type": "power_off"})
    assert api.get(path)["status"] == "off"


def test_staged_failures_hit_only_the_next_ones(api):
    api.settings.failing_droplets = api.settings.failing_load_balancers = api.settings.stuck_load_balancers = 1
    api.make("droplets", DROPLET | {"names": ["a", "b"]})
    assert [each["status"] for each in api.get("droplets")] == ["new", "active"]
    assert [each["status"] for each in api.get("actions")] == ["completed", "errored"]
    for name in "abc":
        api.make("load_balancers", BALANCER | {"name": name})
    balancers = api.get("load_balancers")
    assert [(each["status"], bool(each["ip"])) for each in balancers] == [
        ("errored", False),
        ("new", False),
        ("active", True),
    ]


def test_a_load_balancer_is_busy_on_request_and_after_each_change(api):
    path = f"load_balancers/{api.make('load_balancers', BALANCER)['id']}"
    api.settings.busy_load_balancer_updates = 2
    assert [api("PUT", path, BALANCER).status_code for _turn in range(3)] == [403, 403, 200]
    assert (
        api.refusal("PUT", path, BALANCER) == "403 Load Balancer can't be updated while it processes previous actions"
    )
    api.wait()
    assert api.refusal("PUT", path, BALANCER | {"network": "INTERNAL"}) == "422 network cannot be changed"
    assert api("PUT", path, BALANCER | {"size_unit": 2}).status_code == 200
    api.wait()
    assert "once per hour" in api.refusal("PUT", path, BALANCER)


def test_a_droplet_being_deleted_is_no_target_and_then_drops_out_of_everything(api):
    volume = api.make("volumes", VOLUME)["id"]
    droplet = api.make("droplets", DROPLET | {"name": "a", "volumes": [volume]})["id"]
    address = api.make("reserved_ips", {"droplet_id": droplet})["ip"]
    wanted = BALANCER | {"droplet_ids": [droplet]}
    balancer = f"load_balancers/{api.make('load_balancers', wanted)['id']}"
    assert api("DELETE", f"volumes/{volume}").status_code == 409
    assert "already assigned" in api.refusal("POST", "reserved_ips", {"droplet_id": droplet})
    assert api("DELETE", f"droplets/{droplet}", {}).status_code == 204
    assert api.get(f"droplets/{droplet}")["locked"]
    assert api.refusal("PUT", balancer, wanted) == f"422 invalid droplet id: {droplet}"
    api.wait()
    assert api.get(balancer)["droplet_ids"] == api.get(f"volumes/{volume}")["droplet_ids"] == []
    assert api.get(f"reserved_ips/{address}")["droplet"] is None


def test_pages_keep_their_filter_and_stop_at_the_cap(api):
    for tag in ("ours", "theirs", "ours", "ours"):
        api.make("droplets", DROPLET | {"names": list("abcdefghij"), "tags": [tag]})
    assert len(api.get("droplets")) == 20
    api.settings.max_page_size = 12
    path, lengths = "droplets?tag_name=ours&per_page=200", []
    while path:
        reply = api("GET", path).json
        lengths.append(len(reply["droplets"]))
        path = reply["links"]["pages"].get("next", "").partition("/v2/")[2]
    assert (lengths, reply["meta"]["total"]) == ([12, 12, 6], 30)


@pytest.mark.parametrize(
    ("settings", "path", "allowed", "retry_after", "window"),
    [
        ({}, "account", 250, "60", 60),
        ({"minute_seconds": 2}, "account/keys", 10, "2", 2),
        ({"requests_per_hour": 3}, "account", 3, None, 3600),
    ],
)
def test_rate_limits(api, settings, path, allowed, retry_after, window):
    for name, value in settings.items():
        setattr(api.settings, name, value)
    *admitted, refused = (api("GET", path) for _turn in range(allowed + 1))
    assert {reply.status_code for reply in admitted} == {200}
    assert (refused.status_code, refused.headers.get("retry-after")) == (429, retry_after)
    assert int(refused.headers["ratelimit-remaining"]) == api.settings.requests_per_hour - allowed
    assert int(refused.headers["ratelimit-reset"]) == api.now + 60 * api.settings.minute_seconds
    api.wait(window)
    assert api("GET", path).status_code == 200


def test_a_fault_refuses_a_request_or_loses_its_reply(api):
    api.settings.faults += [Fault("POST", "/v2/droplets", 429), Fault("POST", "/v2/drop*", 500, applied=True)]
    replies = [api("POST", "droplets", DROPLET | {"name": name}) for name in "abc"]
    assert [reply.status_code for reply in replies] == [429, 500, 202]
    assert replies[0].headers["retry-after"] == "1"
    assert [each["name"] for each in api.get("droplets")] == ["b", "c"]


def test_concurrent_clients_fill_a_large_quota_exactly(api):
    api.settings.openapi, api.settings.rate_limits, api.settings.droplet_limit = None, False, 5000
    api.make("vpcs", {"name": "large", "region": "fra1", "ip_range": "10.0.0.0/16"})
    with ThreadPoolExecutor(4) as pool:
        replies = pool.map(lambda _: api("POST", "droplets", DROPLET | {"names": ["n"] * 10}).status_code, range(510))
        assert list(replies).count(202) == 500
    assert api("GET", "droplets").json["meta"]["total"] == 5000
