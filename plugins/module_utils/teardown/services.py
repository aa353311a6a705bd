"""What a living cluster's Services say about balancers, and the notes that keep a decision beyond a crash."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..engine.state import Account
from ..model.ccm import Service, Use
from ..model.resources import LoadBalancer


@dataclass(frozen=True)
class Testimony:
    services: Sequence[Service] = ()
    is_alive: bool = False  # whether the API server answered
    # False where the kubeconfig may be another cluster's: its Services can then spare a balancer, but doom none.
    is_trusted: bool = False

    def uses(self, account: Account, balancer: LoadBalancer) -> list[tuple[Service, Use]]:
        found = ((service, account.can.evidence.use(service, balancer)) for service in self.services)
        return [(service, use) for service, use in found if use]


SILENCE = Testimony()
