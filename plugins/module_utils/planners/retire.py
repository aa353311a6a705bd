"""Takes members out of a living cluster, and sweeps up the parts that no member needs any more."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ..core.account import Account
from ..core.model import FloatingIP, LoadBalancer, Port, Resource, Status, Volume
from ..core.plan import AnyChange, Plan
from .listeners import listener_differences
from .roster import Member


def choose_surplus(members: Sequence[Member], how_many: int, outdated: Collection[str]) -> list[Member]:
    """Broken ones first, then those that are out of date, then from the fullest zone, then the highest numbers."""
    staying, chosen = list(members), []
    for _one in range(how_many):
        zones = Counter(member.server.zone for member in staying)
        ranks = [
            (
                member.server.status in (Status.ERROR, Status.STOPPED),
                member.server.id in outdated,
                zones[member.server.zone],
                member.mark.index,
            )
            for member in staying
        ]
        chosen.append(staying.pop(ranks.index(max(ranks))))
    return chosen


def retire(plan: Plan, account: Account, cluster: str, leaving: Sequence[tuple[Member, str]]) -> dict[str, AnyChange]:
    """Out of the balancers, shut down, deleted; each with its reason. Returns the deletions by server id."""
    members = [member for member, _reason in leaving]
    unbalanced = leave_balancers(plan, account, cluster, members) if members else []
    deletions: dict[str, AnyChange] = {}
    for member, reason in leaving:
        server, needs = member.server, list(unbalanced)
        if server.status is Status.ACTIVE:
            stop = plan.update(server, replace(server, status=Status.STOPPED), "shut it down", needs)
            server, needs = stop.resource, [stop]
        deletions[server.id] = plan.delete(server, reason, needs)
    return deletions


def leave_balancers(plan: Plan, account: Account, cluster: str, members: Sequence[Member]) -> list[AnyChange]:
    # One that never ran was never made a target.
    servers = [member.server for member in members if member.server.has_run]
    leaving = {backend for server in servers for backend in (server.id, server.private_ip, *server.private_ips)}
    ours = [one for one in account.ours(LoadBalancer, cluster) if one.status is not Status.ERROR] if servers else []
    plan.await_settled(*ours)
    changes: list[AnyChange] = []
    for have in account.in_full(ours):
        listeners = tuple(replace(one, backends=one.backends - leaving) for one in have.listeners)
        if listeners != have.listeners:
            reason = "; ".join(listener_differences(have.listeners, listeners))
            changes.append(plan.update(have, replace(have, listeners=listeners), reason))
    return changes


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
