"""Drains a Node that stays in the cluster, and uncordons it afterwards.

An annotation shows that the cordon is ours. So a later run can remove it, and a user's own cordon is never removed.
"""

from __future__ import annotations

from ..engine.runtime import Runtime
from ..model.errors import CloudError
from .client import KubernetesClient
from .drain import drain, node_named, read_pods_on
from .model import Node
from .waiting import wait_at_most

CORDONED = "slipway.cloud/cordoned"


def has_own_cordon(node: Node) -> bool:
    return CORDONED in node.annotations


def cordon(client: KubernetesClient, name: str, check_mode: bool) -> bool:
    """Cordon the Node unless it is cordoned, and return whether it changes."""
    node = _existing(client, name)
    if node.schedulable and not check_mode:
        _set_cordon(client, node, is_cordoned=True)
    return node.schedulable


def evict_pods(client: KubernetesClient, runtime: Runtime, name: str, seconds: float, check_mode: bool) -> bool:
    """Drain a cordoned Node, and return whether it had pods to evict."""
    has_pods = any(pod.is_evicted for pod in read_pods_on(client, name))
    if has_pods and not check_mode:
        drain(client, runtime, _existing(client, name), seconds)
    return has_pods


def uncordon(client: KubernetesClient, name: str, check_mode: bool) -> bool:
    """Remove the cordon if it is ours, and return whether the Node changes."""
    node = _existing(client, name)
    if has_own_cordon(node) and not check_mode:
        _set_cordon(client, node, is_cordoned=False)
    return has_own_cordon(node)


def wait_until_ready(
    client: KubernetesClient, runtime: Runtime, name: str, version: str | None, seconds: float
) -> None:
    """Wait until the Node is Ready and, if a version is given, until its kubelet reports that version."""

    def pending() -> str | None:
        node = _existing(client, name)
        if version and node.version.removeprefix("v") != version:
            return f"at version {node.version}"
        return None if node.ready else "not Ready"

    if pending():
        remedy = "Read `journalctl -u kubelet` on that server, correct the cause, and run again"
        wait_at_most(runtime, seconds, f"Node {name}", pending, f"Node {name}", remedy)


def _existing(client: KubernetesClient, name: str) -> Node:
    if node := node_named(client, name):
        return node
    raise CloudError(f"Node {name}", "it is not in the cluster", "Check the name and the kubeconfig")


def _set_cordon(client: KubernetesClient, node: Node, is_cordoned: bool) -> None:
    """One request changes the cordon and the annotation, so an interruption cannot separate them."""
    annotations = {CORDONED: "true" if is_cordoned else None}
    patch = {"metadata": {"annotations": annotations}, "spec": {"unschedulable": is_cordoned}}
    client.write("PATCH", f"/api/v1/nodes/{node.name}", patch)
