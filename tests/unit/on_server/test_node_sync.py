"""How labels and taints are planned, and how kubernetes_nodes waits and retries."""

import json

import pytest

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


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"labels": {"a": 1}}, {"labels": {"a": True}}, ["label a=true"]),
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
    assert "the cloud's controller has not initialised it" in failure_message(["a"], {"a": node}, [], 5)


@pytest.fixture
def clock(monkeypatch):
    class Clock:
        now = 0

        def monotonic(self):
            return self.now

        def sleep(self, seconds):
            self.now += seconds

    monkeypatch.setattr(node_sync, "time", Clock())
    return node_sync.time


def listed(*nodes):
    return 0, json.dumps({"items": nodes}), ""


def test_it_waits_through_an_outage_a_missing_node_and_a_conflict(clock):
    labelled = planned(BLANK, want(labels={"a": 1}))
    answers = [(1, "", "refused"), listed(), listed(BLANK), (1, "", "Conflict"), listed(BLANK), (0, "{}", "")]
    answers += [listed(labelled), listed({**READY, **labelled})]
    sync = node_sync.NodeSync(lambda *_request: answers.pop(0), check_mode=False)
    sync.run([want(labels={"a": 1})], wait=True, timeout=600)
    assert (answers, sync.lines) == ([], ["Node a: add the label a=1"])


def test_it_gives_up_long_before_the_timeout_if_kubectl_keeps_failing(clock):
    sync = node_sync.NodeSync(lambda *_request: (1, "", "Unauthorized\n"), check_mode=False)
    with pytest.raises(node_sync.NodesFailed, match="kubectl failed: Unauthorized"):
        sync.run([want()], wait=True, timeout=600)
    assert clock.now < 100
