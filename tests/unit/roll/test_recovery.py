"""The next plan repairs what a failed or interrupted run left behind."""

from dataclasses import replace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine.plan import Action
from ansible_collections.slipway.cloud.plugins.module_utils.kubernetes.model import ApiServer, Node
from ansible_collections.slipway.cloud.plugins.module_utils.model.errors import CloudError
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import Port, Server, Status, Volume
from ansible_collections.slipway.cloud.plugins.module_utils.options.roll_step import RollStep
from ansible_collections.slipway.cloud.plugins.module_utils.provision.plan import plan_provision
from ansible_collections.slipway.cloud.plugins.module_utils.provision.step_options import group_options
from ansible_collections.slipway.cloud.plugins.module_utils.resources.instance_group.plan import plan_groups
from ansible_collections.slipway.cloud.plugins.module_utils.roll.step import plan_roll_step
from tests.unit.in_memory_cloud import InMemoryCloud, cluster_file


def file_of(count, **keys):
    group = {"name": "cp", "role": "control_plane", "size": "small", "image": "ubuntu", "count": count}
    return cluster_file(groups=[{**group, "volumes": [{"name": "etcd", "size_gb": 1}]}], **keys)


def built(count):
    cloud = InMemoryCloud("openstack")
    cloud.apply(cloud.ask(plan_provision, file_of(count)))
    return cloud


def numbered(cloud, kind, number):
    (found,) = [resource for resource in cloud.all(kind) if resource.mark and resource.mark.index == number]
    return found


def alter(cloud, resource, **fields):
    cloud.resources[cloud.resources.index(resource)] = replace(resource, **fields)


def test_a_member_lost_half_way_gets_its_own_volume_and_not_one_from_an_earlier_scale_down():
    cloud = built(3)
    for kind, number in ((Server, 1), (Port, 1), (Server, 3)):
        cloud.resources.remove(numbered(cloud, kind, number))
    plan = cloud.ask(plan_groups, group_options(file_of(2)))
    (new,) = [change.resource for change in plan.changes if change.action is Action.CREATE]
    assert (new.name, new.launch.volume_ids) == ("shop-cp-3", (numbered(cloud, Volume, 3).id,))
    assert new.launch.port_id == numbered(cloud, Port, 3).id


def test_a_volume_that_a_failed_server_keeps_reserved_is_not_waited_for():
    cloud = built(3)
    alter(cloud, numbered(cloud, Server, 2), status=Status.ERROR, has_run=False)
    alter(cloud, numbered(cloud, Volume, 2), status=Status.BUSY, state="reserved")
    plan = cloud.ask(plan_groups, group_options(file_of(3)))
    deletion, creation = [change for change in plan.changes if change.resource.mark.index == 2]
    assert (plan.busy, plan.errors, creation.needs) == ([], [], (deletion,))
    assert creation.resource.launch.volume_ids == (numbered(cloud, Volume, 2).id,)


def test_a_drained_control_plane_member_stays_if_another_has_failed_since():
    cloud = built(3)
    cloud.resources.append(ApiServer(name="api"))
    for server in cloud.all(Server):
        ready = server.name != "shop-cp-3"
        cloud.resources.append(Node(name=server.name, id=server.name, provider_id=f"c://{server.id}", ready=ready))
    step = RollStep("cp", delete=(numbered(cloud, Server, 1).id,))
    with pytest.raises(CloudError, match="no control-plane server is removed while shop-cp-3 is not Ready"):
        cloud.ask(plan_roll_step, group_options(file_of(3, kubeconfig="given")), step)
