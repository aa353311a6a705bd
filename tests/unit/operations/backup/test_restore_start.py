"""What the first server does about the Nodes in the backup whose servers are gone."""

from types import SimpleNamespace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.on_server.restore import leave, start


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
    monkeypatch.setattr(start, "_kubectl", lambda *_arguments: "")
    job = SimpleNamespace(call=lambda _program, verb, _unit: calls.append((verb, state.exists())))
    start._delete_nodes(job, start.Start({"nodeRegistration": {"name": "shop-cp-1"}}, "", "", (), [stale], {}))
    assert (deleted, calls) == ([f"/api/v1/nodes/{stale}"], expected)
