"""Computes what a resource costs in a month, from the cloud's prices and the user's. No price is guessed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict

from ...model.resources import (
    FloatingIP,
    LoadBalancer,
    NatGateway,
    NatGatewayAddress,
    Price,
    Resource,
    Router,
    Server,
    Status,
    Volume,
)
from ...options.prices import DEFAULT, PricesSpec

BILLED_KINDS = (Server, Volume, LoadBalancer, FloatingIP, NatGateway, NatGatewayAddress, Router)


def is_billed(resource: Resource) -> bool:
    """Return whether clouds may charge for this kind of resource."""
    return isinstance(resource, BILLED_KINDS)


def billed_as(resource: Resource) -> tuple[str, str, int]:
    """Return the two parts of the name of a resource's price, and how many times that price is charged."""
    if isinstance(resource, Server):
        is_free = resource.status is Status.STOPPED and resource.is_free_while_stopped
        return resource.kind, resource.size, 0 if is_free else 1
    if isinstance(resource, Volume):
        return "volume_gb", resource.type, resource.size_gb
    if isinstance(resource, LoadBalancer):
        return resource.kind, resource.size, 1
    if isinstance(resource, NatGateway):
        return resource.kind, resource.size.lower(), 1
    if isinstance(resource, NatGatewayAddress):
        return FloatingIP.kind, NatGateway.kind, 1
    if isinstance(resource, FloatingIP) and ":" in resource.address:
        return resource.kind, "ipv6", 1
    if isinstance(resource, FloatingIP) and resource.for_balancer:
        return resource.kind, LoadBalancer.kind, 1
    return resource.kind, "", 1


class PriceList:
    """The prices that the cloud publishes, and the user's own for the rest."""

    def __init__(
        self,
        published: Iterable[Price] = (),
        own: PricesSpec | None = None,
        problem: str = "",
        balancer_size_names: Mapping[str, str] | None = None,
    ) -> None:
        """`problem` says why the cloud's prices could not be read. `balancer_size_names` has the names by their ids."""
        self.problem = problem
        self._published: dict[tuple[str, str], float] = {}
        self.currency = ""
        for price in published:
            self.currency = self.currency or price.currency
            if price.currency == self.currency:
                self._published.setdefault((price.name, price.zone), price.monthly)
        self.currency = self.currency or (own.currency.upper() if own else "")
        # Amounts in two currencies are never added.
        self.uses_own = own is not None and own.currency.upper() == self.currency
        self._own = asdict(own) if own and self.uses_own else {}
        self._balancer_size_names = balancer_size_names or {}

    def monthly(self, resource: Resource) -> float | None:
        """Return the cost of a resource in a month, or None if it has no price."""
        if not is_billed(resource):
            return None
        what, variant, amount = billed_as(resource)
        price = self.unit_price(what, variant, resource.zone)
        return None if price is None else price * amount

    def unit_price(self, what: str, variant: str, zone: str = "") -> float | None:
        """Return one price, such as that of ("server", a size) or of ("volume_gb", a type)."""
        name = f"{what}:{variant}".removesuffix(":")
        for key in ((name, zone), (name, "")):
            if key in self._published:
                return self._published[key]
        own: float | dict[str, float] | None = self._own.get(what)
        if not isinstance(own, dict):
            return own
        other_name = self._balancer_size_names.get(variant, variant) if what == LoadBalancer.kind else variant
        in_lower_case = {name.lower(): price for name, price in own.items()}
        candidates = (own.get(variant), in_lower_case.get(other_name.lower()), own.get(DEFAULT))
        return next((price for price in candidates if price is not None), None)
