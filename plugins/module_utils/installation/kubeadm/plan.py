"""Plans the installation: which server starts the cluster, which servers join, and what each of them needs first."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

from ...model.errors import CloudError
from ...on_server.etcd.health import MemberHealth
from ..reconfigure.differences import has_other_host_settings
from . import configuration, running
from .existence import answers, names, refuse, serving_member
from .lost import lost_etcd_members, lost_nodes
from .model import Cluster, Member, Step
from .running import Running


@dataclass(frozen=True)
class Installation:
    cluster: Cluster
    version: str
    primary: Member  # the control-plane server that starts the cluster or serves it, and runs kubectl and helm
    is_new: bool
    steps: Mapping[str, tuple[Step, ...]]  # by server name
    settings: Mapping[str, str]  # the checksums that a new node keeps
    certificate_names: tuple[str, ...]
    stale_nodes: Mapping[str, str] = field(default_factory=dict)  # the uid of each Node whose server was replaced
    lost_nodes: Mapping[str, str] = field(default_factory=dict)  # the same for servers that are not replaced
    lost_etcd_members: tuple[MemberHealth, ...] = ()
    set_aside: Mapping[str, str] = field(default_factory=dict)  # the new path of old etcd data, by server name
    has_old_tokens: bool = False
    warnings: tuple[str, ...] = ()

    @property
    def changes(self) -> bool:
        has_lost_servers = bool(self.lost_nodes or self.lost_etcd_members)
        return any(self.steps.values()) or has_lost_servers or self.has_old_tokens or not self.cluster.is_recorded


def plan_installation(cluster: Cluster, now: datetime | None = None) -> Installation:
    """Return the steps of each server, or raise all the reasons why nothing may be done."""
    cluster = cluster.in_order()
    server = serving_member(cluster)
    return _extend(cluster, Running.shown_by(cluster, server), now or datetime.now(UTC)) if server else _start(cluster)


def _start(cluster: Cluster) -> Installation:
    candidates = [member for member in cluster.members if member.is_control_plane and member.group]
    if not candidates:
        raise CloudError(f"Cluster {cluster.name}", "it has no control-plane server", "Add one to slipway_groups")
    first = min(candidates, key=lambda member: member.state != "unfinished_init")
    return Installation(
        cluster,
        cluster.spec.version,
        first,
        is_new=True,
        steps={member.name: _steps(cluster, member, starts=member is first) for member in cluster.members},
        settings=configuration.cluster_settings(cluster.spec) | configuration.node_settings(cluster.spec),
        certificate_names=tuple(configuration.api_names(cluster)),
    )


def _extend(cluster: Cluster, found: Running, now: datetime) -> Installation:
    refuse(running.problems(cluster, found))
    new_names = [member.name for member in cluster.members if member.group and member.state == "none"]
    in_etcd = {member["address"] for member in found.etcd_members}
    lost = lost_etcd_members(cluster, found.etcd_members)
    warnings = list(running.warnings(cluster, found))
    if broken := [member for member, info in answers(cluster) if info["api_error"]]:
        warnings.append(f"The API server does not answer on {names(broken)}. Read journalctl -u kubelet there.")
    return Installation(
        cluster,
        found.version,
        found.server,
        is_new=False,
        steps={m.name: _steps(cluster, m, is_in_etcd=m.private_ip in in_etcd) for m in cluster.members},
        settings={**found.settings, **configuration.node_settings(cluster.spec)},
        certificate_names=tuple(found.certificate_names),
        stale_nodes={name: uid for name, uid in found.served["nodes"].items() if name in new_names},
        lost_nodes=lost_nodes(cluster, found.served["nodes"]),
        lost_etcd_members=tuple(lost),
        set_aside={
            member.name: f"{configuration.etcd_folder(cluster.spec)}/member-set-aside-{now:%Y%m%d-%H%M%S}"
            for member, info in answers(cluster)
            if member.is_control_plane and member.name in new_names and info["has_etcd_data"]
        },
        has_old_tokens=found.served["has_join_tokens"],
        warnings=tuple(warnings),
    )


def _steps(cluster: Cluster, member: Member, starts: bool = False, is_in_etcd: bool = False) -> tuple[Step, ...]:
    if not member.group or member.state in ("unknown", "left"):
        return ()
    if member.state == "member":
        # Preparing removes the checksum until it has finished.
        is_half_prepared = member.info and member.info["installed_as"] and not member.info["host_checksum"]
        has_its_mounts = member.info and set(member.info["required_mounts"]) <= set(member.info["mounts"])
        # Nodes are prepared in parallel. Changed settings must reach them one at a time, which prepares them too.
        waits = has_its_mounts and has_other_host_settings(cluster, member)
        needed = {
            Step.MOUNT: member.missing_mounts or member.grown_mounts,
            Step.PREPARE: not waits and (member.missing_mounts or member.has_changed_mounts or is_half_prepared),
        }
        return tuple(step for step, is_needed in needed.items() if is_needed)
    first_steps = (Step.MOUNT, Step.PREPARE) if member.mounts else (Step.PREPARE,)
    if starts:
        return (*first_steps, Step.INIT)
    if not member.is_control_plane:
        return (*first_steps, Step.JOIN_WORKER)
    if member.state == "unfinished_join":
        # etcd takes no further member while one is half added, so that server has a step that comes first.
        return (Step.CONTINUE_CONTROL_PLANE_JOIN if is_in_etcd else Step.JOIN_CONTROL_PLANE,)
    return (*first_steps, Step.JOIN_CONTROL_PLANE)
