"""Scaling, and single members by name, against the clouds and a real Kubernetes API server."""

import json
import socket
from pathlib import Path

import pytest

from tests.sandbox import faults
from tests.support import flows
from tests.support.cloud import only

DISK = [{"name": "data", "size_gb": 1}]


def workers(cluster, **settings):
    return {"cluster": "shop", "kubeconfig": cluster.kube.kubeconfig, "groups": [cluster.cloud.group(**settings)]}


@pytest.mark.soak_on("openstack", "scaleway")
def test_ten_to_three_to_ten_leaks_nothing(each_cloud, start):
    groups = [each_cloud.group("cp", "control_plane"), each_cloud.group(count=10, public_ip=True, volumes=DISK)]
    cluster = start(each_cloud, groups=groups)
    before, addresses = cluster.census(), len(each_cloud.floating_ips())

    def disks():
        return {one["id"]: one["attached_to"] for one in each_cloud.volumes() if one["name"].endswith("-data")}

    kept = disks()
    cluster.add_pod("moves", "shop-workers-9")
    cluster.add_pod("stays", "shop-workers-1")
    cluster.set_ready("shop-workers-2", False)
    cluster.change(count=3)
    assert len(flows.plan(each_cloud, cluster.file)["kept"]) == 7

    cluster.provision()

    assert list(cluster.members()) == ["shop-workers-1", "shop-workers-3", "shop-workers-4"]
    assert (cluster.pods(), sum(map(bool, disks().values()))) == (["stays"], 3)
    assert len(each_cloud.floating_ips()) == max(addresses - 7, 0)
    cluster.assert_settled()
    cluster.change(count=10)
    cluster.provision()
    cluster.assert_settled()
    assert (cluster.census(), disks().keys(), all(disks().values())) == (before, kept.keys(), True)


@pytest.mark.soak_on("digitalocean")
def test_a_scale_down_cut_off_at_any_write_resumes(simulated, start):
    cluster = start(simulated, workers=1)
    before, staying = cluster.census(), cluster.members()
    for writes in range(20):
        simulated.module("instance_group", **workers(cluster, count=2))
        cluster.register()
        cut = simulated.proxy.add(faults.reply(400, {"message": "cut off"}), is_write=True, skip=writes)
        cluster.attempt("instance_group", **workers(cluster, count=1))
        simulated.proxy.clear()
        cluster.provision()
        assert (cluster.members(), cluster.census()) == (staying, before), f"after {writes} writes"
        cluster.assert_settled()
        if not cut.fired:
            break
    assert 2 <= writes < 19


@pytest.mark.soak_on("scaleway")
def test_members_leave_the_balancer_and_are_drained_before_they_go(simulated, start):
    cluster = start(simulated, workers=4)
    targets = {"groups": ["workers"]}
    simulated.module("load_balancer", cluster="shop", name="web", listeners=[{"port": 80}], targets=targets)
    cluster.add_guarded_pod("shop-workers-4")
    two = sorted(simulated.server(f"shop-workers-{number}")["private_ip"] for number in (1, 2))

    failed = simulated.module_fails("instance_group", **workers(cluster, count=2), drain_timeout=1)

    assert "keep-ledger" in failed["msg"]
    assert (simulated.server("shop-workers-4")["status"], simulated.balancer("web")["backends"]) == ("active", two)
    cluster.lift_budget()
    flows.converge(simulated, "instance_group", **workers(cluster, count=2))
    assert (list(cluster.members()), cluster.pods()) == (["shop-workers-1", "shop-workers-2"], [])
    assert sorted(cluster.nodes()) == ["shop-cp-1", "shop-workers-1", "shop-workers-2"]


def test_a_pod_whose_namespace_is_being_deleted_is_waited_for(digitalocean, start):
    cluster = start(digitalocean)
    core, spec = cluster.kube.core, {"nodeName": "shop-workers-1", "containers": [{"name": "app", "image": "app"}]}
    core.create_namespace({"metadata": {"name": "ending"}})
    core.create_namespaced_pod("ending", {"metadata": {"name": "last"}, "spec": spec})
    core.delete_namespace("ending")
    failed = digitalocean.module_fails("instance_group", **workers(cluster, count=0), drain_timeout=1)
    assert "held by pod ending/last (its namespace is being deleted)" in failed["msg"]
    core.delete_namespaced_pod("last", "ending", grace_period_seconds=0)
    digitalocean.module("instance_group", **workers(cluster, count=0))
    assert cluster.members() == {}


