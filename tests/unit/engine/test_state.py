"""What a planner sees: the lists that were read, with the assumed changes applied."""

from dataclasses import replace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine.plan import Change
from ansible_collections.slipway.cloud.plugins.module_utils.engine.queries import Query, with_id
from ansible_collections.slipway.cloud.plugins.module_utils.engine.state import CloudState, NotLoaded, resolve
from ansible_collections.slipway.cloud.plugins.module_utils.model.errors import CloudError
from ansible_collections.slipway.cloud.plugins.module_utils.model.marks import VERSION, Mark, Part
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import (
    NetworkAttachment,
    Port,
    Server,
    Volume,
)
from tests.unit.in_memory_cloud import CLOUDS

MARK = Mark("shop", Part.VOLUME, name="a")
A = Volume(name="a", id="1", size_gb=1, mark=MARK)
B = Volume(name="b", id="2", size_gb=1, mark=Mark("blog", Part.VOLUME))
GROWN, NEW = replace(A, size_gb=2), Volume(name="new", id="3", size_gb=1)


def state_with(*volumes):
    return CloudState(CLOUDS["openstack"], {Query(Volume): volumes})


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        pytest.param([], [A, B], id="none"),
        pytest.param([(None, NEW)], [A, B, NEW], id="create"),
        pytest.param([(A, GROWN)], [GROWN, B], id="update"),
        pytest.param([(A, None)], [B], id="delete"),
        pytest.param([(None, NEW), (NEW, None)], [A, B], id="create-then-delete"),
        pytest.param([(Server(name="a", id="1"), None)], [A, B], id="another-kind-with-the-same-id"),
    ],
)
def test_assumed_changes_show_in_the_new_state_only(changes, expected):
    before = state_with(A, B)
    assert before.by_id(Volume, "1") == A  # the new state must not inherit this answer
    after = before.after(Change(old, new, "") for old, new in changes)
    assert (after.all(Volume), before.all(Volume)) == (expected, [A, B])
    by_id = {volume.id: volume for volume in expected}
    assert [after.by_id(Volume, number) for number in "123"] == [by_id.get(number) for number in "123"]


def test_a_caller_that_changes_its_list_does_not_change_the_state():
    state = state_with(A, B)
    state.all(Volume).clear()
    assert state.all(Volume) == [A, B]


def test_the_same_id_in_two_zones_is_two_resources():
    first, second = replace(A, zone="z1"), replace(A, zone="z2")
    state = state_with(first, second)
    assert (state.all(Volume), state.by_id(Volume, "1")) == ([first, second], first)


@pytest.mark.parametrize(
    ("ask", "queries"),
    [
        pytest.param(lambda state: state.by_id(Server, "1"), [Query(Server)], id="by-id"),
        pytest.param(lambda state: state.owned_by(Server, "shop"), [Query(Server, "shop")], id="one-cluster"),
        pytest.param(lambda state: state.owned_by(Port, "shop"), [Query(Port)], id="cloud-cannot-filter"),
        pytest.param(lambda state: state.all(NetworkAttachment), [Query(Port)], id="ports-are-the-attachments"),
        pytest.param(lambda state: state.prefetch(Volume, Server, Port), [Query(Server), Query(Port)], id="prefetch"),
        pytest.param(
            lambda state: state.with_details([A, B]), [with_id(Volume, "1"), with_id(Volume, "2")], id="details"
        ),
    ],
)
def test_what_is_not_loaded_is_asked_for(ask, queries):
    with pytest.raises(NotLoaded) as raised:
        ask(replace(state_with(A, B), kinds_filtered_by_cluster=frozenset([Server])))
    assert list(raised.value.queries) == queries


def test_a_loaded_list_of_the_project_also_answers_for_a_cluster():
    state = replace(state_with(A, B), kinds_filtered_by_cluster=frozenset([Volume]))
    assert (state.owned_by(Volume, "shop"), state.owned_by(Volume, "shop", Part.ROOT_DISK)) == ([A], [])


def test_details_leave_out_what_was_deleted_meanwhile():
    state = CloudState(CLOUDS["openstack"], {with_id(Volume, "1"): [GROWN], with_id(Volume, "2"): []})
    assert (state.with_details([A, B]), state.detailed(B)) == ([GROWN], B)


@pytest.mark.parametrize(
    ("volumes", "message"),
    [
        pytest.param([A, replace(A, id="9")], r"same mark \(1, 9\)", id="duplicate"),
        pytest.param([replace(A, mark=replace(MARK, version=VERSION + 1))], "Upgrade slipway.cloud", id="newer-mark"),
    ],
)
def test_a_mark_that_cannot_be_trusted_is_an_error(volumes, message):
    with pytest.raises(CloudError, match=message):
        state_with(*volumes).marked(Volume, MARK)


def test_a_reference_is_an_id_before_it_is_a_name():
    assert [resolve([replace(B, name="1"), A], reference, "Volume") for reference in ("1", "a")] == [A, A]


@pytest.mark.parametrize(("reference", "message"), [("a", "Give the id"), ("aa", "not found")])
def test_a_reference_must_match_exactly_one(reference, message):
    with pytest.raises(CloudError, match=message):
        resolve([A, replace(B, name="a")], reference, "Volume")


def test_the_indexes_follow_the_assumed_changes():
    state = state_with(A, B)
    assert (state.having(Volume, "size_gb", 1), state.marked(Volume, MARK)) == ([A, B], A)
    after = state.after([Change(A, GROWN, "")])
    assert (after.having(Volume, "size_gb", 1), after.marked(Volume, MARK)) == ([B], GROWN)
    assert [one.derived(lambda state: len(state.changes)) for one in (state, after)] == [0, 1]


def test_a_caller_cannot_change_an_index():
    state = state_with(A, B)
    state.having(Volume, "size_gb", 1).clear()
    state.owned_by(Volume, "shop").clear()
    assert (state.having(Volume, "size_gb", 1), state.owned_by(Volume, "shop")) == ([A, B], [A])
