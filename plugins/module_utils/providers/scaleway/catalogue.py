"""What Scaleway offers: zones, server types, load balancer types, images and prices."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...engine.http_client import ApiError, Json, tolerating
from ...engine.runtime import in_parallel
from ...model.errors import CloudError
from ...model.resources import BalancerSize, Image, Price, Size, Zone
from .base import GB, ScalewayAdapter
from .client import ScalewayClient
from .profile import is_uuid
from .volumes import IOPS, volume_types

HOURS_IN_A_MONTH = 730
_ON_BLOCK = "instance_sbs"  # the type of a build that boots from Block Storage
_BUILDS = "builds of an image"  # a key in the list cache


class Zones(ScalewayAdapter[Zone]):
    kind = Zone

    def list_all(self) -> Sequence[Zone]:
        return [Zone(id=zone, name=zone) for zone in self.client.location.zones]


class ServerTypes(ScalewayAdapter[Size]):
    kind = Size

    def list_all(self) -> Sequence[Size]:
        stock = self.client.items_in_all_zones(self.client.instance.get_server_types_availability, "servers")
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
        types = self.client.items_in_all_zones(self.client.lb.list_lb_types, "lb_types")
        return [BalancerSize(id=name, name=name.upper()) for name in sorted({item["name"].lower() for item in types})]


class Images(ScalewayAdapter[Image]):
    """Scaleway's images. A marketplace label is its own id, and has one build for each zone and architecture."""

    kind = Image

    def list_all(self) -> Sequence[Image]:
        """Return all labels, to suggest one. A label that was searched for is listed only in the zones that have it."""
        images = self.client.items(self.client.marketplace.list_images, "images", include_eol=False)
        labels = {item["label"] for item in images if item.get("label")}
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
            list_builds = self.client.marketplace.list_local_images
            try:
                builds = self.client.items(list_builds, "local_images", image_label=label, zone=zone, type_=_ON_BLOCK)
            except ApiError as error:
                if error.code == "not_found":
                    return []
                raise
            wanted = {"zone": zone, "type": _ON_BLOCK, "label": label}
            return [item for item in builds if all(item.get(key) in (None, value) for key, value in wanted.items())]

        return self.runtime.list_cache.catalogue((_BUILDS, label), lambda: self.client.in_all_zones(in_zone))

    def _by_id(self, image_id: str, zone: str) -> Image | None:
        item = None
        with tolerating(404):
            item = self.client.instance.get_image(zone=zone, image_id=image_id).get("image")
        if item is None:
            return None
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
            # The SDK marks monthly_price as deprecated.
            if monthly := (item.get("hourly_price") or 0) * HOURS_IN_A_MONTH or item.get("monthly_price"):
                name = f"server:{item['name']}"
                yield Price(id=name, name=name, zone=item["zone"], monthly=monthly, currency="EUR")

    def _volumes(self) -> Iterator[Price]:
        for item in volume_types(self.client):
            if item.get("pricing"):
                iops = item["specs"]["perf_iops"]
                yield _monthly("volume_gb" if iops == IOPS else f"volume_gb:{iops}", item["zone"], item["pricing"])

    def _balancers(self) -> Iterator[Price]:
        list_products = self.client.product_catalog.list_public_catalog_products

        def in_zone(zone: str) -> list[Json]:
            products = self.client.items(list_products, "products", product_types=["load_balancer"], zone=zone)
            return [item for item in products if (item.get("locality") or {}).get("zone") in (None, zone)]

        for item in self.client.in_all_zones(in_zone):
            node = ((item.get("properties") or {}).get("load_balancer") or {}).get("node") or {}
            money = (item.get("price") or {}).get("retail_price")
            if node.get("offer_id") and money and item.get("unit_of_measure") == {"unit": "hour", "size": 1}:
                yield _monthly(f"load_balancer:{node['offer_id'].lower()}", item["zone"], money)


def _server_types(client: ScalewayClient) -> list[Json]:
    def read() -> list[Json]:
        return client.items_in_all_zones(client.instance.list_servers_types, "servers")

    return client.list_cache.get("server types", read)


def _monthly(name: str, zone: str, hourly: Json) -> Price:
    """Return the monthly price for an hourly amount."""
    amount = ((hourly.get("units") or 0) + (hourly.get("nanos") or 0) / 10**9) * HOURS_IN_A_MONTH
    return Price(id=name, name=name, zone=zone, monthly=amount, currency=hourly.get("currency_code") or "EUR")
