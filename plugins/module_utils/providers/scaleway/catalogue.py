"""What Scaleway offers: zones, server types, load balancer types, images and prices."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...engine.http_client import ApiError, Json
from ...engine.runtime import in_parallel
from ...model.errors import CloudError
from ...model.resources import BalancerSize, Image, Price, Size, Zone
from .base import GB, ScalewayAdapter
from .client import ScalewayClient
from .profile import is_uuid
from .volumes import IOPS, volume_types

HOURS_IN_A_MONTH = 730
_BUILDS = "/marketplace/v2/local-images"
_SERVER_TYPES = "/instance/v1/zones/{}/products/servers"


class Zones(ScalewayAdapter[Zone]):
    kind = Zone

    def list_all(self) -> Sequence[Zone]:
        return [Zone(id=zone, name=zone) for zone in self.client.location.zones]


class ServerTypes(ScalewayAdapter[Size]):
    kind = Size

    def list_all(self) -> Sequence[Size]:
        stock = self.client.in_all_zones(
            lambda zone: self.client.items(f"{_SERVER_TYPES.format(zone)}/availability", "servers")
        )
        sold_out = {(item["zone"], item["name"]) for item in stock if item.get("availability") == "shortage"}
        return [
            Size(
                id=item["name"],
                name=item["name"],
                zone=item["zone"],
                cores=item.get("ncpus") or 0,
                ram_mb=(item.get("ram") or 0) // 2**20,
                in_stock=(item["zone"], item["name"]) not in sold_out,
                raw=item,
            )
            for item in _server_types(self.client)
        ]


class BalancerTypes(ScalewayAdapter[BalancerSize]):
    kind = BalancerSize

    def list_all(self) -> Sequence[BalancerSize]:
        types = self.client.in_all_zones(lambda zone: self.client.items(f"/lb/v1/zones/{zone}/lb-types", "lb_types"))
        return [BalancerSize(id=name, name=name.upper()) for name in sorted({item["name"].lower() for item in types})]


class Images(ScalewayAdapter[Image]):
    """Scaleway's images. A marketplace label is its own id, and has one build for each zone and architecture."""

    kind = Image

    def list_all(self) -> Sequence[Image]:
        """Return all labels, to suggest one. A label that was searched for is listed only in the zones that have it."""
        labels = {item["label"] for item in self.client.items("/marketplace/v2/images", "images") if item.get("label")}
        looked_up = {label for label in labels if self.runtime.list_cache.has_catalogue((_BUILDS, label))}
        found = [image for label in sorted(looked_up) for image in self.search(label)]
        return [*found, *(Image(id=label, name=label) for label in sorted(labels - looked_up))]

    def search(self, term: str) -> Sequence[Image]:
        """Return the image with this UUID or marketplace label, once for each zone that has it."""
        if is_uuid(term):
            found = in_parallel(lambda zone: self._by_id(term, zone), self.client.location.zones)
            return [image for image in found if image]
        return [
            Image(id=term, name=term, zone=zone) for zone in sorted({item["zone"] for item in self._builds_of(term)})
        ]

    def build_for(self, image_id: str, zone: str, size: str) -> str:
        """Return the id of the image's build for this zone and server type."""
        if is_uuid(image_id):
            return image_id
        for build in self._builds_of(image_id):
            if build["zone"] == zone and size in (build.get("compatible_commercial_types") or ()):
                return str(build["id"])
        raise CloudError(f"Image {image_id!r}", f"it has no build for {size} in {zone}", "Choose another image or size")

    def _builds_of(self, label: str) -> list[Json]:
        def in_zone(zone: str) -> list[Json]:
            query = {"zone": zone, "type": "instance_sbs"}
            try:
                builds = self.client.items(_BUILDS, "local_images", image_label=label, **query)
            except ApiError as error:
                if error.code == "not_found":
                    return []
                raise
            wanted = {**query, "label": label}
            return [item for item in builds if all(item.get(key) in (None, value) for key, value in wanted.items())]

        return self.runtime.list_cache.catalogue((_BUILDS, label), lambda: self.client.in_all_zones(in_zone))

    def _by_id(self, image_id: str, zone: str) -> Image | None:
        found = self.client.fetch(f"/instance/v1/zones/{zone}/images/{image_id}")
        if found is None:
            return None
        item = found["image"]
        name, root = item.get("name") or "", item.get("root_volume") or {}
        if root.get("volume_type") == "l_ssd":
            remedy = "Give a marketplace label, or an image made from a Block Storage snapshot"
            raise CloudError(f"Image {name!r} ({image_id})", "it boots from a local volume", remedy)
        return Image(id=image_id, name=name, zone=zone, min_disk_gb=(root.get("size") or 0) // GB, raw=item)


class Prices(ScalewayAdapter[Price]):
    kind = Price

    def list_all(self) -> Sequence[Price]:
        sources = (self._servers, self._volumes, self._balancers)
        return [price for prices in in_parallel(lambda source: list(source()), sources) for price in prices]

    def _servers(self) -> Iterator[Price]:
        for item in _server_types(self.client):
            if monthly := item.get("monthly_price") or (item.get("hourly_price") or 0) * HOURS_IN_A_MONTH:
                name = f"server:{item['name']}"
                yield Price(id=name, name=name, zone=item["zone"], monthly=monthly, currency="EUR")

    def _volumes(self) -> Iterator[Price]:
        for item in volume_types(self.client):
            if item.get("pricing"):
                iops = item["specs"]["perf_iops"]
                yield _monthly("volume_gb" if iops == IOPS else f"volume_gb:{iops}", item["zone"], item["pricing"])

    def _balancers(self) -> Iterator[Price]:
        path = "/product-catalog/v2alpha1/public-catalog/products"

        def in_zone(zone: str) -> list[Json]:
            products = self.client.items(path, "products", product_types="load_balancer", zone=zone)
            return [item for item in products if (item.get("locality") or {}).get("zone") in (None, zone)]

        for item in self.client.in_all_zones(in_zone):
            node = ((item.get("properties") or {}).get("load_balancer") or {}).get("node") or {}
            money = (item.get("price") or {}).get("retail_price")
            if node.get("offer_id") and money and item.get("unit_of_measure") == {"unit": "hour", "size": 1}:
                yield _monthly(f"load_balancer:{node['offer_id'].lower()}", item["zone"], money)


def _server_types(client: ScalewayClient) -> list[Json]:
    def read() -> list[Json]:
        return client.in_all_zones(lambda zone: client.items(_SERVER_TYPES.format(zone), "servers"))

    return client.list_cache.get(_SERVER_TYPES, read)


def _monthly(name: str, zone: str, hourly: Json) -> Price:
    """Return the monthly price for an hourly amount."""
    amount = ((hourly.get("units") or 0) + (hourly.get("nanos") or 0) / 10**9) * HOURS_IN_A_MONTH
    return Price(id=name, name=name, zone=zone, monthly=amount, currency=hourly.get("currency_code") or "EUR")
