"""Connects to OpenStack, through openstacksdk."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ...engine.adapter import Adapter, Cloud
from ...engine.runtime import Runtime
from ...model.capabilities import Feature
from ...model.resources import BalancerDriver, Certificate, DnsRecord, LoadBalancer, PlacementGroup, Resource, Volume
from ...options.connection import Connection
from .capabilities import CAPABILITIES
from .catalogue import BalancerDrivers, BalancerFlavors, Flavors, Images, Quotas, Regions, Zones
from .certificates import Certificates, WithoutBarbican
from .client import OpenStackClient
from .dns_records import DnsRecords
from .firewalls import SecurityGroups
from .floating_ips import FloatingIPs
from .load_balancers import LoadBalancers
from .networks import Networks, RouterInterfaces, Routers, Subnets
from .place import locator
from .placement_groups import ServerGroups
from .ports import Ports
from .sdk_errors import without_sdk_errors
from .servers import Servers
from .service_markers import MarkedServiceAdapter, ServiceMarkers
from .ssh_keys import KeyPairs
from .volumes import Volumes, VolumeTypes

_ALWAYS = (
    *(Networks, Subnets, Routers, RouterInterfaces, Ports, FloatingIPs, SecurityGroups),
    *(KeyPairs, ServerGroups, Flavors, Images, Zones, Quotas, Regions),
)
_OPTIONAL_KINDS: dict[type[Resource], str] = {
    LoadBalancer: (
        "Ask the cloud's operator for a working Octavia and the role load-balancer_member. If you use no load "
        "balancer, set has_load_balancer: false in clouds.yaml, or OS_HAS_LOAD_BALANCER=false"
    ),
    Volume: (
        "Ask the cloud's operator for a working Cinder. If you use no volume, set has_block_storage: false in "
        "clouds.yaml, or OS_HAS_BLOCK_STORAGE=false"
    ),
    DnsRecord: "Ask the cloud's operator for a working Designate, and for the right to use it",
    Certificate: "Ask the cloud's operator for a working Barbican, and for the right to use it",
    BalancerDriver: "If the cloud's default driver is ovn, set the option driver to ovn",
    PlacementGroup: "Ask the cloud's operator for the use of Nova's server groups",
}


def connect(connection: Connection, runtime: Runtime) -> Cloud:
    """Return a `Cloud` with the adapters and the capabilities of the connection's region."""
    client = OpenStackClient(connection, runtime)
    volumes = Volumes(runtime, client)
    adapters: list[Adapter[Any]] = [
        Servers(runtime, client, volumes),
        *(adapter(runtime, client) for adapter in _ALWAYS),
    ]
    unsupported = dict(CAPABILITIES.unsupported)
    if client.has("block-storage"):
        adapters += [volumes, VolumeTypes(runtime, client)]
    else:
        features = (Feature.VOLUMES, Feature.VOLUME_TYPE, Feature.ROOT_VOLUME, Feature.ROOT_VOLUME_TYPE)
        unsupported |= dict.fromkeys(features, "This region has no Cinder; leave it out")
    if client.has("load-balancer"):
        adapters += [adapter(runtime, client) for adapter in (LoadBalancers, BalancerFlavors, BalancerDrivers)]
    else:
        unsupported[Feature.BALANCER] = (
            "This region has no Octavia; use one control-plane server and load_balancer: false"
        )
    markers = ServiceMarkers(runtime, client)
    with_markers: tuple[type[MarkedServiceAdapter[Any]], ...] = (DnsRecords, Certificates)
    markers.adapters = {
        adapter.service: adapter(runtime, client, markers) for adapter in with_markers if client.has(adapter.service)
    }
    adapters += [markers, *markers.adapters.values()]
    if not client.has("dns"):
        unsupported[Feature.DNS] = (
            "This region has no Designate; leave dns_zone out, and create the record where the zone is kept"
        )
    if not client.has("key-manager"):
        adapters.append(WithoutBarbican(runtime, client))
    cloud = Cloud.of(
        replace(CAPABILITIES, region=client.region, unsupported=unsupported),
        runtime,
        locator(connection, client),
        map(without_sdk_errors, adapters),
    )
    return replace(cloud, optional_kinds=_OPTIONAL_KINDS)
