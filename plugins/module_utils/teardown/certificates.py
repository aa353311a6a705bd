"""Deletes the cluster's certificates, each after the load balancers that use it."""

from __future__ import annotations

from ..cluster import api
from ..model.resources import Certificate, LoadBalancer
from ..resources.load_balancer.certificates import users_of, warn_if_unreadable
from .deletions import DeletionPlan


def delete_certificates(deletion_plan: DeletionPlan) -> None:
    """Delete each certificate. Keep it if its own load balancer remains, or another one that uses it."""
    state, cluster = deletion_plan.state, deletion_plan.cluster
    for certificate in deletion_plan.unplanned(Certificate):
        mark = api.balancer_mark(cluster, certificate.balancer_name)
        own = [balancer for balancer in state.owned_by(LoadBalancer, cluster) if balancer.mark == mark]
        users = {balancer.id: balancer for balancer in (*own, *users_of(state, certificate))}
        deletion_plan.delete_after_users(certificate, list(users.values()))
    for deletion in deletion_plan.deletions_of_kind(LoadBalancer):
        warn_if_unreadable(deletion_plan.plan, state, deletion.resource)
