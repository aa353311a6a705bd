"""Builds the result of cloud_info from the cloud's lists, and applies the filters. It does no I/O."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from math import inf
from typing import TypeVar

from ...cluster.costs.price_list import PriceList
from ...model.resources import BalancerSize, Image, Limit, Network, Quota, Region, Resource, Size, VolumeType, Zone
from ...model.words import natural_order
from ...options.modules.cloud_info import CloudInfoOptions
from .types import CloudReport, Offer, PricedOffer, QuotaInfo, SizeInfo

R = TypeVar("R", bound=Resource)
# For each section, its resources or the reason why they cannot be listed.
Lists = Mapping[str, Sequence[Resource] | str]  # pylint: disable=unsupported-binary-operation


def has_name(resource: Resource, pattern: str | None) -> bool:
    """Return whether the name matches in any case. A pattern without a wildcard matches any part of the name."""
    if not pattern:
        return True
    whole = pattern if set(pattern) & set("*?[") else f"*{pattern}*"
    return pattern in (resource.id, resource.name) or fnmatchcase(resource.name.lower(), whole.lower())


def cloud_report(lists: Lists, want: CloudInfoOptions, prices: PriceList, default_zone: str = "") -> CloudReport:
    """Return every section. One that was not asked for, or cannot be listed, is empty."""
    zone = want.zone or default_zone  # for the prices of load balancers, whose sizes are listed for the whole region

    def listed(kind: type[R]) -> list[R]:
        found = [item for items in lists.values() for item in items if isinstance(item, kind)]
        return sorted(found, key=lambda item: (natural_order(item.name), item.zone, item.id))

    def matching(kind: type[R]) -> list[R]:
        return [item for item in listed(kind) if _matches(item, want)]

    external = [network for network in listed(Network) if network.external]
    quotas: list[Quota | Limit] = [*matching(Quota), *matching(Limit)]
    return {
        "regions": [
            {"name": region.name, "description": region.description or None, "available": region.is_open}
            for region in matching(Region)
            if region.is_open or want.include_unavailable
        ],
        "zones": [{"name": zone.name} for zone in matching(Zone) if want.zone in (None, zone.name)],
        "sizes": _sizes(listed(Size), want, prices),
        "images": [
            {**offer, "min_disk_gb": image.min_disk_gb or None} for image, offer in _offers(listed(Image), want)
        ],
        "external_networks": [offer for _network, offer in _offers(external, want)],
        "quotas": list(map(_quota, quotas)),
        "load_balancer_sizes": _priced(
            listed(BalancerSize), want, lambda size: prices.unit_price("load_balancer", size.id, zone)
        ),
        "volume_types": _priced(
            listed(VolumeType), want, lambda kind: prices.unit_price("volume_gb", kind.name, kind.zone)
        ),
        "currency": prices.currency or None,
        "unreadable": [
            {"section": name, "reason": reason} for name, reason in lists.items() if isinstance(reason, str)
        ],
    }


def _matches(resource: Resource, want: CloudInfoOptions) -> bool:
    return has_name(resource, want.name) and (not want.zone or resource.zone in ("", want.zone))


def _offers(
    resources: Sequence[R], want: CloudInfoOptions, details: Callable[[R], Hashable] = lambda _resource: None
) -> Iterator[tuple[R, Offer]]:
    """Yield each matching resource once for all the zones in which its `details` are the same."""
    ids_by_name = defaultdict(set)
    zones: dict[Hashable, list[R]] = defaultdict(list)
    for resource in resources:
        ids_by_name[resource.name].add(resource.id)
        if _matches(resource, want):
            zones[resource.id, details(resource)].append(resource)
    ids = {resource.id for resource in resources}
    for same in zones.values():
        first = same[0]
        # The cluster file looks for an id first, and refuses a name that several resources have.
        is_usable = first.name and len(ids_by_name[first.name]) == 1 and first.name not in ids - {first.id}
        offer: Offer = {
            "name": first.name if is_usable else first.id,
            "id": first.id,
            "description": None if is_usable else first.name or None,
            "zones": [resource.zone for resource in same if resource.zone],
        }
        yield first, offer


def _priced(resources: Sequence[R], want: CloudInfoOptions, price_of: Callable[[R], float | None]) -> list[PricedOffer]:
    return [
        {**offer, "monthly_price": _rounded(price_of(resource), 4)}
        for resource, offer in _offers(resources, want, price_of)
    ]


def _sizes(sizes: Sequence[Size], want: CloudInfoOptions, prices: PriceList) -> list[SizeInfo]:
    """Return the matching sizes. The cheapest is first, and then the smallest."""

    def price_of(size: Size) -> float | None:
        return _rounded(prices.unit_price("server", size.name, size.zone), 2)

    found: list[SizeInfo] = [
        {
            **offer,
            "cores": size.cores,
            "memory_gb": round(size.ram_mb / 1024, 2),
            "disk_gb": size.disk_gb,
            "architecture": size.architecture or None,
            "monthly_price": price_of(size),
            "available": size.in_stock,
            "needs_root_volume": size.needs_root_volume,
        }
        for size, offer in _offers(sizes, want, lambda size: (price_of(size), size.in_stock))
        if _fits(size, price_of(size), want)
    ]
    return sorted(found, key=lambda size: (_or_infinite(size["monthly_price"]), size["cores"], size["memory_gb"]))


def _fits(size: Size, price: float | None, want: CloudInfoOptions) -> bool:
    return (
        (size.in_stock or want.include_unavailable)
        and size.cores >= want.min_cores
        and size.ram_mb >= want.min_memory_gb * 1024
        and (size.disk_gb >= want.min_disk_gb or not size.disk_gb)  # without a disk, it boots from a volume of any size
        and (want.max_price is None or _or_infinite(price) <= want.max_price)
    )


def _quota(quota: Quota | Limit) -> QuotaInfo:
    used = quota.used if isinstance(quota, Quota) else None
    return {"name": quota.name, "zone": quota.zone or None, "limit": quota.limit, "used": used}


def _rounded(price: float | None, digits: int) -> float | None:
    return None if price is None else round(price, digits)


def _or_infinite(price: float | None) -> float:
    return inf if price is None else price
