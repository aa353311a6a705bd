"""Drains with another cluster's kubeconfig or with none, and pods that a drain cannot simply move."""

import json
import threading
from contextlib import contextmanager
from itertools import count

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.kubernetes import parse
from ansible_collections.slipway.cloud.plugins.module_utils.kubernetes.match_nodes import match_nodes
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import Server
from tests.integration.inputs.kubeconfigs import kubeconfig
from tests.integration.scale_and_roll.running_cluster import Cluster, conditions
from tests.support import flows
from tests.support.cloud import only
from tests.support.leftovers import make_network, plant_balancer
from tests.support.leftovers_flow import ids

WORKER = "shop-workers-1"
OUR_ID, OTHER_ID = "11111111-aaaa-4aaa-8aaa-111111111111", "22222222-bbbb-4bbb-8bbb-222222222222"
CSI = "csi.volume.kubernetes.io/nodeid"


@pytest.fixture
def cluster(digitalocean, kube):
    """Its Nodes are registered once, and no kubelet runs."""
    made = Cluster(digitalocean, kube, digitalocean.cluster_file(kubeconfig=kube.kubeconfig))
    made.provision()
    made.register()
    return made


def no_workers(cluster, **options):
    groups = [cluster.cloud.group(count=0)]
    return {"cluster": "shop", "kubeconfig": cluster.kube.kubeconfig, "groups": groups, **options}


def k3s_node(name, *addresses, ready=True, uuid="", provider_id="", annotations=None):
    listed = [{"type": "InternalIP", "address": address} for address in addresses]
    return {
        "metadata": {"name": name, "annotations": annotations},
        "spec": {"providerID": provider_id or f"k3s://{name}"},
        "status": {**conditions(ready), "addresses": listed, "nodeInfo": {"systemUUID": uuid}},
    }


def owned_by(kind, api_version="apps/v1", controller=True):
    return [{"apiVersion": api_version, "kind": kind, "name": "owner", "uid": "1", "controller": controller}]


def add_pod(kube, name, owners=None, grace_seconds=0, **spec):
    spec |= {"nodeName": WORKER, "terminationGracePeriodSeconds": grace_seconds}
    spec["containers"] = [{"name": "app", "image": "app"}]
    kube.core.create_namespaced_pod("default", {"metadata": {"name": name, "ownerReferences": owners}, "spec": spec})


@contextmanager
def repeatedly(action):
    done = threading.Event()

    def repeat():
        while not done.wait(0.02):
            action()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


# Another cluster's kubeconfig

FIRST = k3s_node("w-1", "10.0.0.1")


