"""The adapters tell which volumes are deleted together with their server."""

import pytest

from tests.support.cloud import only
from tests.support.flows import provision, refused, teardown
from tests.support.leftovers_flow import ids


def build(cloud):
    group = cloud.group("cp", "control_plane", root_volume_gb=20, volumes=[{"name": "etcd", "size_gb": 1}])
    provision(cloud, cloud.cluster_file(groups=[group], api={"load_balancer": False}))
    return only(cloud.volumes(), size_gb=20)["id"], only(cloud.volumes(), size_gb=1)["id"]


def test_a_root_volume_that_has_no_tags_yet_goes_with_its_server(scaleway):
    root, data = build(scaleway)
    scaleway.api.patch(f"/block/v1/zones/{scaleway.zone}/volumes/{root}", {"tags": []})

    message = refused(scaleway, "cluster_teardown", cluster="shop", confirm="shop", keep=[root])
    assert "is the root disk of shop-cp-1" in message
    teardown(scaleway, keep=[data])

    assert ids(scaleway.volumes()) == {data}


@pytest.mark.soak
def test_a_bootable_data_volume_does_not_go_with_its_server(openstack):
    root, data = build(openstack)
    openstack.http["cinder"].post(f"/volumes/{data}/action", {"os-set_bootable": {"bootable": True}})

    message = refused(openstack, "cluster_teardown", cluster="shop", confirm="shop", keep=[root])
    assert "is the root disk of shop-cp-1" in message
    teardown(openstack, keep=[data])

    assert ids(openstack.volumes()) == {data}
