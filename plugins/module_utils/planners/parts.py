"""What becomes of the ports, addresses and disks that no member needs any more."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from ..core.account import Account
from ..core.model import FloatingIP, Port, Resource, Volume
from ..core.plan import Plan


def sweep_parts(
    plan: Plan, account: Account, cluster: str, groups: Collection[str], places: Collection[tuple[str, int]]
) -> None:
    """Deletes the ports and addresses in these groups that have none of the `places` (group and number).

    Volumes hold data, so they stay, and are used again when their number is.
    """
    deletions = plan.deletions
    by_place = {
        (one.resource.mark.group, one.resource.mark.index): one for one in deletions.values() if one.resource.mark
    }

    def spare(resource: Resource) -> tuple[str, int] | None:
        mark = resource.mark
        free = mark and mark.group in groups and (mark.group, mark.index) not in places
        return (mark.group, mark.index) if mark and free and resource.id not in deletions else None

    ports = {port.id: port for port in account.ours(Port, cluster, "port") if spare(port)} if account.can.ports else {}
    going: Mapping[str, object] = {
        **deletions,
        **{port.id: port for port in ports.values() if _is_free(port, deletions)},
    }
    released = {}
    for ip in account.ours(FloatingIP, cluster, "member-address"):
        if (place := spare(ip)) is None:
            continue
        if ip.target_id and ip.target_id not in going:
            plan.keep(ip, f"it now serves {ip.target_id}")
        else:
            released[ip.target_id] = plan.delete(ip, "its member is gone", [by_place.get(place)])
    for port in ports.values():
        if port.id in going:
            plan.delete(port, "its member is gone", [deletions.get(port.device_id), released.get(port.id)])
        else:
            plan.keep(port, f"it now serves {port.device_id}")
    for volume in account.ours(Volume, cluster):
        part = volume.mark.part if volume.mark else ""
        if part == "root" and not volume.server_id:
            plan.delete(volume, "it was the root disk of a server that is gone")
        elif part == "volume" and spare(volume):
            plan.keep(volume, "it holds data, and is used again when the group grows")


def _is_free(port: Port, deletions: Collection[str]) -> bool:
    return not port.device_id or port.device_id in deletions
