"""What a cluster's Kubernetes API holds, as resources that planners read and change like the cloud's own."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..engine.queries import Query
from ..model.resources import Resource, hidden_field


@dataclass(frozen=True, kw_only=True)
class Node(Resource):
    """Its id is its uid. An update to `schedulable` cordons it, and one to `drained` evicts its pods."""

    kind = "node"

    ready: bool = False
    schedulable: bool = True
    drained: bool = False  # only ever wanted: no Node says so of itself
    version: str = ""
    provider_id: str = ""
    addresses: tuple[str, ...] = hidden_field(())  # internal and external
    hostname: str = hidden_field("")
    machine_ids: tuple[str, ...] = hidden_field(
        ()
    )  # its system UUID and its CSI node ids, which can be its server's id
    labels: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    annotations: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)


@dataclass(frozen=True)
class Owner:
    """The entry of `ownerReferences` that has `controller: true`."""

    api_version: str
    kind: str
    name: str


@dataclass(frozen=True, kw_only=True)
class Pod(Resource):
    """Its id is its uid. Pods are read with `pods_on`, and never all at once."""

    kind = "pod"

    namespace: str
    labels: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    annotations: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    command: tuple[str, ...] = hidden_field(())  # of its first container, with the args
    controller: Owner | None = None
    is_mirror: bool = False  # the API's copy of a static pod, which the kubelet runs from a file
    has_empty_dir: bool = False
    ready: bool = False
    finished: bool = False  # its phase is Succeeded or Failed
    terminating: bool = False

    @property
    def uid(self) -> str:
        return self.id

    @property
    def full_name(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def is_evicted(self) -> bool:
        """Whether a drain evicts it. The others cannot move, and Kubernetes removes them when their Node is deleted."""
        owner = self.controller
        is_daemon = owner is not None and (owner.api_version, owner.kind) == ("apps/v1", "DaemonSet")
        return not (self.is_mirror or is_daemon or self.finished)


@dataclass(frozen=True, kw_only=True)
class Permission(Resource):
    """Whether the kubeconfig's user may do something. Its `query` asks the API server.

    An empty name or namespace means all of them.
    """

    kind = "permission"

    verb: str
    resource: str  # with its subresource, as in pods/eviction
    namespace: str = ""
    denied: bool = False

    @property
    def term(self) -> str:
        return f"{self.verb} {self.resource} {self.namespace} {self.name}"

    @property
    def query(self) -> Query[Permission]:
        return Query(Permission, search=self.term)

    @property
    def action(self) -> str:
        return f"{self.verb} {self.resource}" + (f" in namespace {self.namespace}" if self.namespace else "")


@dataclass(frozen=True, kw_only=True)
class ApiServer(Resource):
    """The one that the kubeconfig names. The list is empty without a kubeconfig."""

    kind = "api_server"

    failing: tuple[str, ...] = ()  # its readiness checks that do not pass


def pods_on(node: Node) -> Query[Pod]:
    """Ask for the pods of one Node."""
    return Query(Pod, search=node.name)
