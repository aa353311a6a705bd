"""Which zone a member returns to when its volumes are already there."""

from dataclasses import replace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine.queries import volume_zones
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import Server, Volume, Zone
from ansible_collections.slipway.cloud.plugins.module_utils.provision.plan import plan_provision
from tests.unit.in_memory_cloud import InMemoryCloud, cluster_file

MADE_FROM = {"size": "small", "image": "ubuntu"}


def file_in(*zones):
    workers = {"name": "w", "count": 2, "zones": list(zones), "volumes": [{"name": "data", "size_gb": 1}], **MADE_FROM}
    return cluster_file(groups=[{"name": "cp", "role": "control_plane", **MADE_FROM}, workers])


@pytest.mark.parametrize(
    ("storage", "zones", "expected", "warns"),
    [
        pytest.param(["z1", "z2"], ["z1", "z2"], ["z1", "z1"], False, id="follows-where-each-zone-has-storage"),
        pytest.param(["z1"], ["z1", "z2"], ["z1", "z2"], False, id="stays-spread-where-a-zone-has-none"),
        pytest.param([], ["z1", "z2"], ["z1", "z2"], False, id="stays-spread-where-the-zones-are-hidden"),
        pytest.param(["z1", "z2"], ["z2"], ["z2", "z2"], True, id="warns-when-it-leaves-the-zone-of-its-volume"),
        pytest.param(["z1"], ["z2"], ["z2", "z2"], False, id="is-silent-where-it-could-never-be-in-that-zone"),
    ],
)
def test_the_zones_of_two_lost_members_whose_volumes_are_in_z1(storage, zones, expected, warns):
    cloud = InMemoryCloud("openstack")
    cloud.apply(cloud.ask(plan_provision, file_in("z1")))
    assert [volume.zone for volume in cloud.all(Volume)] == ["z1", "z1"]
    cloud.resources = [one for one in cloud.resources if not (isinstance(one, Server) and one.mark.group == "w")]
    cloud.resources = [replace(one, server_id="") if isinstance(one, Volume) else one for one in cloud.resources]

    answers = {volume_zones(): [Zone(name=name, id=name) for name in storage]}
    plan = cloud.ask(lambda state: plan_provision(state.with_loaded(answers), file_in(*zones)))
    assert plan.errors == []
    assert [change.resource.zone for change in plan.changes if isinstance(change.resource, Server)] == expected
    assert any("attach volumes across zones" in warning for warning in plan.warnings) == warns
