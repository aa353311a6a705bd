"""What an OpenStack cloud offers: flavors, images, zones, Octavia's flavors and drivers, and the project's quotas."""

from __future__ import annotations

import re
from typing import TypeAlias

from ...engine.http_client import Json, Request
from ...engine.runtime import in_parallel
from ...model.resources import UUID, BalancerDriver, BalancerSize, Image, Quota, Size, Zone
from .base import OpenStackAdapter
from .listeners import LBAAS

_Usage: TypeAlias = "tuple[str, int | None, int | None]"  # a name, the limit, and how much is used
# Our names for the quotas of each service.
_COMPUTE = {
    "server": ("maxTotalInstances", "totalInstancesUsed"),
    "cores": ("maxTotalCores", "totalCoresUsed"),
    "ram_mb": ("maxTotalRAMSize", "totalRAMUsed"),
    "placement_group": ("maxServerGroups", "totalServerGroupsUsed"),
}
_STORAGE = {
    "volume": ("maxTotalVolumes", "totalVolumesUsed"),
    "volume_gb": ("maxTotalVolumeGigabytes", "totalGigabytesUsed"),
}
_NETWORK = {
    "network": "network",
    "subnet": "subnet",
    "router": "router",
    "port": "port",
    "floating_ip": "floatingip",
    "firewall": "security_group",
    "firewall_rule": "security_group_rule",
}


class Flavors(OpenStackAdapter[Size]):
    kind = Size

    def list_all(self) -> list[Size]:
        return [
            Size(
                name=item.get("name") or "",
                id=item["id"],
                cores=item.get("vcpus") or 0,
                ram_mb=item.get("ram") or 0,
                disk_gb=item.get("disk") or 0,
            )
            for item in self.client.items("compute/flavors/detail", "flavors")
        ]


class Images(OpenStackAdapter[Image]):
    kind = Image

    def list_all(self) -> list[Image]:
        return self._active(limit=1000)

    def search(self, term: str) -> list[Image]:
        """Return the active image with this id, or else those with this name."""
        if re.fullmatch(UUID, term):
            reply = self.client.call(Request("GET", f"image/images/{term}"), tolerate=(403, 404))
            if reply.status == 200 and _is_active(reply.body):
                return [_image(reply.body)]
        # Glance reads the text before a colon as an operator. Such a name is found in the whole list instead.
        return [] if ":" in term else [image for image in self._active(name=term) if image.name == term]

    def _active(self, **params: str | int) -> list[Image]:
        items = self.client.items("image/images", "images", status="active", **params)
        return [_image(item) for item in items if _is_active(item)]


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


class Zones(OpenStackAdapter[Zone]):
    kind = Zone

    def list_all(self) -> list[Zone]:
        zones = self.client.get("compute/os-availability-zone").get("availabilityZoneInfo") or ()
        return [Zone(name=name, id=name) for zone in zones if (name := zone.get("zoneName"))]


class BalancerFlavors(OpenStackAdapter[BalancerSize]):
    kind = BalancerSize

    def list_all(self) -> list[BalancerSize]:
        items = self.client.items(f"{LBAAS}/flavors", "flavors")
        return [
            BalancerSize(name=item.get("name") or "", id=item["id"])
            for item in items
            if item.get("enabled") is not False
        ]


class BalancerDrivers(OpenStackAdapter[BalancerDriver]):
    kind = BalancerDriver

    def list_all(self) -> list[BalancerDriver]:
        names = [
            item["name"] for item in self.client.get(f"{LBAAS}/providers").get("providers") or () if item.get("name")
        ]
        # "octavia" is an old name for amphora. No load balancer reports that name.
        return [BalancerDriver(name=name, id=name) for name in names if name != "octavia" or "amphora" not in names]


class Quotas(OpenStackAdapter[Quota]):
    """The project's quotas. If the operator hides one, it is not checked, and the cloud refuses what exceeds it."""

    kind = Quota

    def list_all(self) -> list[Quota]:
        readers = [self._compute, self._storage, self._network, self._balancers]
        found = [usage for usages in in_parallel(lambda read: read(), readers) for usage in usages]
        return [
            Quota(name=name, id=name, limit=limit, used=used or 0)
            for name, limit, used in found
            if limit is not None and limit >= 0
        ]

    def _read(self, path: str, key: str) -> Json:
        if not self.client.has(path.partition("/")[0]):
            return {}
        reply = self.client.call(Request("GET", path), tolerate=(403, 404))
        return dict(reply.body.get(key) or {}) if reply.status == 200 else {}

    def _limits(self, service: str, names: dict[str, tuple[str, str]]) -> list[_Usage]:
        limits = self._read(f"{service}/limits", "limits").get("absolute") or {}
        return [(name, limits.get(limit), limits.get(used)) for name, (limit, used) in names.items()]

    def _compute(self) -> list[_Usage]:
        return self._limits("compute", _COMPUTE)

    def _storage(self) -> list[_Usage]:
        return self._limits("block-storage", _STORAGE)

    def _network(self) -> list[_Usage]:
        quota = self._read(f"network/quotas/{self.client.project}/details", "quota")
        return [
            (ours, item.get("limit"), item.get("used")) for ours, its in _NETWORK.items() if (item := quota.get(its))
        ]

    def _balancers(self) -> list[_Usage]:
        """Return the quota of load balancers. Octavia gives only the limit, so the planner counts those in use."""
        quota = self._read(f"{LBAAS}/quotas/{self.client.project}", "quota")
        return [("load_balancer", quota.get("load_balancer", quota.get("loadbalancer")), 0)]
