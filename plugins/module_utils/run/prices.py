"""Reads the prices. A run never fails because they cannot be read."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from ..cluster.costs.price_list import PriceList
from ..engine.queries import Query, prices_in
from ..model.errors import CloudError
from ..model.resources import BalancerSize, Price
from ..options.prices import DEFAULT, PricesSpec
from .module_run import ModuleRun


def read_price_list(run: ModuleRun, own: PricesSpec | None, zones: Iterable[str] = ()) -> PriceList:
    """Return the cloud's prices together with the user's own. `zones` are those for which prices are needed."""
    published, problem = [], ""
    try:
        published = [price for price in run.cloud.read(prices_in(zones)) if isinstance(price, Price)]
    except CloudError as error:
        problem = f"{error.subject}: {error.cause}"
    size_names = {}
    # A load balancer shows only the id of its size.
    if own and isinstance(own.load_balancer, dict) and own.load_balancer.keys() - {DEFAULT}:
        with suppress(CloudError):
            size_names = {size.id: size.name for size in run.cloud.read(Query(BalancerSize))}
    prices = PriceList(published, own, problem, size_names)
    if own and own.currency and not prices.uses_own:
        run.warn(
            f"Your own prices are not used, because they are in {own.currency} and the cloud's prices are in "
            f"{prices.currency}. Give them in {prices.currency}."
        )
    return prices
