"""Names the taints that Kubernetes and the pod networks set."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
CONTROL_PLANE_TAINT = f"{CONTROL_PLANE}:NoSchedule"
NOT_READY = "node.kubernetes.io/not-ready"
UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized"
# A controller removes these soon after the Node and its pod network are Ready.
TEMPORARY = (
    NOT_READY,
    "node.kubernetes.io/unreachable",
    "node.kubernetes.io/network-unavailable",
    "node.cilium.io/agent-not-ready",
)


def awaits_controller(node: Mapping[str, Any]) -> bool:
    """Return whether the cloud-controller-manager has yet to initialize the Node."""
    return any(taint["key"] == UNINITIALIZED for taint in node.get("spec", {}).get("taints") or ())
