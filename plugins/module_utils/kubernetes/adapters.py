"""Nodes, Pods, Services and the API server's health, behind the same interface as a cloud's resources."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from ..core.cloud import Adapter, Task
from ..core.model import Resource
from . import parse
from .client import KubernetesClient
from .drain import drain
from .model import ApiServer, Node, Pod, Service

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
        return [parse.node(item) for item in self.client.items("/api/v1/nodes")]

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


class Pods(KubernetesAdapter[Pod]):
    kind = Pod

    def find(self, term: str) -> Sequence[Pod]:
        return [parse.pod(item) for item in self.client.items("/api/v1/pods", fieldSelector=f"spec.nodeName={term}")]


class ApiServers(KubernetesAdapter[ApiServer]):
    kind = ApiServer

    def list_all(self) -> Sequence[ApiServer]:
        return [ApiServer(name="kube-apiserver", failing=self.client.failing_checks())]


class Services(KubernetesAdapter[Service]):
    kind = Service

    def list_all(self) -> Sequence[Service]:
        return [parse.service(item) for item in self.client.items("/api/v1/services")]