@pytest.mark.parametrize(
    ("nodes", "conflict"),
    [
        pytest.param([FIRST], "", id="nothing-disagrees"),
        pytest.param([k3s_node("w-1", "10.0.0.1", "198.51.100.9")], "198.51.100.9", id="another-public-address"),
        pytest.param([k3s_node("w-1", "10.0.0.1", "203.0.113.1")], "", id="its-floating-ip"),
        pytest.param([k3s_node("w-1", "10.0.0.1", "192.168.0.9", "2001:db8::1")], "", id="more-interfaces"),
        pytest.param([k3s_node("w-1", "10.0.0.1", uuid=OTHER_ID)], OTHER_ID, id="another-system-uuid"),
        pytest.param([k3s_node("x", "10.9.9.9", uuid=OUR_ID.upper())], "", id="its-system-uuid"),
        pytest.param([k3s_node("w-2", "10.0.0.2", uuid=OTHER_ID)], "", id="a-uuid-where-servers-have-numbers"),
        pytest.param([k3s_node("w-2", "10.0.0.2", annotations={CSI: '{"a": "77"}'})], "77", id="another-csi-id"),
        pytest.param([k3s_node("x", annotations={CSI: '{"a": "zone/42"}'})], "", id="its-csi-id"),
        pytest.param([FIRST, k3s_node("w-2", "10.0.0.7")], "10.0.0.7", id="the-next-has-another-address"),
        pytest.param([FIRST, k3s_node("w-2", provider_id="x://77")], "77", id="the-next-has-another-provider-id"),
        pytest.param([FIRST, k3s_node("w-2", "10.0.0.7", ready=False)], "", id="the-next-is-left-over"),
        pytest.param([k3s_node("w-1", "10.0.0.1", uuid=OTHER_ID, ready=False)], OTHER_ID, id="none-is-ready"),
        pytest.param(
            [FIRST, k3s_node("w-2", "10.0.0.2", "198.51.100.9", ready=False)],
            "198.51.100.9",
            id="the-next-is-down-and-has-another-public-address",
        ),
        pytest.param([k3s_node("w-1", "203.0.113.1"), k3s_node("w-2", "10.0.0.7")], "", id="proof-outweighs-doubt"),
        pytest.param(
            [k3s_node("w-1", "10.0.0.1", uuid=OTHER_ID, annotations={"slipway.cloud/server-id": OUR_ID})],
            "",
            id="the-operator-says-so",
        ),
    ],
)
def test_a_name_and_a_private_address_prove_nothing_when_another_address_or_id_disagrees(nodes, conflict):
    servers = [Server(name="w-1", id=OUR_ID, private_ip="10.0.0.1"), Server(name="w-2", id="42", private_ip="10.0.0.2")]
    nodes = [
        parse.node({**node, "metadata": {**node["metadata"], "uid": str(uid)}}) for uid, node in enumerate(nodes, 1)
    ]
    joined = match_nodes(servers, nodes, {OUR_ID: "203.0.113.1"})
    assert (joined.proven, bool(joined.nodes), bool(joined.conflict)) == (not conflict, not conflict, bool(conflict))
    assert conflict in joined.conflict


def with_the_kubeconfig_of_another_region(cloud, kube):
    """The Nodes have the names and the private addresses of our servers, but other public addresses."""
    cluster = Cluster(cloud, kube, cloud.cluster_file(kubeconfig=kube.kubeconfig))
    cluster.provision()
    for number, server in enumerate(cloud.servers(), 1):
        kube._request(
            "POST", "/api/v1/nodes", json=k3s_node(server["name"], server["private_ip"], f"198.51.100.{number}")
        )
    cluster.add_pod("theirs", WORKER)
    return cluster


@pytest.mark.soak
def test_the_provision_playbook_stops_on_the_kubeconfig_of_another_region(digitalocean, kube):
    cluster = with_the_kubeconfig_of_another_region(digitalocean, kube)
    cluster.change(count=0)
    with digitalocean.recording() as seen:
        run = digitalocean.playbook("provision", cluster.file)
    assert (run.rc != 0, "has the address 198.51.100." in run.output, seen.writes) == (True, True, [])
    assert (cluster.pods(), cluster.cordoned(), len(cluster.nodes())) == (["theirs"], [], 2)


@pytest.mark.soak_on("openstack", "scaleway")
def test_the_kubeconfig_of_another_region_stops_a_drain_and_not_a_teardown(cloud, kube):
    cluster = with_the_kubeconfig_of_another_region(cloud, kube)

    assert "has the address 198.51.100." in flows.refused(cloud, "instance_group", **no_workers(cluster))
    cluster.change(image=cloud.other_image)
    assert "has the address 198.51.100." in cluster.refusal()
    result = cloud.module("cluster_teardown", cluster="shop", confirm="shop", kubeconfig=kube.kubeconfig)

    assert any("used only to keep" in warning for warning in result["warnings"])
    assert (cloud.servers(), cluster.pods(), cluster.cordoned(), len(cluster.nodes())) == ([], ["theirs"], [], 2)


