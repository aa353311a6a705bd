"""Drains a cordoned Node through the Eviction API, which respects PodDisruptionBudgets."""

from __future__ import annotations

from ..engine.http_client import ApiError, Request
from ..engine.runtime import Runtime, in_parallel
from ..model.errors import About, CloudError
from . import losses, parse
from .client import KubernetesClient
from .model import Node, Pod
from .waiting import wait_at_most

# 404: the pod no longer exists. 409: another pod has its name. 429: a PodDisruptionBudget forbids it for now. 500: the
# API server or a webhook has a problem.
_NOT_EVICTED = (404, 409, 429, 500)
_REMEDY = (
    "It stays cordoned and is not deleted. Let the pods move or relax their budget, or raise drain_timeout "
    "(slipway_drain_timeout in a playbook), and run again"
)


def node_named(client: KubernetesClient, name: str) -> Node | None:
    """Return the Node with this name, or None. It uses the list, so that it needs no `get` permission."""
    items = client.items("/api/v1/nodes", fieldSelector=f"metadata.name={name}")
    return next((node for node in map(parse.node, items) if node.name == name), None)


def read_pods_on(client: KubernetesClient, node_name: str) -> list[Pod]:
    items = client.items("/api/v1/pods", fieldSelector=f"spec.nodeName={node_name}")
    return [parse.pod(item) for item in items if parse.text_at(item, "spec", "nodeName") == node_name]


def drain(client: KubernetesClient, runtime: Runtime, node: Node, seconds: float) -> None:
    """Evict the Node's pods, and wait up to `seconds` until they no longer exist.

    Only the pods that are there now are evicted. A pod that tolerates the cordon could be recreated there endlessly.
    """
    first = [pod for pod in read_pods_on(client, node.name) if pod.is_evicted]
    uids = {pod.uid for pod in first}
    runtime.warnings += losses.warnings(node, first)  # some pods may have started since the plan was made

    def evict(pods: list[Pod]) -> list[str]:
        if any(pod.terminating for pod in pods) and not _is_ready(client, node):
            pods = [pod for pod in pods if not pod.terminating]  # no kubelet will ever confirm that they ended
        return in_parallel(lambda pod: _evict(client, node, pod), pods)

    def attempt() -> str | None:
        return _summary(evict([pod for pod in read_pods_on(client, node.name) if pod.uid in uids and pod.is_evicted]))

    if evict(first):
        wait_at_most(runtime, seconds, ("drain", node.name), attempt, About(node), _REMEDY)


def _summary(staying: list[str]) -> str | None:
    more = f" and {len(staying) - 5} more" if len(staying) > 5 else ""
    return f"held by {'; '.join(staying[:5])}{more}" if staying else None


def _is_ready(client: KubernetesClient, node: Node) -> bool:
    """Read whether the Node is Ready now. It can fail during its drain."""
    found = node_named(client, node.name)
    return found is not None and found.ready


def _evict(client: KubernetesClient, node: Node, pod: Pod) -> str:
    """Request the pod's eviction, and return why the pod may still be there."""
    if pod.terminating:
        return f"pod {pod.full_name} (terminating)"
    eviction = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": pod.name, "namespace": pod.namespace},
        "deleteOptions": {"preconditions": {"uid": pod.uid}},
    }
    request = Request("POST", f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}/eviction", body=eviction)
    try:
        answer = client.call(request, tolerate=_NOT_EVICTED).body
    except ApiError as error:
        # A namespace that is being deleted accepts no evictions. Its pods are deleted anyway.
        if error.status == 403 and error.code == "NamespaceTerminating":
            return f"pod {pod.full_name} (its namespace is being deleted)"
        raise
    message = parse.text_at(answer, "message")
    # Waiting does not help here. The API server gives this refusal no reason or cause, so only its text identifies it.
    if "more than one PodDisruptionBudget" in message:
        cause = f"pod {pod.full_name} cannot be evicted, because more than one PodDisruptionBudget selects it"
        remedy = "The Node stays cordoned and is not deleted. Let only one budget select the pod, and run again"
        raise CloudError(About(node), cause, remedy)
    causes = [cause["message"] for cause in parse.objects_at(answer, "details", "causes") if cause.get("message")]
    return f"pod {pod.full_name} ({'; '.join(causes) or message or 'terminating'})"
