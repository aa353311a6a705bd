"""Lists and removes the members of a control plane's etcd, through the Kubernetes API and without SSH."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, TypeVar

from ..engine.queries import Query
from ..engine.runtime import Runtime
from ..model.errors import About, CloudError
from ..model.resources import Resource, hidden_field
from . import parse
from .adapters import KubernetesAdapter
from .client import KubernetesClient
from .drain import node_named
from .model import Pod
from .waiting import wait_at_most

R = TypeVar("R", bound=Resource)

_NAMESPACE = "kube-system"
_EXEC_SECONDS = 30
# Each option of etcdctl, and the flag of etcd that has its value. kubeadm's peer certificate is valid for a client too.
_CONNECTION = {
    "endpoints": "advertise-client-urls",
    "cacert": "trusted-ca-file",
    "cert": "peer-cert-file",
    "key": "peer-key-file",
}


@dataclass(frozen=True, kw_only=True)
class EtcdMember(Resource):
    """A member of kubeadm's etcd. Its id is in hex, as etcdctl takes it."""

    kind = "etcd_member"

    peer_urls: tuple[str, ...] = ()
    votes: bool = True  # it has started, and is no learner
    asked_pod: str = hidden_field("")  # the etcd pod that listed it, and that can remove it


@dataclass(frozen=True, kw_only=True)
class K3sEtcdMember(Resource):
    """A member of k3s's etcd, as the annotations of its Node describe it. Its id is the Node's uid."""

    kind = "etcd_member"

    node: str
    prefix: str = hidden_field("")  # of the annotations' keys, such as etcd.k3s.cattle.io


class EtcdctlFailed(CloudError):
    """An etcdctl command failed, but may work later.

    etcd refuses changes while it elects a leader, and just after a member has joined.
    """


def etcd_members_known_to(pod: Pod) -> Query[EtcdMember]:
    """Ask one etcd pod for the list of members."""
    return Query(EtcdMember, search=pod.name)


def flag(pod: Pod, name: str) -> str:
    """Return the value of --name=value on the pod's command line, or "" if it is not there."""
    return next((word.partition("=")[2] for word in reversed(pod.command) if word.startswith(f"--{name}=")), "")


class _Members(KubernetesAdapter[R]):
    def __init__(self, runtime: Runtime, client: KubernetesClient, seconds: float) -> None:
        super().__init__(runtime, client)
        self._seconds = seconds

    def _await_removal(self, member: R, problem: Callable[[], str | None], advice: str) -> None:
        """Call `problem` until it returns None. Until then it says why the member is still there."""
        if problem():
            remedy = f"Its server still runs. {advice}, and run again"
            wait_at_most(self.runtime, self._seconds, ("etcd", member.id), problem, About(member), remedy)


class EtcdMembers(_Members[EtcdMember]):
    """The members of kubeadm's etcd. It runs etcdctl in an etcd pod."""

    kind = EtcdMember

    def search(self, term: str) -> Sequence[EtcdMember]:
        """Return the members that the etcd pod with this name knows."""
        output = self._etcdctl(term, "member", "list", "--write-out=json")
        try:
            return [
                EtcdMember(
                    name=item.get("name", ""),
                    id=f"{item['ID']:x}",
                    peer_urls=tuple(item.get("peerURLs") or ()),
                    votes=bool(item.get("name")) and not item.get("isLearner"),
                    asked_pod=term,
                )
                for item in json.loads(output)["members"]
            ]
        except (ValueError, KeyError, TypeError):
            raise EtcdctlFailed(f"Pod {_NAMESPACE}/{term}", "etcdctl gave no list of members", "Run again") from None

    def delete(self, to_delete: EtcdMember) -> None:
        def attempt() -> str | None:
            try:
                if any(member.id == to_delete.id for member in self.search(to_delete.asked_pod)):
                    self._etcdctl(to_delete.asked_pod, "member", "remove", to_delete.id)
            except EtcdctlFailed as error:
                return f"in etcd ({error.cause})"
            return None

        self._await_removal(to_delete, attempt, "Check the health of the other etcd members")

    def _etcdctl(self, pod_name: str, *arguments: str) -> str:
        pod = parse.pod(self.client.get(f"/api/v1/namespaces/{_NAMESPACE}/pods/{pod_name}"))
        options = [f"--{option}={value}" for option, name in _CONNECTION.items() if (value := flag(pod, name))]
        subject = f"Pod {pod.full_name}"
        status, output, errors = _execute(self.client.open(), pod, ["etcdctl", *options, *arguments], subject)
        if status != 0:
            said = errors.strip().rpartition("\n")[2] or "no reason given"
            raise EtcdctlFailed(subject, f"etcdctl {' '.join(arguments[:2])} failed: {said}", "Check etcd's health")
        return output


class K3sEtcdMembers(_Members[K3sEtcdMember]):
    """The members of k3s's etcd. k3s removes a member when its Node gets an annotation that asks for that."""

    kind = K3sEtcdMember

    def delete(self, to_delete: K3sEtcdMember) -> None:
        path = f"/api/v1/nodes/{to_delete.node}"
        self.client.write(
            "PATCH", path, {"metadata": {"annotations": {f"{to_delete.prefix}/remove": "true"}}}, tolerate=(404,)
        )

        def problem() -> str | None:
            node = node_named(self.client, to_delete.node)
            is_member = node and node.annotations.get(f"{to_delete.prefix}/node-name") == to_delete.name
            return "in etcd, although k3s was asked to remove it" if is_member else None

        self._await_removal(to_delete, problem, "Read the log of k3s on the other servers")


def _execute(api_client: Any, pod: Pod, command: Sequence[str], subject: str) -> tuple[int | None, str, str]:
    """Run a command in the pod, like kubectl exec. Return its exit status, its output and its error output."""
    library, stream = import_module("kubernetes.client"), import_module("kubernetes.stream").stream
    try:
        # `stream` alters the client that it is given, so it gets one of its own.
        with library.ApiClient(api_client.configuration) as own:
            session = stream(
                library.CoreV1Api(own).connect_get_namespaced_pod_exec,
                pod.name,
                pod.namespace,
                container="etcd",
                command=list(command),
                stdout=True,
                stderr=True,
                _preload_content=False,
            )
        try:
            session.run_forever(timeout=_EXEC_SECONDS)
            return session.returncode, session.read_stdout(timeout=0), session.read_stderr(timeout=0)
        finally:
            session.close()
    except Exception as error:  # the library's text can quote the request's headers, so only the status is passed on
        status = re.search(r"Handshake status (\d+)", str(error))
        cause = f"etcdctl could not be run in it ({f'HTTP {status[1]}' if status else type(error).__name__})"
        if status and status[1] in ("401", "403"):
            raise CloudError(subject, cause, "Allow the kubeconfig's user to get and create pods/exec there") from None
        raise EtcdctlFailed(subject, cause, "Check that the API server can reach that Node's kubelet") from None
