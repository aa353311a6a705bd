"""Which requests etcd gets when a member hands over its leadership or is removed, and when it gets none."""

from dataclasses import dataclass, field

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.on_server.etcd import changes, gateway, health
from ansible_collections.slipway.cloud.plugins.module_utils.on_server.kubeadm.programs import ServerError


@dataclass
class Etcd:
    """The gateways of three members. The gateway writes ids in decimal, and this server's member has the id 17."""

    members: dict = field(default_factory=lambda: {"19": "cp-3", "17": "cp-1", "18": "cp-2"})
    leader: str = "17"
    down: tuple = ()
    refusals: int = 0  # how many changes it refuses first
    loses_reply: bool = False
    writes: list = field(default_factory=list)

    def call(self, path, body=None, address=gateway.LOCAL, timeout=5):
        asked = "17" if address == gateway.LOCAL else address.removeprefix("10.0.0.")
        if asked in self.down:
            raise gateway.EtcdError("Connection refused")
        if path == "cluster/member/list":
            listed = self.members.items()
            return {
                "members": [{"ID": n, "name": name, "peerURLs": [f"https://10.0.0.{n}:2380"]} for n, name in listed]
            }
        if path == "maintenance/status":
            return {"header": {"member_id": asked}, "leader": self.leader}
        if 2 * len(self.members.keys() - self.down) <= len(self.members):
            raise gateway.EtcdError("timed out")
        return {} if path in ("kv/range", "maintenance/alarm") else self._write(path, body, asked)

    def _write(self, path, body, asked):
        if self.refusals:
            self.refusals -= 1
            raise gateway.EtcdError("etcdserver: unhealthy cluster")
        if path == "cluster/member/remove":
            self.writes.append(f"remove {self.members.pop(body['ID'])}")
        elif asked == self.leader:
            self.leader = body["targetID"]
            self.writes.append(f"lead {self.members[self.leader]}")
        else:
            raise gateway.EtcdError("etcdserver: not leader")
        if self.loses_reply:
            raise gateway.EtcdError("timed out")
        return {}


@pytest.fixture
def start(monkeypatch):
    def with_state(**state):
        etcd = Etcd(**state)
        for module in (changes, health):
            monkeypatch.setattr(module, "call", etcd.call)
        monkeypatch.setattr(changes, "attempts", lambda _deadline: range(3))
        return etcd

    return with_state


@pytest.mark.parametrize(
    ("state", "which", "writes"),
    [
        pytest.param({}, "cp-2", ["remove cp-2"], id="by-name"),
        pytest.param({}, "10.0.0.18", ["remove cp-2"], id="by-address"),
        pytest.param({}, "12", ["remove cp-2"], id="by-id-in-hex"),
        pytest.param({}, "cp-9", [], id="already-gone"),
        pytest.param({"leader": "19"}, "cp-3", ["lead cp-1", "remove cp-3"], id="the-leader-hands-over-first"),
        pytest.param({"down": ("18",)}, "cp-2", ["remove cp-2"], id="a-lost-member"),
        pytest.param({"refusals": 2}, "cp-2", ["remove cp-2"], id="a-refusal-passes"),
        pytest.param({"loses_reply": True}, "cp-2", ["remove cp-2"], id="a-lost-reply-is-still-a-change"),
    ],
)
@pytest.mark.parametrize("check_mode", [False, True])
def test_a_member_is_removed(start, state, which, writes, check_mode):
    etcd = start(**state)
    assert changes.remove(which, False, 1, check_mode) == bool(writes)
    assert etcd.writes == ([] if check_mode else writes)


@pytest.mark.parametrize(
    ("state", "which", "only_if_dead", "message"),
    [
        ({}, "cp-1", False, "cp-1 runs here"),
        ({}, "cp-2", True, "cp-2 is healthy, so it is not removed as a lost one"),
        ({"down": ("19",)}, "cp-2", False, "cp-2 cannot leave etcd, because the member cp-3 is not healthy"),
        ({"down": ("18", "19")}, "cp-2", True, "cp-2 cannot leave etcd, because etcd has no quorum"),
        ({"down": ("18", "19")}, "cp-9", False, r"could not be removed from etcd \(etcd has no quorum\)"),
        ({"members": {"17": "cp-1", "18": "cp-2", "19": "cp-2"}}, "cp-2", False, "Give one id: 12, 13"),
        ({"refusals": 3}, "cp-2", False, "could not be removed from etcd.*unhealthy cluster"),
    ],
)
def test_a_removal_is_refused(start, state, which, only_if_dead, message):
    etcd = start(**state)
    with pytest.raises(ServerError, match=message):
        changes.remove(which, only_if_dead, 1)
    assert etcd.writes == []


@pytest.mark.parametrize(
    ("state", "which", "writes"),
    [
        pytest.param({}, "cp-1", ["lead cp-2"], id="the-leader"),
        pytest.param({"down": ("18",)}, "cp-1", ["lead cp-3"], id="only-to-a-healthy-member"),
        pytest.param(
            {"members": {"17": "cp-7", "18": "cp-2", "19": "cp-3"}, "leader": "19"},
            "cp-3",
            ["lead cp-7"],
            id="this-server-is-preferred",
        ),
        pytest.param({}, "cp-2", [], id="a-follower"),
        pytest.param({"members": {"17": "cp-1"}}, "cp-1", [], id="the-only-member"),
    ],
)
@pytest.mark.parametrize("check_mode", [False, True])
def test_the_leadership_is_handed_over(start, state, which, writes, check_mode):
    etcd = start(**state)
    assert changes.hand_over(which, 1, check_mode) == bool(writes)
    assert etcd.writes == ([] if check_mode else writes)


def test_the_wait_ends_when_exactly_these_members_are_healthy(start):
    start()
    assert changes.wait_until_healthy(["cp-3", "cp-1", "cp-2"], 1)["has_quorum"]
    with pytest.raises(ServerError, match="members are cp-1, cp-2, cp-3, and not cp-1, cp-2"):
        changes.wait_until_healthy(["cp-1", "cp-2"], 1)


@pytest.mark.parametrize(("down", "cause"), [("18", "cp-2 is not healthy"), ("17", "member does not answer")])
def test_the_wait_fails_with_the_cause(start, down, cause):
    start(down=(down,))
    with pytest.raises(ServerError, match=cause):
        changes.wait_until_healthy(None, 1)
