"""A cloud with Nova at /v2, an old Cinder, a dead Octavia and soft delete."""

from tests.support import flows
from tests.support.cloud import only
from tests.support.profiles import old_private


def test_a_server_with_a_volume_is_built_and_removed(openstack):
    cloud = openstack
    old_private.apply(cloud)
    cloud.env["SLIPWAY_PACE"] = "0.1"  # a task that lists load balancers makes five attempts
    message = flows.refused(cloud, "cluster_plan", cluster_file=cloud.cluster_file())
    assert "no answer" in message
    assert "set slipway_api.load_balancer: false" in message

    flows.provision(cloud, old_private.cluster_file(cloud, workers=0))
    server = only(cloud.list("server"))
    assert only(cloud.list("server_group"))["members"] == [server["id"]]
    assert only(cloud.volumes())["attached_to"] == server["id"]

    result = cloud.module("cluster_teardown", cluster="shop", confirm="shop")
    assert "Load balancers: they cannot be listed" in " ".join(result["warnings"])
    assert cloud.snapshot() == {}
