"""Zones that are added to a group move its members only when a roll is asked to spread them."""

from tests.support import flows


def test_a_roll_spreads_a_group_only_when_asked(scaleway):
    file = scaleway.cluster_file(workers=2, roll_without_drain=True)
    flows.provision(scaleway, file)
    file["slipway_groups"][1]["zones"] = ["fr-par-1", "fr-par-2"]
    planned = flows.plan(scaleway, file, "roll")
    assert planned["batches"] == []
    assert any("not spread evenly" in text and "slipway_roll_spread_zones" in text for text in planned["warnings"])

    scaleway.playbook("roll", {**file, "slipway_roll_spread_zones": True}).succeeded()

    zones = {one["name"]: one["zone"] for one in scaleway.servers() if "workers" in one["name"]}
    assert zones == {"shop-workers-1": "fr-par-1", "shop-workers-3": "fr-par-2"}
    assert not [text for text in flows.plan(scaleway, file, "roll")["warnings"] if "not spread evenly" in text]
