"""Lets a floating IP reach the Kubernetes API when it becomes the outgoing address of a member.

This is for a task of the user. The playbooks have later steps that set all of the API's allowed ranges.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ...cluster import api, membership, networking
from ...cluster.membership import Member
from ...engine.plan import AnyChange, Plan
from ...engine.state import CloudState
from ...model.resources import FloatingIP, LoadBalancer, Status


def admit(plan: Plan, state: CloudState, ip: FloatingIP, member: Member) -> AnyChange | None:
    """Plan to add the floating IP to the API's allowed ranges, if the member has no other public address."""
    if membership.is_ipv6(ip.address) or membership.public_addresses(state, [member.server]):
        return None
    balancer = _filtering_balancer(state, member.mark.cluster)
    if balancer is None:
        plan.warn(
            f"The outgoing traffic of {member.server.name} now comes from the floating IP. If the API has "
            "allowed_cidrs, run provision.yml to add the floating IP to them."
        )
        return None
    reason = f"allow the floating IP of group {member.group}, which becomes the outgoing address of a member"
    return _update(plan, balancer, lambda ranges: ranges | {networking.as_range(ip.address)}, reason)


def stop_admitting(plan: Plan, state: CloudState, cluster: str, ip: FloatingIP) -> AnyChange | None:
    """Plan to remove a floating IP from the API's allowed ranges, because someone else can get it after its release."""
    balancer = _filtering_balancer(state, cluster)
    if balancer is None:
        return None
    reason = f"no longer allow {ip.address}, which is released"
    # An empty list would allow everyone.
    return _update(plan, balancer, lambda ranges: ranges - {networking.as_range(ip.address)} or ranges, reason)


def _filtering_balancer(state: CloudState, cluster: str) -> LoadBalancer | None:
    """Return the API's load balancer, if it works and can filter its clients."""
    balancer = api.api_balancer(state, cluster) if state.is_readable(LoadBalancer, cluster) else None
    if balancer is None or balancer.status is Status.ERROR:
        return None
    return state.detailed(balancer) if state.capabilities.balancer(balancer.driver).filters_clients else None


def _update(
    plan: Plan, balancer: LoadBalancer, changed: Callable[[frozenset[str]], frozenset[str]], reason: str
) -> AnyChange | None:
    listeners = tuple(
        replace(listener, allowed_cidrs=changed(listener.allowed_cidrs)) if listener.allowed_cidrs else listener
        for listener in balancer.listeners
    )
    if listeners == balancer.listeners:
        return None
    plan.wait_if_busy(balancer)
    return plan.update(balancer, replace(balancer, listeners=listeners), reason)
