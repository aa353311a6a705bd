"""The options of the module cloud_info."""

from __future__ import annotations

from dataclasses import dataclass

from .. import values
from ..prices import PricesSpec, price
from ..sections import key, section

SECTIONS = (
    *("regions", "zones", "sizes", "images", "external_networks", "quotas"),
    *("load_balancer_sizes", "volume_types"),
)
_amount = values.integer(0, 10**7)


@dataclass(frozen=True)
class CloudInfoOptions:
    sections: tuple[str, ...] = key(values.list_of(values.choice(*SECTIONS)), ())
    name: str | None = key(values.text)
    zone: str | None = key(values.text)
    min_cores: int = key(_amount, 0)
    min_memory_gb: int = key(_amount, 0)
    min_disk_gb: int = key(_amount, 0)
    max_price: float | None = key(price)
    include_unavailable: bool = key(values.boolean, False)
    prices: PricesSpec | None = section(PricesSpec, optional=True)
