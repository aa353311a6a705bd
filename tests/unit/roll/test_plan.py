"""Batches, the choice of members to remove, fingerprints, and matching servers to Nodes."""

import random
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.cluster import membership
from ansible_collections.slipway.cloud.plugins.module_utils.cluster.node_health import NodeHealth
from ansible_collections.slipway.cloud.plugins.module_utils.engine.queries import Query
from ansible_collections.slipway.cloud.plugins.module_utils.engine.state import CloudState
from ansible_collections.slipway.cloud.plugins.module_utils.kubernetes.match_nodes import match_nodes
from ansible_collections.slipway.cloud.plugins.module_utils.kubernetes.model import ApiServer, Node
from ansible_collections.slipway.cloud.plugins.module_utils.model.marks import Mark
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import FloatingIP, Server, Status
from ansible_collections.slipway.cloud.plugins.module_utils.options.groups import GroupSpec, VolumeSpec
from ansible_collections.slipway.cloud.plugins.module_utils.options.modules.instance_group import InstanceGroupOptions
from ansible_collections.slipway.cloud.plugins.module_utils.resources.instance_group.status import (
    choose_members_to_remove,
    group_status,
)
from ansible_collections.slipway.cloud.plugins.module_utils.roll.batches import Limits, limits, split_into_batches
from tests.unit.in_memory_cloud import CLOUDS

GROUP = GroupSpec(name="w", size="small", image="ubuntu", user_data="#cloud-config\n")


def member(index, zone="a", status=Status.ACTIVE, **attributes):
    mark = Mark("shop", "member", "w", index, attributes=attributes)
    return membership.Member(Server(name=f"shop-w-{index}", id=f"s{index}", mark=mark, zone=zone, status=status), mark)


def health_of(members, nodes, failing=()):
    seen = {
        Query(Server): [member.server for member in members],
        Query(FloatingIP): [],
        Query(Node): nodes,
        Query(ApiServer): [ApiServer(name="api", failing=failing)],
    }
    return NodeHealth(
        CloudState(SimpleNamespace(ports=False), seen), InstanceGroupOptions(cluster="shop", kubeconfig="given")
    )


def node_of(of_member, **state):
    return Node(
        name=of_member.server.name,
        id=of_member.server.name,
        provider_id=f"c://{of_member.server.id}",
        **{"ready": True, **state},
    )


@pytest.mark.parametrize(
    ("size", "surge", "unavailable", "expected"),
    [
        pytest.param(6, None, None, Limits(1, 0), id="one-extra-by-default"),
        pytest.param(6, "0", None, Limits(0, 1), id="without-surge-one-goes"),
        pytest.param(10, "25%", "25%", Limits(3, 2), id="surge-rounds-up-and-unavailable-down"),
        pytest.param(3, "0", "10%", Limits(0, 1), id="a-share-that-rounds-to-nothing"),
        pytest.param(4, "100%", "0", Limits(4, 0), id="all-at-once"),
    ],
)
def test_limits(size, surge, unavailable, expected):
    assert limits(size, surge, unavailable) == expected


@pytest.mark.parametrize(
    ("allowed", "down", "expected"),
    [
        pytest.param(Limits(2, 0), 0, [("", "ab"), ("", "cd"), ("", "e")], id="surge"),
        pytest.param(Limits(0, 2), 0, [("ab", ""), ("cd", ""), ("e", "")], id="unavailable"),
        pytest.param(Limits(2, 1), 0, [("a", "bc"), ("", "de")], id="a-short-batch-prefers-surge"),
        pytest.param(Limits(1, 3), 2, [("a", "b"), ("c", "d"), ("", "e")], id="those-down-use-up-the-allowance"),
        pytest.param(Limits(9, 9), 0, [("", "abcde")], id="limits-beyond-the-group"),
    ],
)
def test_turns(allowed, down, expected):
    assert [(batch.first, batch.last) for batch in split_into_batches("abcde", allowed, down)] == expected


def test_any_roll_replaces_each_member_once_within_its_limits():
    dice = random.Random(5)
    for _case in range(2000):
        size = dice.randint(1, 20)
        allowed = limits(size, *(dice.choice([str(dice.randint(0, 5)), f"{dice.randint(0, 100)}%"]) for _turn in "su"))
        outdated = list(range(dice.randint(0, size)))
        broken = set(outdated[: dice.randint(0, len(outdated))])
        down = dice.randint(0, min(size - len(outdated), max(allowed.unavailable - (not allowed.surge), 0)))
        ready, gone = size - len(broken) - down, []
        for batch in split_into_batches(outdated, allowed, down):
            assert len(batch.last) <= allowed.surge
            for leaving, arriving in ((batch.first, 0), (batch.last, len(batch.first) + len(batch.last))):
                lost = len(set(leaving) - broken)
                ready += arriving - lost
                gone += leaving
                assert not lost or ready >= size - allowed.unavailable
        assert (gone, ready) == (outdated, size - down)


