"""What DigitalOcean offers: regions, sizes, images and prices, and the account's limits."""

from __future__ import annotations

import re

from ...engine.http_client import ApiError, Json
from ...model.errors import UnknownRegion
from ...model.resources import BalancerSize, FloatingIP, Image, Price, Quota, Region, Server, Size
from .base import DigitalOceanAdapter
from .client import DigitalOceanClient

# These regions need no request to check them. Any other name is looked up.
_KNOWN_REGIONS = ("ams3", "blr1", "fra1", "lon1", "nyc1", "nyc3", "sfo3", "sgp1", "syd1", "tor1")
_MAX_BALANCER_NODES = 100


def check_region(client: DigitalOceanClient, warnings: list[str]) -> None:
    """Raise an error if the region does not exist, and add a warning if it accepts no new resources."""
    if client.region in _KNOWN_REGIONS:
        return
    is_open = {region["slug"]: region.get("available") is not False for region in client.items("regions")}
    if client.region not in is_open:
        raise UnknownRegion(client.region, "DigitalOcean has no such region", filter(is_open.get, is_open))
    if not is_open[client.region]:  # existing resources can still be read and deleted
        warnings.append(f"Region {client.region} is closed to new resources.")


class Regions(DigitalOceanAdapter[Region]):
    kind = Region

    def list_all(self) -> list[Region]:
        return [
            Region(
                id=item["slug"],
                name=item["slug"],
                description=item.get("name") or "",
                is_open=item.get("available") is not False,
            )
            for item in self.client.items("regions")
        ]


class Sizes(DigitalOceanAdapter[Size]):
    kind = Size

    def list_all(self) -> list[Size]:
        return [
            Size(
                id=size["slug"],
                name=size["slug"],
                cores=size.get("vcpus") or 0,
                ram_mb=size.get("memory") or 0,
                disk_gb=size.get("disk") or 0,
                in_stock=bool(size.get("available")) and self.region in (size.get("regions") or ()),
            )
            for size in self.client.cached_items("sizes")
        ]


class Prices(DigitalOceanAdapter[Price]):
    """The prices of droplets. The API publishes no other prices."""

    kind = Price

    def list_all(self) -> list[Price]:
        with self.client.without_retries():
            sizes = self.client.cached_items("sizes")
        monthly = {f"server:{size['slug']}": size.get("price_monthly") for size in sizes}
        return [
            Price(id=name, name=name, monthly=float(price), currency="USD")
            for name, price in monthly.items()
            if isinstance(price, int | float) and price > 0
        ]

    def search(self, term: str) -> list[Price]:
        return self.list_all()


class BalancerSizes(DigitalOceanAdapter[BalancerSize]):
    """The sizes of load balancers. A size is a number of nodes."""

    kind = BalancerSize

    def list_all(self) -> list[BalancerSize]:
        return [BalancerSize(id=str(nodes), name=str(nodes)) for nodes in range(1, _MAX_BALANCER_NODES + 1)]


class Images(DigitalOceanAdapter[Image]):
    """The region's images. The name of a public image is its slug."""

    kind = Image

    def list_all(self) -> list[Image]:
        images = [*self.client.items("images", type="distribution"), *self._private()]
        return self._usable(list({item["id"]: item for item in images}.values()))

    def search(self, term: str) -> list[Image]:
        found = self.client.item(f"images/{term}", "image") if re.fullmatch(r"\w[\w.-]*", term, re.ASCII) else None
        return self._usable([found] if found else [item for item in self._private() if item.get("name") == term])

    def _private(self) -> list[Json]:
        return [item for item in self.client.cached_items("images", private="true") if not item.get("public")]

    def _usable(self, items: list[Json]) -> list[Image]:
        return [
            Image(
                id=str(item["id"]),
                name=item.get("slug") or item.get("name") or "",
                min_disk_gb=item.get("min_disk_size") or 0,
            )
            for item in items
            if item.get("id") and (item.get("regions") is None or self.region in item["regions"])
        ]


class Quotas(DigitalOceanAdapter[Quota]):
    """The account's limits, which count the resources of all regions."""

    kind = Quota

    def list_all(self) -> list[Quota]:
        try:
            account = self.client.get("account").get("account") or {}
        except ApiError as error:
            if error.status != 403:
                raise
            self.runtime.warnings.append(
                "The token may not read the account, so its limits are not checked beforehand."
            )
            return []
        droplets = (self.client.get("droplets", per_page=1).get("meta") or {}).get("total") or 0
        addresses = len(self.client.cached_items("reserved_ips"))
        counted = ((Server.kind, "droplet_limit", droplets), (FloatingIP.kind, "floating_ip_limit", addresses))
        return [
            Quota(id=kind, name=kind, limit=account[key], used=used)
            for kind, key, used in counted
            if account.get(key) is not None
        ]
