"""Builds what the modules return about floating IPs. In check mode, a value that is not known yet is None."""

from __future__ import annotations

from collections.abc import Sequence

from ..engine.placeholders import known
from ..engine.plan import Plan
from ..engine.state import CloudState
from ..model.resources import FloatingIP, Server
from ..options.modules.floating_ip import FloatingIPOptions
from ..options.modules.floating_ip_entries import FloatingIPSpec
from ..resources.floating_ip import find_address, find_target, given_name, holder
from ..resources.floating_ip_members.holders import Holders, followed_group, following_addresses
from .types import FloatingIPInfo


def floating_ip(state: CloudState, want: FloatingIPOptions, applied: Plan) -> FloatingIPInfo | None:
    """Return the floating IP that the plan changed, or else the one that the options name.

    The plan comes first, because a floating IP that was just detached is no longer found by its target.
    """
    changed = [change.resource for change in applied.changes if isinstance(change.resource, FloatingIP)]
    ip = state.by_id(FloatingIP, changed[0].id) if changed else None
    ip = ip or find_address(state, want, find_target(state, want))
    if ip is None:
        return None
    server = None if want.load_balancer or ip.for_balancer else state.by_id(Server, holder(state, ip))
    return _info(state, ip, given_name(ip), server)


def of_cluster(state: CloudState, cluster: str, entries: Sequence[FloatingIPSpec] = ()) -> list[FloatingIPInfo]:
    """Return the floating IPs that follow the cluster's members. One of the user's own has the name of its entry."""
    found = following_addresses(state, cluster)
    if not found:
        return []
    holders, names = Holders(state, cluster), {entry.address: entry.name for entry in entries}
    results = []
    for ip in found:
        member = holders.holder(ip)
        results.append(_info(state, ip, names.get(ip.address) or given_name(ip), member.server if member else None))
    return sorted(results, key=lambda info: (info["name"] or "", info["address"] or ""))


def _info(state: CloudState, ip: FloatingIP, name: str, server: Server | None) -> FloatingIPInfo:
    return {
        "id": known(ip.id),
        "name": name or None,
        "address": known(ip.address),
        "attached_to": known(server.id if server else holder(state, ip)),
        "server": server.name if server else None,
        "group": known(followed_group(ip, ip.assignment.cluster)) if ip.assignment else None,
        "fixed_address": known(ip.fixed_address),
    }
