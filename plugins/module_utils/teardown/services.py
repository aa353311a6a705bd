"""Tells what the Services of a running cluster say about a load balancer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..model.ccm import CcmConventions, Service
from ..model.resources import LoadBalancer


@dataclass(frozen=True)
class BalancerServices:
    """The Services that use one load balancer, each as namespace/name."""

    owners: tuple[str, ...] = ()  # those that count as proof that the load balancer is the cluster's
    keeps_balancer: str = ""  # one that asks to keep the load balancer, or did not create it
    keeps_address: str = ""  # one that asks to keep the address, or requests a certain address


@dataclass(frozen=True)
class ServiceInfo:
    """The Services of type LoadBalancer that the API server listed, and how far they can be trusted."""

    services: Sequence[Service] = ()
    is_alive: bool = False  # whether the API server answered
    # False if the kubeconfig may be another cluster's. Its Services then only keep resources, and never delete any.
    is_trusted: bool = False

    def services_of(self, balancer: LoadBalancer, conventions: CcmConventions) -> BalancerServices:
        """Return the Services that use this load balancer, by what they ask for."""
        users, keep_balancer, keep_address = [], [], []
        for service in self.services:
            settings = conventions.service_settings(service, balancer)
            if settings is None:
                continue
            users.append(service.full_name)
            if settings.adopted:
                keep_balancer.append(service.full_name)
            if settings.keeps_address:
                keep_address.append(service.full_name)
        return BalancerServices(
            owners=tuple(users) if self.is_trusted and not keep_balancer else (),
            keeps_balancer=keep_balancer[0] if keep_balancer else "",
            keeps_address=keep_address[0] if keep_address else "",
        )


NO_SERVICE_INFO = ServiceInfo()
