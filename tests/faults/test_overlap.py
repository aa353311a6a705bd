"""The same file, run twice at once: one run stands still at a write while the other goes from start to end."""

import re

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.core import http
from tests.faults.life import Life, join_the_runs_threads
from tests.sandbox import faults
from tests.support import flows
from tests.support.cloud import only

FIRST_SERVER = r"/(servers|droplets)$"


@pytest.fixture(autouse=True)
def patient_requests(monkeypatch):
    """Runs in one process must end in the reverse order of their starts, so the held write must not time out."""
    monkeypatch.setattr(http, "REQUEST_SECONDS", 600)


def overlap(life, expected, path):
    cloud, surprises = life.cloud, []

    def provision(_request=None):
        try:
            life.provision()
        except AssertionError as error:
            surprises.extend(re.findall("Unexpected.*", str(error)))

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


def test_a_second_placement_group_is_named_though_no_server_is_missing(scaleway):
    file = scaleway.cluster_file(workers=0)
    flows.provision(scaleway, file)
    first = only(scaleway.list("placement_group"))
    twin = {key: first[key] for key in ("name", "project", "tags")}
    second = scaleway.api.post(f"/instance/v1/zones/{first['zone']}/placement_groups", twin)["placement_group"]
    message = scaleway.module_fails("cluster_plan", cluster_file=file)["msg"]
    assert f"2 carry the same mark ({', '.join(sorted([first['id'], second['id']]))})" in message
    flows.teardown(scaleway)
    assert scaleway.snapshot() == {}
