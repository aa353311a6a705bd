"""HTTPS through Barbican, redirects as L7 policies, timeouts and session persistence."""

import pytest

from tests.sandbox import faults
from tests.support import tls
from tests.support.cloud import only
from tests.support.flows import converge, refused, teardown
from tests.support.profiles import _catalog, ovn

WEB = {"cluster": "shop", "name": "web", "public": False}
REDIRECT = {"port": 80, "redirect_to_https": True}
FORBIDDEN = {"code": 403, "title": "Forbidden", "description": "Secret(s) retrieval attempt not allowed"}


@pytest.fixture
def cloud(openstack):
    openstack.module("network", cluster="shop")
    return openstack


def listener(cloud, port):
    return only(cloud.list("listener"), protocol_port=port)


def pool(cloud, port):
    return only(cloud.list("pool"), id=listener(cloud, port)["default_pool_id"])


def served(cloud):
    """What Octavia's worker has given to the amphora."""
    return (cloud.lab.state / "amphora" / f"{listener(cloud, 443)['id']}.pem").read_text()


def redirects(cloud):
    def value(policy):
        return [rule["value"] for rule in cloud.http["octavia"].get(f"/l7policies/{policy['id']}/rules")["rules"]]

    policies = sorted(cloud.list("l7_policy"), key=lambda policy: policy["position"])
    return [(*value(policy), policy["redirect_prefix"]) for policy in policies]


def test_a_certificate_is_served_replaced_and_deleted(cloud):
    old, new = (
        tls.issue(["a.example.com", "*.example.com", "b.example.com"]),
        tls.issue(["c.example.com", "a.example.com"]),
    )
    converge(cloud, "load_balancer", **WEB, listeners=[old.listener(target_port=80), REDIRECT])
    https = listener(cloud, 443)
    assert (https["protocol"], pool(cloud, 443)["protocol"]) == ("TERMINATED_HTTPS", "HTTP")
    assert https["insert_headers"]["X-Forwarded-Proto"] == "true"
    assert all(part.strip() in served(cloud) for part in (old.leaf, old.intermediate))
    assert redirects(cloud) == [("b.example.com", "https://b.example.com"), ("/", "https://a.example.com")]

    with cloud.recording() as seen:
        result = cloud.module("load_balancer", **WEB, listeners=[new.listener(), REDIRECT])
    of_certificates = [write for write in seen.writes if "/l7policies" not in write.path]
    assert [(write.method, write.service) for write in of_certificates] == [
        ("POST", "barbican"),
        ("PUT", "octavia"),
        ("DELETE", "barbican"),
    ]
    assert not new.is_leaked_in(str(result))
    assert (listener(cloud, 443)["id"], len(cloud.secrets())) == (https["id"], 1)
    assert new.leaf.strip() in served(cloud)
    assert redirects(cloud) == [("a.example.com", "https://a.example.com"), ("/", "https://c.example.com")]

    teardown(cloud)
    assert cloud.snapshot() == {}


@pytest.mark.soak
def test_timeouts_and_sticky_sessions_change_in_place_and_those_set_by_hand_stay(cloud):
    ports = [{"port": 80, "protocol": "http"}, {"port": 22}]
    given = [{**port, "idle_timeout": 600, "sticky_sessions": True} for port in ports]
    converge(cloud, "load_balancer", **WEB, listeners=given)
    assert [pool(cloud, port)["session_persistence"]["type"] for port in (80, 22)] == ["HTTP_COOKIE", "SOURCE_IP"]
    cloud.http["octavia"].put(f"/listeners/{listener(cloud, 22)['id']}", {"listener": {"timeout_client_data": 1234567}})
    cloud.wait_for_balancers()

    changed = [{**ports[0], "idle_timeout": 90, "sticky_sessions": False}, {**ports[1], "algorithm": "source_ip"}]
    converge(cloud, "load_balancer", **WEB, listeners=changed)
    timeouts = [[listener(cloud, port)[f"timeout_{side}_data"] for side in ("client", "member")] for port in (80, 22)]
    assert timeouts == [[90000, 90000], [1234567, 600000]]
    assert [bool(pool(cloud, port)["session_persistence"]) for port in (80, 22)] == [False, True]


