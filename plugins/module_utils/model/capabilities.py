"""What a cloud can do, as data. Planners read this, and never test a provider's name."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

from .addons import Controllers
from .ccm import CcmConventions
from .errors import CloudError
from .kops import KopsMarks
from .server_ids import ServerIds


class AddressMode(Enum):
    """How a server or a load balancer gets its public address."""

    ATTACHED = auto()  # a FloatingIP is attached to its port, at any time
    AT_CREATION = auto()  # a FloatingIP is created first, and is named in the create call
    BUILT_IN = auto()  # the address is created and deleted together with the resource


class FirewallMode(Enum):
    """How a firewall is applied to servers."""

    ON_PORTS = auto()  # a port lists its firewalls
    SELECTS_SERVERS = auto()  # a firewall finds its servers by their tags
    ONE_PER_SERVER = auto()  # a server has exactly one, in its own zone, which filters public traffic only


class KeyMode(Enum):
    """How an SSH key gets to a server."""

    REGISTERED = auto()  # each cluster registers its key with the cloud
    REGISTERED_ONCE = auto()  # a key can be registered only once, so an existing registration is used
    INLINE = auto()  # the key is in each server's create call


class Feature(Enum):
    """The options that some clouds do not support. Each value is the option as users write it."""

    EXTERNAL_NETWORK = "network: external"
    DNS_SERVERS = "network: dns_servers"
    MTU = "network: mtu"
    ROUTER = "network: router"
    NAT_GATEWAY = "network: nat_gateway"
    GATEWAY_BASTION = "network: ssh_allowed_cidrs, ssh_public_key"
    ZONES = "group: zones"
    ROOT_VOLUME = "group: root_volume_gb"
    ROOT_VOLUME_TYPE = "group: root_volume_type"
    VOLUMES = "group: volumes"
    VOLUME_TYPE = "group: volumes[].type"
    CONFIG_DRIVE = "group: config_drive"
    NAMED_SOURCES = "group: rules[].groups, rules[].load_balancers"
    SEPARATE_GROUPS = "group: trust_members: false"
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
    """What the load balancers of one cloud, or of one Octavia driver, can do."""

    protocols: tuple[str, ...]
    algorithms: tuple[str, ...]  # the first is the default
    checks: tuple[str, ...]  # the protocols of health checks
    default_size: str = ""
    resizes: bool = False  # whether the size can be changed in place
    proxy_protocol: bool = True
    # False where the load balancer cannot filter by source address. The members' firewall must do that instead.
    filters_clients: bool = True
    targets_servers: bool = False  # targets are server ids, so no other address can be a target
    listeners_differ: bool = True  # false where all listeners share targets, health check, ranges and proxy protocol
    needs_subnet: bool = False
    may_be_empty: bool = True  # whether the last listener can be removed
    ipv6_ranges: bool = True
    check_seconds: tuple[int, int] = (1, 3600)  # the range of a health check's interval and timeout
    check_retries: tuple[int, int] = (1, 10)
    idle_seconds: tuple[int, int] | None = None  # the range of idle_timeout; None where it cannot be set
    default_idle_seconds: tuple[int, int] = (0, 0)  # for tcp and for http; 0 where the cloud's operator chooses it
    sticky_protocols: tuple[str, ...] = ()  # the protocols of the listeners that can have sticky sessions
    redirects: bool = False  # whether an http listener can redirect to HTTPS
    redirects_only_port_80: bool = False  # and only to an https listener, not to one that passes TLS through
    redirect_needs_hosts: bool = False  # a redirect leads to a fixed host name, and not to the one in the request
    checks_certificate_access: bool = False  # the list of certificates does not show whether one can be created
    lets_encrypt: bool = False  # whether the cloud requests certificates from Let's Encrypt
    # Let's Encrypt checks a name by a request to the load balancer's port 80. Otherwise it checks the cloud's DNS zone.
    lets_encrypt_uses_http: bool = False
    holds_certificates: bool = False  # a certificate is a part of one load balancer, so it is created after that


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What one cloud can do. Each provider fills this in, in its `capabilities.py`."""

    cloud: str  # its name in messages
    region: str = ""
    # The features that the cloud does not have, each with what to do instead. docs/clouds/support.md is made from it.
    unsupported: Mapping[Feature, str]
    balancers: Mapping[str, BalancerFeatures]  # by driver; "" is the default
    member_address: AddressMode
    balancer_address: AddressMode
    firewalls: FirewallMode
    keys: KeyMode
    ccm: CcmConventions
    controllers: Controllers
    kops: KopsMarks
    server_ids: ServerIds
    driver_aliases: tuple[str, ...] = ()  # further names under which a cloud may list its usual driver
    drivers_without_traffic: tuple[str, ...] = ()  # their load balancers become active, but forward nothing
    # The kinds of resource that the cloud has.
    has_vpcs: bool = False  # a network lies inside a VPC
    has_subnets: bool = False  # otherwise a network has its range itself
    has_routers: bool = False
    has_external_networks: bool = False  # a floating IP is allocated from one of them
    # A cluster with DNS records or certificates has one more firewall, which records that. It is listed as a MarkerTag.
    has_service_markers: bool = False
    has_ports: bool = False  # a server's port can be created before the server, and floating IPs attach to it
    has_placement_groups: bool = False

    # Networks.
    default_cidr: str = ""  # empty where the cloud chooses
    automatic_ranges: tuple[str, ...] = ()  # what the cloud chooses from
    reserved_ranges: tuple[str, ...] = ()  # a new network must overlap none of them
    prefix_lengths: tuple[int, int] = (8, 29)
    requires_private_range: bool = False
    ranges_may_overlap: bool = True
    first_network_is_default: bool = False  # a region's first network is shared by all, and cannot be deleted
    network_has_gateway: bool = False  # servers on a network that we create reach the internet without a public IP
    gateway_overrides_public_ip: bool = False  # a server stops answering on its public IP if a gateway gives it a route

    # The NAT gateway that we create.
    gateway_size: str = ""
    gateway_zone: str = ""  # only where gateways are zonal
    gateway_address: AddressMode = AddressMode.BUILT_IN  # with AT_CREATION, it is a NatGatewayAddress
    gateway_ssh_user: str = ""  # with Feature.GATEWAY_BASTION

    # Addresses.
    floating_ips_per_server: int = 1  # of one IP version; with has_ports, for each of the server's fixed addresses
    addresses_need_their_server: bool = False  # a floating IP is released before its server, not after
    can_choose_balancer_private_address: bool = False  # so a load balancer that is replaced keeps it

    # Zones.
    resources_are_zonal: bool = False  # each server, volume, floating IP, firewall and placement group is in one zone
    default_zone: str = ""  # for zonal resources whose zone the user does not give
    zone_is_named: bool = False  # the user gave default_zone as the region, so it is not just this operator's default
    zones_without_balancers: tuple[str, ...] = ()

    # Servers and firewalls.
    numbers_in_names: bool = False  # a member's number is read from its server's name, and is not stored in its mark
    min_root_volume_gb: int = 0  # for a new server without root_volume_gb, where a size brings no disk of its own
    mails_root_password: bool = False  # for each server that is created without an SSH key
    has_rules_for_any_protocol: bool = True  # otherwise such a rule is stored as one each for TCP, UDP and ICMP
    rules_name_balancers: bool = False  # a rule's source can be a load balancer; otherwise it must be the subnet
    max_port_ranges: int | None = None  # how many different ones a firewall can have, whatever their sources
    max_user_data: int = 48_000  # in bytes
    tag_pattern: str = r"[A-Za-z0-9:_-]{1,60}"

    def has(self, feature: Feature) -> bool:
        return feature not in self.unsupported

    def unsupported_error(self, feature: Feature, subject: str) -> CloudError:
        """Return the error for the use of a feature that this cloud does not have."""
        return CloudError(subject, f"{self.cloud} does not support '{feature.value}'", self.unsupported[feature])

    def unsupported_errors(self, options: object, features: Mapping[str, Feature], subject: str) -> list[CloudError]:
        """Return an error for each option that is set although this cloud does not have its feature.

        `features` maps the names of attributes of `options` to the features that they need.
        """
        asked_for = [feature for option, feature in features.items() if getattr(options, option)]
        return [self.unsupported_error(feature, subject) for feature in asked_for if not self.has(feature)]

    def balancer(self, driver: str | None) -> BalancerFeatures:
        """Return the features of a load balancer driver, or those of the default one if it is not known."""
        return self.balancers.get(driver or "", self.balancers[""])
