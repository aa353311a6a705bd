"""What a cloud can do, as data. Planners ask these, never a provider's name."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

from .ccm import CcmConventions
from .errors import CloudError
from .kops import KopsMarks


class AddressMode(Enum):
    """How a server or a balancer gets its public address."""

    ATTACHED = auto()  # a FloatingIP on its port, at any time
    AT_CREATION = auto()  # a FloatingIP that exists first and is named in the create call
    BUILT_IN = auto()  # it comes and goes with the resource


class FirewallMode(Enum):
    ON_PORTS = auto()  # a port lists its firewalls
    SELECTS_SERVERS = auto()  # a firewall finds its servers by their tags
    ONE_PER_SERVER = auto()  # a server has exactly one, of its own zone, which sees public traffic only


class KeyMode(Enum):
    REGISTERED = auto()
    REGISTERED_ONCE = auto()  # the same key cannot be registered twice, so another's is borrowed
    INLINE = auto()  # given to each server


class Feature(Enum):
    """Options that some clouds cannot honour. The value is the option as users write it."""

    EXTERNAL_NETWORK = "network: external"
    DNS_SERVERS = "network: dns_servers"
    MTU = "network: mtu"
    ROUTER = "network: router"
    ZONES = "group: zones"
    ROOT_VOLUME = "group: root_volume_gb"
    VOLUMES = "group: volumes"
    BALANCER = "load_balancer"
    BALANCER_ADDRESS = "load_balancer: address, keep_address"
    BALANCER_DRIVER = "load_balancer: driver"
    BALANCER_TAGS = "load_balancer: tags"
    BALANCER_ZONE = "load_balancer: zone"
    ADDRESS_ON_BALANCER = "floating_ip: load_balancer"
    ADDRESS_ON_PORT = "floating_ip: port, fixed_address"
    ADDRESS_POOL = "floating_ip: network, subnet"
    DNS = "dns_record"


@dataclass(frozen=True, kw_only=True)
class BalancerFeatures:
    protocols: tuple[str, ...]
    algorithms: tuple[str, ...]  # the first is the default
    checks: tuple[str, ...]
    default_size: str = ""
    resizes: bool = False
    proxy_protocol: bool = True
    # False where the balancer passes the client's address on, so that the members' firewall must filter.
    filters_clients: bool = True
    targets_servers: bool = False  # by id, so no other address can be a target
    listeners_differ: bool = True  # false where all listeners share targets, health check, ranges and proxy protocol
    needs_subnet: bool = False
    may_be_empty: bool = True  # whether the last listener can be removed
    ipv6_ranges: bool = True
    check_seconds: tuple[int, int] = (1, 3600)  # the range of a health check's interval and timeout
    check_retries: tuple[int, int] = (1, 10)


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    cloud: str  # for messages
    region: str = ""
    # What the cloud cannot do, and what to do instead. The only place that says so.
    unsupported: Mapping[Feature, str]
    balancers: Mapping[str, BalancerFeatures]  # by driver; "" is the default
    member_address: AddressMode
    balancer_address: AddressMode
    firewalls: FirewallMode
    keys: KeyMode
    ccm: CcmConventions
    kops: KopsMarks
    # The kinds of resource that the cloud has.
    has_vpcs: bool = False  # a network lies inside a VPC
    has_subnets: bool = False  # otherwise a network has its range itself
    has_routers: bool = False
    has_external_networks: bool = False  # a floating IP is allocated from one of them
    has_ports: bool = False  # a server's place on the network can be created first, and floating IPs attach to it
    has_placement_groups: bool = False

    # Networks.
    default_cidr: str = ""  # empty where the cloud chooses
    prefix_lengths: tuple[int, int] = (8, 29)
    requires_private_range: bool = False
    ranges_may_overlap: bool = True
    first_network_is_default: bool = False  # a region's first network is shared by all, and cannot be deleted
    network_has_gateway: bool = False  # servers on a network that we create reach the internet without a public IP

    # Addresses.
    addresses_need_their_server: bool = False  # a floating IP is released before its server, not after
    can_choose_balancer_private_address: bool = False  # so a load balancer that is replaced keeps it

    # Zones.
    resources_are_zonal: bool = False  # each server, volume, floating IP, firewall and placement group is in one zone
    default_zone: str = ""  # for zonal resources whose zone the user does not give
    zone_is_named: bool = False  # the user gave default_zone as the region, so it is not just this operator's default

    # Servers and firewalls.
    numbers_in_names: bool = False  # a member's number is read from its server's name, and is not stored in its mark
    max_port_ranges: int | None = None  # different ones in a firewall, whatever their sources
    max_user_data: int = 48_000
    tag_pattern: str = r"[A-Za-z0-9:_-]{1,60}"

    def has(self, feature: Feature) -> bool:
        return feature not in self.unsupported

    def unsupported_error(self, feature: Feature, subject: str) -> CloudError:
        return CloudError(subject, f"{self.cloud} does not support '{feature.value}'", self.unsupported[feature])

    def unsupported_errors(self, options: object, features: Mapping[str, Feature], subject: str) -> list[CloudError]:
        """One for each of these options that is set and whose feature the cloud lacks."""
        asked_for = [feature for option, feature in features.items() if getattr(options, option)]
        return [self.unsupported_error(feature, subject) for feature in asked_for if not self.has(feature)]

    def balancer(self, driver: str | None) -> BalancerFeatures:
        return self.balancers.get(driver or "", self.balancers[""])
