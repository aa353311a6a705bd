"""The wait for a Node that stays in the cluster, as after an upgrade."""

from types import SimpleNamespace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine.runtime import Runtime
from ansible_collections.slipway.cloud.plugins.module_utils.kubernetes.maintenance import wait_until_ready
from ansible_collections.slipway.cloud.plugins.module_utils.model.errors import CloudError


def client(*states):
    """Each read gives the next version and readiness of the Node, and then the last one again."""
    remaining = list(states)

    def items(_path, **_params):
        version, ready = remaining.pop(0) if len(remaining) > 1 else remaining[0]
        status = {"nodeInfo": {"kubeletVersion": version}, "conditions": [{"type": "Ready", "status": str(ready)}]}
        return [{"metadata": {"name": "shop-cp-1"}, "status": status}]

    return SimpleNamespace(items=items, remaining=remaining)


def test_the_wait_ends_when_the_node_is_ready_at_the_new_version():
    api = client(("v1.33.1", True), ("v1.34.3", False), ("v1.34.3", True), ("never read", False))
    wait_until_ready(api, Runtime(60), "shop-cp-1", "1.34.3", 30)
    assert api.remaining == [("never read", False)]


@pytest.mark.parametrize(
    ("state", "words"), [(("v1.33.1", True), "at version v1.33.1"), (("v1.34.3", False), "not Ready")]
)
def test_the_error_says_what_the_node_still_is(state, words):
    with pytest.raises(CloudError, match=f"Node shop-cp-1: after 0.01 s it is still {words}. Read `journalctl"):
        wait_until_ready(client(state), Runtime(60), "shop-cp-1", "1.34.3", 0.01)
