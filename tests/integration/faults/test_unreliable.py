"""A cloud that loses replies, lags, throttles, hangs and refuses."""

import json
import random
import threading
import time
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine.http_client import MAX_IN_FLIGHT
from tests.integration.faults.life_cycle import Life
from tests.integration.faults.production_life_cycles import LIVES
from tests.sandbox import faults
from tests.support import flows
from tests.support.cloud import timeout_held_until
from tests.support.commands import run_module

SIMULATED_OR_SOAK = ["digitalocean", "scaleway", pytest.param("openstack", marks=pytest.mark.soak)]
CHEAPEST_OR_SOAK = ["digitalocean", *(pytest.param(name, marks=pytest.mark.soak) for name in ("scaleway", "openstack"))]


def live_twice(cloud, fault, kind="basic"):
    """A life that is undisturbed, then one under the fault, which must pass through the same shapes."""
    life, shapes = LIVES[kind](cloud), []
    for disturbed in (False, True):
        if disturbed:
            cloud.proxy.add(fault)
            cloud.env["SLIPWAY_PACE"] = "0.1" if cloud.provider == "openstack" else "0.01"
        for number, step in enumerate(life.steps[:-1]):
            getattr(life, step)()
            if disturbed:
                life.assert_shape(shapes[number])
            else:
                shapes.append(life.shape())
        life.plant_leftover()
        life.teardown()
        life.assert_empty()


class LostReplies:
    """Loses the first reply to every write, and leaves what it made out of the next `lag` readings of a list."""

    def __init__(self, lag):
        self.lag, self.struck, self.hidden, self.omissions = lag, set(), {}, 0
        self._lock = threading.Lock()

    def __call__(self, request, proceed):
        if not request.is_write:
            return self._lagging(request, proceed())
        key, real = (request.method, request.path, request.body), proceed()
        if key in self.struck or real.status >= 400:
            return real
        self.struck.add(key)
        if request.method == "POST" and real.body and self.lag:
            self.hidden |= {made: Counter() for made in self._ids(json.loads(real.body), request.path)}
        return faults.reset()(request, None)

    @staticmethod
    def _ids(document, path):
        if "action" in path.rpartition("/")[2] or "attach" in path:
            return []
        wrapped = next(iter(document.values())) if "id" not in document else document
        items = wrapped if isinstance(wrapped, list) else [wrapped]
        return [key for item in items if isinstance(item, dict) and (key := item.get("id") or item.get("ip"))]

    def _lagging(self, request, real):
        if not self.hidden or real.status != 200 or request.method != "GET" or not real.body.startswith(b"{"):
            return real
        document, dropped = json.loads(real.body), 0
        with self._lock:
            for name, items in document.items():
                if isinstance(items, list):
                    document[name] = [item for item in items if not self._hides(item, request)]
                    dropped += len(items) - len(document[name])
        self.omissions += dropped
        for holder, name in ((document, "total_count"), (document.get("meta") or {}, "total")):
            if name in holder:
                holder[name] -= dropped
        headers = [
            (name, str(int(value) - dropped) if name.lower() == "x-total-count" else value)
            for name, value in real.headers
        ]
        return replace(real, headers=tuple(headers), body=json.dumps(document).encode())

    def _hides(self, item, request):
        key = isinstance(item, dict) and (item.get("id") or item.get("ip"))
        if not isinstance(key, str | int) or key not in self.hidden:
            return False
        self.hidden[key][request.target] += 1
        if self.hidden[key][request.target] > self.lag:
            del self.hidden[key]
        return key in self.hidden


@pytest.mark.parametrize("lag", [pytest.param(0, marks=pytest.mark.soak), 1])
@pytest.mark.parametrize("provider", SIMULATED_OR_SOAK)
def test_a_lost_reply_to_every_write_doubles_nothing(make_cloud, provider, lag):
    lost = LostReplies(lag)
    live_twice(make_cloud(provider), lost)
    assert len(lost.struck) > 25
    assert lost.omissions > 5 or not lag


@pytest.mark.soak
@pytest.mark.parametrize("lag", [0, 1])
@pytest.mark.parametrize("life", ["ingress", "floating_ip"])
def test_a_lost_reply_doubles_nothing_in_a_production_cluster(cloud, life, lag):
    lost = LostReplies(lag)
    live_twice(cloud, lost, life)
    assert len(lost.struck) > 25


