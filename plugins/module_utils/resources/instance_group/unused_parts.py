"""What becomes of the ports, addresses and disks that no member needs any more."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ...cluster.id_names import describe_id
from ...cluster.membership import Member
from ...engine.plan import Plan
from ...engine.state import CloudState
from ...model import names
from ...model.marks import DELETING, Part
from ...model.resources import FloatingIP, Port, Resource, Volume
from ...options.groups import GroupSpec


def delete_unused_parts(
    plan: Plan, state: CloudState, cluster: str, groups: Collection[str], slots: Collection[tuple[str, int]]
) -> None:
    """Deletes the ports and addresses in these groups that have none of the `slots` (group and number).

    Volumes hold data, so they stay, and are used again when their number is.
    """
    deletions = plan.deletions
    by_slot = {
        (change.resource.mark.group, change.resource.mark.index): change
        for change in deletions.values()
        if change.resource.mark
    }

    def spare(resource: Resource) -> tuple[str, int] | None:
        mark = resource.mark
        free = mark and mark.group in groups and (mark.group, mark.index) not in slots
        return (mark.group, mark.index) if mark and free and resource.id not in deletions else None

    ports = {port.id: port for port in state.owned_by(Port, cluster, Part.PORT) if spare(port)}
    going: Mapping[str, object] = {
        **deletions,
        **{port.id: port for port in ports.values() if _is_free(port, deletions)},
    }
    released = {}
    for ip in state.owned_by(FloatingIP, cluster, Part.MEMBER_ADDRESS):
        if (slot := spare(ip)) is None:
            continue
        if ip.target_id and ip.target_id not in going:
            plan.keep(ip, f"it is now attached to {describe_id(state, ip.target_id)}")
        else:
            released[ip.target_id] = plan.delete(ip, "its server no longer exists", [by_slot.get(slot)])
    for port in ports.values():
        if port.id in going:
            plan.delete(port, "its server no longer exists", [deletions.get(port.device_id), released.get(port.id)])
        else:
            plan.keep(port, f"it is now attached to {describe_id(state, port.device_id)}")
    listed = {kept.resource.id for kept in plan.kept}
    for volume in state.owned_by(Volume, cluster, Part.VOLUME):
        if spare(volume) and volume.id not in listed:
            plan.keep(volume, "it holds data, and is used again when the group grows")
    _delete_unused_root_disks(plan, state, cluster, groups)


def keep_unlisted_volumes(plan: Plan, state: CloudState, group: GroupSpec, members: Sequence[Member]) -> None:
    """Those of these members that their group no longer lists."""
    if group.volumes is None or not members:
        return
    listed, slots = {spec.name for spec in group.volumes}, {member.slot for member in members}
    for volume in state.owned_by(Volume, members[0].mark.cluster, Part.VOLUME):
        mark = volume.mark
        if mark and (mark.group, mark.index) in slots and mark.name not in listed:
            plan.keep(volume, f"group {group.name} no longer lists it, but it may hold data. {_way_out(volume)}")


def keep_volumes_of_other_groups(plan: Plan, state: CloudState, cluster: str, groups: Collection[str]) -> None:
    for volume in state.owned_by(Volume, cluster, Part.VOLUME):
        if volume.mark and volume.mark.group not in groups:
            plan.keep(volume, f"group {volume.mark.group} is not in the file, but it may hold data. {_way_out(volume)}")


def _delete_unused_root_disks(plan: Plan, state: CloudState, cluster: str, groups: Collection[str]) -> None:
    """One without a server may be all that is left of etcd, unless it was we who deleted that server."""
    deletions = plan.deletions
    for volume in state.owned_by(Volume, cluster, Part.ROOT_DISK):
        if volume.mark is None or volume.server_id in deletions:
            continue
        was_deleting = volume.mark.attributes.get(DELETING) == volume.id
        if volume.server_id:
            if was_deleting and volume.mark.group in groups:
                after = replace(volume, mark=volume.mark.with_attributes(**{DELETING: ""}))
                plan.update(volume, after, "its server is kept, although an earlier run began to delete it")
        elif was_deleting:
            plan.delete(volume, "it is the root disk of a server that an earlier run deleted")
        elif not volume.has_held_data:
            plan.delete(volume, "it is a root disk that never held data, and has no server")
        else:
            member = names.member(cluster, volume.mark.group, volume.mark.index)
            reason = f"it was the root disk of {member}, or is a copy of it, and may hold data. {_way_out(volume)}"
            plan.keep(volume, reason)
            plan.warn(f"{volume.label} has no server and is kept: {reason}.")


def _way_out(volume: Volume) -> str:
    action = "detach and delete" if volume.server_id else "delete"
    return f"If you do not need it, {action} volume {volume.id} with the cloud's console or CLI"


def _is_free(port: Port, deletions: Collection[str]) -> bool:
    return not port.device_id or port.device_id in deletions
