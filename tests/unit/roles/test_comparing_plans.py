"""The check that a run equals its plan notices a change that writes something else."""

import pytest

from tests.support.comparing_plans import assert_as_planned, assert_same_content

NEW = "(address of new port shop-cp-1)"


def update(reason):
    return [{"action": "update", "kind": "firewall", "name": "shop", "reason": reason}]


def test_a_value_that_was_not_known_may_be_anything():
    assert_as_planned(update("backends +10.0.0.1, +10.0.0.2"), update(f"backends +{NEW}, +10.0.0.1"))
    assert_as_planned(update("allow 192.0.2.1/32, add a"), update("allow the new address of shop-cp-1, add a"))


@pytest.mark.parametrize(
    ("planned", "done"),
    [
        ("rules +tcp 22 from 192.0.2.0/24", "rules +tcp 22 from 0.0.0.0/0"),
        (f"rules +tcp 22 from {NEW}/32", "rules +tcp 23 from 10.0.0.1/32"),
        (f"backends +{NEW}", "backends +10.0.0.1, +10.0.0.2"),
        (f"backends +{NEW}, +10.0.0.1", "backends +10.0.0.1"),
    ],
)
def test_another_reason_fails(planned, done):
    with pytest.raises(AssertionError):
        assert_as_planned(update(done), update(planned))


def test_other_content_fails():
    planned, done = ([{"after_header": "Firewall", "after": {"rules": [rule]}}] for rule in ("tcp 22", "tcp 23"))
    with pytest.raises(AssertionError):
        assert_same_content(done, planned)
