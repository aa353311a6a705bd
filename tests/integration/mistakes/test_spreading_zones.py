"""Zones that are added to a group move its members only when a roll is asked to spread them."""

from collections import Counter

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine.plan import Action
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import Server
from ansible_collections.slipway.cloud.plugins.module_utils.provision.plan import plan_provision
from ansible_collections.slipway.cloud.plugins.module_utils.roll.plan import plan_roll
from tests.support import flows
from tests.unit.accounts import Paper, cluster_file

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
    paper = Paper("scaleway")
    paper.apply(paper.ask(plan_provision, file_of({"count": count, "zones": before})))
    workers = {"count": count, "zones": ["z1", "z2", "z3"], **change}
    file = file_of(workers, roll_spread_zones=True, max_surge=surge, max_unavailable=unavailable)

    roll = paper.ask(plan_roll, file)
    paper.apply(roll)

    assert sum(one.action is Action.DELETE and isinstance(one.resource, Server) for one in roll.changes) == replaced
    assert sorted(Counter(one.zone for one in paper.all(Server) if one.mark.group == "workers").values()) == sizes
    assert paper.ask(plan_roll, file).batches == []


def test_a_roll_spreads_a_group_only_when_asked(scaleway):
    file = scaleway.cluster_file(workers=2, roll_without_drain=True)
    flows.provision(scaleway, file)
    file["slipway_groups"][1]["zones"] = ["fr-par-1", "fr-par-2"]
    planned = flows.plan(scaleway, file, "roll")
    assert planned["batches"] == []
    assert any("uneven" in text and "slipway_roll_spread_zones" in text for text in planned["warnings"])

    scaleway.playbook("roll", {**file, "slipway_roll_spread_zones": True}).succeeded()

    zones = {one["name"]: one["zone"] for one in scaleway.servers() if "workers" in one["name"]}
    assert zones == {"shop-workers-1": "fr-par-1", "shop-workers-3": "fr-par-2"}
    assert not [text for text in flows.plan(scaleway, file, "roll")["warnings"] if "uneven" in text]
