"""HTTPS listeners on the two simulators. OpenStack's are tested in tests/integration/openstack/."""

import json

import pytest

from tests.sandbox.digitalocean import Fault
from tests.sandbox.digitalocean.api import certificates
from tests.support import tls
from tests.support.cloud import only
from tests.support.flows import converge, gist, provision, refused, teardown

WEB = {"cluster": "shop", "name": "web"}
PLAIN = {"port": 80, "target_port": 30080}
NAME = "shop.example.com"


@pytest.fixture(params=["digitalocean", "scaleway"])
def account(request):
    account = request.getfixturevalue(request.param)
    account.module("network", cluster="shop")
    return account


def held(account):
    """The PEM text of each certificate, by id. No API returns it."""
    with account.simulator.state() as state:
        table = state.certificates if account.provider == "digitalocean" else state.tables["certificate"]
        return {key: row["_pem"] for key, row in table.items()}


def served(account):
    """The PEM text with which each port ends TLS, or None."""
    if account.provider == "digitalocean":
        rules = [rule for balancer in account.list("load_balancer") for rule in balancer["forwarding_rules"]]
        return {rule["entry_port"]: held(account).get(rule["certificate_id"]) for rule in rules}
    return {one["inbound_port"]: held(account).get(one["certificate"]) for one in account.list("frontend")}


def settings(account, port):
    """The idle timeout, whether sessions are sticky, and whether port 80 redirects."""
    if account.provider == "digitalocean":
        (one,) = account.list("load_balancer")
        sticky = one["sticky_sessions"]["type"] == "cookies"
        return one["http_idle_timeout_seconds"], sticky, one["redirect_http_to_https"]
    backend = only(account.list("backend"), id=only(account.list("frontend"), inbound_port=port)["backend"])
    redirects = any(acl["action"]["type"] == "redirect" for acl in account.list("acl"))
    return backend["timeout_tunnel"] // 1000, backend["sticky_sessions"] != "none", redirects


def add_foreign_certificate(account, issued):
    """Give port 443 of the one load balancer a certificate, as a person would in the console."""
    account.wait_for_balancers()
    (balancer,) = account.list("load_balancer")
    if account.provider == "digitalocean":
        body = {"name": "theirs", "leaf_certificate": issued.leaf, "private_key": issued.key}
        key = account.api.post("/certificates", body)["certificate"]["id"]
        rule = {"entry_protocol": "https", "entry_port": 443, "target_protocol": "http", "target_port": 80}
        path = f"/load_balancers/{balancer['id']}/forwarding_rules"
        account.api.post(path, {"forwarding_rules": [rule | {"certificate_id": key}]})
        return key
    root = f"/lb/v1/zones/{balancer['zone']}/lbs/{balancer['id']}"
    body = {"name": "theirs", "custom_certificate": {"certificate_chain": issued.key + issued.leaf}}
    key = account.api.post(f"{root}/certificates", body)["id"]
    frontend = {"name": "tls", "inbound_port": 443, "backend_id": account.list("backend")[0]["id"]}
    account.api.post(f"{root}/frontends", frontend | {"certificate_ids": [key]})
    return key


def test_a_certificate_is_added_replaced_and_removed(account, tmp_path):
    first, second = tls.issue(), tls.issue(use_rsa=True)
    result = converge(account, "load_balancer", **WEB, listeners=[PLAIN, first.listener(idle_timeout=300)])
    assert served(account)[80] is None
    assert first.certificate in served(account)[443]
    assert settings(account, 443) == (300, False, False)
    listener = only(result["load_balancer"]["listeners"], port=443)
    assert (listener["protocol"], listener["idle_timeout"]) == ("https", 300)
    assert listener["certificate"]["id"] in held(account)
    assert not first.is_leaked_in(json.dumps(result) + json.dumps(account.snapshot()))

    assert not account.module("load_balancer", **WEB, listeners=[{"port": 80}, {"port": 443}])["changed"]
    assert not account.module("load_balancer", **WEB)["changed"]

    (tmp_path / "both.pem").write_bytes((second.key + second.certificate).replace("\n", "\r\n").encode())
    if account.provider == "digitalocean":
        account.simulator.settings.certificate_delete_refusals = 2
    listeners = [PLAIN, {"port": 443, "certificate": str(tmp_path / "both.pem")}]
    plan = converge(account, "load_balancer", **WEB, listeners=listeners)["plan"]
    assert [entry["action"] for entry in plan] == ["create", "update", "delete"]
    assert plan[1]["reason"] == "port 443: replace its certificate"
    assert list(held(account).values()) == [served(account)[443]]
    assert second.certificate in served(account)[443]

    converge(account, "load_balancer", **WEB, listeners=[PLAIN, {"port": 443, "protocol": "tcp"}])
    assert (held(account), served(account)) == ({}, {80: None, 443: None})


