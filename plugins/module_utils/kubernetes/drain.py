"""Empties a cordoned Node through the Eviction API, which honours PodDisruptionBudgets."""

from __future__ import annotations

from ..core.cloud import Task, in_parallel
from ..core.errors import CloudError
from ..core.http import ApiError, Json
from .client import KubernetesClient
from .model import Node

# The pod is gone, or is another of the same name; a budget says no; or it has several, which the API calls an error.
_NOT_EVICTED = (404, 409, 429, 500)
_REMEDY = (
    "It stays cordoned and is not deleted. Let the pods move or relax their budget, or raise drain_timeout "
    "(slipway_drain_timeout in a playbook), and run again"
)


def drain(client: KubernetesClient, task: Task, node: Node, seconds: float) -> None:
    def attempt() -> list[str]:
        pods = client.items("/api/v1/pods", fieldSelector=f"spec.nodeName={node.name}")
        return in_parallel(lambda pod: _evict(client, pod), [pod for pod in pods if _must_move(pod, node)])

    if not attempt():
        return
    patience = seconds / task.deadline.pace  # the user's seconds, whatever the pace
    if staying := task.watcher.until(("drain", node.name), attempt, _summary, node.label, _REMEDY, patience):
        raise CloudError(node.label, f"after {seconds:g} s it is still {_summary(staying)}", _REMEDY)


def _summary(staying: list[str]) -> str | None:
    more = f" and {len(staying) - 5} more" if len(staying) > 5 else ""
    return f"held by {'; '.join(staying[:5])}{more}" if staying else None


def _must_move(pod: Json, node: Node) -> bool:
    metadata = pod["metadata"]
    return not (
        "kubernetes.io/config.mirror" in (metadata.get("annotations") or {})
        or any(owner["kind"] == "DaemonSet" for owner in metadata.get("ownerReferences") or ())
        or pod.get("status", {}).get("phase") in ("Succeeded", "Failed")
        or ("deletionTimestamp" in metadata and not node.ready)  # no kubelet will ever confirm that it ended
    )


def _evict(client: KubernetesClient, pod: Json) -> str:
    """Asks the pod to go, and says why it may still be there."""
    metadata = pod["metadata"]
    namespace, name = metadata["namespace"], metadata["name"]
    if "deletionTimestamp" in metadata:
        return f"pod {namespace}/{name} (terminating)"
    eviction = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": name, "namespace": namespace},
        "deleteOptions": {"preconditions": {"uid": metadata["uid"]}},
    }
    path = f"/api/v1/namespaces/{namespace}/pods/{name}/eviction"
    try:
        answer = client.write("POST", path, eviction, tolerate=_NOT_EVICTED) or {}
    except ApiError as error:
        # Such a namespace takes no evictions, and its pods go by themselves.
        if error.status == 403 and "because it is being terminated" in error.cause:
            return f"pod {namespace}/{name} (its namespace is being deleted)"
        raise
    causes = [cause["message"] for cause in answer.get("details", {}).get("causes", ()) if cause.get("message")]
    return f"pod {namespace}/{name} ({'; '.join(causes) or answer.get('message') or 'terminating'})"
