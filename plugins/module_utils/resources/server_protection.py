"""Keeps a server that its owner has protected in the cloud, such as a locked server on OpenStack.

This is not the protection of a whole cluster, which is in cluster_protection.py.
"""

from __future__ import annotations

from ..engine.plan import Plan
from ..model.resources import Server

_REMEDY = "remove its protection with the cloud's console or CLI, and run again"


def keep_if_protected(plan: Plan, server: Server) -> bool:
    """Keep a protected server that the plan would otherwise delete, and warn about it. Return whether it is kept."""
    if not server.protection:
        return False
    if all(kept.resource.id != server.id for kept in plan.kept):
        plan.keep(server, _reason(server))
    plan.warn(f"{server.name} is {server.protection} in the cloud, so it is kept. To delete or replace it, {_REMEDY}.")
    return True


def refuse_if_protected(plan: Plan, server: Server) -> None:
    """Refuse a plan that cannot do without deleting a protected server."""
    if server.protection:
        plan.refuse(server.label, f"{_reason(server)}, so it cannot be deleted", f"If you mean to delete it, {_REMEDY}")


def _reason(server: Server) -> str:
    return f"it is {server.protection} in the cloud"