@pytest.mark.soak_on("openstack", "digitalocean")
def test_single_members_are_replaced_detached_and_deleted(each_cloud, start):
    groups = [each_cloud.group("cp", "control_plane", 2), each_cloud.group(count=3, volumes=DISK)]
    cluster = start(each_cloud, groups=groups)
    given = {"cluster": "shop", "kubeconfig": cluster.kube.kubeconfig, "ssh_public_key": each_cloud.public_key}
    old = cluster.members() | cluster.members("cp")
    address = each_cloud.balancer("shop-api")["address"]
    cluster.add_pod("web", "shop-workers-1")

    replaced = [old["shop-workers-1"], "shop-cp-2"]
    each_cloud.module("instance_group", **given, groups=[groups[0], each_cloud.group(count=3)], replace=replaced)
    new = cluster.members() | cluster.members("cp")
    assert {name for name in old if new[name] != old[name]} == {"shop-workers-1", "shop-cp-2"}
    assert only(each_cloud.volumes(), name="shop-workers-1-data")["attached_to"] == new["shop-workers-1"]
    assert (cluster.pods(), each_cloud.balancer("shop-api")["address"]) == ([], address)
    cluster.assert_settled()

    result = flows.converge(each_cloud, "instance_group", **given, detach="shop-workers-2", delete="shop-workers-3")
    assert [one["name"] for one in only(result["unmatched"], name="workers")["members"]] == ["shop-workers-1"]
    assert (each_cloud.server("shop-workers-2")["status"], cluster.cordoned()) == ("active", [])
    assert "shop-workers-3" not in cluster.members() | cluster.nodes()
    cluster.provision()
    assert list(cluster.members()) == [f"shop-workers-{number}" for number in (1, 2, 3, 4)]
    flows.teardown(each_cloud)
    assert each_cloud.snapshot() == {}


def test_one_of_two_duplicates_is_deleted_by_id(digitalocean, start):
    cluster = start(digitalocean)
    first = only(digitalocean.list("server"), name="shop-workers-1")
    twin = {key: first[key] for key in ("name", "tags", "vpc_uuid")}
    twin |= {"region": digitalocean.region, "size": digitalocean.size, "image": digitalocean.image}
    twin_id = digitalocean.api.post("/droplets", twin)["droplet"]["id"]
    given = {"cluster": "shop", "kubeconfig": cluster.kube.kubeconfig}
    assert str(twin_id) in flows.refused(digitalocean, "instance_group", **given, delete="shop-workers-1")
    digitalocean.module("instance_group", **given, delete=twin_id)
    assert cluster.members() == {"shop-workers-1": first["id"]}
    cluster.assert_settled()


@pytest.mark.soak_on("scaleway")
def test_a_group_taken_out_of_the_file_goes_only_when_pruned(simulated, start):
    groups = [simulated.group("cp", "control_plane"), simulated.group("a"), simulated.group("b", count=2)]
    cluster = start(simulated, groups=groups)
    groups.pop()
    assert [one["name"] for one in flows.plan(simulated, cluster.file)["kept"]] == ["shop-b-1", "shop-b-2"]
    assert cluster.provision() == []
    cluster.file["slipway_prune"] = True
    cluster.provision()
    assert [server["name"] for server in simulated.servers()] == ["shop-a-1", "shop-cp-1"]
    cluster.assert_settled()
    options = {"cluster": "shop", "kubeconfig": cluster.kube.kubeconfig, "groups": [{"name": "a"}], "state": "absent"}
    flows.converge(simulated, "instance_group", **options)
    assert [server["name"] for server in simulated.servers()] == list(cluster.nodes()) == ["shop-cp-1"]


