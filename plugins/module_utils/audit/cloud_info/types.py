"""The types of what the module cloud_info returns."""

from __future__ import annotations

from typing import TypedDict


class RegionInfo(TypedDict):
    name: str
    description: str | None
    available: bool


class ZoneInfo(TypedDict):
    name: str


class Offer(TypedDict):
    """Something that a cluster file can name."""

    name: str  # as the cluster file accepts it, so it is the id if the name is shared
    id: str
    description: str | None  # the cloud's name for it, if `name` is the id
    zones: list[str]


class PricedOffer(Offer):
    monthly_price: float | None


class SizeInfo(PricedOffer):
    cores: int
    memory_gb: float
    disk_gb: int
    architecture: str | None
    available: bool
    needs_root_volume: bool


class ImageInfo(Offer):
    min_disk_gb: int | None


class QuotaInfo(TypedDict):
    name: str
    zone: str | None
    limit: int
    used: int | None


class UnreadableSection(TypedDict):
    section: str
    reason: str


class CloudReport(TypedDict):
    regions: list[RegionInfo]
    zones: list[ZoneInfo]
    sizes: list[SizeInfo]
    images: list[ImageInfo]
    external_networks: list[Offer]
    quotas: list[QuotaInfo]
    load_balancer_sizes: list[PricedOffer]
    volume_types: list[PricedOffer]
    currency: str | None
    unreadable: list[UnreadableSection]


class CloudInfoResult(CloudReport):
    lines: list[str]
