"""Attaches a cluster's firewalls to its members, and lets the members' ports send from the pod ranges."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from ...cluster import membership
from ...cluster.copies import has_own_name
from ...engine.diff import differences
from ...engine.plan import Plan
from ...engine.state import CloudState
from ...model.capabilities import FirewallMode
from ...model.marks import Mark, Part
from ...model.resources import Firewall, Port
from ...options.modules.firewall import FirewallOptions
from .groups import separate_groups


def firewall_mark(cluster: str, group: str = "") -> Mark:
    """Return the mark of a group's firewall or, without a group, of the firewall for all members."""
    return Mark(cluster, Part.FIREWALL, group=group)


def firewall_ids(state: CloudState, cluster: str, group: str, zone: str) -> frozenset[str]:
    """Return the ids of the firewalls for a member of this group in this zone."""
    marks = (firewall_mark(cluster), firewall_mark(cluster, group))
    return frozenset(
        firewall.id
        for firewall in state.owned_by(Firewall, cluster, Part.FIREWALL)
        if firewall.mark in marks and firewall.zone in ("", zone)
    )


def attach_firewalls(plan: Plan, state: CloudState, want: FirewallOptions, former_pod_cidrs: set[str]) -> None:
    """Attach the firewalls to members that lack them. Where a firewall selects servers by tag, nothing is needed."""
    if state.capabilities.firewalls is FirewallMode.ONE_PER_SERVER:
        _update_servers(plan, state, want.cluster)
    elif state.capabilities.firewalls is FirewallMode.ON_PORTS:
        _update_ports(plan, state, want, former_pod_cidrs)


def _update_servers(plan: Plan, state: CloudState, cluster: str) -> None:
    members = membership.members(state, cluster)
    servers_per_slot = Counter(member.slot for member in members)
    for member in members:
        if servers_per_slot[member.slot] > 1 and not has_own_name(member):
            continue  # a copy of a member keeps the firewall that its owner chose
        server = member.server
        ids = firewall_ids(state, cluster, member.group, server.zone)
        if ids and ids != server.firewall_ids and member.is_counted:
            plan.update(server, replace(server, firewall_ids=ids), "its group's firewall is not attached to it")


def _update_ports(plan: Plan, state: CloudState, want: FirewallOptions, former_pod_cidrs: set[str]) -> None:
    """Update each member's port. Firewalls and allowed address pairs that others have added to it are kept."""
    pod_cidrs = former_pod_cidrs if want.pod_cidrs is None else set(want.pod_cidrs)
    separate = separate_groups(state, want.cluster)
    for port in state.owned_by(Port, want.cluster):
        group = port.mark.group if port.mark else ""
        ids = firewall_ids(state, want.cluster, group, "")
        # A separate server that could send from a pod's address would reach every port of the others.
        allowed_cidrs = (port.allowed_cidrs - former_pod_cidrs) | (set() if group in separate else pod_cidrs)
        after = replace(port, firewall_ids=port.firewall_ids | ids, allowed_cidrs=allowed_cidrs)
        if after == port:
            continue
        reasons = differences(port, after, skip=["firewall_ids"])
        if ids - port.firewall_ids:
            reasons.insert(0, "the cluster's firewalls are not attached to it")
        plan.update(port, after, ", ".join(reasons))