class OneInFive:
    def __init__(self, seed, has_logins):
        self.dice, self.struck, self.uses = random.Random(seed), Counter(), Counter()
        self.has_logins = has_logins
        self.faults = {
            "429": faults.rate_limit(),
            "429 with Retry-After": faults.rate_limit(0),
            **{str(status): faults.server_error(status) for status in (500, 502, 503)},
            "reset": faults.reset(),
            "lost reply": faults.lose_reply(),
            "502 after the work": faults.lose_reply(faults.server_error(502)),
        }

    def __call__(self, request, proceed):
        if self.has_logins and (token := request.headers.get("x-auth-token")):
            self.uses[token] += 1
            if self.uses[token] > 12:
                self.struck["expired token"] += 1
                return faults.reply(401, {"error": {"code": 401, "message": "The token has expired."}})(request, None)
        if self.dice.random() >= 0.2:
            return proceed()
        name = self.dice.choice(sorted(self.faults))
        self.struck[name] += 1
        return self.faults[name](request, proceed)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.soak) for seed in (1, 2, 3))])
@pytest.mark.parametrize("provider", CHEAPEST_OR_SOAK)
def test_one_request_in_five_fails(make_cloud, provider, seed):
    storm = OneInFive(seed, has_logins=provider == "openstack")
    live_twice(make_cloud(provider), storm)
    assert len(storm.struck) >= 6
    assert storm.struck["expired token"] or provider != "openstack"


@pytest.mark.soak
@pytest.mark.parametrize("life", ["ingress", "floating_ip"])
def test_one_request_in_five_fails_in_a_production_cluster(cloud, life):
    storm = OneInFive(0, has_logins=cloud.provider == "openstack")
    live_twice(cloud, storm, life)
    assert len(storm.struck) >= 6


def test_an_expired_token_is_renewed_even_while_keystone_stumbles(openstack):
    expiry = openstack.proxy.add(faults.expire_token(), service="neutron", skip=4)
    stumble = openstack.proxy.add(faults.server_error(503), service="keystone", method="POST", skip=1, times=1)
    openstack.module("network", cluster="shop")
    assert (expiry.fired > 0, stumble.fired) == (True, 1)
    assert [len(openstack.list(kind)) for kind in ("network", "subnet", "router")] == [1, 1, 1]


def test_retries_back_off_and_respect_retry_after(scaleway):
    scaleway.proxy.add(faults.rate_limit(1), is_write=True, times=1)
    scaleway.proxy.add(faults.rate_limit(), is_write=True, times=4)
    with scaleway.recording() as seen:
        scaleway.module("network", cluster="shop")
    gaps = [later.time - earlier.time for earlier, later in pairwise(seen.writes[:6])]
    least = [1, *(0.25 * 2**attempt * 0.05 for attempt in range(1, 5))]
    assert all(gap >= bound for gap, bound in zip(gaps, least, strict=True)), gaps


def test_retry_after_holds_back_all_of_a_tasks_threads(scaleway):
    first = {}

    def throttle_for_a_second(request, proceed):
        throttled = time.monotonic() < first.setdefault("time", request.time) + 1
        return faults.rate_limit(1)(request, proceed) if throttled else proceed()

    scaleway.proxy.add(throttle_for_a_second, method="POST", path="/servers$")
    with scaleway.recording() as seen:
        flows.provision(scaleway, scaleway.cluster_file(workers=20))
    assert 1 <= sum(one.status == 429 for one in seen.requests) <= MAX_IN_FLIGHT
    assert len(scaleway.servers()) == 21


@pytest.mark.parametrize(("fault", "words"), [(faults.hang(), "no answer"), (faults.server_error(503), "HTTP 503")])
@pytest.mark.parametrize("provider", SIMULATED_OR_SOAK)
def test_a_cloud_that_never_recovers_ends_at_the_deadline(make_cloud, provider, fault, words):
    cloud = make_cloud(provider)
    timeout = 6 if provider == "openstack" else 2
    rule = cloud.proxy.add(fault, method="GET", path="/(vpcs|networks|private-networks)")
    with timeout_held_until(lambda: rule.fired):
        message = cloud.module_fails("network", cluster="shop", timeout=timeout)["msg"]
    assert f"timeout of {timeout} s ran out" in message
    assert words in message


@pytest.mark.parametrize("provider", SIMULATED_OR_SOAK)
def test_a_refusal_is_not_hammered(make_cloud, provider):
    cloud = make_cloud(provider)
    for status in (400, 401, 403):
        cloud.proxy.add(faults.reply(status, {"message": "No."}), is_write=True)
        with cloud.recording() as seen:
            assert str(status) in cloud.module_fails("network", cluster="shop")["msg"]
        # A 401 may mean that OpenStack's token has expired, which one new login settles.
        allowed = 2 if (provider, status) == ("openstack", 401) else 1
        assert max(Counter((one.path, one.body) for one in seen.writes).values()) == allowed
        cloud.proxy.clear()


