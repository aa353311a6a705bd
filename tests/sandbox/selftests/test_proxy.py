import socket
from concurrent.futures import ThreadPoolExecutor

import flask
import pytest
import requests

from tests.sandbox import faults
from tests.sandbox.proxy import Proxy
from tests.sandbox.serving import Served


@pytest.fixture
def things():
    """What the upstream holds."""
    return []


@pytest.fixture
def upstream(things):
    application = flask.Flask(__name__)
    tokens = iter(range(100))

    @application.get("/things")
    def list_things():
        link = f"{flask.request.base_url}?page=2"
        return {"things": things, "next": link}, {"Link": f"<{link}>"}

    @application.post("/things")
    def add_thing():
        things.append(flask.request.get_data(as_text=True))
        return {}, 201

    @application.post("/v3/auth/tokens")
    def log_in():
        return {"token": f"token-{next(tokens)}"}, 201

    with Served(application) as served:
        yield served


@pytest.fixture
def proxy(upstream):
    with Proxy(upstream.url) as proxy:
        yield proxy


def get(proxy, path="/things", timeout=30, **options):
    return requests.get(proxy.url + path, timeout=timeout, **options)


def post(proxy, data="a", path="/things"):
    return requests.post(proxy.url + path, data=data, timeout=30)


def test_records_reads_writes_and_logins(proxy):
    get(proxy)
    with proxy.recording() as seen:
        post(proxy, path="/v3/auth/tokens")
        post(proxy, "a")
        get(proxy, "/missing?x=1")
    get(proxy)
    assert [(one.method, one.path, one.query, one.status) for one in seen.requests] == [
        ("POST", "/v3/auth/tokens", "", 201),
        ("POST", "/things", "", 201),
        ("GET", "/missing", "x=1", 404),
    ]
    assert [write.body for write in seen.writes] == [b"a"]
    assert seen.logins == seen.requests[:1]
    assert len(proxy.exchanges) == 5


def test_links_lead_back_to_the_proxy(proxy):
    response = get(proxy)
    assert response.json()["next"] == f"{proxy.url}/things?page=2"
    assert response.headers["Link"] == f"<{proxy.url}/things?page=2>"


def test_links_to_another_service_lead_to_its_front(upstream, things):
    with Served(flask.Flask("other")) as other, Proxy({"one": upstream.url, "other": other.url}) as proxy:
        things += [other.url, f"{other.url}0"]
        assert get(proxy).json()["things"] == [proxy.urls["other"], f"{other.url}0"]


def test_one_connection_serves_many_requests(proxy):
    with socket.create_connection(("127.0.0.1", int(proxy.url.rpartition(":")[2])), timeout=30) as client:
        client.sendall(b"GET /things HTTP/1.1\r\n\r\n" * 2 + b"GET /things HTTP/1.1\r\nConnection: close\r\n\r\n")
        assert client.makefile("rb").read().count(b"HTTP/1.1 200 OK") == 3


def test_passes_on_a_chunked_body(proxy, things):
    post(proxy, iter([b"a", b"bc"]))
    assert things == ["abc"]


@pytest.mark.parametrize("url", ["http://cloud.invalid:80", "http://127.0.0.1.invalid:80", "127.0.0.1:80"])
def test_refuses_an_upstream_that_is_not_loopback(url):
    with pytest.raises(ValueError, match="only fronts local clouds"):
        Proxy(url)


@pytest.mark.parametrize(
    ("fault", "status", "header", "value"),
    [
        (faults.rate_limit(), 429, "Retry-After", None),
        (faults.rate_limit(3), 429, "Retry-After", "3"),
        (faults.server_error(502), 502, "Content-Type", "text/html"),
        (faults.reply(409, {"message": "busy"}), 409, "Content-Type", "application/json"),
    ],
)
def test_a_canned_reply_never_reaches_the_cloud(proxy, things, fault, status, header, value):
    proxy.add(fault)
    response = post(proxy)
    assert (response.status_code, response.headers.get(header)) == (status, value)
    assert things == []
    assert not proxy.exchanges[0].forwarded


