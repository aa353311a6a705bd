"""Adds members to their cluster's load balancers and removes them. The API is never left without a member."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from ...cluster import api, membership
from ...cluster.membership import Member
from ...engine.plan import AnyChange, Plan
from ...engine.state import CloudState
from ...model.resources import Listener, LoadBalancer, Role, Status
from .reasons import listener_changes
from .targets import backend_of, with_backend_subnets


def move_backends(
    plan: Plan, state: CloudState, cluster: str, leaving: Sequence[Member], entering: Sequence[Member] = ()
) -> list[AnyChange]:
    """Plan one update for each load balancer whose backends change, and return those updates."""
    leaving = [member for member in leaving if member.server.has_run]  # one that never ran was never made a target
    if not leaving and not entering:
        return []
    ours = [balancer for balancer in state.owned_by(LoadBalancer, cluster) if balancer.status is not Status.ERROR]
    plan.wait_if_busy(*ours)
    all_members = [member for member in membership.members(state, cluster) if member.is_counted]
    servers = [member.server for member in (*all_members, *leaving)]
    changes: list[AnyChange] = []
    for have in state.with_details(ours):
        is_api = have.mark == api.api_mark(cluster)
        listeners = _new_listeners(plan, state, have, is_api, all_members, leaving, entering)
        if listeners != have.listeners:
            reason = "; ".join(listener_changes(state, have.listeners, listeners, servers))
            after = replace(have, listeners=listeners)
            if entering:
                after = with_backend_subnets(state, after, lambda: [member.server for member in entering])
            changes.append(plan.update(have, after, reason))
    return changes


def _new_listeners(
    plan: Plan,
    state: CloudState,
    balancer: LoadBalancer,
    is_api: bool,
    all_members: Sequence[Member],
    leaving: Sequence[Member],
    entering: Sequence[Member],
) -> tuple[Listener, ...]:
    """Return the listeners with their new backends, and report each that loses its last running member."""
    features = state.capabilities.balancer(balancer.driver)
    leaving_ids = {member.server.id for member in leaving}
    staying = [member for member in all_members if member.server.id not in leaving_ids]
    # A duplicate may share its address with a member that stays. Then that backend is kept.
    removed = _backends(leaving) - _backends(staying)
    listeners = []
    for before in balancer.listeners:
        backends = set(before.backends - removed)
        for member in entering:
            if _belongs(member, before, is_api, all_members, entering):
                backends.add(backend_of(member.server, features))
        after = replace(before, backends=frozenset(backends - {""}))
        if _is_served(before, all_members) and not _is_served(after, staying):
            _report_empty_listener(plan, balancer, before, is_api)
        listeners.append(after)
    return tuple(listeners)


def _backends(members: Collection[Member]) -> set[str]:
    """Return every id and address under which these members can be backends."""
    servers = [member.server for member in members]
    return {backend for server in servers for backend in (server.id, server.private_ip, *server.private_ips)}


def _is_served(listener: Listener, members: Sequence[Member]) -> bool:
    """Return whether one of these members is running and is a backend of the listener."""
    return not listener.backends.isdisjoint(
        _backends([member for member in members if member.server.status is Status.ACTIVE])
    )


def _belongs(
    new: Member, listener: Listener, is_api: bool, all_members: Sequence[Member], entering: Sequence[Member]
) -> bool:
    """Return whether a new member should become a backend of this listener."""
    if is_api:
        return new.role is Role.CONTROL_PLANE
    newcomers = {member.server.id for member in entering}
    rest = [member for member in all_members if member.group == new.group and member.server.id not in newcomers]
    # It joins the listeners of its predecessor or, if that is deleted, those that have all the rest of its group.
    examples = [member for member in rest if member.server.id == new.joining] or rest
    return bool(examples) and all(_backends([member]) & listener.backends for member in examples)


def _report_empty_listener(plan: Plan, balancer: LoadBalancer, listener: Listener, is_api: bool) -> None:
    if is_api:
        remedy = "Provision another control-plane server first. To delete the whole cluster, run teardown.yml"
        plan.refuse(balancer.label, "the API would be left without a running member", remedy)
    else:
        plan.warn(f"{balancer.label} loses its last member on port {listener.port}. Give it new targets afterwards.")