@pytest.mark.soak
@pytest.mark.parametrize("writes", [1, 4, 7])
def test_the_next_run_finishes_a_change_to_https_that_was_interrupted(cloud, writes):
    cloud.module("load_balancer", **WEB, listeners=[{"port": 80, "protocol": "http"}])
    issued = tls.issue(["a.example.com", "b.example.com"])
    listeners = [REDIRECT, issued.listener()]
    refusal = cloud.proxy.add(faults.reply(403, FORBIDDEN), is_write=True, skip=writes, times=None)
    try:
        cloud.module("load_balancer", **WEB, listeners=listeners)
    except AssertionError:
        assert refusal.fired
    cloud.proxy.clear()
    cloud.module("load_balancer", **WEB, listeners=listeners)
    assert not cloud.module("load_balancer", **WEB, listeners=listeners)["changed"]
    assert redirects(cloud) == [("b.example.com", "https://b.example.com"), ("/", "https://a.example.com")]
    assert (len(cloud.secrets()), len(cloud.list("pool"))) == (1, 2)
    assert issued.leaf.strip() in served(cloud)

    converge(cloud, "load_balancer", **WEB, listeners=[{"port": 80, "redirect_to_https": False}])
    assert (redirects(cloud), cloud.secrets()) == ([], [])
    assert [group["name"] for group in cloud.list("security_group")] == ["default"]


def test_what_the_cloud_cannot_do_is_refused_by_name(cloud):
    def refusal(*listeners, **more):
        return refused(cloud, "load_balancer", **WEB, listeners=list(listeners), **more)

    issued = tls.issue()
    assert "other than a wildcard" in refusal(tls.issue("*.example.com").listener(), REDIRECT)
    assert "lets_encrypt" in refusal({"port": 443, "lets_encrypt": ["a.example.com"]})
    cloud.proxy.add(faults.reply(403, FORBIDDEN), service="barbican", path="/secrets")
    assert "it needs the key-manager service" in refusal(issued.listener())
    _catalog.move(cloud, "key-manager", lambda url: url, new_type="something-else")
    assert "this region has no Barbican" in refusal(issued.listener())
    ovn.apply(cloud)
    assert "https" in refusal(issued.listener(), driver="ovn")
    assert "idle_timeout" in refusal({"port": 80, "idle_timeout": 60}, driver="ovn")
    assert "sticky_sessions" in refusal({"port": 80, "sticky_sessions": True}, driver="ovn")


@pytest.mark.soak
def test_a_refusal_that_quotes_the_secret_does_not_show_it(cloud):
    payloads = []

    def quote(request, proceed):
        payloads.append(request.json()["payload"])
        return faults.reply(400, {**FORBIDDEN, "description": f"Invalid: {payloads[0]}"})(request, proceed)

    before = cloud.snapshot()
    cloud.proxy.add(quote, service="barbican", is_write=True)
    message = cloud.module_fails("load_balancer", **WEB, listeners=[tls.issue().listener()])["msg"]
    assert "Invalid" in message
    assert not any(payloads[0][start : start + 24] in message for start in range(len(payloads[0]) - 24))
    assert cloud.snapshot() == before


@pytest.mark.soak
def test_lost_replies_make_no_second_secret_or_policy(cloud):
    cloud.module("load_balancer", **WEB, listeners=[{"port": 80, "protocol": "http"}])
    for path in ("/secrets$", "/l7policies$", "/rules$"):
        cloud.proxy.add(faults.lose_reply(), method="POST", path=path, times=1)
    cloud.module("load_balancer", **WEB, listeners=[REDIRECT, tls.issue("a.example.com").listener()])
    assert (len(cloud.secrets()), redirects(cloud)) == (1, [("/", "https://a.example.com")])
