"""One step of a roll's batch. A new member is marked as joining until the last write of its batch."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

from ..cluster import membership
from ..cluster.membership import Member
from ..cluster.node_health import Health
from ..engine.plan import AnyChange, Plan
from ..engine.state import Account
from ..model.errors import CloudError, suggest
from ..options.groups import GroupSpec
from ..options.modules.instance_group import InstanceGroupOptions
from ..options.roll_step import RollStep
from ..resources.instance_group import remove
from ..resources.instance_group.create import Launcher
from ..resources.instance_group.drain import drain
from ..resources.instance_group.plan import expected_groups, look_at_members
from ..resources.instance_group.status import check_network
from ..resources.instance_group.unused_parts import sweep_parts
from ..resources.instance_group.unused_tags import sweep_idle_notes
from ..resources.load_balancer.backends import move_backends


def plan_roll_step(account: Account, want: InstanceGroupOptions, step: RollStep) -> Plan:
    plan, specs = Plan(), {spec.name: spec for spec in expected_groups(want)[0]}
    if step.group not in specs:
        raise CloudError("roll_step", f"its group {step.group!r} is not in groups", suggest(step.group, specs))
    health = look_at_members(plan, account, want)
    plan.refusals += obstacles(health, step)
    plan.raise_refusals()
    draining, doomed, joined = (chosen(health, step, words) for words in (step.drain, step.delete, step.joined))
    entering = chosen(health, step, step.await_ready)
    moves = move_backends(plan, account, want.cluster, [*draining, *doomed], entering)
    drains = drain(plan, health, draining, moves)
    # One drain that fails spares the whole batch.
    deletions = {
        member.mark.index: remove.delete(plan, health, member, "it is rolled", [*moves, *drains.values()])
        for member in doomed
    }
    places = {member.place for member in health.everyone if member.server.id not in step.delete}
    places |= set(_create(Launcher(plan, account, want), health, specs[step.group], step, deletions))
    if joined:
        sweep_parts(plan, account, want.cluster, [step.group], places)
        sweep_idle_notes(plan, account, want.cluster)
    earlier = list(plan.changes)
    for member in joined:
        if member.joining:
            after = replace(member.server, mark=member.mark.noting(joining=""))
            plan.update(member.server, after, "it has joined", earlier)
    return plan


def chosen(health: Health, step: RollStep, words: Collection[str]) -> list[Member]:
    """By id or name. One that has vanished is left out."""
    group = [member for member in health.everyone if member.group == step.group]
    return [member for member in group if member.server.id in words or member.server.name in words]


def obstacles(health: Health, step: RollStep) -> Iterator[CloudError]:
    """What must clear before the step may begin. Its task waits for that."""
    awaited = {member.server.name: member for member in chosen(health, step, step.await_ready)}
    complaints = {name: health.complaint(awaited[name]) if name in awaited else "is gone" for name in step.await_ready}
    if any(complaints.values()):
        remedy = "No further member was touched. Mend it or its group's settings, and run roll.yml again"
        yield from (CloudError(f"Server {name!r}", f"it {text}", remedy) for name, text in complaints.items() if text)
        return
    leaving = chosen(health, step, step.drain)
    # Also before a deletion alone: the user's leave tasks have run since the drain.
    yield from health.control_plane_obstacles(chosen(health, step, (*step.drain, *step.delete)))
    if not any(health.expects_node(member) and not health.complaint(member) for member in leaving):
        return
    staying = [one for one in health.everyone if one.group == step.group and one.counts]
    staying = [one for one in staying if one.server.id not in step.drain]
    down = [f"{one.server.name} {health.complaint(one)}" for one in staying if health.complaint(one)]
    if (left := len(staying) - len(down)) < step.min_ready:
        cause = f"the next drain would leave {left} Ready where {step.min_ready} must be"
        remedy = "Mend or replace the members that are down, or raise max_unavailable"
        yield CloudError(f"Group {step.group!r}", f"{cause} ({'; '.join(down) or 'a member is missing'})", remedy)


def _create(
    launcher: Launcher, health: Health, spec: GroupSpec, step: RollStep, deletions: dict[int, AnyChange]
) -> Iterator[tuple[str, int]]:
    group = [member for member in health.everyone if member.group == spec.name]
    going = {*step.delete, *(member.joining for member in group), *(one.succeeds for one in step.create)}
    staying = [member for member in group if member.counts and member.server.id not in going]
    zones = [member.server.zone for member in staying]
    zone_of = {member.server.id: member.server.zone for member in group}
    taken = {member.mark.index for member in group if member.server.id not in step.delete}
    if step.create:
        check_network(launcher.plan, launcher, spec, group)
    # Those that keep their zone come first, since the emptiest zone is known only after them.
    for new in sorted(step.create, key=lambda new: new.spread):
        if new.number not in taken:
            deletion = deletions.get(new.number)
            former = None if new.spread else zone_of.get(deletion.resource.id if deletion else new.succeeds or "")
            zones.append(launcher.zone_for(spec, new.number, zones, former))
            launcher.launch(spec, new.number, zones[-1], deletion, new.succeeds or membership.ALONE)
            yield spec.name, new.number
