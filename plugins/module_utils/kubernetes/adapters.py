"""Adapters for Nodes, Pods, Services, permissions and the API server's health. They work like a cloud's adapters."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TypeVar

from ..engine.adapter import Adapter
from ..engine.runtime import Runtime
from ..model.ccm import Service
from ..model.errors import About, CloudError
from ..model.resources import Resource
from . import parse
from .client import KubernetesClient
from .drain import drain, node_named, read_pods_on
from .model import ApiServer, Node, Permission, Pod

R = TypeVar("R", bound=Resource)

_ETCD_ROLE = "node-role.kubernetes.io/etcd"
_ACCESS_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"


class KubernetesAdapter(Adapter[R]):
    def __init__(self, runtime: Runtime, client: KubernetesClient) -> None:
        super().__init__(runtime)
        self.client = client


class Nodes(KubernetesAdapter[Node]):
    kind = Node

    def __init__(self, runtime: Runtime, client: KubernetesClient, drain_seconds: float) -> None:
        super().__init__(runtime, client)
        self._drain_seconds = drain_seconds

    def list_all(self) -> Sequence[Node]:
        return [parse.node(item) for item in self.client.items("/api/v1/nodes")]

    def update(self, before: Node, after: Node) -> Node:
        """Cordon or uncordon the Node, and drain it if `after.drained` is set."""
        if after.schedulable != before.schedulable:
            patch = {"spec": {"unschedulable": not after.schedulable}}
            self.client.write("PATCH", f"/api/v1/nodes/{after.name}", patch, tolerate=(404,))
        if after.drained:
            drain(self.client, self.runtime, after, self._drain_seconds)
        return after

    def delete(self, to_delete: Node) -> None:
        """Delete the Node. Without an id, delete the one that has the name now: a kubelet may have registered again."""
        node = to_delete if to_delete.id else node_named(self.client, to_delete.name)
        if node is None:
            return
        # 409 means that another Node has the name now.
        options = {"preconditions": {"uid": node.id}}
        self.client.write("DELETE", f"/api/v1/nodes/{node.name}", options, tolerate=(404, 409))
        if _ETCD_ROLE in node.labels:
            self._wait_until_deleted(node)

    def _wait_until_deleted(self, node: Node) -> None:
        """Wait for the Node's finalizers. In one of them k3s removes the etcd member, and needs the server running."""

        def waiting_for(found: Node | None) -> str | None:
            return "being deleted" if found and found.id == node.id else None

        seconds = self._drain_seconds
        remedy = (
            "Its server was not deleted. Check the Node's finalizers and the log of k3s on the other servers, "
            "and run again"
        )
        last_seen = self.runtime.watcher.until(
            key=("node", node.name),
            read=partial(node_named, self.client, node.name),
            waiting_for=waiting_for,
            subject=About(node),
            remedy=remedy,
            max_wait=seconds / self.runtime.deadline.pace,
        )
        if waiting_for(last_seen):
            cause = (
                f"it is still there {seconds:g} s after it was deleted, so its etcd member may not have been removed"
            )
            raise CloudError(About(node), cause, remedy)


class Pods(KubernetesAdapter[Pod]):
    kind = Pod

    def search(self, term: str) -> Sequence[Pod]:
        """Return the pods on the Node with this name."""
        return read_pods_on(self.client, term)


class Permissions(KubernetesAdapter[Permission]):
    kind = Permission

    def search(self, term: str) -> Sequence[Permission]:
        """Ask whether the kubeconfig's user may do something. The term is "verb resource namespace name".

        The request is a POST, but the API server stores nothing. If it refuses to answer, the permission is not denied.
        """
        verb, path, namespace, name = term.split(" ")
        resource, _slash, subresource = path.partition("/")
        about = {"verb": verb, "resource": resource, "subresource": subresource, "namespace": namespace, "name": name}
        review = {
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SelfSubjectAccessReview",
            "spec": {"resourceAttributes": about},
        }
        answer = self.client.write("POST", _ACCESS_REVIEWS, review, tolerate=(403, 404, 405))
        denied = parse.value_at(answer, "status", "allowed") is False
        return [Permission(verb=verb, resource=path, namespace=namespace, name=name, denied=denied)]


class ApiServers(KubernetesAdapter[ApiServer]):
    kind = ApiServer

    def list_all(self) -> Sequence[ApiServer]:
        return [ApiServer(name="kube-apiserver", failing=self.client.failing_checks())]


class Services(KubernetesAdapter[Service]):
    kind = Service

    def list_all(self) -> Sequence[Service]:
        return [parse.service(item) for item in self.client.items("/api/v1/services")]
