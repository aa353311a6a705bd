"""Plans one step of a roll's batch. A new member is marked as joining until the last write of its batch."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from ..cluster import membership
from ..cluster.membership import Member
from ..cluster.node_health import NodeHealth
from ..engine.plan import AnyChange, Plan
from ..engine.state import CloudState
from ..model.errors import CloudError, suggest
from ..model.words import count
from ..options.groups import GroupSpec
from ..options.modules.instance_group import InstanceGroupOptions
from ..options.roll_step import RollStep
from ..resources.floating_ip_members.moves import AddressMover
from ..resources.instance_group import remove
from ..resources.instance_group.checks import check_network
from ..resources.instance_group.drain import drain
from ..resources.instance_group.member.context import MemberContext
from ..resources.instance_group.member.floating_ips import preferred_members
from ..resources.instance_group.member.numbers import choose_zone
from ..resources.instance_group.member.server import MemberCreator
from ..resources.instance_group.plan import expected_groups, read_members
from ..resources.instance_group.unused_parts import delete_unused_parts
from ..resources.instance_group.unused_tags import delete_unused_marker_tags
from ..resources.load_balancer.backends import move_backends


def plan_roll_step(state: CloudState, want: InstanceGroupOptions, step: RollStep) -> Plan:
    """Plan the instance_group module with the roll_step option."""
    plan, specs = Plan(), {spec.name: spec for spec in expected_groups(want)[0]}
    if step.group not in specs:
        raise CloudError("roll_step", f"its group {step.group!r} is not in groups", suggest(step.group, specs))
    health = read_members(plan, state, want)
    plan.errors += reasons_to_wait(health, step)
    plan.raise_errors()
    draining, to_delete, joined = (
        find_members(health, step, ids_or_names) for ids_or_names in (step.drain, step.delete, step.joined)
    )
    entering = find_members(health, step, step.await_ready)
    moves = move_backends(plan, state, want.cluster, [*draining, *to_delete], entering)
    addresses = AddressMover(plan, state, want.cluster, _not_yet_ready(health, [*entering, *joined]))
    recreated = {(step.group, new.number) for new in step.create}
    preference = preferred_members(health, *expected_groups(want))
    moves += addresses.move_away([*draining, *to_delete], to_delete, recreated, preference)
    drains = drain(plan, health, draining, moves, is_roll=True)
    # Each deletion waits for all drains, so a drain that fails keeps every server of the batch.
    deletions = {
        member.mark.index: remove.delete(plan, health, member, "the roll replaces it", [*moves, *drains.values()])
        for member in to_delete
    }
    slots = {member.slot for member in health.all_members if member.server.id not in step.delete}
    slots |= _create_members(MemberContext(plan, state, want), health, specs[step.group], step, deletions)
    if joined:
        addresses.attach_again([step.group])
        delete_unused_parts(plan, state, want.cluster, [step.group], slots)
        delete_unused_marker_tags(plan, state, want.cluster)
    earlier = list(plan.changes)
    for member in joined:
        if member.joining:
            after = replace(member.server, mark=member.mark.with_attributes(joining=""))
            plan.update(member.server, after, "record that it has joined the cluster", earlier)
    return plan


def _not_yet_ready(health: NodeHealth, ready: Collection[Member]) -> list[Member]:
    return [member for member in health.all_members if member.joining and member not in ready]


def find_members(health: NodeHealth, step: RollStep, ids_or_names: Collection[str]) -> list[Member]:
    """Return the members of the step's group with these ids or names. One that no longer exists is left out."""
    group = [member for member in health.all_members if member.group == step.group]
    return [member for member in group if member.server.id in ids_or_names or member.server.name in ids_or_names]


def reasons_to_wait(health: NodeHealth, step: RollStep) -> Iterator[CloudError]:
    """Yield what must be resolved before the step may begin. The task waits for that."""
    awaited = {member.server.name: member for member in find_members(health, step, step.await_ready)}
    reasons = {
        name: health.not_ready_reason(awaited[name]) if name in awaited else "is gone" for name in step.await_ready
    }
    if any(reasons.values()):
        remedy = "No other member was changed. Fix this server or its group's settings, and run roll.yml again"
        yield from (CloudError(f"Server {name!r}", f"it {text}", remedy) for name, text in reasons.items() if text)
        return
    leaving = find_members(health, step, step.drain)
    # A step that only deletes is checked too, because the user's leave tasks have run since the drain.
    yield from health.control_plane_errors(find_members(health, step, (*step.drain, *step.delete)))
    if any(health.expects_node(member) and not health.not_ready_reason(member) for member in leaving):
        yield from _too_few_ready(health, step)


def _too_few_ready(health: NodeHealth, step: RollStep) -> Iterator[CloudError]:
    """Yield an error if the step's drain would leave fewer than min_ready members Ready."""
    staying = [member for member in health.all_members if member.group == step.group and member.is_counted]
    staying = [member for member in staying if member.server.id not in step.drain]
    down = [
        f"{member.server.name} {health.not_ready_reason(member)}"
        for member in staying
        if health.not_ready_reason(member)
    ]
    if (left := len(staying) - len(down)) < step.min_ready:
        cause = f"the next drain would leave {count(left, 'member')} Ready, but at least {step.min_ready} must be Ready"
        remedy = "Fix or replace the members that are down, or raise max_unavailable"
        yield CloudError(f"Group {step.group!r}", f"{cause} ({'; '.join(down) or 'a member is missing'})", remedy)


def _create_members(
    context: MemberContext, health: NodeHealth, spec: GroupSpec, step: RollStep, deletions: dict[int, AnyChange]
) -> set[tuple[str, int]]:
    """Plan the step's new members, unless an earlier run has created them. Return the group and number of each."""
    members = [member for member in health.all_members if member.group == spec.name]
    zones = _zones_of_staying_members(members, step)
    zone_by_id = {member.server.id: member.server.zone for member in members}
    taken = {member.mark.index for member in members if member.server.id not in step.delete}
    if step.create:
        check_network(context, spec, members, creates_servers=True)
    creator, slots = MemberCreator(context), set()
    # Members that keep their zone come first, because the emptiest zone is known only after them.
    for new in sorted(step.create, key=lambda new: new.spread):
        if new.number in taken:
            continue
        deletion = deletions.get(new.number)
        predecessor_id = deletion.resource.id if deletion else new.succeeds or ""
        zone = choose_zone(context, spec, new.number, zones, None if new.spread else zone_by_id.get(predecessor_id))
        creator.create(spec, new.number, zone, deletion, new.succeeds or membership.NO_PREDECESSOR)
        zones.append(zone)
        slots.add((spec.name, new.number))
    return slots


def _zones_of_staying_members(members: Sequence[Member], step: RollStep) -> list[str]:
    """Return the zone of each member that this step does not delete, and that has no successor."""
    leaving_ids: set[str | None] = set(step.delete)
    leaving_ids.update(member.joining for member in members)
    leaving_ids.update(successor.succeeds for successor in step.create)
    return [member.server.zone for member in members if member.is_counted and member.server.id not in leaving_ids]