def test_redirect_sticky_sessions_and_timeout(account):
    https = tls.issue().listener()
    converge(account, "load_balancer", **WEB, listeners=[PLAIN])
    listeners = [PLAIN | {"redirect_to_https": True}, https | {"sticky_sessions": True, "idle_timeout": 500}]
    converge(account, "load_balancer", **WEB, listeners=listeners)
    assert settings(account, 443) == (500, True, True)
    assert not account.module("load_balancer", **WEB, listeners=[PLAIN, https])["changed"]
    assert "leads to port 443" in refused(account, "load_balancer", **WEB, listeners=[PLAIN])

    converge(account, "load_balancer", **WEB, from_file=True, listeners=[PLAIN, https])
    assert settings(account, 443) == ({"digitalocean": 60, "scaleway": 300}[account.provider], False, False)


@pytest.mark.parametrize("way", ["absent", "teardown"])
def test_certificates_go_with_their_load_balancer(account, way):
    account.module("load_balancer", **WEB, listeners=[tls.issue().listener()])
    (cluster,) = account.module("cluster_info")["clusters"]
    assert only(cluster["resources"], kind="certificate")["id"] in held(account)
    if way == "absent":
        gone = [{"port": 443, "certificate": tls.issue(days=-1).certificate, "private_key": "/no/such/file"}]
        converge(account, "load_balancer", **WEB, state="absent", listeners=gone)
    else:
        teardown(account, keep=["web"])
        assert served(account)[443]
        teardown(account)
        assert account.snapshot() == {}
    assert held(account) == {}


def test_a_certificate_of_someone_else_stays(account):
    account.module("load_balancer", **WEB, listeners=[{"port": 80, "protocol": "http"}])
    theirs, ours = tls.issue(), tls.issue()
    key = add_foreign_certificate(account, theirs)
    as_released = {"protocol": "http"} if account.provider == "scaleway" else {}
    for entry in ({}, {"protocol": "https"}, as_released):
        assert not account.module("load_balancer", **WEB, listeners=[{"port": 80}, {"port": 443, **entry}])["changed"]
    converge(account, "load_balancer", **WEB, listeners=[{"port": 80}, {"port": 443, "target_port": 8080}])
    assert theirs.leaf in served(account)[443]

    converge(account, "load_balancer", **WEB, listeners=[{"port": 80}, ours.listener()])
    assert ours.leaf in served(account)[443]
    assert key in held(account)
    teardown(account)
    assert list(held(account)) == ([key] if account.provider == "digitalocean" else [])


class Crash(BaseException):
    pass


@pytest.mark.parametrize("is_new", [pytest.param(True, marks=pytest.mark.soak), False])
def test_a_run_that_ends_after_any_write_is_finished_by_the_next(account, monkeypatch, is_new):
    from ansible_collections.slipway.cloud.plugins.module_utils.engine.http_client import Client

    send, writes_left = Client._attempt, [0]

    def attempt(client, request, *arguments):
        if request.method != "GET" and writes_left[0] <= 0:
            raise Crash
        response = send(client, request, *arguments)
        writes_left[0] -= request.method != "GET"
        return response

    def options(issued):
        return {**WEB, "listeners": [PLAIN | {"redirect_to_https": True}, issued.listener()]}

    account.module("load_balancer", **options(tls.issue()))
    for writes in range(1, 30):
        issued, writes_left[0] = tls.issue(), writes
        if is_new:
            account.module("load_balancer", **WEB, state="absent")
        with monkeypatch.context() as patch:
            patch.setattr(Client, "_attempt", attempt)
            try:
                account.module("load_balancer", **options(issued))
                break
            except Crash:
                assert is_new or served(account)[443]
        account.module("load_balancer", **options(issued))
        assert list(held(account).values()) == [served(account)[443]]
        assert issued.leaf in served(account)[443]
        assert settings(account, 443)[2]
    assert 2 < writes < 29


