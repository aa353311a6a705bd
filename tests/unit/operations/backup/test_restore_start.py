"""What the first server does about the Nodes in the backup."""

from types import SimpleNamespace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.on_server.kubeadm.programs import ServerError
from ansible_collections.slipway.cloud.plugins.module_utils.on_server.restore import (
    finish,
    leave,
    record,
    start,
    unpack,
)


@pytest.mark.parametrize(
    ("stale", "expected"),
    [
        pytest.param("shop-cp-2", [], id="its-own-node-stays"),
        pytest.param("shop-cp-1", [("stop", True), ("start", False)], id="its-own-node-is-registered-again"),
    ],
)
def test_a_new_node_starts_without_the_pod_range_of_the_earlier_one(tmp_path, monkeypatch, stale, expected):
    state, deleted, calls = tmp_path / "flannel", [], []
    state.mkdir()
    monkeypatch.setattr(leave, "_POD_NETWORK_STATE", (state,))
    monkeypatch.setattr(leave, "_POD_BRIDGE", "no-such-bridge")
    monkeypatch.setattr(start.local_api, "delete", deleted.append)
    monkeypatch.setattr(start, "kubectl", lambda *_arguments: "")
    job = SimpleNamespace(call=lambda _program, verb, _unit: calls.append((verb, state.exists())))
    start._delete_nodes(job, start.Start({"nodeRegistration": {"name": "shop-cp-1"}}, "", "", (), [stale], {}))
    assert (deleted, calls) == ([f"/api/v1/nodes/{stale}"], expected)


def test_a_restore_finishes_only_when_every_worker_has_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(record, "RECORD_FILE", tmp_path / "restore.json")
    monkeypatch.setattr(unpack, "CONTENTS_FILE", tmp_path / "contents.json")
    monkeypatch.setattr(finish, "attempts", lambda _deadline: range(3))
    seconds = iter(range(100))
    monkeypatch.setattr(finish, "_renewals", lambda: {"alive": next(seconds), "silent": 0})
    record.write({"backup": "a"})
    with pytest.raises(ServerError, match="but silent, unknown did not report"):
        finish.finish(str(tmp_path), ["alive", "silent", "unknown"])
    assert record.read()
    finish.finish(str(tmp_path), ["alive"])
    assert record.read() is None
