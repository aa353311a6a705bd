"""How labels and taints are planned, and how kubernetes_nodes waits and retries."""

import json
from unittest.mock import Mock

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.on_server import waiting
from ansible_collections.slipway.cloud.plugins.module_utils.on_server.addons.programs import AddonError
from ansible_collections.slipway.cloud.plugins.module_utils.on_server.nodes import sync as node_sync
from ansible_collections.slipway.cloud.plugins.module_utils.on_server.nodes.readiness import failure_message, is_ready
from ansible_collections.slipway.cloud.plugins.module_utils.on_server.nodes.settings import (
    ANNOTATION,
    planned,
    read_wanted,
    settings,
)

BLANK = {"metadata": {"name": "a"}, "spec": {}}
READY = {**BLANK, "status": {"conditions": [{"type": "Ready", "status": "True"}]}}


def want(**keys):
    [node], problems = read_wanted([{"name": "a", **keys}])
    assert problems == []
    return node


@pytest.mark.parametrize("value", [True, False, 1.10])
def test_a_label_whose_text_yaml_has_lost_is_refused(value):
    _nodes, [problem] = read_wanted([{"name": "a", "labels": {"gpu": value}}])
    assert "the label 'gpu' as text. Quote it" in problem


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"labels": {"a": 1}}, {"labels": {"a": "true"}}, ["label a=true"]),
        ({"labels": {"a": 1, "b": 2}}, {"labels": {"x.org/b": None}}, ["label x.org/b="]),
        ({"taints": ["a=1:NoSchedule"]}, {"taints": ["a=2:NoSchedule"]}, ["taint a=2:NoSchedule"]),
        ({"taints": ["a=1:NoSchedule"]}, {"taints": ["a=:NoExecute"]}, ["taint a:NoExecute"]),
        ({"labels": {"a": 1}, "taints": ["a:NoSchedule"]}, {}, []),
    ],
)
def test_a_node_follows_the_file(first, second, expected):
    after = planned(planned(BLANK, want(**first)), want(**second))
    assert settings(after) == expected
    assert planned(after, want(**second)) == after


def test_an_unchanged_taint_keeps_its_time_and_a_damaged_annotation_removes_nothing():
    taint = {"key": "a", "effect": "NoExecute", "timeAdded": "2026-01-01T00:00:00Z"}
    metadata = {"name": "a", "labels": {"b": "c"}, "annotations": {ANNOTATION: "[1]"}}
    after = planned({"metadata": metadata, "spec": {"taints": [taint]}}, want(taints=["a:NoExecute"]))
    assert (after["spec"]["taints"], after["metadata"]["labels"]) == ([taint], {"b": "c"})


def test_a_pod_whose_container_keeps_failing_is_listed_and_a_running_one_is_not():
    def pod(name, state):
        status = {"phase": "Running", "containerStatuses": [{"state": state}]}
        return {"metadata": {"namespace": "x", "name": name}, "spec": {"nodeName": "a"}, "status": status}

    pods = [pod("good", {"running": {}}), pod("bad", {"waiting": {"reason": "CrashLoopBackOff", "message": "40s"}})]
    lines = failure_message(["a"], {"a": BLANK}, pods, 5).splitlines()
    assert lines[1:-1] == ["  Pod x/bad is not running (CrashLoopBackOff: 40s)."]


def test_a_node_that_waits_for_the_clouds_controller_is_not_ready():
    taint = {"key": "node.cloudprovider.kubernetes.io/uninitialized", "value": "true", "effect": "NoSchedule"}
    node = {**READY, "spec": {"taints": [taint]}}
    assert (is_ready(READY), is_ready(node)) == (True, False)
    assert "the cloud's controller has not initialized it" in failure_message(["a"], {"a": node}, [], 5)


@pytest.fixture
def clock(monkeypatch):
    class Clock:
        now = 0

        def monotonic(self):
            return self.now

        def sleep(self, seconds):
            self.now += seconds

    monkeypatch.setattr(node_sync, "time", Clock())
    monkeypatch.setattr(waiting, "time", node_sync.time)
    return node_sync.time


def listed(*items):
    return json.dumps({"items": items})


def kubectl_error(output):
    return AddonError("kubectl get failed.", output)


