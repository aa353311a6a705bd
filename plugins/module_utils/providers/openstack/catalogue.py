"""What an OpenStack cloud offers: regions, zones, flavors, images, Octavia's flavors and drivers, and quotas."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, TypeAlias

from ...engine.http_client import ApiError, Json, tolerating
from ...engine.runtime import in_parallel
from ...model.resources import UUID, BalancerDriver, BalancerSize, Image, Quota, Region, Size, Zone
from .base import OpenStackAdapter
from .sdk_calls import cinder, id_of, nova
from .volumes import storage_zones

_Usage: TypeAlias = "tuple[str, int | None, int | None]"  # a name, the limit, and how much is used
# The filters that find the images which Glance leaves out of a list, although a server can boot from them.
_UNLISTED_IMAGES: dict[str, Json] = {
    "hidden": {"is_hidden": True},
    "shared but not accepted": {"visibility": "shared", "member_status": "all"},
    "a community image": {"visibility": "community"},
}
# Our name and the SDK's names for each quota.
_COMPUTE = {
    "server": ("instances", "instances_used"),
    "cores": ("total_cores", "total_cores_used"),
    "ram_mb": ("total_ram", "total_ram_used"),
    "placement_group": ("server_groups", "server_groups_used"),
}
_STORAGE = {
    "volume": ("max_total_volumes", "total_volumes_used"),
    "volume_gb": ("max_total_volume_gigabytes", "total_gigabytes_used"),
}
_NETWORK = {
    "network": "networks",
    "subnet": "subnets",
    "router": "routers",
    "port": "ports",
    "floating_ip": "floating_ips",
    "firewall": "security_groups",
    "firewall_rule": "security_group_rules",
}


class Flavors(OpenStackAdapter[Size]):
    kind = Size

    def list_all(self) -> list[Size]:
        # This is a raw call, because a public cloud has hundreds, and because the SDK reads an absent disk as 0.
        return [
            Size(
                name=item.get("name") or "",
                id=item["id"],
                cores=item.get("vcpus") or 0,
                ram_mb=item.get("ram") or 0,
                disk_gb=item.get("disk") or 0,
                # Nova's policy servers:create:zero_disk_flavor, which no API shows.
                needs_root_volume=item.get("disk") == 0 and not self.client.is_admin,
            )
            for item in self.client.items("compute/flavors/detail", "flavors")
        ]


class Images(OpenStackAdapter[Image]):
    kind = Image

    def list_all(self) -> list[Image]:
        # This is a raw call, because the list can be long, and each of the SDK's objects costs 1 to 2 ms.
        items = self.client.items("image/images", "images", status="active", limit=1000)
        return [_image(item) for item in items if _is_active(item)]

    def search(self, term: str) -> list[Image]:
        """Return the active image with this id, or else those with this name."""
        if re.fullmatch(UUID, term):
            with tolerating(403, 404):
                if _is_active(item := _fields(self.client.image.get_image(term))):
                    return [_image(item)]
        # Glance reads the text before a colon as an operator. Such a name is found in the whole list instead.
        if ":" in term:
            return []
        return [_image(item) for item in self._named(term)] or self._unlisted(term)

    def _unlisted(self, name: str) -> list[Image]:
        found = []
        for reason, filters in _UNLISTED_IMAGES.items():
            with tolerating(400, 403):  # an old Glance does not know each filter
                for item in self._named(name, **filters):
                    found.append(replace(_image(item), why_unlisted=f"{reason}, of project {item['owner']}"))
        return found

    def _named(self, name: str, **filters: Any) -> list[Json]:
        items = [_fields(image) for image in self.client.image.images(name=name, status="active", **filters)]
        return [item for item in items if _is_active(item) and item["name"] == name]


def _fields(image: Any) -> Json:
    """Return an image of the SDK in the form of Glance's reply, where the properties are fields like any other."""
    return {**(image.properties or {}), **image.to_dict(original_names=True, computed=False), "id": id_of(image)}


def _is_active(image: Json) -> bool:
    return image.get("status") in ("active", None)


def _image(item: Json) -> Image:
    name, min_disk_gb = item.get("name") or "", item.get("min_disk") or 0
    return Image(name=name, id=item["id"], min_disk_gb=min_disk_gb, default_user=_default_user(item))


