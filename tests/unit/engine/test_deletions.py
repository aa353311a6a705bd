"""The index of a plan's deletions follows every way in which planners change a plan."""

from dataclasses import replace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine.plan import Change, Plan
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import Server


def server(name):
    return Server(name=name, id=name)


def deletion(name):
    return Change(server(name), None, "")


@pytest.fixture
def plan():
    plan = Plan(changes=[deletion("a"), deletion("b")])
    assert list(plan.deletions) == ["a", "b"]
    return plan


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        pytest.param(lambda plan: plan.delete(server("c"), ""), "abc", id="delete"),
        pytest.param(lambda plan: plan.update(server("c"), server("c"), ""), "ab", id="update"),
        pytest.param(lambda plan: plan.extend(Plan(changes=[deletion("c")])), "abc", id="extend"),
        pytest.param(lambda plan: plan.changes.pop(), "a", id="remove"),
        pytest.param(lambda plan: (plan.changes.pop(0), plan.delete(server("c"), "")), "bc", id="same-length"),
        pytest.param(lambda plan: plan.changes.reverse(), "ba", id="reorder"),
        pytest.param(lambda plan: setattr(plan, "changes", [deletion("c")]), "c", id="assign"),
    ],
)
def test_the_index_follows_an_edit_and_an_earlier_snapshot_does_not(plan, edit, expected):
    snapshot = plan.deletions
    edit(plan)
    assert (list(plan.deletions), list(snapshot)) == (list(expected), ["a", "b"])


def test_a_copy_has_its_own_index(plan):
    assert (list(replace(plan, changes=[deletion("c")]).deletions), list(plan.deletions)) == (["c"], ["a", "b"])


def test_each_change_is_examined_once(plan, monkeypatch):
    examined, action = [], Change.action.fget
    monkeypatch.setattr(Change, "action", property(lambda change: examined.append(change) or action(change)))
    for name in "cde":
        plan.delete(server(name), "")
        assert name in plan.deletions
    assert examined == plan.changes[2:]
