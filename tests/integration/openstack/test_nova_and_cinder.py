"""What differs between installations of Nova and Cinder: microversions, policies and soft delete."""

import pytest

from tests.sandbox import faults
from tests.support import flows
from tests.support.cloud import only
from tests.support.profiles import _soft_delete

FORBIDDEN = faults.reply(403, {"forbidden": {"code": 403, "message": "Policy doesn't allow it to be performed."}})


def file_with(cloud, size_gb=1, **keys):
    group = cloud.group("cp", "control_plane", volumes=[{"name": "etcd", "size_gb": size_gb}], **keys)
    return cloud.cluster_file(groups=[group], api={"load_balancer": False, "public": False})


def change_group(cloud, file, **options):
    return cloud.module("instance_group", cluster="shop", groups=file["slipway_groups"], **options)


def microversions(requests):
    return {request.headers.get("openstack-api-version") for request in requests} - {None}


def test_a_server_on_a_cloud_with_soft_delete(openstack, subtests):
    openstack.env["OS_COMPUTE_API_VERSION"] = "2.1"  # many openrc files have it, and it is too old for tags
    soft_deleted = _soft_delete.apply(openstack)
    with subtests.test("the microversions are fixed"), openstack.recording() as seen:
        flows.provision(openstack, file_with(openstack, tags=["a b?#%41"]))
        assert microversions(seen.writes) == {"compute 2.52", "volume 3.0"}
    first = only(openstack.servers())

    with subtests.test("only the growth of an attached volume needs 3.42"), openstack.recording() as seen:
        file = file_with(openstack, size_gb=2, tags=["c d?#%42"])
        change_group(openstack, file)
        assert only(openstack.volumes())["size_gb"] == 2
        later = [request for request in seen.writes if microversions([request]) == {"volume 3.42"}]
        assert [list(request.json()) for request in later] == [["os-extend"]]
    with subtests.test("a tag may have characters that mean something in a URL"):
        assert [tag for tag in only(openstack.list("server"))["tags"] if " " in tag] == ["c d?#%42"]

    with subtests.test("a replacement gets the port and the volume"):
        change_group(openstack, file, replace=["shop-cp-1"], shrink_control_plane=True)
        second = only(openstack.servers())
        assert (soft_deleted, second["private_ip"]) == ({first["id"]}, first["private_ip"])
        assert only(openstack.volumes())["attached_to"] == second["id"] != first["id"]
    with subtests.test("teardown leaves nothing"):
        flows.teardown(openstack, delete_data_volumes=True)
        assert (len(soft_deleted), openstack.snapshot()) == (2, {})


@pytest.mark.soak
def test_soft_delete_without_the_right_to_force_it_is_explained(openstack):
    flows.provision(openstack, file_with(openstack))
    _soft_delete.apply(openstack)
    openstack.proxy.add(
        lambda request, proceed: FORBIDDEN(request, proceed) if "forceDelete" in request.json() else proceed(),
        service="nova",
        path="/action$",
    )
    message = openstack.module_fails("cluster_teardown", cluster="shop", confirm="shop")["msg"]
    assert "Nova keeps it as soft-deleted" in message


def test_quotas_that_are_forbidden_do_not_stop_the_plan(openstack):
    rules = [
        openstack.proxy.add(FORBIDDEN, service=service, path=path)
        for service, path in (
            ("nova", "/limits"),
            ("cinder", "/limits"),
            ("neutron", "/quotas"),
            ("octavia", "/quotas"),
        )
    ]
    assert flows.plan(openstack, file_with(openstack) | {"slipway_api": {}})["changed"]
    assert all(rule.fired for rule in rules)