def test_limits_choose_the_requests(proxy):
    rule = proxy.add(faults.server_error(500), method="GET", path=r"^/things\?a", skip=1, times=2)
    assert post(proxy, path="/things?a").status_code == 201
    assert get(proxy).status_code == 200
    assert [get(proxy, "/things?a").status_code for _turn in range(4)] == [200, 500, 500, 200]
    assert rule.fired == 2


def test_rules_compose_and_count_only_their_own_strikes(proxy):
    proxy.add(faults.latency(0.05))
    proxy.add(faults.rate_limit(), times=1)
    proxy.add(faults.server_error(), times=1)
    responses = [get(proxy) for _turn in range(3)]
    assert [response.status_code for response in responses] == [429, 503, 200]
    assert all(response.elapsed.total_seconds() >= 0.05 for response in responses)


def test_the_seed_decides_which_requests_fail(upstream):
    def statuses(seed):
        with Proxy(upstream.url, seed) as proxy:
            proxy.add(faults.server_error(), probability=0.5)
            return [get(proxy).status_code for _turn in range(12)]

    assert statuses(1) == statuses(1) != statuses(2)


def test_reset_and_hang(proxy, things):
    proxy.add(faults.reset(), is_write=True)
    proxy.add(faults.hang(), times=1)
    with pytest.raises(requests.ConnectionError, match="reset"):
        post(proxy)
    with pytest.raises(requests.ReadTimeout):
        get(proxy, timeout=0.2)
    assert things == []


def test_a_lost_reply_leaves_the_write_done(proxy, things):
    proxy.add(faults.lose_reply(), times=1)
    proxy.add(faults.lose_reply(faults.server_error(502)), skip=1)
    with pytest.raises(requests.ConnectionError):
        post(proxy, "a")
    assert post(proxy, "b").status_code == 502
    assert things == ["a", "b"]


def test_an_expired_token_is_refused_and_a_new_one_works(proxy):
    def log_in():
        return {"X-Auth-Token": post(proxy, path="/v3/auth/tokens").json()["token"]}

    old = log_in()
    proxy.add(faults.expire_token(), skip=1)
    assert [get(proxy, headers=old).status_code for _turn in range(3)] == [200, 401, 401]
    assert get(proxy, headers=log_in()).status_code == 200


def test_a_stale_list_catches_up(proxy):
    proxy.add(faults.stale_list(repeats=2))
    get(proxy)
    post(proxy)
    assert [get(proxy).json()["things"] for _turn in range(3)] == [[], [], ["a"]]


def test_rewrite_and_call(proxy, things):
    proxy.add(faults.rewrite(lambda document: document["things"].append("forged")))
    proxy.add(faults.call(before=lambda _: things.append("before"), after=lambda _: things.append("after")))
    assert get(proxy).json()["things"] == ["before", "forged"]
    assert things == ["before", "after"]


@pytest.mark.parametrize(("after", "done"), [(False, ["a"]), (True, ["a", "b"])])
def test_a_crash_stops_everything_until_cleared(proxy, things, after, done):
    at_death = []
    crash = faults.Crash(2, lambda: at_death.append(list(things)), after=after)
    proxy.add(crash)
    post(proxy, path="/v3/auth/tokens")
    post(proxy, "a")
    assert not crash.happened
    for request in (lambda: post(proxy, "b"), lambda: post(proxy, "c"), lambda: get(proxy)):
        with pytest.raises(requests.ConnectionError):
            request()
    assert at_death == [done]
    proxy.clear()
    assert get(proxy).json()["things"] == done


def test_a_crash_counts_parallel_writes_exactly(proxy, things):
    proxy.add(faults.Crash(5, after=True, refusal=faults.reply(403)))
    with ThreadPoolExecutor(8) as pool:
        statuses = [response.status_code for response in pool.map(lambda _: post(proxy), range(20))]
    assert (len(things), statuses.count(201)) == (5, 4)
