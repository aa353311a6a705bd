"""The keys of `slipway_prices`: the user's own monthly prices, for what the cloud publishes no price for."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from . import values
from .sections import key, safe_name

DEFAULT = "default"  # in a mapping of prices, it stands for every name that is not listed
PriceByName = float | dict[str, float]  # pylint: disable=unsupported-binary-operation


def price(value: Any) -> float:
    if not re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?([eE]-[0-9]{1,2})?", str(value).strip()):
        remedy = "Give a number of 0 or more, such as 12.50, with a dot and without the currency"
        raise values.Invalid(f"{values.shown(value)} is not a price", remedy)
    return float(value)


def price_by_name(value: Any) -> PriceByName:
    """Read one price for all sizes or types, or a mapping from their names to prices."""
    if not isinstance(value, Mapping):
        return price(value)
    prices = {}
    for name, amount in value.items():
        try:
            values.refuse_secrets([name, amount])
            prices[str(name).strip()] = price(amount)
        except values.Invalid as error:
            raise values.Invalid(f"for {safe_name(str(name), 'one name')}, {error.cause}", error.remedy) from None
    return prices


_currency = values.matching("[A-Za-z]{3}", "a code of three letters, such as EUR")


@dataclass(frozen=True)
class PricesSpec:
    """Each key but `currency` begins the name of a `Price`."""

    currency: str = key(_currency, "", required=True)
    server: PriceByName | None = key(price_by_name)
    volume_gb: PriceByName | None = key(price_by_name)
    load_balancer: PriceByName | None = key(price_by_name)
    nat_gateway: PriceByName | None = key(price_by_name)
    floating_ip: float | None = key(price)
    router: float | None = key(price)
