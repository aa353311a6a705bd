"""Lost replies, runs that are cut short, and a cloud that says no."""

import pytest

from tests.sandbox import faults
from tests.support.flows import provision, refused, teardown


def lose_the_first_reply_to_every_write(cloud):
    """Returns the requests that it strikes."""
    struck, lose = set(), faults.lose_reply()

    def fault(request, proceed):
        key = (request.method, request.path, request.body)
        if key in struck:
            return proceed()
        struck.add(key)
        return lose(request, proceed)

    cloud.proxy.add(fault, is_write=True)
    return struck


def test_no_lost_reply_doubles_or_leaks_anything(make_cloud):
    calm, stormy = make_cloud("scaleway"), make_cloud("scaleway")
    group = calm.group("cp", "control_plane", volumes=[{"name": "etcd", "size_gb": 10}], user_data="#cloud-config\n")
    api = {"allowed_cidrs": ["198.51.100.0/24"], "dns_name": "api.example.com", "dns_zone": "example.com"}
    file = calm.cluster_file(groups=[group], api=api)
    stormy.env["SLIPWAY_PACE"] = "0.01"
    struck = lose_the_first_reply_to_every_write(stormy)
    provision(calm, file)
    provision(stormy, file)
    assert stormy.shape() == calm.shape()
    assert {path.rpartition("/")[2] for method, path, _body in struck if method == "POST"} == {
        *("vpcs", "private-networks", "security_groups", "placement_groups", "ips", "volumes", "servers"),
        *("private_nics", "action", "lbs", "attach-private-network", "backends", "frontends"),
    }
    teardown(stormy)
    assert stormy.snapshot() == {}


@pytest.mark.parametrize(
    ("method", "path", "replaced"),
    [
        pytest.param("PATCH", "^/block/", True, id="root-disk-untagged"),
        pytest.param("PATCH", "/user_data/", True, id="no-user-data"),
        pytest.param("POST", "/private_nics$", True, id="no-network"),
        pytest.param("PATCH", "/servers/[^/]+$", True, id="not-declared-whole"),
        pytest.param("POST", "/action$", False, id="not-started"),
    ],
)
def test_a_server_that_was_cut_short_is_replaced_or_started(scaleway, method, path, replaced):
    scaleway.module("network", cluster="shop")
    options = {"cluster": "shop", "groups": [scaleway.group("cp", "control_plane", user_data="#cloud-config\n")]}
    scaleway.proxy.add(faults.reply(403), method=method, path=path)
    scaleway.module_fails("instance_group", **options)
    scaleway.proxy.clear()
    (half,) = scaleway.servers()
    scaleway.module("instance_group", **options)
    (whole,) = scaleway.servers()
    assert (whole["id"] != half["id"], whole["status"], whole["public_ip"]) == (replaced, "active", half["public_ip"])
    assert whole["private_ip"]
    assert scaleway.user_data(whole) == {"cloud-init": "#cloud-config\n"}
    assert [volume["attached_to"] for volume in scaleway.volumes()] == [whole["id"]]


def test_stock_quota_and_a_failed_start_are_explained_and_the_next_run_repairs(scaleway):
    scaleway.module("network", cluster="shop")
    settings, options = scaleway.simulator.settings, {"cluster": "shop", "groups": [scaleway.group(count=2)]}
    settings.out_of_stock = {f"fr-par-1/{scaleway.size}"}
    assert f"{scaleway.size} is out of stock in fr-par-1" in refused(scaleway, "instance_group", **options)

    settings.out_of_stock, settings.quotas, settings.failing_server_starts = set(), {"server": 1}, 1
    failure = scaleway.module_fails("instance_group", **options)
    assert "1 of 1 used (HTTP 403). Ask Scaleway for a higher quota" in failure["msg"]
    assert "it did not start, and is stopped" in failure["msg"]

    settings.quotas = {}
    scaleway.module("instance_group", **options)
    assert [server["status"] for server in scaleway.servers()] == ["active", "active"]
    assert (len(scaleway.volumes()), len(scaleway.floating_ips())) == (2, 2)


def test_a_list_that_lags_is_not_taken_for_a_failed_start(scaleway):
    scaleway.module("network", cluster="shop")

    def still_stopped(document):
        for server in document["servers"]:
            server["state"] = "stopped"

    rule = scaleway.proxy.add(faults.rewrite(still_stopped), method="GET", path=r"fr-par-1/servers\?", times=3)
    scaleway.module("instance_group", cluster="shop", groups=[scaleway.group()])
    assert (rule.fired, [server["status"] for server in scaleway.servers()]) == (3, ["active"])


def test_the_wait_for_a_shutdown_is_bounded(scaleway):
    scaleway.module("network", cluster="shop")
    scaleway.module("instance_group", cluster="shop", groups=[scaleway.group()])
    scaleway.env["SLIPWAY_PACE"] = "0.01"
    rule = scaleway.proxy.add(faults.reply(202, {"task": {}}), method="POST", path="/action$", times=1)
    result = scaleway.module("instance_group", cluster="shop", groups=[scaleway.group(count=0)])
    assert (rule.fired, scaleway.servers(), scaleway.volumes()) == (1, [], [])
    assert "shop-workers-1 did not shut down within 180 s." in result["warnings"]
