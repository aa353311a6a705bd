"""A value that was meant for a key, but did not arrive in it."""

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
