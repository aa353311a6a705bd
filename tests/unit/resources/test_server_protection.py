"""No plan stops or deletes a server that its owner has protected in the cloud."""

from dataclasses import replace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import Server, Status
from ansible_collections.slipway.cloud.plugins.module_utils.options.modules.cleanup import TeardownOptions
from ansible_collections.slipway.cloud.plugins.module_utils.provision.plan import plan_provision
from ansible_collections.slipway.cloud.plugins.module_utils.provision.step_options import group_options
from ansible_collections.slipway.cloud.plugins.module_utils.resources.instance_group.plan import (
    plan_absent_groups,
    plan_groups,
)
from ansible_collections.slipway.cloud.plugins.module_utils.roll.plan import plan_roll
from ansible_collections.slipway.cloud.plugins.module_utils.teardown.plan import plan_teardown
from tests.unit.in_memory_cloud import InMemoryCloud, cluster_file

SIZES = {"size": "small", "image": "ubuntu"}
CONTROL_PLANE = {"name": "cp", "role": "control_plane", **SIZES}
LOCKED = "shop-workers-3"
OTHERS = {"shop-workers-1", "shop-workers-2"}


def file_of(count=3, **workers):
    groups = [CONTROL_PLANE, {"name": "workers", "count": count, **SIZES, **workers}]
    return cluster_file(groups=groups, roll_without_drain=True)


def cloud_with_a_locked_server(provider, **fields):
    cloud = InMemoryCloud(provider)
    cloud.apply(cloud.ask(plan_provision, file_of()))
    server = next(server for server in cloud.all(Server) if server.name == LOCKED)
    changes = {  # a real cloud also attaches the port or the address that the server is created with
        server.id: {"protection": "locked", **fields},
        server.launch.port_id: {"device_id": server.id},
        server.launch.address_id: {"target_id": server.id},
    }
    cloud.resources = [replace(item, **changes.get(item.id, {})) for item in cloud.resources]
    return cloud


def workers_only():
    want = group_options(file_of())
    return replace(want, groups=want.groups[1:])


@pytest.mark.parametrize("provider", ["openstack", "scaleway"])
@pytest.mark.parametrize(
    ("planner", "want", "fields", "deleted"),
    [
        pytest.param(plan_provision, file_of(2), {}, {"shop-workers-2"}, id="another-member-leaves"),
        pytest.param(plan_provision, file_of(0), {}, OTHERS, id="the-group-stays-larger"),
        pytest.param(plan_provision, file_of(), {"status": Status.ERROR}, set(), id="failed"),
        pytest.param(plan_provision, cluster_file(groups=[CONTROL_PLANE], prune=True), {}, OTHERS, id="prune"),
        pytest.param(plan_absent_groups, workers_only(), {}, OTHERS, id="absent"),
        pytest.param(plan_roll, file_of(user_data="#cloud-config"), {}, OTHERS, id="roll"),
        pytest.param(plan_teardown, TeardownOptions(cluster="shop"), {}, {*OTHERS, "shop-cp-1"}, id="teardown"),
    ],
)
def test_it_is_kept_and_named(provider, planner, want, fields, deleted):
    plan = cloud_with_a_locked_server(provider, **fields).ask(planner, want)

    assert (plan.errors, plan.blockers) == ([], [])
    resources = [change.resource for change in plan.deletions.values()]
    assert {resource.name for resource in resources if isinstance(resource, Server)} == deleted
    changed = [change.resource.mark for change in plan.changes if change.before and change.resource.mark]
    assert [mark for mark in changed if (mark.group, mark.index) == ("workers", 3)] == []
    kept = [kept for kept in plan.kept if isinstance(kept.resource, Server)]
    assert [(entry.resource.name, entry.reason) for entry in kept] == [(LOCKED, "it is locked in the cloud")]
    assert any(line.startswith(f"{LOCKED} is locked") for line in plan.warnings)


@pytest.mark.parametrize("option", ["delete", "replace"])
def test_naming_it_is_refused(option):
    want = replace(group_options(file_of()), **{option: (LOCKED,)})
    (error,) = cloud_with_a_locked_server("openstack").ask(plan_groups, want).errors
    assert f"{LOCKED}': it is locked in the cloud" in str(error)


def test_an_unchanged_run_does_not_mention_it():
    plan = cloud_with_a_locked_server("scaleway").ask(plan_provision, file_of())
    assert (plan.changes, plan.kept) == ([], [])
