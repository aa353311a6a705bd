"""On each kind of OpenStack cloud, the recommended file is built, left alone, scaled, audited and removed."""

import pytest

from tests.support import flows, profiles


@pytest.mark.soak
@pytest.mark.parametrize("name", profiles.NAMES)
def test_the_life_cycle(openstack, name):
    cloud, profile = openstack, profiles.load(name)
    profile.apply(cloud)
    before = cloud.snapshot()
    file = profile.cluster_file(cloud)
    flows.provision(cloud, file)
    assert [server["name"] for server in cloud.servers()] == ["shop-cp-1", "shop-workers-1"]
    assert flows.plan(cloud, file)["plan"] == []
    assert [cluster["name"] for cluster in cloud.module("cluster_info")["clusters"]] == ["shop"]

    flows.provision(cloud, profile.cluster_file(cloud, workers=0))
    assert cloud.server_names() == ["shop-cp-1"]
    flows.teardown(cloud, delete_data_volumes=True)
    assert cloud.snapshot() == before
