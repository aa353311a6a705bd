"""Divides the members of one group that a roll replaces into batches."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from ..cluster import membership
from ..cluster.membership import Member
from ..cluster.node_health import NodeHealth
from ..model import names, words
from ..model.errors import CloudError
from ..model.resources import Role, Status
from ..options.cluster_file import ClusterFile
from ..options.groups import GroupSpec
from ..options.roll_step import Successor
from ..resources.floating_ip_members.holders import members_with_group_address
from ..resources.instance_group import sizes_images
from ..resources.instance_group.checks import check_spec
from ..resources.instance_group.member.context import MemberContext
from ..resources.instance_group.member.numbers import choose_zone, free_numbers
from ..resources.instance_group.status import GroupStatus
from .batches import BatchMembers, Limits, limits, split_into_batches
from .model import Batch


@dataclass
class _MembersByStage:
    """A group's members by how far the roll has come with them."""

    failed: list[Member] = field(default_factory=list)  # left by an earlier run, and must be created again
    waiting: list[Member] = field(default_factory=list)  # left by an earlier run, and may still join
    outdated: list[Member] = field(default_factory=list)  # the least healthy first; a waiting one can be here too
    done: list[Member] = field(default_factory=list)


def batches_of_group(
    context: MemberContext, health: NodeHealth, file: ClusterFile, group: GroupStatus
) -> Iterator[Batch]:
    """Yield a batch for what an earlier run left unfinished, and then the batches of the outdated members."""
    gets_new_volumes = _holds_only_copy_of_etcd(health, file, group)
    allowed = _limits(file, group.spec, gets_new_volumes)
    sizes_images.warn_of_older_image(context.plan, context.state, group.spec, file.cluster)
    if not (group.outdated or group.missing or any(member.joining for member in group.members)):
        return
    _check(context, file, group)
    if gets_new_volumes:
        _warn_of_old_volumes(context, group)
    else:
        _check_zones_of_volumes(context, group)
    taken = {member.mark.index for member in group.all_members}
    missing = free_numbers(context, group.spec, taken, group.missing)
    by_stage = _members_by_stage(health, group)

    if by_stage.failed or by_stage.waiting or missing:
        new = [_same_number_again(group, member) for member in by_stage.failed]
        new += [Successor(number) for number in missing]
        leaving = BatchMembers(first=by_stage.failed, last=list(group.superseded.values()))
        yield replace(_batch(file, group, allowed, leaving, new, by_stage.waiting), is_resumed=True)

    not_ready = sum(bool(health.not_ready_reason(member)) for member in by_stage.done)
    # A kubelet cannot register under a name that the Node of a deleted server still has.
    stale_names = {node.name for node in health.matches.unmatched} if by_stage.outdated else set()
    if gets_new_volumes:  # a lower number may still have the volumes that an earlier roll kept
        taken = set(range(max(taken, default=0) + 1))
    numbers = _unused_numbers(file.cluster, group.spec, {*taken, *missing}, stale_names)
    for leaving in split_into_batches(by_stage.outdated, allowed, down=not_ready):
        yield _batch_of_outdated(file, group, allowed, leaving, numbers)


def _batch_of_outdated(
    file: ClusterFile, group: GroupStatus, allowed: Limits, leaving: BatchMembers[Member], numbers: Iterator[int]
) -> Batch:
    """Return the batch that replaces these members.

    A member that is deleted first passes its number on. The successors of the others get theirs from `numbers`.
    """
    # By now, the batch that finishes an earlier run has deleted the predecessors of these members.
    first = [replace(member, mark=member.mark.with_attributes(joining="")) for member in leaving.first]
    new = [_same_number_again(group, member) for member in first]
    for member in leaving.last:
        new.append(Successor(next(numbers), member.server.id, spread=_changes_zone(group, member)))
    return _batch(file, group, allowed, replace(leaving, first=first), new)


def _members_by_stage(health: NodeHealth, group: GroupStatus) -> _MembersByStage:
    by_stage = _MembersByStage()
    for member in group.members:
        # A member that provision.yml has added since the earlier run has no Node, but is not marked as joining.
        is_unfinished = member.joining or _never_joined(health, group, member)
        if is_unfinished and _has_failed(health, group, member):
            by_stage.failed.append(member)
            continue
        if is_unfinished:
            by_stage.waiting.append(member)
        if member.server.id in group.outdated:
            by_stage.outdated.append(member)
        elif not is_unfinished:
            by_stage.done.append(member)
    # A member with the group's floating IP comes late, so that the floating IP moves once, to a server that stays.
    holder_ids = members_with_group_address(health.state, group.members)
    by_stage.outdated.sort(key=lambda member: (-health.removal_priority(member), member.server.id in holder_ids))
    return by_stage


