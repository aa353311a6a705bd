"""Reads the lists for the module cloud_info. A list that cannot be read does not hide the others."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ...cluster.costs.price_list import PriceList
from ...engine.adapter import Cloud
from ...engine.http_client import ApiError
from ...engine.queries import Query, images_named
from ...engine.runtime import in_parallel
from ...engine.state import resolve
from ...model.errors import CloudError, RegionMissing
from ...model.resources import (
    BalancerSize,
    Image,
    Limit,
    LoadBalancer,
    Network,
    Quota,
    Region,
    Resource,
    Size,
    VolumeType,
    Zone,
)
from ...options.modules.cloud_info import SECTIONS, CloudInfoOptions
from ...run.module_run import ModuleRun
from ...run.prices import read_price_list
from .report import Lists, has_name

_KINDS: dict[str, type[Resource]] = {
    "regions": Region,
    "zones": Zone,
    "sizes": Size,
    "images": Image,
    "external_networks": Network,
    "quotas": Quota,
    "load_balancer_sizes": BalancerSize,
    "volume_types": VolumeType,
}
_NO_REGION = "They depend on the region. Give one in the option region."


def read_lists(run: ModuleRun, want: CloudInfoOptions) -> Lists:
    """Return each wanted section's resources, or the reason why they cannot be listed."""
    sections = [section for section in SECTIONS if section in (want.sections or SECTIONS)]
    try:
        cloud = run.cloud
    except RegionMissing as error:
        run.use_connection_options({"region": error.any_region})
        run.place = replace(run.place, region="")
        return {**dict.fromkeys(sections, _NO_REGION), "regions": run.cloud.read(Query(Region))}
    if want.zone:
        _check_zone(cloud, want.zone)

    def read(section: str) -> Sequence[Resource] | str:
        try:
            return _read_section(cloud, section, want)
        except CloudError as error:
            if isinstance(error, ApiError) and error.status == 401 and section in ("sizes", "images"):
                raise  # the credentials are wrong, and not only too weak
            return str(error)

    return dict(zip(sections, in_parallel(read, sections), strict=True))


def read_prices(run: ModuleRun, want: CloudInfoOptions, lists: Lists) -> PriceList:
    """Return the prices, if any of the lists needs them."""
    if all(isinstance(lists.get(name, ""), str) for name in ("sizes", "load_balancer_sizes", "volume_types")):
        return PriceList()
    prices = read_price_list(run, want.prices, [want.zone or ""])
    if prices.problem:
        run.warn(f"The cloud's prices could not be read ({prices.problem}).")
    if want.max_price is not None and not prices.currency:
        run.warn("No size matches max_price, because no price is known. Leave it out, or give the option prices.")
    return prices


def _check_zone(cloud: Cloud, zone: str) -> None:
    if Zone not in cloud.adapters:
        raise CloudError("zone", f"{cloud.capabilities.cloud} has no zones", "Leave it out")
    resolve(cloud.read(Query(Zone)), zone, "Zone")


def _read_section(cloud: Cloud, section: str, want: CloudInfoOptions) -> Sequence[Resource]:
    if section == "external_networks" and not cloud.capabilities.has_external_networks:
        return ()
    listed = cloud.read(Query(_KINDS[section]))
    if section == "images" and cloud.capabilities.resources_are_zonal:
        # Only a search shows in which zones an image can be used, if in any.
        queries = [images_named(image.id) for image in listed if has_name(image, want.name)]
        return [image for found in in_parallel(cloud.read, queries) for image in found]
    if section == "quotas":
        return [*(_with_balancers_counted(cloud, quota) for quota in listed), *cloud.read(Query(Limit))]
    return listed


def _with_balancers_counted(cloud: Cloud, quota: Resource) -> Resource:
    """Return the quota. Not every cloud says how many load balancers count against the limit."""
    if not isinstance(quota, Quota) or quota.name != LoadBalancer.kind:
        return quota
    with suppress(CloudError):
        return replace(quota, used=max(quota.used, len(cloud.read(Query(LoadBalancer)))))
    return Limit(name=quota.name, id=quota.id, limit=quota.limit)