def _default_user(image: Json) -> str:
    """Return the user that the image's properties name, or else that of Ubuntu's or Debian's own cloud images."""
    # The first property is from the Sovereign Cloud Stack's standard, and the second is Glance's own.
    if stated := image.get("image_original_user") or image.get("os_admin_user"):
        return str(stated) if re.fullmatch(r"[a-z_][a-z0-9_-]{0,31}", str(stated)) and stated != "none" else ""
    words = re.findall(r"[a-z]+", str(image.get("os_distro") or image.get("name")).lower())
    systems = {"ubuntu", "debian"}.intersection(words)
    return systems.pop() if len(systems) == 1 else ""


class Regions(OpenStackAdapter[Region]):
    kind = Region

    def list_all(self) -> list[Region]:
        return [Region(name=name, id=name) for name in self.client.regions if name]


class Zones(OpenStackAdapter[Zone]):
    kind = Zone

    def list_all(self) -> list[Zone]:
        return [Zone(name=zone.name, id=zone.name) for zone in nova(self.client).availability_zones() if zone.name]

    def search(self, term: str) -> list[Zone]:
        """Return Cinder's zones. Many clouds have one of them for all of Nova's."""
        return [Zone(name=name, id=name) for name in storage_zones(self.client)]


class BalancerFlavors(OpenStackAdapter[BalancerSize]):
    kind = BalancerSize

    def list_all(self) -> list[BalancerSize]:
        enabled = [flavor for flavor in self.client.load_balancer.flavors() if flavor.is_enabled is not False]
        return [BalancerSize(name=flavor.name or "", id=id_of(flavor)) for flavor in enabled]


class BalancerDrivers(OpenStackAdapter[BalancerDriver]):
    kind = BalancerDriver

    def list_all(self) -> list[BalancerDriver]:
        names = [provider.name for provider in self.client.load_balancer.providers() if provider.name]
        # "octavia" is an old name for amphora. No load balancer reports that name.
        return [BalancerDriver(name=name, id=name) for name in names if name != "octavia" or "amphora" not in names]


class Quotas(OpenStackAdapter[Quota]):
    """The project's quotas. If the operator hides one, it is not checked, and the cloud refuses what exceeds it."""

    kind = Quota

    def list_all(self) -> list[Quota]:
        readers = {
            "compute": self._compute,
            "block-storage": self._storage,
            "network": self._network,
            "load-balancer": self._balancers,
        }

        def read(service: str) -> list[_Usage]:
            try:
                return readers[service]() if self.client.has(service) else []
            except ApiError as error:
                if not error.means_unavailable:
                    raise
                return []  # a plan that needs this service fails at its lists

        found = [usage for usages in in_parallel(read, list(readers)) for usage in usages]
        return [
            Quota(name=name, id=name, limit=limit, used=used or 0)
            for name, limit, used in found
            if limit is not None and limit >= 0
        ]

    def _compute(self) -> list[_Usage]:
        return _usages(nova(self.client).get_limits().absolute, _COMPUTE)

    def _storage(self) -> list[_Usage]:
        return _usages(cinder(self.client).get_limits().absolute, _STORAGE)

    def _network(self) -> list[_Usage]:
        quota = self.client.network.get_quota(self.client.project, details=True)
        items = {ours: getattr(quota, its) or {} for ours, its in _NETWORK.items()}
        return [(name, item.get("limit"), item.get("used")) for name, item in items.items()]

    def _balancers(self) -> list[_Usage]:
        """Return the quota of load balancers. Octavia gives only the limit, so the planner counts those in use."""
        # This is a raw call, because the SDK knows only one of Octavia's two spellings.
        quota = self.client.get(f"load-balancer/lbaas/quotas/{self.client.project}").get("quota") or {}
        return [("load_balancer", quota.get("load_balancer", quota.get("loadbalancer")), 0)]


def _usages(limits: Any, names: dict[str, tuple[str, str]]) -> list[_Usage]:
    return [(name, getattr(limits, limit, None), getattr(limits, used, None)) for name, (limit, used) in names.items()]
