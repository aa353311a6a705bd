"""What an earlier release offered is still offered. Additions are allowed, but no removal and no change."""

import pytest

from tests.integration.release import interface, recordings
from tests.integration.release.recordings import breaks
from tests.sandbox import faults
from tests.support.commands import ROOT


def breaks_since_each_release(name, today):
    assert recordings.RELEASES
    return [text for one in recordings.RELEASES for text in breaks(recordings.load(one, name), today, one)]


@pytest.fixture
def account(scaleway):
    """Results have the same keys on every cloud, and Scaleway gives most of them a value."""
    scaleway.provide_dns_zone()

    def without_addresses(reply):  # so that the lists of unpriced resources have entries
        products = [item for item in reply["products"] if item["unit_of_measure"]["unit"] != "ip"]
        return {"products": products, "total_count": len(products)}

    scaleway.proxy.add(faults.rewrite(without_addresses), path="product-catalog")
    return scaleway


def test_plugins_roles_options_variables_and_make_targets_remain(account):
    today = interface.declared(account, ROOT)
    assert breaks_since_each_release("declared", today) == []
    for release in recordings.RELEASES:
        for name, options in recordings.load(release, "declared")["options"].items():
            assert list(interface.new_limits(options, today["options"][name], name)) == []


def test_the_cluster_files_defaults_remain(account):
    today = interface.defaults(account)
    assert breaks_since_each_release("defaults", today) == []
    for release in recordings.RELEASES:  # a default list must not gain an item either
        changes = breaks(today, recordings.load(release, "defaults"))
        assert [text for text in changes if not text.endswith("was removed")] == []


def test_modules_return_the_same_keys(account):
    assert breaks_since_each_release("returned", interface.returned(account)) == []


@pytest.mark.soak
def test_roles_set_the_same_variables_and_artifacts(account):
    assert breaks_since_each_release("role-results", interface.role_results(account)) == []


@pytest.mark.parametrize(
    ("today", "expected"),
    [
        ({"state": {"default": "present", "choices": ["present", "absent", "new"]}, "more": {}}, []),
        ({}, ["/state was removed"]),
        ({"state": {"default": "present", "choices": ["present"]}}, ["/state/choices no longer has 'absent'"]),
        (
            {"state": {"default": "absent", "choices": ["present", "absent"]}},
            ["/state/default changed from 'present' to 'absent'"],
        ),
        (
            {"state": {"default": "present", "choices": ["present", "absent"]}, "more": {"required": True}},
            ["/more now has required"],
        ),
    ],
)
def test_only_additions_pass_the_comparison(today, expected):
    released = {"state": {"default": "present", "choices": ["present", "absent"]}}
    assert [*breaks(released, today), *interface.new_limits(released, today)] == expected
