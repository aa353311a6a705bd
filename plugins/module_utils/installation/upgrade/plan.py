"""Plans an upgrade from what the servers have, so that the same plan also finishes one that was interrupted."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from ...kubernetes.maintenance import has_own_cordon
from ...kubernetes.model import Node
from ...model.errors import CloudError, some
from ...on_server.upgrade.steps import CONTROL_PLANE
from ..kubeadm.configuration import has_own_etcd
from ..kubeadm.existence import refuse, serving_member
from ..kubeadm.model import Cluster, Member
from ..kubeadm.running import Running, fixed_setting_problems
from ..version_numbers import version_numbers
from . import health
from .versions import is_half_upgraded, span, version_problem, versions_of

SNAPSHOT = "/var/lib/slipway/etcd-before-upgrade.db"


@dataclass(frozen=True)
class Batch:
    """Servers that are out of service at the same time."""

    step: Literal["control_plane", "kubelet", "uncordon"]
    members: tuple[Member, ...]
    applies: bool = False  # whether it runs `kubeadm upgrade apply`, and not `kubeadm upgrade node`
    drains: bool = False


@dataclass(frozen=True)
class Upgrade:
    cluster: Cluster
    running: Running
    lowest: str  # the oldest version on any server
    batches: tuple[Batch, ...]
    snapshot_server: Member | None
    is_continued: bool  # an earlier run has taken the snapshot, and has changed a server since
    warnings: tuple[str, ...]

    @property
    def members(self) -> list[Member]:
        """The servers that need the new programs."""
        names = {member.name for batch in self.batches if batch.step != "uncordon" for member in batch.members}
        return [member for member in self.cluster.members if member.name in names]


def plan_upgrade(
    cluster: Cluster,
    nodes: Mapping[str, Node],
    max_unavailable: str | None = None,
    not_examined: Mapping[str, str] | None = None,
    joining: Sequence[str] = (),
) -> Upgrade:
    """Return the batches in their order, or raise all the reasons why nothing may be done."""
    cluster = cluster.in_order()
    server = serving_member(cluster)
    if server is None:
        raise CloudError(f"Cluster {cluster.name}", "Kubernetes is not installed on it", "Run provision.yml")
    running = Running.shown_by(cluster, server)
    problems = list(health.server_problems(cluster, not_examined or {}, joining))
    problems = problems or list(health.cluster_problems(cluster, server, nodes))
    problems += health.unfinished_change(cluster, running.version)
    problems += fixed_setting_problems(cluster.spec, running.served)  # the pod network would get the new range
    refuse(filter(None, [version_problem(cluster, running.version), *problems]))

    wanted = cluster.spec.version
    outdated = [member for member in cluster.members if is_half_upgraded(member) or versions_of(member) != {wanted}]
    if running.version != wanted and not any(member.is_control_plane for member in outdated):
        outdated.insert(0, server)  # etcd was restored to its state before the upgrade
    # A server that an earlier run has left out of service comes first, so that no second one is taken out beside it.
    outdated.sort(key=lambda member: (not health.is_interrupted(member), not has_own_cordon(nodes[member.name])))
    cordoned = tuple(m for m in cluster.members if m not in outdated and has_own_cordon(nodes[m.name]))
    control_plane = [member for member in outdated if member.is_control_plane]
    workers = [member for member in outdated if not member.is_control_plane]
    drains = len(nodes) > 1  # the pods of the only Node have nowhere to go
    batches = (
        *([Batch("uncordon", cordoned)] if cordoned else []),
        *_control_plane_batches(cluster, control_plane, running.version),
        # No kubelet may be newer than an API server, so all the API servers come before the first kubelet.
        *(Batch("kubelet", (member,), drains=drains) for member in control_plane),
        *(Batch("kubelet", members, drains=drains) for members in _in_batches(cluster, workers, max_unavailable)),
    )
    lowest, _highest = span(cluster, running.version)
    is_continued = running.version == wanted or any(map(is_half_upgraded, cluster.members))
    first = next((batch.members[0] for batch in batches if batch.applies and has_own_etcd(cluster.spec)), None)
    warnings = tuple(_warnings(cluster, nodes))
    return Upgrade(cluster, running, lowest, batches, None if is_continued else first, is_continued, warnings)


def _control_plane_batches(cluster: Cluster, outdated: list[Member], configured: str) -> Iterator[Batch]:
    wanted = cluster.spec.version
    records = {m.name: m.info["upgrade"] for m in outdated if m.info and m.info["upgrade"].get("version") == wanted}
    pending = [member for member in outdated if CONTROL_PLANE not in records.get(member.name, {}).get("done", ())]
    if configured != wanted and not pending:
        pending = outdated[:1]
    for position, member in enumerate(pending):
        # `kubeadm upgrade apply` writes the new version to the ConfigMap before it has finished.
        has_begun_to_apply = bool(records.get(member.name, {}).get("applies"))
        yield Batch("control_plane", (member,), applies=has_begun_to_apply or (position == 0 and configured != wanted))


def _in_batches(cluster: Cluster, workers: list[Member], default: str | None) -> Iterator[tuple[Member, ...]]:
    """Divide the workers group by group, and keep their order as far as that allows."""
    groups = list(dict.fromkeys(map(_group_name, workers)))
    for name, found in groupby(sorted(workers, key=lambda m: groups.index(_group_name(m))), key=_group_name):
        members = list(found)
        own = members[0].group.max_unavailable if members[0].group else None
        size = batch_size(own or default, sum(_group_name(member) == name for member in cluster.members))
        yield from (tuple(members[start : start + size]) for start in range(0, len(members), size))


def batch_size(max_unavailable: str | None, group_size: int) -> int:
    """A percentage is rounded down. An upgrade in place has no extra servers, so it needs at least one."""
    amount = max_unavailable or "1"
    return max(group_size * int(amount[:-1]) // 100 if amount.endswith("%") else int(amount), 1)


def _group_name(member: Member) -> str:
    return member.group.name if member.group else member.name.rpartition("-")[0]


def _warnings(cluster: Cluster, nodes: Mapping[str, Node]) -> Iterator[str]:
    if not has_own_etcd(cluster.spec):
        yield f"Cluster {cluster.name} has an external etcd, so save its snapshot and upgrade it yourself."
    own, wanted = {member.name for member in cluster.members}, version_numbers(cluster.spec.version)
    versions = {name: node.version for name, node in nodes.items() if name not in own}
    if others := sorted(name for name, version in versions.items() if version and version_numbers(version) < wanted):
        yield f"These Nodes are not servers of cluster {cluster.name}, so upgrade them yourself: {some(others)}."
