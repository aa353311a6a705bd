"""What the audit's two commands would delete."""

import shlex

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.audit.report import audit_report
from ansible_collections.slipway.cloud.plugins.module_utils.cluster.costs.price_list import PriceList
from ansible_collections.slipway.cloud.plugins.module_utils.model.marks import Mark
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import Volume
from ansible_collections.slipway.cloud.plugins.module_utils.options.connection import Connection
from ansible_collections.slipway.cloud.plugins.module_utils.teardown.decision_tags import KEEP, decision_tag
from tests.support.leftovers_world import World


def test_only_the_purge_takes_what_may_have_been_kept_on_purpose():
    world, text = World("openstack"), "Floating IP for Kubernetes external service default/web from cluster prod"
    world.network("prod")
    marks = {"metadata": {"cinder.csi.openstack.org/cluster": "prod"}}
    disk = world.add(Volume, size_gb=5, description="Created by OpenStack Cinder CSI driver", raw=marks)
    loose = world.address(None, description=text)
    wanted = world.address(None, description=text, tags=frozenset([decision_tag("prod", KEEP)]))

    (dead,) = audit_report(world.account(), PriceList(), "", Connection(provider="openstack"))["leftovers"]

    assert {resource["id"] for resource in dead["resources"] if not resource["removed_by_command"]} == {
        disk.id,
        loose.id,
        wanted.id,
    }
    assert {resource["id"] for resource in dead["resources"] if resource["removed_by_purge"]} == {disk.id, loose.id}
    variables = ["-e", "slipway_provider=openstack", "-e", "slipway_cluster=prod", "-e", "slipway_confirm=prod"]
    assert shlex.split(dead["command"])[2:] == ["-i", "localhost,", *variables]
    named = [word in dead["purge_command"] for word in ("delete_data_volumes=true", loose.address, wanted.address)]
    assert named == [True, True, False]


@pytest.mark.parametrize("by_keyword", [False, True])
def test_both_commands_keep_what_the_keep_list_has(by_keyword):
    world, text = World("openstack"), "Floating IP for Kubernetes external service default/web from cluster prod"
    world.network("prod")
    etcd = world.add(Volume, size_gb=5, mark=Mark("prod", "volume", "cp", 1, "etcd"))
    loose = world.address(None, description=text)
    keep = ("group_volumes", "floating_ips") if by_keyword else (etcd.id, loose.address)

    (dead,) = audit_report(world.account(), PriceList(), "", Connection(provider="openstack"), keep)["leftovers"]

    deleted = {found["id"] for found in dead["resources"] if found["removed_by_command"] or found["removed_by_purge"]}
    assert deleted
    assert deleted.isdisjoint({etcd.id, loose.id})
    assert (shlex.split(dead["command"])[-1], dead["purge_command"]) == (f"slipway_keep={','.join(keep)}", None)
