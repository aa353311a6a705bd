"""The simulator's refusals, lists and settings, on a clock that the test moves."""

import pytest

from tests.sandbox.selftests.scaleway_replay import Account

INSTANCE, LB, BLOCK = (f"/{api}/v1/zones/fr-par-1" for api in ("instance", "lb", "block"))
VPC, IPAM = "/vpc/v2/regions/fr-par", "/ipam/v1/regions/fr-par"
RECORDS = "/domain/v2beta1/dns-zones/example.com/records"
CHECK = {"port": 6443, "check_delay": 3000, "check_timeout": 1000, "check_max_retries": 3}
BACKEND = {"name": "api", "forward_protocol": "tcp", "forward_port": 6443, "health_check": CHECK}
SERVER = {"name": "node", "commercial_type": "PRO2-XS", "image": "ubuntu_noble"}
GB = 10**9


class Builder(Account):
    """Each method creates something and returns its URL."""

    def create(self, url, **body):
        owner = "project" if url.startswith("/instance") else "project_id"
        made = self.ok("POST", url, {owner: self.project, **body})
        return f"{url}/{(made if 'id' in made else made.popitem()[1])['id']}"

    def server(self, running=False, **fields):
        url = self.create(f"{INSTANCE}/servers", **SERVER | fields)
        if running:
            self.act(url, "poweron")
        return url

    def lb(self, **fields):
        return self.create(f"{LB}/lbs", name="api", type="LB-S", **fields)

    def network(self, **fields):
        return self.create(f"{VPC}/private-networks", name="net", **fields)

    def nic(self, server, network):
        return self.create(f"{server}/private_nics", private_network_id=id_of(network))

    def act(self, server, action):
        self.ok("POST", f"{server}/action", {"action": action})
        self.settle()

    def refusal(self, method, url, body=None):
        reply = self.send(method, url, body)
        return reply.status_code, (reply.json or {}).get("type") if reply.is_json else None


def id_of(url):
    return url.rsplit("/", 1)[1]


@pytest.fixture
def account():
    return Builder()


INVALID, BUSY, IN_USE = (400, "invalid_arguments"), (409, "transient_state"), (412, "precondition_failed")


@pytest.mark.parametrize(
    ("fields", "settings", "expected"),
    [
        ({"commercial_type": "HUGE"}, {}, INVALID),
        ({"image": "plan9"}, {}, (404, "not_found")),
        ({"volumes": {"0": {"size": 0}}}, {}, INVALID),
        ({"volumes": {"0": {"size": 5 * GB}}}, {}, INVALID),
        ({"volumes": {"1": {"size": 10 * GB, "volume_type": "l_ssd"}}}, {}, INVALID),
        ({"tags": "one"}, {}, INVALID),
        ({"project_id": "x"}, {}, (400, "invalid_request_error")),
        ({"project": "11111111-1111-4111-8111-111111111111"}, {}, (403, "permissions_denied")),
        ({}, {"quotas": {"server": 0}}, (403, "quotas_exceeded")),
        ({}, {"quotas": {"volume": 0}}, (403, "quotas_exceeded")),
        ({}, {"out_of_stock": {"fr-par-1/PRO2-XS"}}, (400, "out_of_stock")),
    ],
)
def test_a_refused_server_leaves_nothing(fields, settings, expected):
    account = Builder(**settings)
    assert account.refusal("POST", f"{INSTANCE}/servers", SERVER | {"project": account.project} | fields) == expected
    assert account.ok("GET", f"{INSTANCE}/servers")["servers"] == []
    assert account.ok("GET", f"{BLOCK}/volumes")["volumes"] == []


def test_power_states_refuse_what_they_do_not_allow(account):
    server = account.server()
    assert account.refusal("POST", f"{server}/action", {"action": "terminate"}) == IN_USE
    account.ok("POST", f"{server}/action", {"action": "poweron"})
    assert account.refusal("POST", f"{server}/action", {"action": "terminate"}) == IN_USE
    account.settle()
    assert account.refusal("DELETE", server) == IN_USE
    assert account.refusal("PATCH", server, {"commercial_type": "PRO2-S"}) == IN_USE
    assert account.ok("GET", server)["server"]["public_ip"]["dynamic"]
    account.act(server, "poweroff")
    assert account.ok("GET", server)["server"]["public_ips"] == []


def test_a_root_volume_outlives_its_server(account):
    server = account.server(running=True)
    root = f"{BLOCK}/volumes/{account.ok('GET', server)['server']['volumes']['0']['id']}"
    assert account.refusal("DELETE", root) == IN_USE
    account.act(server, "terminate")
    assert account.refusal("GET", server) == (404, "not_found")
    assert [account.ok("GET", root)[key] for key in ("status", "tags")] == ["available", []]
    assert account.refusal("PATCH", root, {"size": 9 * GB}) == INVALID


@pytest.mark.parametrize("setting", [{"network_in_use_seconds": 15}, {"network_in_use_refusals": 2}])
def test_a_network_stays_in_use_after_its_last_member(setting):
    account = Builder(**setting)
    network, server = account.network(), account.server()
    account.nic(server, network)
    assert account.refusal("DELETE", network) == IN_USE
    account.ok("DELETE", server)
    for _turn in range(2):
        assert account.refusal("DELETE", network) == IN_USE
        account.settle()
    account.ok("DELETE", network)


