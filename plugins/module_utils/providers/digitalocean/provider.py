"""Connects to DigitalOcean, through python-digitalocean."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ...engine.adapter import Adapter, Cloud
from ...engine.runtime import Runtime
from ...model.errors import RegionMissing
from ...model.resources import NatGateway
from ...options.connection import Connection
from .capabilities import CAPABILITIES
from .catalogue import BalancerSizes, Images, Prices, Quotas, Regions, Sizes, check_region
from .certificates import Certificates
from .client import DigitalOceanClient
from .dns_records import DnsRecords
from .firewalls import Firewalls
from .floating_ips import ReservedIPs
from .load_balancers import LoadBalancers
from .marker_tags import MarkerTags
from .nat_gateways import GATEWAY_REMEDY, NatGateways
from .networks import NetworkAttachments, Networks
from .place import locator
from .servers import Droplets
from .ssh_keys import SshKeys
from .tags import Tags
from .volumes import Volumes

_ADAPTERS = (
    *(Networks, NetworkAttachments, Firewalls, SshKeys, Droplets, Volumes, ReservedIPs, LoadBalancers),
    *(NatGateways, Certificates, Sizes, BalancerSizes, Images, Quotas, Prices, Regions),
)


def connect(connection: Connection, runtime: Runtime) -> Cloud:
    """Return a `Cloud` with the adapters and the capabilities of the connection's region."""
    if not connection.region:
        raise RegionMissing("DigitalOcean needs one", "Give a region, such as fra1 or nyc3", "fra1")
    client = DigitalOceanClient(connection, runtime, connection.region)
    check_region(client, runtime.warnings)
    tags = Tags(client)
    dns = DnsRecords(runtime, client, tags)
    adapters: list[Adapter[Any]] = [dns, MarkerTags(runtime, client, tags, dns)]
    adapters += [adapter(runtime, client, tags) for adapter in _ADAPTERS]
    capabilities = replace(CAPABILITIES, region=client.region, numbers_in_names=True)
    cloud = Cloud.of(capabilities, runtime, locator(connection, client), adapters)
    return replace(cloud, optional_kinds={NatGateway: GATEWAY_REMEDY})
