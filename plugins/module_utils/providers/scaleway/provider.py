"""Connects to Scaleway, through its SDK."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ...engine.adapter import Adapter, Cloud
from ...engine.runtime import Runtime
from ...model.resources import NatGateway, NatGatewayAddress
from ...options.connection import Connection
from .capabilities import CAPABILITIES
from .catalogue import BalancerTypes, Images, Limits, Regions, ServerTypes, Zones
from .certificates import Certificates
from .client import ZONES_WITH_FEWER_PRODUCTS, ScalewayClient
from .dns_records import DnsRecords
from .firewalls import SecurityGroups
from .floating_ips import FlexibleIPs
from .load_balancers import LoadBalancers
from .nat_gateways import GATEWAY_REMEDY, GatewayAddresses, PublicGateways
from .networks import NetworkAttachments, Networks, Vpcs
from .place import locator
from .placement_groups import PlacementGroups
from .prices import Prices
from .servers import Servers
from .ssh_keys import SshKeys
from .volumes import Volumes, VolumeTypes

_INDEPENDENT = (
    *(Vpcs, Networks, NetworkAttachments, SecurityGroups, PlacementGroups, FlexibleIPs, LoadBalancers, DnsRecords),
    *(PublicGateways, GatewayAddresses, SshKeys, Certificates),
    *(Zones, ServerTypes, VolumeTypes, BalancerTypes, Prices, Regions, Limits),
)


def connect(connection: Connection, runtime: Runtime) -> Cloud:
    """Return a `Cloud` with the adapters and the capabilities of the connection's region."""
    client = ScalewayClient(connection, runtime)
    volumes, images = Volumes(runtime, client), Images(runtime, client)
    adapters: list[Adapter[Any]] = [volumes, images, Servers(runtime, client, volumes, images)]
    adapters += [adapter(runtime, client) for adapter in _INDEPENDENT]
    location = client.location
    zone_is_named = connection.region in location.zones
    with_gateways = [zone for zone in (location.default_zone, *location.zones) if zone not in ZONES_WITH_FEWER_PRODUCTS]
    capabilities = replace(
        CAPABILITIES,
        region=location.region,
        default_zone=location.default_zone,
        zone_is_named=zone_is_named,
        gateway_zone=next(iter(with_gateways), location.default_zone),
    )
    cloud = Cloud.of(capabilities, runtime, locator(connection, client), adapters)
    return replace(cloud, optional_kinds={NatGateway: GATEWAY_REMEDY, NatGatewayAddress: GATEWAY_REMEDY})
