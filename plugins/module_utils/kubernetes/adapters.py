"""Nodes, Services and the API server's health, behind the same interface as a cloud's resources."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from ..core.cloud import Adapter, Task
from ..core.http import Json
from ..core.model import Resource
from .client import KubernetesClient
from .drain import drain
from .model import ApiServer, Node, Service

R = TypeVar("R", bound=Resource)


class KubernetesAdapter(Adapter[R]):
    def __init__(self, task: Task, client: KubernetesClient) -> None:
        super().__init__(task)
        self.client = client


class Nodes(KubernetesAdapter[Node]):
    kind = Node

    def __init__(self, task: Task, client: KubernetesClient, drain_seconds: float) -> None:
        super().__init__(task, client)
        self._drain_seconds = drain_seconds

    def list_all(self) -> Sequence[Node]:
        return [_node(item) for item in self.client.items("/api/v1/nodes")]

    def update(self, before: Node, after: Node) -> Node:
        if after.schedulable != before.schedulable:
            patch = {"spec": {"unschedulable": not after.schedulable}}
            self.client.write("PATCH", f"/api/v1/nodes/{after.name}", patch, tolerate=(404,))
        if after.drained:
            drain(self.client, self.task, after, self._drain_seconds)
        return after

    def delete(self, doomed: Node) -> None:
        # 409: the name is now another Node's.
        options = {"preconditions": {"uid": doomed.id}}
        self.client.write("DELETE", f"/api/v1/nodes/{doomed.name}", options, tolerate=(404, 409))


class ApiServers(KubernetesAdapter[ApiServer]):
    kind = ApiServer

    def list_all(self) -> Sequence[ApiServer]:
        return [ApiServer(name="kube-apiserver", failing=self.client.failing_checks())]


class Services(KubernetesAdapter[Service]):
    kind = Service

    def list_all(self) -> Sequence[Service]:
        return [_service(item) for item in self.client.items("/api/v1/services")]


def _node(item: Json) -> Node:
    spec, status = item.get("spec", {}), item.get("status", {})
    addresses = status.get("addresses") or ()
    return Node(
        name=item["metadata"]["name"],
        id=item["metadata"]["uid"],
        ready=any(one["type"] == "Ready" and one["status"] == "True" for one in status.get("conditions") or ()),
        schedulable=not spec.get("unschedulable"),
        version=status.get("nodeInfo", {}).get("kubeletVersion", ""),
        provider_id=spec.get("providerID", ""),
        addresses=tuple(one["address"] for one in addresses if one["type"] in ("InternalIP", "ExternalIP")),
        hostname=next((one["address"] for one in addresses if one["type"] == "Hostname"), ""),
    )


def _service(item: Json) -> Service:
    metadata, spec = item["metadata"], item.get("spec", {})
    return Service(
        name=metadata["name"],
        id=metadata["uid"],
        namespace=metadata["namespace"],
        type=spec.get("type", "ClusterIP"),
        annotations=metadata.get("annotations") or {},
        load_balancer_ip=spec.get("loadBalancerIP", ""),
    )
