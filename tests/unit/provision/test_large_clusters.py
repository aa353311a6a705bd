"""The work of a plan grows in proportion to the cluster. Function calls are counted, because times vary too much."""

import cProfile
import pstats

import pytest

from tests.bench.planning import Lists
from tests.bench.planning_task import connected_to, plan
from tests.unit.in_memory_cloud import CLOUDS


def calls_of_each_plan(provider, servers, folder):
    cluster = Lists(provider, servers, folder)

    def calls(goal):
        profile = cProfile.Profile()
        with connected_to(cluster.cloud.capabilities, cluster.cloud.resources):
            profile.runcall(plan, {"cluster_file": cluster.file, "goal": goal})
        return pstats.Stats(profile).total_calls

    found = {"new": calls("provision")}
    cluster.provision()
    found |= {"unchanged": calls("provision"), "teardown": calls("teardown")}
    cluster.file["slipway_groups"][1]["count"] = 1
    return found | {"shrink": calls("provision")}


@pytest.mark.parametrize("provider", CLOUDS)
def test_a_further_server_costs_no_more_in_a_larger_cluster(provider, tmp_path):
    calls_of_each_plan(provider, 5, tmp_path)  # the first call imports modules and fills caches
    small, medium, large = (calls_of_each_plan(provider, servers, tmp_path) for servers in (10, 40, 70))
    growth = {name: (large[name] - medium[name]) / (medium[name] - small[name]) for name in small}
    assert max(growth.values()) < 1.03, growth
