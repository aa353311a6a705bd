"""What a living cluster's Services say about balancers, and the notes that keep a decision beyond a crash."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..engine.state import CloudState
from ..model.ccm import Service, ServiceSettings
from ..model.resources import LoadBalancer


@dataclass(frozen=True)
class ServiceInfo:
    services: Sequence[Service] = ()
    is_alive: bool = False  # whether the API server answered
    # False where the kubeconfig may be another cluster's: its Services can then spare a balancer, but doom none.
    is_trusted: bool = False

    def uses(self, state: CloudState, balancer: LoadBalancer) -> list[tuple[Service, ServiceSettings]]:
        found = ((service, state.capabilities.ccm.service_settings(service, balancer)) for service in self.services)
        return [(service, use) for service, use in found if use]


NO_SERVICE_INFO = ServiceInfo()