def _batch(
    file: ClusterFile,
    group: GroupStatus,
    allowed: Limits,
    leaving: BatchMembers[Member],
    new: Sequence[Successor],
    waiting: Sequence[Member] = (),
) -> Batch:
    """Return one batch. `waiting` are the members that an earlier run created, and that have yet to join."""
    spec = group.spec
    joining = [names.member(file.cluster, spec.name, successor.number) for successor in new]
    return Batch(
        group=spec.name,
        role=spec.role or Role.WORKER,
        min_ready=max(group.target - allowed.unavailable, 0),
        first=leaving.first,
        create=new,
        joining=joining + [member.server.name for member in waiting],
        last=leaving.last,
    )


def _same_number_again(group: GroupStatus, member: Member) -> Successor:
    """Return the successor of a member that is deleted first. It takes over the member's number and predecessor."""
    predecessor_id = None if member.joining in ("", membership.NO_PREDECESSOR) else member.joining
    return Successor(member.mark.index, predecessor_id, spread=_changes_zone(group, member))


def _changes_zone(group: GroupStatus, member: Member) -> bool:
    return any(member.server.id == uneven.server.id for uneven in group.uneven)


def _unused_numbers(
    cluster: str, spec: GroupSpec, taken: Collection[int], stale_names: Collection[str]
) -> Iterator[int]:
    for number in itertools.count(1):
        if number not in taken and names.member(cluster, spec.name, number) not in stale_names:
            yield number


def _holds_only_copy_of_etcd(health: NodeHealth, file: ClusterFile, group: GroupStatus) -> bool:
    """Return whether the group has volumes, and is a control plane of one server that we have installed.

    That server cannot be deleted first, so its successor cannot take over its volumes.
    """
    if not (file.kubernetes and group.spec.volumes and group.spec.role is Role.CONTROL_PLANE):
        return False
    others = [member for member in membership.control_plane(health.all_members) if member.group != group.spec.name]
    return not others and len(group.members) == 1 and not group.missing


def _warn_of_old_volumes(context: MemberContext, group: GroupStatus) -> None:
    context.plan.warn(
        f"Group {group.spec.name} has the only control-plane server, so its successor gets new volumes. etcd copies "
        "its own data to the successor, but no other data is copied. The old volumes are kept. When you no longer "
        "need them, delete them with the cloud's console or CLI."
    )


def _limits(file: ClusterFile, spec: GroupSpec, gets_new_volumes: bool) -> Limits:
    # The successor takes over the volumes or the address.
    if (spec.volumes and not gets_new_volumes) or spec.role is Role.BASTION:
        return Limits(surge=0, unavailable=1)
    if spec.role is Role.CONTROL_PLANE:
        return Limits(surge=1, unavailable=0)
    amounts = (spec.max_surge or file.max_surge, spec.max_unavailable or file.max_unavailable)
    if all(amount in ("0", "0%") for amount in amounts):
        raise CloudError(f"Group {spec.name!r}", "max_surge and max_unavailable are both 0", "Raise one of them")
    return limits(spec.wanted_count, *amounts)


def _never_joined(health: NodeHealth, group: GroupStatus, member: Member) -> bool:
    is_current = member.server.status is Status.ACTIVE and member.server.id not in group.outdated
    return is_current and health.expects_node(member) and health.node(member) is None


def _has_failed(health: NodeHealth, group: GroupStatus, member: Member) -> bool:
    """Return whether an unfinished member must be created again.

    That is so if it does not run, or if it never became Ready and its group has been corrected since.
    """
    if member.server.status is not Status.ACTIVE:
        return True
    return member.server.id in group.outdated and bool(health.not_ready_reason(member) or not health.sees_nodes)


def _check(context: MemberContext, file: ClusterFile, group: GroupStatus) -> None:
    """Refuse a group that cannot be rolled."""
    plan, spec = context.plan, group.spec
    check_spec(plan, context.state, group)
    # A roll could replace the wrong one of a member and its copy.
    plan.errors += [suspected_copy.error for suspected_copy in group.copies.suspected]
    sizes_images.check(plan, context.state, spec, creates_servers=True, cluster=file.cluster)
    if group.excess:
        excess = words.count(group.excess, "server")
        plan.warn(f"Group {spec.name} has {excess} more than its count. To shrink it, run provision.yml first.")
    if spec.role is Role.CONTROL_PLANE and not file.api.load_balancer:
        cause = "there is no load balancer, so replacing its server would interrupt the API and may change its address"
        remedy = "Add a load balancer, or use the replace option of the instance_group module"
        if file.kubernetes:  # its nodes cannot follow a new load balancer, and that option would lose etcd's data
            remedy = "It has etcd's only copy. To replace it, run backup.yml, delete the server, and run restore.yml"
        plan.refuse(f"Group {spec.name!r}", cause, remedy)


def _check_zones_of_volumes(context: MemberContext, group: GroupStatus) -> None:
    plan, spec = context.plan, group.spec
    for member in group.members:
        if "zones" in group.outdated.get(member.server.id, ()):
            zone = choose_zone(context, spec, member.mark.index, [])
            if zone not in spec.zones:
                cause = f"its volumes cannot leave {zone}, which its group no longer lists"
                plan.refuse(member.server.label, cause, "List that zone again, or add a group with a new name")
