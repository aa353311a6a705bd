"""The modules kubernetes_nodes and kubernetes_info, with the real kubectl and a real API server."""

import os
from pathlib import Path

import pytest
import yaml

from tests.sandbox.kubernetes import program
from tests.support.commands import import_plugin, run_module

CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
NOT_READY = "node.kubernetes.io/not-ready:NoSchedule"  # the API server adds it, and no controller removes it here


@pytest.fixture
def environment():
    return {"PATH": f"{os.path.dirname(program('kubectl'))}:{os.environ['PATH']}"}


@pytest.fixture
def run(kube, environment):
    def run(nodes, check=False, **options):
        options = {"nodes": nodes, "kubeconfig": kube.kubeconfig, "timeout": 30, **options}
        return run_module("kubernetes_nodes", options, environment, check)

    return run


@pytest.fixture
def look(kube, environment):
    """Return whether kubernetes_info finds that the Nodes match, and that they are Ready."""

    def look(nodes, **options):
        found = run_module("kubernetes_info", {"nodes": nodes, "kubeconfig": kube.kubeconfig, **options}, environment)
        assert found["admin_conf"] == Path(kube.kubeconfig).read_text()
        return found["nodes_match"], found["nodes_are_ready"]

    return look


def add_node(kube, name, labels=None, taints=(), ready="True", message=""):
    status = {"conditions": [{"type": "Ready", "status": ready, "message": message}]}
    kube.core.create_node({"metadata": {"name": name, "labels": labels}, "spec": {"taints": taints}, "status": status})


def settings(kube, name):
    node = kube.core.read_node(name)
    taints = {f"{taint.key}{f'={taint.value}' if taint.value else ''}:{taint.effect}" for taint in node.spec.taints}
    return node.metadata.labels or {}, taints - {NOT_READY}


def test_the_example_sets_labels_and_taints_and_a_later_run_removes_only_those(kube, run):
    add_node(kube, "shop-gpu-1", {"theirs": "1"}, [{"key": "theirs", "effect": "NoExecute"}])
    theirs = settings(kube, "shop-gpu-1")
    [task] = yaml.safe_load(import_plugin("kubernetes_nodes").EXAMPLES)
    nodes = task["slipway.cloud.kubernetes_nodes"]["nodes"]

    predicted = run(nodes, check=True)
    assert settings(kube, "shop-gpu-1") == theirs
    done = run(nodes)
    assert done["lines"] == ["Node shop-gpu-1: add the label pool=gpu, add the taint gpu=true:NoSchedule"]
    assert (predicted["changed"], predicted["lines"], predicted["diff"]) == (True, done["lines"], done["diff"])
    assert settings(kube, "shop-gpu-1") == ({"theirs": "1", "pool": "gpu"}, {"theirs:NoExecute", "gpu=true:NoSchedule"})
    assert not run(nodes)["changed"]

    assert run([{"name": "shop-gpu-1"}])["changed"]
    assert settings(kube, "shop-gpu-1") == theirs


def test_the_control_plane_takes_pods_only_while_its_taint_is_not_listed(kube, run):
    add_node(kube, "cp", taints=[{"key": CONTROL_PLANE, "effect": "NoSchedule"}])
    run([{"name": "cp"}])
    assert settings(kube, "cp") == ({}, set())
    run([{"name": "cp", "taints": [f"{CONTROL_PLANE}:NoSchedule"]}])
    assert settings(kube, "cp") == ({}, {f"{CONTROL_PLANE}:NoSchedule"})


def test_a_node_that_is_not_ready_is_named_with_its_message_and_its_pods(kube, run):
    add_node(kube, "good")
    add_node(kube, "bad", ready="False", message="cni plugin not initialized")
    spec = {"nodeName": "bad", "containers": [{"name": "main", "image": "flannel"}]}
    kube.core.create_namespaced_pod("default", {"metadata": {"name": "flannel-x"}, "spec": spec})
    nodes = [{"name": "good"}, {"name": "bad", "labels": {"size": 2}}]
    result = run([*nodes, {"name": "absent"}], timeout=0)
    assert (result["failed"], result["changed"], settings(kube, "bad")[0]) == (True, True, {"size": "2"})
    assert result["msg"].splitlines()[:-1] == [
        "Node bad is not Ready after 0 seconds: cni plugin not initialized.",
        "  Pod default/flannel-x is not running (Pending).",
        "Node absent is not in the cluster after 0 seconds.",
    ]
    assert "failed" not in run(nodes, wait=False)


def test_it_waits_for_the_pod_network_and_then_for_dns(kube, run, look):
    def failure():
        message = run([{"name": "a"}], pod_network="cilium", timeout=0).get("msg", "")
        assert look([{"name": "a"}], pod_network="cilium") == (True, not message)
        return message

    add_node(kube, "a")
    spec = {"containers": [{"name": "main", "image": "main"}]}
    owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "cilium", "uid": "1"}
    metadata = {"name": "cilium-x", "labels": {"k8s-app": "cilium"}, "ownerReferences": [owner]}
    kube.core.create_namespaced_pod("default", {"metadata": metadata, "spec": {**spec, "nodeName": "a"}})
    labels = {"k8s-app": "kube-dns"}
    dns = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}}
    kube.apps.create_namespaced_deployment(
        "kube-system", {"metadata": {"name": "coredns", "labels": labels}, "spec": dns}
    )
    assert "Pod default/cilium-x is not running" in failure()

    ready = {"conditions": [{"type": "Ready", "status": "True"}]}
    kube.core.patch_namespaced_pod_status("cilium-x", "default", {"status": ready})
    assert "(CoreDNS) has no Ready pod" in failure()

    ready = {"replicas": 1, "readyReplicas": 1}
    kube.apps.patch_namespaced_deployment_status("coredns", "kube-system", {"status": ready})
    assert failure() == ""


def test_kubernetes_info_finds_each_difference_and_changes_nothing(kube, run, look):
    add_node(kube, "a")
    add_node(kube, "bad", ready="False")
    nodes = [{"name": "a", "labels": {"pool": "x"}, "taints": ["gpu:NoSchedule"]}]
    assert look(nodes) == (False, True)
    assert run(nodes)["changed"]
    assert look(nodes) == (True, True)
    assert look([{**nodes[0], "taints": []}]) == (False, True)
    assert look([*nodes, {"name": "bad"}]) == (True, False)
    assert look([*nodes, {"name": "absent"}]) == (False, False)
    kube.core.patch_node("a", {"metadata": {"labels": {"pool": "y"}}})
    assert look(nodes) == (False, True)


def test_bad_options_are_refused_together_before_any_change(kube, run, tmp_path):
    add_node(kube, "a")
    nodes = [{"name": "a", "labels": {"pool": "x"}}, {"name": "b", "labels": {"a b": "c"}, "taints": ["gpu=true"]}]
    assert len(run(nodes)["msg"].splitlines()) == 2
    assert settings(kube, "a") == ({}, set())
    assert "The kubeconfig cannot be read" in run(nodes[:1], kubeconfig=str(tmp_path / "missing"))["msg"]
