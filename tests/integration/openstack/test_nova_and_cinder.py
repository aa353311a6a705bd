"""What differs between installations of Nova and Cinder: microversions, policies and soft delete."""

import json
from dataclasses import replace

import pytest

from tests.sandbox import faults
from tests.support import flows
from tests.support.cloud import only, wait_until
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
        writes = [request for request in seen.writes if "keypairs" not in request.path]  # any version has those
        assert microversions(writes) == {"compute 2.52", "volume 3.0"}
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


@pytest.mark.soak
def test_a_server_that_was_soft_deleted_earlier_stops_provisioning_but_not_teardown(openstack):
    file = file_with(openstack, root_volume_gb=20)
    flows.provision(openstack, file)
    server = only(openstack.servers())
    _soft_delete.apply(openstack).add(server["id"])
    message = flows.refused(openstack, "cluster_plan", cluster_file=file)
    assert server["id"] in message
    assert "Restore it, or force its deletion" in message
    flows.teardown(openstack, delete_data_volumes=True)
    assert openstack.snapshot() == {}


@pytest.mark.soak
def test_an_old_cinder_grows_a_volume_only_while_its_server_is_replaced(openstack):
    def refuse_newer(request, proceed):
        return faults.reply(406)(request, proceed) if microversions([request]) - {"volume 3.0"} else proceed()

    def versions(request, proceed):
        reply = proceed()  # the list of versions has the status 300, which `faults.rewrite` leaves alone
        document = json.loads(reply.body)
        for version in document.get("versions", ()):  # a refused request has none
            version["version"] = "3.27"
        return replace(reply, body=json.dumps(document).encode())

    stated = openstack.proxy.add(versions, service="cinder", path=r"^/(v3/?)?$")
    openstack.proxy.add(refuse_newer, service="cinder")
    flows.provision(openstack, file_with(openstack))
    larger = file_with(openstack, size_gb=2)
    assert "too old to grow an attached volume" in flows.refused(openstack, "cluster_plan", cluster_file=larger)

    openstack.proxy.remove(stated)
    message = openstack.module_fails("instance_group", cluster="shop", groups=larger["slipway_groups"])["msg"]
    assert "Set size_gb back to 1" in message
    change_group(openstack, larger, replace=["shop-cp-1"], shrink_control_plane=True)
    assert only(openstack.volumes(), attached_to=only(openstack.servers())["id"])["size_gb"] == 2


def test_further_addresses_do_not_change_a_members_own(openstack, subtests):
    file = openstack.cluster_file(workers=0, api={"load_balancer": False, "public": False})
    flows.provision(openstack, file)
    server = only(openstack.servers())

    def add_addresses(document):
        """Nova's list follows Neutron only after a delay, so the proxy adds them. They come before the own one."""
        for item in document["servers"]:
            further = [{"addr": address, "OS-EXT-IPS:type": "fixed"} for address in ("fd00::5", "10.250.0.5")]
            item["addresses"] = {"a-storage-network": further, **item["addresses"]}

    def assert_unchanged():
        planned = flows.plan(openstack, file)
        member = only(only(planned["instance_groups"])["members"])
        assert (planned["plan"], member["private_ip"]) == ([], server["private_ip"])

    openstack.proxy.add(faults.rewrite(add_addresses), service="nova", method="GET", path="/servers/detail")
    with subtests.test("a server with a record of its address"):
        assert_unchanged()
    with subtests.test("a server of release 0.1.0, which has none"):
        openstack.http["nova"].delete(f"/servers/{server['id']}/metadata/slipway-address")
        assert_unchanged()


@pytest.mark.soak
def test_a_locked_server_is_neither_changed_nor_deleted(openstack):
    file = file_with(openstack)
    flows.provision(openstack, file)
    nova, path = openstack.http["nova"], f"/servers/{only(openstack.servers())['id']}/action"
    nova.post(path, {"os-stop": None})
    wait_until(lambda: only(openstack.servers())["status"] == "stopped", "the server to stop")
    nova.post(path, {"lock": None})
    openstack.cleanup.callback(nova.post, path, {"unlock": None})

    for change in ({}, {"ssh_user": "debian"}):  # the first starts it, and the second also changes its metadata
        options = {"cluster": "shop", "groups": file["slipway_groups"], "timeout": 60, **change}
        assert "Unlock it" in openstack.module_fails("instance_group", **options)["msg"]
    kept = openstack.module("cluster_teardown", cluster="shop", confirm="shop")["kept"]
    assert "locked" in only(kept, kind="server")["reason"]
    assert openstack.server_names() == ["shop-cp-1"]


@pytest.mark.soak
def test_refusals_that_concern_a_volume_say_what_to_do(openstack, subtests):
    with subtests.test("Nova attaches no volume across zones"):
        text = "Server and volumes are not in the same availability zone. Server is in: b. Volumes are in: nova"
        refusal = faults.reply(400, {"badRequest": {"code": 400, "message": text}})
        openstack.proxy.add(refusal, service="nova", method="POST", path="/servers$")
        with pytest.raises(AssertionError, match="List only zones that Cinder has too"):
            flows.provision(openstack, file_with(openstack))
    with subtests.test("a volume has a snapshot"):
        snapshot = {"name": "nightly", "volume_id": only(openstack.volumes())["id"]}
        openstack.http["cinder"].post("/snapshots", {"snapshot": snapshot})
        options = {"cluster": "shop", "confirm": "shop", "delete_data_volumes": True, "timeout": 60}
        message = openstack.module_fails("cluster_teardown", **options)["msg"]
        assert "it has snapshots, which slipway never deletes: nightly" in message


def test_a_key_pair_is_created_after_a_503_for_the_first_attempt(openstack):
    outage = openstack.proxy.add(faults.server_error(503), method="POST", path="/os-keypairs", times=1)

    flows.provision(openstack, openstack.cluster_file(workers=0, api={"load_balancer": False}))

    assert outage.fired
    assert len(openstack.list("key_pair")) == 1


def test_a_server_group_with_an_empty_id_stops_a_teardown(openstack):
    openstack.proxy.add(faults.reply(200, {"server_groups": [{"id": "", "name": "web"}]}), path="/os-server-groups")

    result = openstack.module_fails("cluster_teardown", check=True, cluster="shop", confirm="shop")

    assert "listed web without its id" in result["msg"]