@pytest.mark.parametrize(
    ("stopped", "not_ready", "cordoned", "outdated", "expected"),
    [
        pytest.param(0, 0, 0, 0, [3, 5], id="the-fullest-zone-then-the-highest-number"),
        pytest.param(0, 0, 0, 4, [4, 3], id="out-of-date-before-the-rest"),
        pytest.param(0, 0, 1, 4, [1, 4], id="a-drain-that-was-begun-is-finished"),
        pytest.param(0, 2, 1, 4, [2, 1], id="not-ready-before-cordoned"),
        pytest.param(5, 2, 1, 4, [5, 2], id="stopped-before-all"),
    ],
)
def test_the_choice_of_surplus(stopped, not_ready, cordoned, outdated, expected):
    members = [member(n, zone, Status.STOPPED if n == stopped else Status.ACTIVE) for n, zone in enumerate("aaabb", 1)]
    nodes = [node_of(member, ready=n != not_ready, schedulable=n != cordoned) for n, member in enumerate(members, 1)]
    chosen = choose_members_to_remove(members, 2, [f"s{outdated}"], health_of(members, nodes).removal_priority)
    assert [member.mark.index for member in chosen] == expected


def test_surplus_evens_out_zones_and_a_second_try_finishes_the_same_choice():
    dice = random.Random(7)
    for _case in range(500):
        members = [member(index, dice.choice("abc")) for index in range(1, dice.randint(2, 14))]
        how_many = dice.randint(0, len(members))
        chosen = choose_members_to_remove(members, how_many, (), lambda _one: 0)
        left = Counter(member.server.zone for member in members if member not in chosen)
        assert all(left[member.server.zone] + 1 >= max(left.values(), default=0) for member in chosen)
        deleted = dice.sample(chosen, dice.randint(0, how_many))
        begun = [member for member in chosen if member not in deleted]
        again = choose_members_to_remove(
            [member for member in members if member not in deleted], len(begun), (), begun.__contains__
        )
        assert {member.server.id for member in again} == {member.server.id for member in begun}


def test_a_member_and_its_successor_count_as_one():
    old, other, new = member(1), member(2), member(3, joining="s1")
    found = group_status(replace(GROUP, count=2), [old, other, new], None, state=CloudState(CLOUDS["openstack"]))
    assert (found.members, found.superseded, found.excess) == ([other, new], {"s3": old}, 0)


def test_no_control_plane_member_is_removed_while_the_api_server_is_not_healthy():
    members = [member(index, role="control-plane") for index in (1, 2)]
    nodes = [node_of(member) for member in members]
    assert list(health_of(members, nodes).control_plane_errors(members[:1])) == []
    (error,) = health_of(members, nodes, failing=("etcd",)).control_plane_errors(members[:1])
    assert "not healthy (etcd)" in str(error)


def test_fingerprints_are_stored_data():
    """If this fails, every server that an earlier release made would look out of date. Add an attribute instead."""
    group = replace(GROUP, root_volume_gb=20, volumes=(VolumeSpec("main", 10), VolumeSpec("events", 5)))
    assert membership.fingerprints(group, "ssh-ed25519 AAAA") == {
        "size": "81db8ebb",
        "image": "7804a56a",
        "data": "88c95955",
        "root": "f5ca38f7",
        "disks": "19cc291e",
        "key": "9de8a231",
    }
    assert membership.fingerprints(replace(GROUP, user_data=None).with_defaults(), "") == {
        "size": "81db8ebb",
        "image": "7804a56a",
        "data": "e3b0c442",
        "root": "5feceb66",
        "disks": "e3b0c442",
        "key": "e3b0c442",
    }


def test_a_fact_that_an_older_member_lacks_is_not_compared():
    wanted = membership.fingerprints(GROUP, "key")
    assert membership.outdated_fields(member(1, size=wanted["size"], image="older"), GROUP, wanted) == ["image"]


@pytest.mark.parametrize(
    ("node", "matches", "proven"),
    [
        pytest.param({"name": "x", "provider_id": "openstack:///s1"}, True, True, id="openstack"),
        pytest.param({"name": "x", "provider_id": "openstack://RegionOne/s1"}, True, True, id="with-a-region"),
        pytest.param({"name": "x", "provider_id": "scaleway://instance/fr-par-1/s1"}, True, True, id="scaleway"),
        pytest.param({"name": "w-1", "provider_id": "digitalocean://s11"}, False, False, id="same-name"),
        pytest.param({"name": "w-1", "provider_id": "k3s://w-1", "addresses": ("10.0.0.1",)}, True, True, id="k3s"),
        pytest.param({"name": "w-1.novalocal"}, True, True, id="with-a-domain"),
        pytest.param({"name": "x", "addresses": ("203.0.113.1",)}, True, True, id="public-address"),
        pytest.param({"name": "x", "addresses": ("10.0.0.1",)}, True, False, id="private-address-alone"),
        pytest.param({"name": "w-1", "addresses": ("10.9.9.9",)}, True, False, id="name-alone"),
        pytest.param({"name": "w-10"}, False, False, id="a-longer-name"),
    ],
)
def test_the_join(node, matches, proven):
    joined = match_nodes(
        [Server(name="w-1", id="s1", private_ip="10.0.0.1")], [Node(id="n", **node)], {"s1": "203.0.113.1"}
    )
    assert (bool(joined.nodes), not joined.unmatched, joined.proven) == (matches, matches, proven)
