"""Decides which firewalls are deleted."""

from __future__ import annotations

from ..engine.plan import Plan
from ..engine.state import CloudState
from ..model.capabilities import FirewallMode
from ..model.resources import Firewall, Port, Server
from .deletions import MARKED, DeletionPlan


def plan_firewall_removal(state: CloudState, cluster: str) -> Plan:
    """Plan the firewall module with state=absent."""
    state.prefetch(Firewall, Port if state.capabilities.firewalls is FirewallMode.ON_PORTS else Server)
    deletion_plan = DeletionPlan(Plan(), state, cluster)
    delete_marked_firewalls(deletion_plan)
    return deletion_plan.plan


def delete_marked_firewalls(deletion_plan: DeletionPlan) -> None:
    """Delete each firewall that has the cluster's mark, after the ports or servers that use it."""
    for firewall in deletion_plan.unplanned(Firewall):
        users = firewall_users(deletion_plan.state, firewall)
        if not deletion_plan.keep_if_listed(firewall) and not deletion_plan.blocked(
            firewall, deletion_plan.staying(users)
        ):
            deletion_plan.plan.delete(firewall, MARKED, map(deletion_plan.removal_of, users))


def firewall_users(state: CloudState, firewall: Firewall) -> list[Port | Server]:
    """Return the ports that a firewall applies to, or the servers on a cloud that has no ports."""
    mode = state.capabilities.firewalls
    if mode is FirewallMode.ON_PORTS:
        return [port for port in state.all(Port) if firewall.id in port.firewall_ids]
    if firewall.mark is None:
        return [server for server in state.all(Server) if state.capabilities.ccm.selects(firewall, server)]
    if mode is FirewallMode.SELECTS_SERVERS:
        return list(state.owned_by(Server, firewall.mark.cluster))
    return [server for server in state.all(Server) if firewall.id in server.firewall_ids]
