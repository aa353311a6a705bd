"""A roll that spreads a group over its zones replaces as few members as it can."""

from collections import Counter

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine.plan import Action
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import Server
from ansible_collections.slipway.cloud.plugins.module_utils.provision.plan import plan_provision
from ansible_collections.slipway.cloud.plugins.module_utils.roll.plan import plan_roll
from tests.unit.in_memory_cloud import InMemoryCloud, cluster_file

SIZES = {"size": "small", "image": "ubuntu"}


def file_of(workers, **keys):
    groups = [{"name": "cp", "role": "control_plane", **SIZES}, {"name": "workers", **SIZES, **workers}]
    return cluster_file(groups=groups, roll_without_drain=True, **keys)


@pytest.mark.parametrize(("surge", "unavailable"), [(1, 0), (0, 1), (2, 1), ("100%", 0)])
@pytest.mark.parametrize(
    ("count", "before", "change", "replaced", "sizes"),
    [
        (3, ["z1"], {}, 2, [1, 1, 1]),
        (7, ["z1", "z2"], {}, 2, [2, 2, 3]),
        (6, ["z1"], {"user_data": "#cloud-config"}, 6, [2, 2, 2]),
        (4, ["z1", "z2", "z3"], {}, 0, [1, 1, 2]),
    ],
)
def test_a_roll_replaces_no_more_than_it_must(count, before, change, replaced, sizes, surge, unavailable):
    cloud = InMemoryCloud("scaleway")
    cloud.apply(cloud.ask(plan_provision, file_of({"count": count, "zones": before})))
    workers = {"count": count, "zones": ["z1", "z2", "z3"], **change}
    file = file_of(workers, roll_spread_zones=True, max_surge=surge, max_unavailable=unavailable)

    roll = cloud.ask(plan_roll, file)
    cloud.apply(roll)

    assert (
        sum(change.action is Action.DELETE and isinstance(change.resource, Server) for change in roll.changes)
        == replaced
    )
    assert (
        sorted(Counter(server.zone for server in cloud.all(Server) if server.mark.group == "workers").values()) == sizes
    )
    assert cloud.ask(plan_roll, file).batches == []
