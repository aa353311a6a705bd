"""Says whether the pod network and the cluster's DNS work. A Node can be Ready without them. It does no I/O."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from .readiness import is_ready_pod
from .taints import TEMPORARY

# The labels of the DaemonSets' pods in upstream's charts.
POD_NETWORK_SELECTORS = {"flannel": "app=flannel", "cilium": "k8s-app=cilium"}
_DNS = urlencode({"labelSelector": "k8s-app=kube-dns"})
DNS_DEPLOYMENTS = f"/apis/apps/v1/namespaces/kube-system/deployments?{_DNS}"
DNS_PODS = f"/api/v1/namespaces/kube-system/pods?{_DNS}"
DNS_CANNOT_RUN = (
    "The cluster's DNS does not work, because no Node accepts the pods of CoreDNS. "
    "Remove the taints or the cordon from a Node, or add tolerations to the Deployment coredns in kube-system."
)
_MOST_NODES, _LOG_LINES = 10, 15


@dataclass(frozen=True)
class Unready:
    """Something that does not work yet, and the pods that may show why."""

    cause: str
    remedy: str
    pods: Sequence[Mapping[str, Any]]


def pod_network_path(pod_network: str) -> str:
    return f"/api/v1/pods?{urlencode({'labelSelector': POD_NETWORK_SELECTORS[pod_network]})}"


def unready_pod_network(pod_network: str, names: Sequence[str], pods: Sequence[Mapping[str, Any]]) -> Unready | None:
    """Flannel writes its CNI file in an init container, so its Node is Ready even while flanneld keeps failing."""
    current = [pod for pod in pods if _is_of_daemon_set(pod) and not pod["metadata"].get("deletionTimestamp")]
    working = {pod["spec"].get("nodeName") for pod in current if is_ready_pod(pod)}
    pending = [name for name in names if name not in working]
    if not pending:
        return None
    listed = ", ".join(pending[:_MOST_NODES]) + (" and other Nodes" if len(pending) > _MOST_NODES else "")
    return Unready(
        f"the pod network {pod_network} has no Ready pod on {listed}",
        "Check pod_network_values, and that the servers can pull the images. Then run again",
        [pod for pod in current if pod["spec"].get("nodeName") in pending],
    )


def _is_of_daemon_set(pod: Mapping[str, Any]) -> bool:
    return any(owner["kind"] == "DaemonSet" for owner in pod["metadata"].get("ownerReferences", ()))


def unready_dns(pods: Sequence[Mapping[str, Any]]) -> Unready:
    remedy = "Check that pods can reach the API, and the DNS servers in the Nodes' resolv.conf. Then run again"
    return Unready("the cluster's DNS (CoreDNS) has no Ready pod", remedy, pods)


def can_run(deployment: Mapping[str, Any], node: Mapping[str, Any]) -> bool:
    """Return whether the Node's labels and lasting taints admit the Deployment's pods."""
    spec = deployment["spec"]["template"]["spec"]
    has_labels = spec.get("nodeSelector", {}).items() <= node["metadata"].get("labels", {}).items()
    return bool(has_labels) and all(
        any(_tolerates(toleration, taint) for toleration in spec.get("tolerations", ()))
        for taint in node.get("spec", {}).get("taints", ())
        if taint["effect"] != "PreferNoSchedule" and taint["key"] not in TEMPORARY
    )


def _tolerates(toleration: Mapping[str, Any], taint: Mapping[str, Any]) -> bool:
    has_value = toleration.get("operator") == "Exists" or toleration.get("value", "") == taint.get("value", "")
    return has_value and all(toleration.get(field) in (None, "", taint[field]) for field in ("key", "effect"))


def log_path(pod: Mapping[str, Any]) -> str:
    """Return the path of the log of the first init container that has not finished, or else of the main container."""
    started = pod.get("status", {}).get("initContainerStatuses", ())
    container = [*(status for status in started if not status.get("ready")), *pod["spec"]["containers"]][0]
    query = urlencode({"container": container["name"], "tailLines": _LOG_LINES})
    return f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}/log?{query}"
