"""Holds what the planners of the CCM's load balancers, floating IPs and firewalls share."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property

from ...engine.plan import AnyChange
from ...model.resources import FloatingIP, LoadBalancer, Resource
from ...options.modules.cleanup import LbCleanupOptions
from ..decision_tags import has_decision_tag, tag_decision
from ..deletions import DeletionPlan
from ..services import ServiceInfo
from .backends import BackendFinder
from .cluster import CcmCluster


class CcmPlan:
    """The part of a plan that deletes what the cluster's cloud-controller-manager (CCM) created."""

    def __init__(self, deletion_plan: DeletionPlan, want: LbCleanupOptions, service_info: ServiceInfo) -> None:
        self.deletion_plan = deletion_plan
        self.plan = deletion_plan.plan
        self.state = deletion_plan.state
        self.want = want
        self.service_info = service_info
        self.conventions = self.state.capabilities.ccm
        self.cluster = CcmCluster(self.state, want)
        self.backends = BackendFinder(self.cluster)
        # The CCM's load balancers that the plan deletes, by id.
        self.deleted_balancers: dict[str, LoadBalancer] = {}
        # The changes that depend on what the Services say. They must be made while the control plane still runs.
        self.before_power_off: list[AnyChange] = []

    def floating_ips_of(self, balancer: LoadBalancer) -> list[FloatingIP]:
        """Return the floating IPs that are attached to a load balancer or to its port."""
        target_ids = dict.fromkeys(filter(None, (balancer.id, balancer.port_id)))
        return [ip for target_id in target_ids for ip in self._floating_ips_by_target.get(target_id, ())]

    def has_decision_tag(self, resource: Resource, decision: str) -> bool:
        """Return whether an earlier run recorded this decision for the resource."""
        return has_decision_tag(self.state, self.cluster.name, resource, decision)

    def tag_decision(self, resource: Resource, decision: str, reason: str) -> AnyChange | None:
        """Plan to record a decision on the resource. Return None if it is recorded already."""
        return tag_decision(self.plan, self.state, self.cluster.name, resource, decision, reason)

    def do_before_power_off(self, *changes: AnyChange | None) -> None:
        self.before_power_off += filter(None, changes)

    @cached_property
    def _floating_ips_by_target(self) -> dict[str, list[FloatingIP]]:
        found = defaultdict(list)
        for ip in self.state.all(FloatingIP):
            found[ip.target_id].append(ip)
        return found