def test_the_services_of_a_cluster_in_another_place_delete_nothing(digitalocean, kube):
    spec = {"type": "LoadBalancer", "ports": [{"port": 80}]}
    uid = kube.core.create_namespaced_service("default", {"metadata": {"name": "web"}, "spec": spec}).metadata.uid
    site = make_network(digitalocean, "shared", "10.77.0.0/24")
    balancer = plant_balancer(digitalocean, "other", site=site, name=f"a{uid.replace('-', '')}"[:32])
    kube._request("POST", "/api/v1/nodes", json=k3s_node("far-away", "10.77.0.2"))
    options = {"cluster": "shop", "force": True, "kubeconfig": kube.kubeconfig}

    digitalocean.module("lb_cleanup", **options)
    assert ids(digitalocean.balancers()) == {balancer.id}

    kube.core.delete_node("far-away")
    assert ids(digitalocean.module("lb_cleanup", **options)["deleted"]) == {balancer.id}


def test_a_kubeconfig_that_may_not_finish_the_drain_is_refused_before_any_write(cluster, kube, request):
    def grant(name, verb, resource, **more):
        rule = {"apiGroups": [""], "verbs": [verb], "resources": resource.split(), **more}
        binding = {"subjects": [{"kind": "User", "name": "operator"}], "roleRef": {"kind": "ClusterRole", "name": name}}
        for kind, body in (("clusterroles", {"rules": [rule]}), ("clusterrolebindings", binding)):
            path = f"/apis/rbac.authorization.k8s.io/v1/{kind}"
            kube._request("POST", path, json={"metadata": {"name": name}, **body})
            request.addfinalizer(lambda path=path: kube._request("DELETE", f"{path}/{name}"))

    options = no_workers(cluster, kubeconfig=kubeconfig(kube, {"token": kube.operator_token}))
    cluster.add_pod("web", WORKER)
    grant("read", "list", "nodes pods")
    message = flows.refused(cluster.cloud, "instance_group", **options)
    assert "to create pods/eviction in namespace default, delete nodes, patch nodes" in message
    assert cluster.cordoned() == []

    grant("evict", "create", "pods/eviction")
    grant("cordon", "patch", "nodes")
    grant("delete-one", "delete", "nodes", resourceNames=[WORKER])
    cluster.cloud.module("instance_group", **options)
    assert (cluster.members(), cluster.pods(), list(cluster.nodes())) == ({}, [], ["shop-cp-1"])


# No kubeconfig


def assert_not_drained(result, name=WORKER):
    assert "not drained" in only(result["plan"], action="delete", kind="server", name=name)["reason"]
    assert any(name in warning and "not drained" in warning for warning in result["warnings"])


@pytest.mark.soak_on("openstack", "scaleway")
def test_a_member_that_goes_without_a_kubeconfig_is_said_not_to_be_drained(cloud):
    control_plane, jump = cloud.group("cp", "control_plane"), cloud.group("jump", "bastion")
    flows.provision(cloud, cloud.cluster_file(groups=[control_plane, jump, cloud.group()]))

    def planned(*groups, goal="provision", **settings):
        return flows.plan(cloud, cloud.cluster_file(groups=[control_plane, *groups], **settings), goal)

    def checked(**options):
        return cloud.module("instance_group", check=True, cluster="shop", **options)

    scaled = planned(jump, cloud.group(count=0))
    assert any(WORKER in line and "not drained" in line for line in scaled["lines"])
    assert_not_drained(scaled)
    assert_not_drained(planned(jump, prune=True))
    assert_not_drained(planned(jump, cloud.group(image=cloud.other_image), goal="roll", roll_without_drain=True))
    assert_not_drained(checked(replace=WORKER, groups=[cloud.group()]))
    assert_not_drained(checked(state="absent", groups=[cloud.group()]))
    assert "not drained" not in json.dumps(checked(delete="shop-jump-1"))
    assert_not_drained(cloud.module("instance_group", cluster="shop", delete=WORKER))
    assert WORKER not in [server["name"] for server in cloud.servers()]


@pytest.mark.soak
def test_the_provision_playbook_says_that_a_member_is_not_drained(digitalocean):
    flows.provision(digitalocean, digitalocean.cluster_file(workers=2))
    run = digitalocean.playbook("provision", digitalocean.cluster_file(workers=1)).succeeded()
    assert "shop-workers-2 is not drained before deletion" in run.output
    assert len(digitalocean.servers()) == 2


