"""A drain tells the API server's refusals apart by their reason, not by their wording."""

import json
from types import SimpleNamespace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine.http_client import ApiError
from ansible_collections.slipway.cloud.plugins.module_utils.kubernetes.client import KubernetesClient
from ansible_collections.slipway.cloud.plugins.module_utils.kubernetes.drain import drain
from ansible_collections.slipway.cloud.plugins.module_utils.kubernetes.model import Node

POD = {"metadata": {"name": "web", "namespace": "shop", "uid": "1"}, "spec": {"nodeName": "n"}}


class Refusing(KubernetesClient):
    """Refuses the eviction of its one pod. After that, the pod is gone."""

    def __init__(self, runtime, status):
        super().__init__({}, None, runtime)
        self.status, self.pods = status, [POD]

    def send(self, request, timeout):
        code, body = 200, {"items": self.pods}
        if request.method == "POST":
            code, body, self.pods = 403, self.status, []
        return SimpleNamespace(status_code=code, content=json.dumps(body).encode(), headers={}, json=lambda: body)


def test_a_pod_in_a_namespace_that_is_being_deleted_is_waited_for(clock):
    runtime = clock.runtime()
    status = {"reason": "Forbidden", "message": "reworded", "details": {"causes": [{"reason": "NamespaceTerminating"}]}}
    drain(Refusing(runtime, status), runtime, Node(name="n"), 60)
    assert len(clock.sleeps) == 1


def test_any_other_refusal_fails_the_drain(clock):
    runtime, status = (
        clock.runtime(),
        {"reason": "Forbidden", "message": "a webhook says: because it is being terminated"},
    )
    with pytest.raises(ApiError, match="a webhook says"):
        drain(Refusing(runtime, status), runtime, Node(name="n"), 60)