def test_the_control_plane_shrinks_only_on_request_and_never_to_nothing(digitalocean, start):
    cluster = start(digitalocean, control_plane=3, workers=0)
    given = {"cluster": "shop", "kubeconfig": cluster.kube.kubeconfig}
    both = {**given, "shrink_control_plane": True}
    cp = digitalocean.group("cp", "control_plane", 3)
    for options, words in [
        ({**given, "groups": [{"name": "cp", "count": 2}]}, "shrink_control_plane"),
        ({**given, "delete": "shop-cp-1"}, "shrink_control_plane"),
        ({**given, "detach": "shop-cp-1"}, "shrink_control_plane"),
        ({**given, "groups": [cp], "replace": "shop-cp-1, shop-cp-2"}, "one at a time"),
        ({**given, "groups": [cp], "replace": "shop-cp-9"}, "not a member"),
        ({**given, "replace": "shop-cp-1"}, "List group cp"),
        ({**both, "groups": [{"name": "cp"}], "state": "absent"}, "without a running member"),
    ]:
        assert words in flows.refused(digitalocean, "instance_group", **options)
    cluster.set_ready("shop-cp-2", False)
    assert "shop-cp-2 is not Ready" in flows.refused(digitalocean, "instance_group", **both, delete="shop-cp-1")
    flows.converge(digitalocean, "instance_group", **both, groups=[{"name": "cp", "count": 2}])
    cluster.change("cp", count=2)
    assert list(cluster.members("cp")) == ["shop-cp-1", "shop-cp-3"]
    cluster.assert_settled()


def test_a_lone_server_that_is_the_api_does_not_lose_its_address_unasked(digitalocean, start):
    cluster = start(digitalocean, api={"load_balancer": False})
    cluster.change("cp", image=digitalocean.other_image)
    assert "no load balancer" in cluster.refusal(roll_control_plane=True)
    options = {"cluster": "shop", "groups": cluster.file["slipway_groups"], "replace": "shop-cp-1"}
    assert "API's address" in flows.refused(digitalocean, "instance_group", **options)
    digitalocean.delete_server("shop-cp-1")
    assert any("new address" in text for text in flows.plan(digitalocean, cluster.file)["warnings"])


@pytest.mark.parametrize(
    ("same_name", "provider_id", "words"),
    [
        pytest.param(False, "", "none of its Nodes is a member", id="same-private-address"),
        pytest.param(True, "digitalocean://1", "none of its Nodes is a member", id="same-name"),
    ],
)
def test_another_clusters_kubeconfig_is_refused(digitalocean, start, same_name, provider_id, words):
    cluster = start(digitalocean)
    cluster.stop_kubelets()
    cluster.kube.empty()
    name = "shop-workers-1" if same_name else "blog-workers-1"
    cluster.add_node(name, provider_id, digitalocean.server("shop-workers-1")["private_ip"])
    cluster.add_pod("theirs", name)
    assert words in flows.refused(digitalocean, "instance_group", **workers(cluster, count=0))
    cluster.change(image=digitalocean.other_image)
    assert words in cluster.refusal()
    assert (cluster.pods(), cluster.cordoned()) == (["theirs"], [])


def test_a_member_without_its_own_node_never_goes_silently(digitalocean, start):
    cluster = start(digitalocean)
    cluster.kube.core.delete_node("shop-workers-1")
    checked = digitalocean.module("instance_group", check=True, **workers(cluster, count=0))
    assert "shop-workers-1 has no Node, so there is nothing to drain." in checked["warnings"]
    cluster.add_node("shop-workers-1", "digitalocean://1", "10.0.0.1")
    assert "digitalocean://1" in flows.refused(digitalocean, "instance_group", **workers(cluster, count=0))


def test_a_kubeconfig_is_opened_only_when_a_member_goes_and_is_never_quoted(digitalocean, kube):
    flows.provision(digitalocean, digitalocean.cluster_file(kubeconfig="not-yet-written"))
    content = Path(kube.kubeconfig).read_text()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for kubeconfig, words in [
            (f"users: token: {kube.token}", "neither an existing file"),
            (f"users:\n- token: {kube.token}: [", "cannot be used"),
            ({"users": [{"token": kube.token}]}, "cannot be used"),
            (content.replace(kube.token, kube.token + "x"), "HTTP 401"),
            (content.replace(kube.token, kube.token + "\\nx"), "malformed"),
            (content.replace(kube.url, f"https://127.0.0.1:{closed.getsockname()[1]}"), "no answer"),
            (json.loads(content), "none of its Nodes"),
        ]:
            options = {"cluster": "shop", "kubeconfig": kubeconfig, "delete": "shop-workers-1"}
            result = digitalocean.module_fails("instance_group", **options)
            assert words in result["msg"]
            assert kube.token not in json.dumps(result)
    assert digitalocean.server("shop-workers-1")["status"] == "active"
