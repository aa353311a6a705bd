"""Computes what resources cost per month, from the prices that the cloud's API publishes. Nothing is guessed."""

from __future__ import annotations

from ..engine.state import CloudState
from ..model.resources import FloatingIP, LoadBalancer, Price, Resource, Server, Volume


def is_billed(resource: Resource) -> bool:
    """Return whether clouds usually charge for this kind of resource."""
    return isinstance(resource, Server | LoadBalancer | FloatingIP | Volume)


def monthly(state: CloudState, resource: Resource) -> float | None:
    """Return the cost of a resource per month, or None if the cloud publishes no price for it."""
    if not is_billed(resource):
        return None
    if isinstance(resource, Server | LoadBalancer):
        name, units = f"{resource.kind}:{resource.size}", 1
    elif isinstance(resource, Volume):
        name, units = f"volume_gb:{resource.tier}".removesuffix(":"), resource.size_gb
    else:
        name, units = resource.kind, 1
    prices = [price for price in state.all(Price) if price.name == name and price.zone in ("", resource.zone)]
    return prices[0].monthly * units if prices else None


def currency(state: CloudState) -> str | None:
    """Return the currency of the prices, or None if the cloud publishes no prices."""
    return next((price.currency for price in state.all(Price)), None)
