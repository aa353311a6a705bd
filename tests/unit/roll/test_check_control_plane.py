"""A roll goes on only if etcd's members match the control plane, apart from the servers of its own batch."""

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.roll.check_control_plane import (
    Progress,
    control_plane_problems,
)

FRESH, LEAVING = Progress(), Progress(leaving=["id-c"])
JOINING, RESUMED = Progress(joining=["c"]), Progress(leaving=["id-c"], is_resumed=True)


def problems(state, member, progress, alarms=()):
    """The servers a and b are healthy. `state` and `member` describe c, and None means that it is missing."""
    servers = [
        {
            "name": name,
            "id": f"id-{name}",
            "private_ip": name,
            "info": None if own == "silent" else {"state": own},
            "problem": "" if own == "member" else "does not serve",
        }
        for name, own in (("a", "member"), ("b", "member"), ("c", state))
        if own
    ]
    members = [
        {"id": f"e{name}", "name": name, "address": name, "is_healthy": own == "healthy", "problem": own}
        for name, own in (("a", "healthy"), ("b", "healthy"), ("c", member))
        if own
    ]
    return [str(error) for error in control_plane_problems(servers, {"members": members, "alarms": alarms}, progress)]


@pytest.mark.parametrize(
    ("state", "member", "progress"),
    [
        pytest.param("member", "healthy", FRESH, id="healthy"),
        pytest.param("none", None, JOINING, id="created"),
        pytest.param("silent", None, JOINING, id="booting"),
        pytest.param("unfinished_join", "learner", JOINING, id="half-joined"),
        pytest.param("left", "healthy", LEAVING, id="api-server-stopped"),
        pytest.param("left", None, LEAVING, id="left-etcd"),
        pytest.param("member", None, LEAVING, id="removed-by-the-users-tasks"),
        pytest.param("silent", None, LEAVING, id="shut-down"),
        pytest.param("silent", "down", RESUMED, id="failed-after-its-successor-was-created"),
        pytest.param(None, None, JOINING, id="deleted-and-not-created"),
    ],
)
def test_a_roll_goes_on(state, member, progress):
    assert problems(state, member, progress) == []


@pytest.mark.parametrize(
    ("state", "member", "progress", "text"),
    [
        pytest.param("member", "down", FRESH, "member is not healthy (down)", id="unhealthy"),
        pytest.param("member", "down", LEAVING, "member is not healthy (down)", id="unhealthy-and-outdated"),
        pytest.param("member", "down", JOINING, "member is not healthy (down)", id="joined-and-unhealthy"),
        pytest.param("member", None, FRESH, "not a member of etcd", id="not-in-etcd"),
        pytest.param("silent", "healthy", FRESH, "does not serve", id="no-ssh"),
        pytest.param("silent", "healthy", RESUMED, "cannot be stopped", id="no-ssh-to-the-old-server"),
        pytest.param("unfinished_join", "learner", FRESH, "not finished joining", id="successor-is-half-joined"),
        pytest.param("left", None, FRESH, "has left the control plane", id="another-server-has-left"),
        pytest.param(None, "down", FRESH, "Run provision.yml", id="lost-server"),
        pytest.param(None, "healthy", FRESH, "etcdctl member remove ec", id="a-machine-outside-the-groups"),
        pytest.param("none", "down", JOINING, "Run provision.yml", id="new-server-at-a-lost-ones-address"),
    ],
)
def test_a_roll_is_refused(state, member, progress, text):
    (problem,) = problems(state, member, progress)
    assert text in problem


def test_an_alarm_is_refused():
    (problem,) = problems("member", "healthy", FRESH, alarms=["NOSPACE"])
    assert "NOSPACE" in problem
