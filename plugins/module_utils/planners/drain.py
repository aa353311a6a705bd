"""Cordons and drains the Nodes of members that leave."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..core.model import Status
from ..core.plan import AnyChange, Plan
from .health import Health
from .roster import Member


def drain(plan: Plan, health: Health, leaving: Sequence[Member], needs: Sequence[AnyChange]) -> dict[str, AnyChange]:
    """Returns the drains by server id. All are cordoned first, so that no pod moves to one that is about to go."""
    if doubts := list(health.doubts(leaving)):
        plan.refusals += doubts
        return {}
    plan.refusals += health.control_plane_obstacles(leaving)
    nodes, cordons = {}, []
    for member in leaving:
        node, running = health.node(member), member.server.status is Status.ACTIVE
        if node and health.joined.proven and (running or node.ready):
            nodes[member.server.id] = replace(node, schedulable=False)
            if node.schedulable:
                cordons.append(plan.update(node, nodes[member.server.id], "cordon it", needs))
        elif running and health.expects_node(member):
            plan.warn(f"{member.server.name} has no Node, so there is nothing to drain.")
    return {
        server_id: plan.update(node, replace(node, drained=True), "evict its pods", [*needs, *cordons])
        for server_id, node in nodes.items()
    }