BROKEN_LISTS = {
    "403": faults.reply(403, {"message": "No."}),
    "404": faults.reply(404, {"message": "Not found."}),
    "page": faults.reply(200, "<html>Down for maintenance</html>", {"Content-Type": "text/html"}),
    "no body": faults.reply(200),
    "no list": faults.reply(200, {}),
    "null": faults.reply(204),
}


@pytest.mark.parametrize(
    "names", [["no list"], pytest.param(list(BROKEN_LISTS), marks=pytest.mark.soak)], ids=["one", "all"]
)
@pytest.mark.parametrize("provider", SIMULATED_OR_SOAK)
def test_a_list_that_fails_is_never_read_as_empty(make_cloud, provider, names):
    """Each request of an unchanged run fails in turn. The run may fail, or do without; it may not plan a change."""
    cloud = make_cloud(provider)
    life = Life(cloud)
    life.provision()
    with cloud.recording() as seen:
        assert flows.plan(cloud, life.file())["plan"] == []
    paths = {one.path for one in seen.requests if one.method == "GET" and "fr-par-2" not in one.path}
    wrong = []
    for path, name in ((path, name) for path in sorted(paths) if "fr-par-3" not in path for name in names):
        rule = cloud.proxy.add(BROKEN_LISTS[name], method="GET", path=rf"^{path}(\?|$)")
        result = run_module("cluster_plan", {"cluster_file": life.file()}, cloud.env, check=True)
        cloud.proxy.clear()
        assert rule.fired
        if result["plan"] or "Unexpected" in result.get("msg", ""):
            wrong.append((path, name, result.get("msg") or flows.gist(result["plan"])))
    assert not wrong, "\n".join(map(str, wrong))


def limit_servers(cloud, count):
    if cloud.provider == "openstack":
        cloud.admin_http["nova"].put(f"/os-quota-sets/{cloud.project_id}", {"quota_set": {"instances": count}})
    elif cloud.provider == "digitalocean":
        cloud.simulator.settings.droplet_limit = count
    else:
        cloud.simulator.settings.quotas = {"server": count}


@pytest.mark.parametrize("provider", SIMULATED_OR_SOAK)
def test_quota_that_runs_out_in_the_run(make_cloud, provider):
    cloud = make_cloud(provider)
    life = Life(cloud)
    control_plane, workers = life.groups()
    cloud.module("network", cluster="shop", cidr="10.6.0.0/24")
    cloud.module("instance_group", cluster="shop", groups=[workers])
    cloud.proxy.add(faults.call(before=lambda _request: limit_servers(cloud, 1)), is_write=True, times=1)
    failure = cloud.module_fails("instance_group", cluster="shop", groups=[control_plane, workers])
    reason = {"openstack": "Quota exceeded for instances", "digitalocean": "droplet limit", "scaleway": "1 of 1 used"}
    assert reason[provider] in failure["msg"]
    assert "shop-cp-1" in failure["msg"]
    assert ("create", "volume", "shop-cp-1-etcd") in flows.gist(failure["plan"])
    assert ("create", "server", "shop-cp-1") not in flows.gist(failure["plan"])

    limit_servers(cloud, 10)
    done = cloud.module("instance_group", cluster="shop", groups=[control_plane, workers])["plan"]
    assert flows.gist(done) == [("create", "server", "shop-cp-1")]
    life.teardown()
    life.assert_empty()


@pytest.mark.parametrize(
    ("provider", "setting", "words"),
    [  # OpenStack's are in tests/integration/openstack
        ("digitalocean", "failing_droplets", "errored"),
        ("digitalocean", "failing_load_balancers", "errored"),
        pytest.param("scaleway", "failing_server_starts", "did not start", marks=pytest.mark.soak),
        ("scaleway", "failing_load_balancers", "ended in error"),
    ],
)
def test_what_lands_in_error_fails_the_run_and_the_next_repairs_it(make_cloud, provider, setting, words):
    calm, life = Life(make_cloud(provider)), Life(make_cloud(provider))
    calm.provision()
    settings = life.cloud.simulator.settings
    # The first balancer is started without a wait, and the same run replaces it once.
    setattr(settings, setting, 2)
    with pytest.raises(AssertionError, match=words):
        life.provision()
    setattr(settings, setting, 0)
    life.provision()
    life.assert_shape(calm.shape())