@pytest.mark.soak
def test_lets_encrypt_on_scaleway_waits_for_the_dns_record(scaleway):
    scaleway.module("network", cluster="shop")
    options = {**WEB, "listeners": [PLAIN | {"redirect_to_https": True}, {"port": 443, "lets_encrypt": [NAME]}]}
    address = converge(scaleway, "load_balancer", **options, defer_lets_encrypt=True)["load_balancer"]["address"]
    assert served(scaleway) == {80: None}
    assert f"point {NAME} at the load balancer" in scaleway.module_fails("load_balancer", **options)["msg"]

    record = {"name": "shop", "type": "A", "data": address, "ttl": 300}
    scaleway.api.patch("/domain/v2beta1/dns-zones/example.com/records", {"changes": [{"add": {"records": [record]}}]})
    scaleway.simulator.settings.failing_certificates = 1
    assert "the challenge failed" in scaleway.module_fails("load_balancer", **options)["msg"]
    converge(scaleway, "load_balancer", **options)
    assert list(held(scaleway).values()) == [served(scaleway)[443]]
    assert not scaleway.module("load_balancer", **options, defer_lets_encrypt=True)["changed"]


def test_digitalocean_gets_its_default_for_dns_records_back_when_the_last_certificate_goes(digitalocean):
    digitalocean.module("network", cluster="shop")
    digitalocean.provide_dns_zone()
    for listeners, is_disabled in (([{"port": 443, "lets_encrypt": [NAME]}], True), ([PLAIN], False)):
        digitalocean.module("load_balancer", **WEB, listeners=listeners)
        assert digitalocean.list("load_balancer")[0]["disable_lets_encrypt_dns_records"] is is_disabled


def test_lets_encrypt_on_digitalocean_survives_a_renewal(digitalocean):
    digitalocean.module("network", cluster="shop")
    https = {"port": 443, "lets_encrypt": [NAME, "*.example.com"]}
    assert "this account's DNS" in digitalocean.module_fails("load_balancer", **WEB, listeners=[https])["msg"]
    digitalocean.provide_dns_zone()
    converge(digitalocean, "load_balancer", **WEB, listeners=[https])
    assert digitalocean.list("load_balancer")[0]["disable_lets_encrypt_dns_records"]

    with digitalocean.simulator.state() as state:
        certificates.renew(state, *state.certificates)
    assert not digitalocean.module("load_balancer", **WEB, listeners=[https])["changed"]
    plan = converge(digitalocean, "load_balancer", **WEB, listeners=[PLAIN, https])["plan"]
    assert gist(plan) == [("update", "load_balancer", "web")]
    assert list(held(digitalocean).values()) == [served(digitalocean)[443]]


def test_lets_encrypt_from_the_cluster_file(account):
    listeners = [PLAIN | {"redirect_to_https": True}, {"port": 443, "target_port": 30080, "lets_encrypt": [NAME]}]
    entry = {"name": "ingress", "targets": {"groups": ["cp"]}, "listeners": listeners}
    entry |= {"dns_name": NAME, "dns_zone": account.provide_dns_zone()}
    file = account.cluster_file(workers=0, load_balancers=[entry])
    provision(account, file)
    assert list(held(account).values()) == [served(account)[443]]
    assert provision(account, file) == []