def test_a_new_nic_gets_a_new_address_until_the_subnet_is_full(account):
    network, server, seen = account.network(subnets=["10.0.0.0/28"]), account.server(), []
    for _turn in range(2):
        nic = account.nic(server, network)
        seen += [ip["address"] for ip in account.ok("GET", f"{IPAM}/ips?resource_id={id_of(nic)}&is_ipv6=False")["ips"]]
        account.ok("DELETE", nic)
    assert seen == ["10.0.0.2/28", "10.0.0.3/28"]
    booking = {"project_id": account.project, "source": {"private_network_id": id_of(network)}}
    assert [account.send("POST", f"{IPAM}/ips", booking).status_code for _turn in range(14)] == [200] * 13 + [412]
    assert account.refusal("POST", f"{VPC}/private-networks", booking | {"name": "b", "subnets": ["10.0.0.0/24"]}) == (
        INVALID
    )


def test_failures_hit_only_the_next_ones():
    account = Builder(failing_server_starts=1, failing_load_balancers=1)
    servers, balancers = [account.server(running=True) for _turn in range(2)], [account.lb() for _turn in range(2)]
    account.settle()
    assert [account.ok("GET", url)["server"]["state"] for url in servers] == ["stopped", "running"]
    assert [account.ok("GET", url)["status"] for url in balancers] == ["error", "ready"]
    account.ok("DELETE", balancers[0])


@pytest.mark.parametrize("state", ["to_create", "creating", "pending"])
def test_a_stuck_balancer_refuses_changes_until_it_is_let_go(state):
    account = Builder(stuck_load_balancers={"api": state})
    lb = account.lb()
    account.settle()
    assert account.ok("GET", lb)["status"] == state
    assert account.refusal("POST", f"{lb}/backends", BACKEND) == BUSY
    account.settings.stuck_load_balancers.clear()
    account.ok("POST", f"{lb}/backends", BACKEND)
    account.settings.busy_after_each_change = True
    assert account.refusal("POST", f"{lb}/backends", BACKEND) == BUSY


@pytest.mark.parametrize(("release", "left"), [("True", 0), ("False", 2)])
def test_release_ip_takes_reserved_addresses_too(account, release, left):
    reserved = account.create(f"{LB}/ips")
    lb = account.lb(ip_ids=[id_of(reserved)], assign_flexible_ipv6=True)
    account.settle()
    assert account.refusal("DELETE", reserved) == IN_USE
    account.ok("DELETE", f"{lb}?release_ip={release}")
    account.settle()
    assert [ip["lb_id"] for ip in account.ok("GET", f"{LB}/ips")["ips"]] == [None] * left


def test_a_write_shows_its_transition_even_without_delay():
    account = Builder(transition_seconds=0)
    lb = account.ok("POST", f"{LB}/lbs", {"name": "api", "type": "LB-S", "project_id": account.project})
    assert [lb["status"], account.ok("GET", f"{LB}/lbs/{lb['id']}")["status"]] == ["to_create", "ready"]


def test_pages_are_capped_and_end_empty():
    account = Builder(max_page_size=2)
    for _turn in range(3):
        account.server()
    replies = [account.send("GET", f"{INSTANCE}/servers?per_page=100&page={page}") for page in (1, 2, 3)]
    assert [(len(r.json["servers"]), r.headers["x-total-count"]) for r in replies] == [(2, "3"), (1, "3"), (0, "3")]
    pages = [account.ok("GET", f"{BLOCK}/volumes?page_size=100&page={page}") for page in (1, 2, 3)]
    assert [(len(page["volumes"]), page["total_count"]) for page in pages] == [(2, 3), (1, 3), (0, 3)]


def test_filters(account):
    account.server(name="node1", tags=["a", "b"])
    account.server(name="node10", tags=["a"])
    account.server(name="other", tags=["ab"], project=account.simulator.other_project_id)

    def names(query, zone=INSTANCE):
        return sorted(server["name"] for server in account.ok("GET", f"{zone}/servers?{query}")["servers"])

    assert names("") == ["node1", "node10", "other"]
    assert names("name=node1") == names("tags=a") == names(f"project={account.project}") == ["node1", "node10"]
    assert names("", INSTANCE.replace("par-1", "par-2")) == []
    assert names("tags=a,b") == ["node1"]
    account.settings.instance_tags_match_all = False
    assert names("tags=a,b") == ["node1", "node10"]


def test_the_rate_limit_sends_an_empty_429_until_the_next_window():
    account = Builder(rate_limit=2)
    replies = [account.send("GET", f"{LB}/lbs") for _turn in range(3)]
    assert [reply.status_code for reply in replies] == [200, 200, 429]
    assert (replies[2].data, replies[2].headers.get("retry-after")) == (b"", None)
    account.settle()
    account.ok("GET", f"{LB}/lbs")


def test_dns_changes_apply_together_or_not_at_all(account):
    record = {"name": "api", "type": "A", "data": "192.0.2.1", "ttl": 300}
    changes = [{"add": {"records": [record]}}, {"add": {"records": [record | {"data": "2001:db8::1"}]}}]
    assert account.refusal("PATCH", RECORDS, {"changes": changes}) == INVALID
    assert account.ok("GET", f"{RECORDS}?type=A")["records"] == []
    strict = {"changes": changes[:1], "disallow_new_zone_creation": True}
    assert account.refusal("PATCH", RECORDS.replace("example", "new.example"), strict) == (403, None)