def test_it_waits_through_an_outage_a_missing_node_and_a_conflict(clock):
    labelled = planned(BLANK, want(labels={"a": 1}))
    answers = [kubectl_error("refused"), listed(), listed(BLANK), kubectl_error("Conflict"), listed(BLANK), "{}"]
    answers += [listed(labelled), listed({**READY, **labelled}), listed()]
    kubectl = Mock(side_effect=answers)
    sync = node_sync.NodeSync(kubectl, check_mode=False)
    sync.run([want(labels={"a": 1})], wait=True, timeout=600)
    assert (kubectl.call_count, sync.lines) == (len(answers), ["Node a: add the label a=1"])


def test_it_gives_up_long_before_the_timeout_if_kubectl_keeps_failing(clock):
    sync = node_sync.NodeSync(Mock(side_effect=kubectl_error("Unauthorized\n")), check_mode=False)
    with pytest.raises(node_sync.NodesFailed, match="kubectl failed: Unauthorized"):
        sync.run([want()], wait=True, timeout=600)
    assert clock.now < 100


def flannel_pod(ready, **metadata):
    metadata = {"namespace": "kube-flannel", "name": "ds-x", "ownerReferences": [{"kind": "DaemonSet"}], **metadata}
    state = {"running": {}} if ready else {"waiting": {"reason": "CrashLoopBackOff"}}
    conditions = [{"type": "Ready", "status": str(ready)}]
    status = {"phase": "Running", "conditions": conditions, "containerStatuses": [{"state": state}]}
    return {"metadata": metadata, "spec": {"nodeName": "a", "containers": [{"name": "kube-flannel"}]}, "status": status}


def coredns(ready=0, replicas=2):
    spec = {"tolerations": [{"key": "CriticalAddonsOnly", "operator": "Exists"}]}
    return {"spec": {"replicas": replicas, "template": {"spec": spec}}, "status": {"readyReplicas": ready}}


def run_with(node, pods=(), deployments=()):
    """Return the run and the paths that it has asked for."""
    paths = []

    def kubectl(*arguments, given):
        paths.append(path := arguments[2])
        if path.endswith("/ds-x/log?container=kube-flannel&tailLines=15"):
            return "Failed to find any valid interface to use\n"
        return listed(*{"nodes": [node], "pods": pods, "deployments": deployments}[path.split("?")[0].split("/")[-1]])

    sync = node_sync.NodeSync(kubectl, check_mode=False)
    sync.run([want()], wait=True, timeout=5, pod_network="flannel")
    return sync, paths


@pytest.mark.parametrize("node", [READY, BLANK])
def test_a_failing_pod_network_fails_the_run_with_its_log_even_if_the_node_is_ready(clock, node):
    with pytest.raises(node_sync.NodesFailed, match="the pod network flannel has no Ready pod on a") as failure:
        run_with(node, [flannel_pod(False)])
    assert str(failure.value).splitlines()[-3:] == [
        "  Pod kube-flannel/ds-x is not running (CrashLoopBackOff).",
        "The end of the log of pod kube-flannel/ds-x:",
        "Failed to find any valid interface to use",
    ]


@pytest.mark.parametrize("metadata", [{"deletionTimestamp": "2026-01-01T00:00:00Z"}, {"ownerReferences": []}])
def test_a_pod_that_is_being_deleted_or_has_no_daemon_set_does_not_count(clock, metadata):
    with pytest.raises(node_sync.NodesFailed, match="has no Ready pod on a"):
        run_with(READY, pods=[flannel_pod(True, **metadata)])


@pytest.mark.parametrize("deployments", [[coredns(ready=1)], [coredns(replicas=0)], []])
def test_a_cluster_that_works_takes_three_requests(clock, deployments):
    sync, paths = run_with(READY, pods=[flannel_pod(True)], deployments=deployments)
    assert (len(paths), clock.now, sync.warnings) == (3, 0, [])


@pytest.mark.parametrize(
    ("key", "effect", "is_awaited"),
    [
        ("gpu", "NoSchedule", False),
        ("gpu", "NoExecute", False),
        ("gpu", "PreferNoSchedule", True),
        ("CriticalAddonsOnly", "NoExecute", True),
        ("node.kubernetes.io/not-ready", "NoSchedule", True),
    ],
)
def test_dns_is_awaited_unless_a_lasting_taint_keeps_it_away(clock, key, effect, is_awaited):
    cluster = ({**READY, "spec": {"taints": [{"key": key, "effect": effect}]}}, [flannel_pod(True)], [coredns()])
    if is_awaited:
        with pytest.raises(node_sync.NodesFailed, match=r"DNS \(CoreDNS\) has no Ready pod"):
            run_with(*cluster)
    else:
        assert "no Node accepts the pods of CoreDNS" in run_with(*cluster)[0].warnings[0]
