"""Connects to Scaleway, through its SDK."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ...engine.adapter import Adapter, Cloud
from ...engine.runtime import Runtime
from ...options.connection import Connection
from .capabilities import CAPABILITIES
from .catalogue import BalancerTypes, Images, Limits, Regions, ServerTypes, Zones
from .certificates import Certificates
from .client import ScalewayClient
from .dns_records import DnsRecords
from .firewalls import SecurityGroups
from .floating_ips import FlexibleIPs
from .load_balancers import LoadBalancers
from .nat_gateways import PublicGateways
from .networks import NetworkAttachments, Networks, Vpcs
from .place import locator
from .placement_groups import PlacementGroups
from .prices import Prices
from .servers import Servers
from .volumes import Volumes, VolumeTypes

_INDEPENDENT = (
    *(Vpcs, Networks, NetworkAttachments, SecurityGroups, PlacementGroups, FlexibleIPs, LoadBalancers, DnsRecords),
    *(PublicGateways, Certificates, Zones, ServerTypes, VolumeTypes, BalancerTypes, Prices, Regions, Limits),
)


def connect(connection: Connection, runtime: Runtime) -> Cloud:
    """Return a `Cloud` with the adapters and the capabilities of the connection's region."""
    client = ScalewayClient(connection, runtime)
    volumes, images = Volumes(runtime, client), Images(runtime, client)
    adapters: list[Adapter[Any]] = [volumes, images, Servers(runtime, client, volumes, images)]
    adapters += [adapter(runtime, client) for adapter in _INDEPENDENT]
    location = client.location
    zone_is_named = connection.region in location.zones
    capabilities = replace(
        CAPABILITIES, region=location.region, default_zone=location.default_zone, zone_is_named=zone_is_named
    )
    return Cloud.of(capabilities, runtime, locator(connection, client), adapters)
