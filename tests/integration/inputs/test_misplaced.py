"""A value that was meant for a key, but did not arrive in it."""

import pytest

from ansible_collections.slipway.cloud.plugins.plugin_utils import misplaced
from tests.support import flows
from tests.support.cloud import ADMIN_RANGE
from tests.support.leftovers_flow import teardown_file


def test_ranges_that_lost_their_indentation_do_not_open_the_api(digitalocean):
    cloud = digitalocean
    flows.provision(cloud, cloud.cluster_file(workers=0, api={"allowed_cidrs": [ADMIN_RANGE]}))
    file = {**cloud.cluster_file(workers=0, api={"port": 6443}), "allowed_cidrs": [ADMIN_RANGE]}
    with cloud.recording() as seen:
        run = cloud.playbook("provision", file)
    assert (run.rc, seen.writes) == (2, [])
    assert "Check its indentation" in run.output


def test_a_keep_list_that_ansible_cut_at_a_space_stops_teardown(digitalocean):
    cloud = digitalocean
    flows.provision(cloud, cloud.cluster_file())
    with cloud.recording() as seen:
        run = cloud.playbook("teardown", teardown_file(cloud), args=["-e", "slipway_keep=shop-cp-1, shop-workers-1"])
    assert (run.rc, seen.writes) == (2, [])
    assert "commas and no spaces" in run.output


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
