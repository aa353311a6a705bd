"""A keep entry that would not keep what the user meant stops the run."""

import pytest

from tests.support import flows
from tests.support.leftovers import plant_balancer, plant_data_volume


def with_etcd_disk(cloud, **more):
    group = cloud.group("cp", "control_plane", volumes=[{"name": "etcd", "size_gb": 10}], **more)
    return cloud.cluster_file(groups=[group], api={"load_balancer": False}, confirm="shop")


def test_a_misspelt_entry_stops_teardown_and_gives_the_nearest_name(digitalocean):
    cloud = digitalocean
    file = with_etcd_disk(cloud)
    flows.provision(cloud, file)
    with cloud.recording() as seen:
        run = cloud.playbook("teardown", file, args=["-e", "slipway_keep=shop-cp1-etcd"])
    assert (run.rc, seen.writes) == (2, [])
    assert run.result["msg"].startswith("slipway_keep: 'shop-cp1-etcd' is not the id, name or address of anything")
    assert "Similar names: shop-cp-1-etcd" in run.result["msg"]


@pytest.mark.soak_on("openstack")
def test_every_module_that_takes_a_keep_list_refuses_it_only_when_it_would_delete(cloud):
    flows.provision(cloud, with_etcd_disk(cloud))
    calls = {
        "lb_cleanup": {"force": True},
        "volume_cleanup": {"delete_data_volumes": True},
    }
    for module, options in calls.items():
        result = cloud.module(module, cluster="shop", keep=["shop-cp1-etcd"], **options)
        assert any("Similar names: shop-cp-1-etcd" in warning for warning in result["warnings"])
    plant_balancer(cloud, "shop", exact=True)
    plant_data_volume(cloud, "shop")
    for module, options in {**calls, "cluster_teardown": {"confirm": "shop"}}.items():
        message = flows.refused(cloud, module, cluster="shop", keep=["shop-cp1-etcd"], **options)
        assert "Similar names: shop-cp-1-etcd" in message

    flows.teardown(cloud, keep=["shop-cp-1-etcd"], delete_data_volumes=True)
    assert ([volume["name"] for volume in cloud.volumes()], cloud.servers()) == (["shop-cp-1-etcd"], [])


@pytest.mark.parametrize("provider", [pytest.param("openstack", marks=pytest.mark.soak), "scaleway"])
def test_a_root_disk_on_the_keep_list_is_not_deleted_with_its_server(make_cloud, provider):
    cloud = make_cloud(provider)
    flows.provision(cloud, with_etcd_disk(cloud, root_volume_gb=20))
    (root,) = [volume for volume in cloud.volumes() if volume["size_gb"] == 20]
    message = flows.refused(cloud, "cluster_teardown", cluster="shop", confirm="shop", keep=[root["id"]])
    assert "is the root disk of shop-cp-1" in message
