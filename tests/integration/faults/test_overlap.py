"""The same file, run twice at once: one run stands still at a write while the other goes from start to end."""

import re

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine import http_client
from tests.integration.faults.life_cycle import Life, join_the_runs_threads
from tests.sandbox import faults
from tests.support import flows
from tests.support.cloud import only
from tests.support.scaleway import COLLECTIONS

FIRST_SERVER = r"/(servers|droplets)$"
FORESTALLED = "another run has just made the same change"


@pytest.fixture(autouse=True)
def patient_requests(monkeypatch):
    """Runs in one process must end in the reverse order of their starts, so the held write must not time out."""
    monkeypatch.setattr(http_client, "REQUEST_SECONDS", 600)


def overlap(life, expected, path):
    cloud, surprises = life.cloud, []

    def provision(_request=None):
        try:
            life.provision()
        except AssertionError as error:
            surprises.extend(re.findall("Unexpected.*|.*ran out.*", str(error)))

    rule = cloud.proxy.add(faults.call(before=provision), method="POST", path=path, times=1)
    provision()
    join_the_runs_threads()
    cloud.proxy.clear()
    assert (rule.fired, surprises) == (1, [])

    ids = [key for items in cloud.snapshot().values() for key in items]
    try:
        life.provision()
    except AssertionError as error:
        if sum(key in str(error) for key in ids) < 2 or not re.search("same mark|have this name", str(error)):
            raise
    else:
        life.assert_shape(expected)
    life.teardown()
    life.assert_empty()


def undisturbed(cloud):
    life = Life(cloud)
    with cloud.recording() as seen:
        life.provision()
    expected = life.shape()
    life.teardown()
    return life, expected, seen.writes


@pytest.mark.parametrize("provider", ["digitalocean", pytest.param("scaleway", marks=pytest.mark.soak)])
def test_both_create_the_servers(make_cloud, provider):
    life, expected, _writes = undisturbed(make_cloud(provider))
    overlap(life, expected, FIRST_SERVER)


@pytest.mark.soak
def test_both_create_each_kind(cloud):
    life, expected, writes = undisturbed(cloud)
    for ending in dict.fromkeys(one.path.rpartition("/")[2] for one in writes if one.method == "POST"):
        try:
            overlap(life, expected, f"/{ending}$")
        except AssertionError as error:
            error.add_note(f"The runs overlapped at the first POST to {ending}")
            raise


@pytest.mark.soak
def test_a_run_stops_at_once_when_the_others_server_has_its_port(openstack):
    group = openstack.group("cp", "control_plane", volumes=[{"name": "etcd", "size_gb": 1}])
    flows.provision(openstack, openstack.cluster_file(groups=[group]))
    options = {"cluster": openstack.named("shop"), "groups": [{**group, "count": 2}], "timeout": 90}

    def grow(_request=None):
        return openstack.module("instance_group", **options)

    openstack.proxy.add(faults.call(before=grow), method="POST", path=FIRST_SERVER, times=1)
    with openstack.recording() as seen:
        assert FORESTALLED in openstack.module_fails("instance_group", **options)["msg"]
    assert sorted(one.status for one in seen.writes if re.search(FIRST_SERVER, one.path)) == [202, 409]
    assert not grow()["changed"]
    assert [one["status"] for one in openstack.snapshot()["server"].values()] == ["ACTIVE", "ACTIVE"]


def test_a_run_stops_at_once_when_the_others_balancer_has_its_address(scaleway):
    life = Life(scaleway, timeout=60)
    scaleway.proxy.add(faults.call(before=lambda _request: life.provision()), method="POST", path="/lbs$", times=1)
    with scaleway.recording() as seen, pytest.raises(AssertionError, match=FORESTALLED):
        life.provision()
    assert sorted(one.status for one in seen.writes if one.path.endswith("/lbs")) == [200, 412]
    assert life.provision() == []
    assert len(scaleway.list("load_balancer")) == 1


def test_twins_that_nothing_uses_are_named(scaleway):
    file = scaleway.cluster_file(workers=0)
    wrappers = {"vpc": "", "placement_group": "placement_group", "floating_ip": "ip", "load_balancer_ip": ""}
    flows.provision(scaleway, file)
    pairs = []
    for kind, wrapper in wrappers.items():
        first = only([one for one in scaleway.list(kind) if "slipway" in str(one["tags"])])
        body = {key: first[key] for key in ("name", "project" if wrapper else "project_id", "tags") if key in first}
        reply = scaleway.api.post(COLLECTIONS[kind][0].format(**first), body)
        pairs.append(sorted([first["id"], (reply[wrapper] if wrapper else reply)["id"]]))
    message = flows.refused(scaleway, "cluster_plan", cluster_file=file)
    assert [message.count(f"2 carry the same mark ({', '.join(ids)})") for ids in pairs] == [1, 1, 1, 1]
    flows.teardown(scaleway)
    assert scaleway.snapshot() == {}
