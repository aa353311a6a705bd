"""A variable that was probably meant for a key of the cluster file gets a warning."""

import pytest

from ansible_collections.slipway.cloud.plugins.plugin_utils import misplaced
from tests.support.cloud import ADMIN_RANGE


@pytest.mark.parametrize(
    ("variable", "file", "added", "warns"),
    [
        ("approved_plan", {}, {"slipway_approved_plan": ""}, True),
        ("approved_plan", {"slipway_approved_plan": "plan.json"}, {}, False),
        ("allowed_cidrs", {"slipway_api": {"allowed_cidrs": [ADMIN_RANGE]}}, {}, False),
        ("keep", {}, {}, True),
        ("keep", {"slipway_keep": "floating_ips"}, {}, False),
    ],
)
def test_a_variable_without_the_prefix_matters_only_where_the_key_is_missing(variable, file, added, warns):
    warnings = []
    assert (misplaced.checked(file, {variable}, warnings), bool(warnings)) == (file | added, warns)


@pytest.mark.parametrize(
    ("file", "word", "question"),
    [
        ({}, "prod/shop.yaml", "Did you forget the @ in -e @prod/shop.yaml?"),
        ({}, "hunter2", "Did you forget the @ in -e @cluster.yml?"),
        ({"slipway_cluster": "shop"}, "hunter2", ""),
        ({}, None, "Did you forget the cluster file? Give it with -e @cluster.yml."),
        ({"slipway_confirm": "shop"}, None, "Did you forget the cluster file? Give it with -e @cluster.yml."),
        ({"slipway_provider": "scaleway"}, None, ""),
        (None, None, ""),
    ],
)
def test_a_forgotten_file_or_at_sign_is_suggested_and_only_a_file_name_is_repeated(file, word, question):
    assert misplaced.forgotten_file(file, {"_raw_params": word}) == question


def test_no_file_is_suggested_if_the_environment_names_the_provider(monkeypatch):
    monkeypatch.setenv("SLIPWAY_PROVIDER", "scaleway")
    assert misplaced.forgotten_file({"slipway_region": "fr-par"}, {}) == ""
