"""Takes a member out of a running cluster."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..core.model import Status
from ..core.plan import AnyChange, Plan
from .health import Health
from .roster import Member


def delete(plan: Plan, health: Health, member: Member, reason: str, needs: Sequence[AnyChange | None]) -> AnyChange:
    """The Node goes once no kubelet can register it again, and while the server still shows whose it is."""
    server, before = member.server, list(needs)
    if server.status is Status.ACTIVE:
        before = [plan.update(server, replace(server, status=Status.STOPPED), "shut it down", before)]
        server = replace(server, status=Status.STOPPED)
    if (node := health.node(member)) and health.joined.proven:
        before = [plan.delete(node, "its server goes", before)]
    return plan.delete(server, reason, before)
