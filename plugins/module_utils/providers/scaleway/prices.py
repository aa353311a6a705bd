"""Scaleway's prices, from its public product catalog."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ...engine.http_client import Json
from ...engine.runtime import in_parallel
from ...model.resources import Price
from .base import ScalewayAdapter

HOURS_IN_A_MONTH = 730
_PAGE_SIZE = 10_000  # unlike the other APIs, this one returns its whole list on one page
# The whole catalog has thousands of products, and can be filtered by only one zone. More zones than this need it.
_MOST_SINGLE_ZONES = 2
# How many of each unit are billed in an hour. A price for a node, an address or a gigabyte is for one hour.
_UNITS_IN_AN_HOUR = {"hour": 1, "minute": 60, "node": 1, "ip": 1, "gigabyte": 1}
# Only the SKU identifies these products. Each pattern matches its beginning, and has the name of the price.
_NAMES_BY_SKU = {
    r"/storage/block/volume-low-latency-(\d+k)/": r"volume_gb:sbs_\1",
    r"/storage/block/volume-low-latency-5k/": "volume_gb",  # a volume gets this type by default
    r"/storage/block/volume-bssd/": "volume_gb:b_ssd",
    r"/network/loadbalancer/loadbalancer-([a-z-]+)/": r"load_balancer:lb-\1",
    r"/network/ipam/ipv4/": "floating_ip",
    r"/network/ipam/ipv6/": "floating_ip:ipv6",
    r"/network/vpc/public-gateway/(vpc-gw-[a-z]+)/": r"nat_gateway:\1",
    r"/network/vpc/public-gateway/ip/": "floating_ip:nat_gateway",
}


class Prices(ScalewayAdapter[Price]):
    kind = Price

    def list_all(self) -> Sequence[Price]:
        return self._read(None)

    def search(self, term: str) -> Sequence[Price]:
        zones = term.split(",")
        if len(zones) > _MOST_SINGLE_ZONES:
            return self.list_all()
        return [price for prices in in_parallel(self._read, zones) for price in prices]

    def _read(self, zone: str | None) -> list[Price]:
        list_products = self.client.product_catalog.list_public_catalog_products
        with self.client.without_retries():
            products = self.client.items(list_products, "products", _PAGE_SIZE, zone=zone)
        # A retired product can have the name of a current one. The first price of a name is used.
        products.sort(key=lambda item: item.get("status") == "retired")
        return [price for item in products for price in _prices(item) if price.zone in self.client.location.zones]


def _prices(item: Json) -> Iterator[Price]:
    """Yield the monthly price of a product under each of its names, unless a part of the price is missing."""
    money, unit = (item.get("price") or {}).get("retail_price") or {}, item.get("unit_of_measure") or {}
    units, nanos = money.get("units"), money.get("nanos")
    is_whole = isinstance(units, int) and isinstance(nanos, int) and money.get("currency_code")
    if not is_whole or unit.get("unit") not in _UNITS_IN_AN_HOUR or not unit.get("size"):
        return
    hourly = (money["units"] + money["nanos"] / 10**9) * _UNITS_IN_AN_HOUR[unit["unit"]] / unit["size"]
    zone = (item.get("locality") or {}).get("zone") or ""
    for name in _names(item):
        yield Price(id=name, name=name, zone=zone, monthly=hourly * HOURS_IN_A_MONTH, currency=money["currency_code"])


def _names(item: Json) -> Iterator[str]:
    properties = item.get("properties") or {}
    if offer := (properties.get("instance") or {}).get("offer_id"):
        yield f"server:{offer}"
    if (properties.get("load_balancer") or {}).get("ipv4") is not None:
        yield "floating_ip:load_balancer"
    for pattern, name in _NAMES_BY_SKU.items():
        if found := re.match(pattern, item.get("sku") or ""):
            yield found.expand(name)