# Pods


def test_the_plan_and_the_result_name_what_a_drain_loses(cluster, kube):
    work = [{"name": "work", "emptyDir": {}}]
    add_pod(kube, "notebook", volumes=work)
    add_pod(kube, "cache", owned_by("ReplicaSet"), volumes=work)
    add_pod(kube, "web", owned_by("ReplicaSet"))
    add_pod(kube, "loose", owned_by("DaemonSet", controller=False))
    add_pod(kube, "imitation", owned_by("DaemonSet", "apps.kruise.io/v1alpha1"))
    add_pod(kube, "logs", owned_by("DaemonSet"), volumes=work)
    add_pod(kube, "finished", volumes=work)
    kube.core.patch_namespaced_pod_status("finished", "default", {"status": {"phase": "Succeeded"}})
    losses = [
        "these pods have no controller and will not come back: default/loose, default/notebook",
        "these pods lose their emptyDir data: default/cache, default/notebook",
    ]
    cluster.change(count=0)

    planned = flows.plan(cluster.cloud, cluster.file)
    done = cluster.cloud.module("instance_group", **no_workers(cluster))

    assert any(line.endswith("; ".join(losses)) for line in planned["lines"])
    for result in (planned, done):
        assert "; ".join(["evict its pods", *losses]) in [entry["reason"] for entry in result["plan"]]
        warnings = [text for text in result["warnings"] if "is drained" in text]
        assert warnings == [f"When Node {WORKER} is drained, {loss}." for loss in losses]
    assert cluster.pods() == ["finished", "logs"]


def test_a_pod_that_tolerates_the_cordon_is_evicted_once(cluster, kube):
    """The test plays the StatefulSet controller, the scheduler and the kubelet. Successors never end."""
    numbers = count()

    def replace_the_first():
        first = [pod for pod in kube.core.list_namespaced_pod("default").items if pod.metadata.name == "operator"]
        if first[0].metadata.deletion_timestamp and next(numbers) == 0:
            add_pod(kube, "operator-next", owned_by("ReplicaSet"), 30, tolerations=[{"operator": "Exists"}])
            kube.core.delete_namespaced_pod("operator", "default", grace_period_seconds=0)
            add_pod(kube, "operator", owned_by("StatefulSet"), 30, tolerations=[{"operator": "Exists"}])

    add_pod(kube, "operator", owned_by("StatefulSet"), 30)
    with repeatedly(replace_the_first):
        cluster.cloud.module("instance_group", **no_workers(cluster, drain_timeout=20))

    pods = kube.core.list_namespaced_pod("default").items
    assert (cluster.members(), [pod.metadata.deletion_timestamp for pod in pods]) == ({}, [None, None])


def test_a_node_that_dies_during_its_drain_is_not_waited_for(cluster, kube):
    died = []

    def die_once_the_pod_is_terminating():
        if not died and kube.core.read_namespaced_pod("slow", "default").metadata.deletion_timestamp:
            died.append(cluster.set_ready(WORKER, False))

    add_pod(kube, "slow", owned_by("ReplicaSet"), 30)
    with repeatedly(die_once_the_pod_is_terminating):
        cluster.cloud.module("instance_group", **no_workers(cluster, drain_timeout=20))
    assert (cluster.members(), len(died)) == ({}, 1)


def test_a_pod_with_two_budgets_fails_the_drain_without_waiting(cluster, kube):
    cluster.add_guarded_pod(WORKER)
    budget = {"metadata": {"name": "second"}, "spec": {"minAvailable": 0, "selector": {}}}
    kube.policy.create_namespaced_pod_disruption_budget("default", budget)
    failed = cluster.cloud.module_fails("instance_group", **no_workers(cluster, drain_timeout=20))
    assert "pod default/ledger cannot be evicted, because more than one PodDisruptionBudget" in failed["msg"]
    assert (cluster.cloud.server(WORKER)["status"], cluster.pods()) == ("active", ["ledger"])