def test_a_token_without_the_scopes_is_enough_for_plain_listeners(digitalocean):
    digitalocean.simulator.settings.has_certificate_scopes = False
    digitalocean.module("network", cluster="shop")
    assert not digitalocean.module("load_balancer", **WEB, listeners=[PLAIN]).get("warnings")
    message = refused(digitalocean, "load_balancer", **WEB, listeners=[tls.issue().listener()])
    assert "may not list certificates" in message
    assert "certificate" not in str(digitalocean.module("cluster_teardown", cluster="shop", confirm="shop")["warnings"])


def test_a_certificate_without_a_load_balancer_is_audited_and_torn_down(digitalocean):
    name = {"cluster": "shop.eu", "name": "Web_1"}
    digitalocean.module("network", cluster="shop.eu")
    digitalocean.simulator.settings.load_balancer_limit = 0
    digitalocean.module_fails("load_balancer", **name, listeners=[tls.issue().listener()])
    (leftover,) = digitalocean.module("cluster_info")["leftovers"]
    assert only(leftover["resources"], kind="certificate")["removed_by_command"]
    teardown(digitalocean, "shop.eu", region="ams3")
    assert held(digitalocean)
    teardown(digitalocean, "shop.eu")
    assert not held(digitalocean)


def test_no_output_has_the_private_key(digitalocean):
    digitalocean.module("network", cluster="shop")
    issued = tls.issue(use_rsa=True)
    echo = f"invalid key {issued.key[40:].replace(chr(10), ' ')[:700]}"
    digitalocean.simulator.settings.faults.append(Fault("POST", "/v2/certificates", 422, message=echo))
    message = digitalocean.module_fails("load_balancer", **WEB, listeners=[issued.listener()])["msg"]
    assert "invalid key" in message
    assert not issued.is_leaked_in(message)


@pytest.mark.soak
@pytest.mark.parametrize("separate", ["", "1"])
def test_verbose_output_has_no_private_key(digitalocean, separate):
    digitalocean.module("network", cluster="shop")
    digitalocean.env["SLIPWAY_SEPARATE_PROCESS"] = separate
    issued = tls.issue(use_rsa=True)
    for listener in (issued.listener(), {"port": 443, "privatekey": issued.key}, {"port": issued.key}):
        task = {"slipway.cloud.load_balancer": digitalocean._options("", {**WEB, "listeners": "{{ listeners }}"})}
        playbook = digitalocean.folder / "play.yml"
        playbook.write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": [task]}]))
        run = digitalocean.playbook(playbook, {"listeners": [listener]}, args=("-vvv", "--diff"))
        assert (run.rc == 0) == ("certificate" in listener), run.output
        assert not issued.is_leaked_in(run.output)


@pytest.mark.soak
def test_playbooks_and_a_saved_plan_have_no_private_key(account):
    first, second = tls.issue(use_rsa=True), tls.issue(use_rsa=True)
    saved = account.folder / "plan.json"

    def file(issued):
        listeners = [PLAIN, issued.listener(target_port=30080, idle_timeout=300)]
        entry = {"name": "ingress", "targets": {"groups": ["cp"]}, "listeners": listeners}
        return account.cluster_file(workers=0, load_balancers=[entry])

    provision(account, file(first))
    check = account.playbook("provision", file(second) | {"slipway_save_plan": str(saved)}, check=True, args=["-vvv"])
    run = account.playbook("provision", file(second) | {"slipway_approved_plan": str(saved)}, args=["-vvv", "--diff"])
    assert not second.is_leaked_in(check.succeeded().output + run.succeeded().output + saved.read_text())
    assert list(held(account).values()) == [served(account)[443]]
    assert second.leaf in served(account)[443]

    expired = file(tls.issue(days=-1)) | {"slipway_confirm": "shop"}
    expired["slipway_load_balancers"][0]["listeners"][1]["private_key"] = "/no/such/file"
    account.playbook("teardown", expired).succeeded()
    assert account.snapshot() == {}


def test_the_timeout_of_the_api(account):
    file = account.cluster_file(workers=0)
    provision(account, file)
    assert settings(account, 6443)[0] == {"digitalocean": 600, "scaleway": 3600}[account.provider]
    provision(account, file | {"slipway_api": {"idle_timeout": 120}})
    assert settings(account, 6443)[0] == 120
    assert provision(account, file) == []
