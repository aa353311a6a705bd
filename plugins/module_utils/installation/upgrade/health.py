"""Finds the reasons why a cluster is not healthy enough for an upgrade."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ...kubernetes.maintenance import has_own_cordon
from ...kubernetes.model import Node
from ...model.errors import CloudError, some
from ...on_server.etcd.health import health_problem
from ...options.kubernetes import KEY
from ..kubeadm.configuration import has_own_etcd
from ..kubeadm.existence import answers, running_nodes
from ..kubeadm.model import Cluster, Member
from .versions import is_half_upgraded, span

_REPAIR = "Repair the server, or delete it and run provision.yml. Then run upgrade.yml again"


def is_interrupted(member: Member) -> bool:
    """Return whether a step of an upgrade has failed or was killed on this server. That step may repair it."""
    return bool(member.info and member.info["upgrade"].get("running"))


def server_problems(cluster: Cluster, not_examined: Mapping[str, str], joining: Sequence[str]) -> Iterator[CloudError]:
    if joining:
        cause = f"a roll is not finished, because {some(joining)} has not yet replaced its predecessor"
        yield CloudError(f"Cluster {cluster.name}", cause, "Run roll.yml first")
    for member in cluster.members:
        subject = f"Server {member.name}"
        if member.info is None:
            reason = not_examined.get(member.name, "It does not answer").rstrip(".")
            yield CloudError(subject, f"an upgrade must reach every server. {reason}", _REPAIR)
        elif member.state == "left":
            remedy = "Run roll.yml or provision.yml again, whichever was removing it"
            yield CloudError(subject, "it has left the cluster, but it still exists", remedy)
        elif member.state != "member" and member.name not in joining:
            yield CloudError(subject, "it has not finished joining the cluster", "Run provision.yml first")
        elif member.info["needs_recovery"]:
            cause = "its certificates have expired, or a change of its configuration was interrupted"
            yield CloudError(subject, cause, "Run provision.yml first")


def unfinished_change(cluster: Cluster, configured: str) -> Iterator[CloudError]:
    """kubeadm gives every node the settings in the ConfigMaps, and the nodes' records of a change would then be wrong.

    An upgrade that has begun is never refused for this, because provision.yml may have to wait for its end.
    """
    members = running_nodes(cluster)
    lowest, highest = span(cluster, configured)
    if lowest != highest or any(map(is_half_upgraded, cluster.members)):
        return
    for key in ("kubeadm", "kubelet"):
        records = [info["settings"] for member, info in members if member.is_control_plane or key == "kubelet"]
        if len({record[key] for record in records if key in record}) > 1:
            cause = f"a change of {KEY}.{key} has reached only some of its nodes"
            yield CloudError(f"Cluster {cluster.name}", cause, "Run provision.yml first")


def cluster_problems(cluster: Cluster, primary: Member, nodes: Mapping[str, Node]) -> Iterator[CloudError]:
    """Yield what is wrong with the API servers, etcd and the Nodes. All servers are members of the cluster."""
    for member, info in answers(cluster):
        node, subject = nodes.get(member.name), f"Server {member.name}"
        if node is None:
            yield CloudError(subject, "the cluster has no Node for it", _REPAIR)
        elif is_interrupted(member):
            continue
        elif not (node.ready or has_own_cordon(node)):  # the run waits for a Node that it has cordoned
            yield CloudError(subject, "its Node is not Ready", _REPAIR)
        elif member.is_control_plane and not info["cluster"]:
            reason = (info["api_error"] or "it is stopped").rstrip(".")
            yield CloudError(subject, f"its API server does not answer ({reason})", _REPAIR)
    for name in sorted(nodes.keys() - {member.name for member in cluster.members}):
        if not nodes[name].ready:
            remedy = "If its server is gone, run provision.yml or `kubectl delete node` first. Otherwise repair it"
            yield CloudError(f"Node {name}", "it is not Ready, and it is not one of the cluster's servers", remedy)
    if has_own_etcd(cluster.spec) and (problem := _etcd_problem(cluster, primary)):
        remedy = "Run provision.yml, which repairs the control plane. Then run upgrade.yml again"
        yield CloudError(f"Cluster {cluster.name}", f"etcd is not healthy, because {problem}", remedy)


def _etcd_problem(cluster: Cluster, primary: Member) -> str:
    health = primary.info["etcd"] if primary.info else None
    if not health:
        return f"its member on {primary.name} does not answer"
    interrupted = {member.name for member in cluster.members if is_interrupted(member)}
    others = {member.name for member in cluster.members if member.is_control_plane} - interrupted
    return health_problem(health, others, [m["id"] for m in health["members"] if m["name"] in interrupted])
