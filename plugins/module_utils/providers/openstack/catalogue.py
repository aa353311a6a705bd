"""What an OpenStack offers: flavors, images, zones, Octavia's flavors and drivers, and the project's quotas."""

from __future__ import annotations

import re

from ...core.cloud import in_parallel
from ...core.http import Json, Request
from ...core.model import UUID, BalancerDriver, BalancerSize, Image, Quota, Size, Zone
from .base import OpenStackAdapter
from .listeners import LBAAS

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
            Size(name=item["name"], id=item["id"], cores=item["vcpus"], ram_mb=item["ram"], disk_gb=item["disk"])
            for item in self.client.items("compute/flavors/detail", "flavors")
        ]


class Images(OpenStackAdapter[Image]):
    kind = Image

    def list_all(self) -> list[Image]:
        return [_image(item) for item in self.client.items("image/images", "images", status="active", limit=1000)]

    def find(self, term: str) -> list[Image]:
        if re.fullmatch(UUID, term):
            reply = self.client.call(Request("GET", f"image/images/{term}"), tolerate=(403, 404))
            if reply.status == 200 and reply.body["status"] == "active":
                return [_image(reply.body)]
        # Glance reads what comes before a colon as an operator; the whole list finds such a name.
        named = [] if ":" in term else self.client.items("image/images", "images", name=term, status="active")
        return [_image(item) for item in named]


def _image(item: Json) -> Image:
    return Image(name=item["name"] or "", id=item["id"], min_disk_gb=item.get("min_disk") or 0)


class Zones(OpenStackAdapter[Zone]):
    kind = Zone

    def list_all(self) -> list[Zone]:
        zones = self.client.get("compute/os-availability-zone")["availabilityZoneInfo"]
        return [Zone(name=zone["zoneName"], id=zone["zoneName"]) for zone in zones]


class BalancerFlavors(OpenStackAdapter[BalancerSize]):
    kind = BalancerSize

    def list_all(self) -> list[BalancerSize]:
        items = self.client.items(f"{LBAAS}/flavors", "flavors")
        return [BalancerSize(name=item["name"], id=item["id"]) for item in items if item["enabled"]]


class BalancerDrivers(OpenStackAdapter[BalancerDriver]):
    kind = BalancerDriver

    def list_all(self) -> list[BalancerDriver]:
        names = [item["name"] for item in self.client.get(f"{LBAAS}/providers")["providers"]]
        # "octavia" is an old name for amphora, which no balancer reports.
        return [BalancerDriver(name=name, id=name) for name in names if name != "octavia" or "amphora" not in names]


class Quotas(OpenStackAdapter[Quota]):
    """An operator may hide quotas. Then the cloud itself refuses what does not fit."""

    kind = Quota

    def list_all(self) -> list[Quota]:
        readers = [self._compute, self._storage, self._network, self._balancers]
        found = [usage for usages in in_parallel(lambda read: read(), readers) for usage in usages]
        return [Quota(name=name, id=name, limit=limit, used=used) for name, limit, used in found if limit >= 0]

    def _read(self, path: str, key: str) -> Json:
        if not self.client.has(path.partition("/")[0]):
            return {}
        reply = self.client.call(Request("GET", path), tolerate=(403, 404))
        return dict(reply.body[key]) if reply.status == 200 else {}

    def _limits(self, service: str, names: dict[str, tuple[str, str]]) -> list[tuple[str, int, int]]:
        limits = self._read(f"{service}/limits", "limits").get("absolute", {})
        return [(name, limits.get(limit, -1), limits.get(used, 0)) for name, (limit, used) in names.items()]

    def _compute(self) -> list[tuple[str, int, int]]:
        return self._limits("compute", _COMPUTE)

    def _storage(self) -> list[tuple[str, int, int]]:
        return self._limits("block-storage", _STORAGE)

    def _network(self) -> list[tuple[str, int, int]]:
        quota = self._read(f"network/quotas/{self.client.project}/details", "quota")
        return [(ours, quota[its]["limit"], quota[its]["used"]) for ours, its in _NETWORK.items() if its in quota]

    def _balancers(self) -> list[tuple[str, int, int]]:
        """Octavia gives the limit alone, so the planner counts."""
        quota = self._read(f"{LBAAS}/quotas/{self.client.project}", "quota")
        limit = quota.get("load_balancer", quota.get("loadbalancer"))
        return [] if limit is None else [("load_balancer", limit, 0)]
