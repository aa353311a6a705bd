"""Defines the Kubernetes objects as resources, so that planners read and change them like those of a cloud.

`Service` is in model/ccm.py, because the conventions of each cloud's cloud-controller-manager need it.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..engine.queries import Query
from ..model.resources import Resource, hidden_field


@dataclass(frozen=True, kw_only=True)
class Node(Resource):
    """A Kubernetes Node. Its id is its uid.

    An update of `schedulable` cordons or uncordons it, and an update of `drained` evicts its pods.
    """

    kind = "node"

    ready: bool = False
    schedulable: bool = True
    drained: bool = False  # only set in a planned change; the API server has no such field
    version: str = ""
    provider_id: str = ""
    addresses: tuple[str, ...] = hidden_field(())  # internal and external
    hostname: str = hidden_field("")
    # Its system UUID and its CSI node ids. One of them can be the id of its server.
    machine_ids: tuple[str, ...] = hidden_field(())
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
    """A Kubernetes Pod. Its id is its uid. Pods are read for one Node with `pods_on`, and never all at once."""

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
        """Whether a drain evicts it. The other pods cannot move, and Kubernetes deletes them with their Node."""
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
        """The permission as the search term of its `query`."""
        return f"{self.verb} {self.resource} {self.namespace} {self.name}"

    @property
    def query(self) -> Query[Permission]:
        return Query(Permission, search=self.term)

    @property
    def action(self) -> str:
        """The permission in words, for a message."""
        return f"{self.verb} {self.resource}" + (f" in namespace {self.namespace}" if self.namespace else "")


@dataclass(frozen=True, kw_only=True)
class ApiServer(Resource):
    """The API server that the kubeconfig names. Without a kubeconfig, the list of them is empty."""

    kind = "api_server"

    failing: tuple[str, ...] = ()  # its readiness checks that do not pass


def pods_on(node: Node) -> Query[Pod]:
    """Return the query for the pods of one Node."""
    return Query(Pod, search=node.name)
