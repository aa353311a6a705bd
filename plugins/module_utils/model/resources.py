"""What a cloud holds, in words that are the same on every cloud. One type serves for what exists and what is wanted."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, ClassVar

from .marks import Mark

# A rule's source that stands for every server of the cluster.
MEMBERS = "members"
ANYWHERE = "0.0.0.0/0"
UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


class Status(StrEnum):
    ACTIVE = "active"
    BUSY = "busy"  # on its way to another state
    STOPPED = "stopped"
    ERROR = "error"
    DELETING = "deleting"
    PAUSED = "paused"  # put aside by a person or the cloud, as in rescue, and left alone


class Role(StrEnum):
    CONTROL_PLANE = "control_plane"
    WORKER = "worker"
    BASTION = "bastion"


def hidden_field(default: Any) -> Any:
    """A field that is neither compared nor shown in a diff."""
    return field(default=default, compare=False, repr=False)  # pylint: disable=invalid-field-call


@dataclass(frozen=True, kw_only=True)
class Resource:
    kind: ClassVar[str]

    name: str
    id: str = ""
    mark: Mark | None = field(default=None, repr=False)
    zone: str = ""
    status: Status = Status.ACTIVE
    tags: frozenset[str] = frozenset()  # everyone's, without our marks
    description: str = hidden_field("")
    state: str = hidden_field("")  # the cloud's own word for the status, with its reason for an error
    raw: Any = hidden_field(None)  # for the provider that read it; no planner looks inside

    @property
    def label(self) -> str:
        return f"{self.kind.replace('_', ' ').capitalize()} {self.name or self.id!r}"

    @property
    def is_busy(self) -> bool:
        return self.status in (Status.BUSY, Status.DELETING)

    def belongs_to(self, cluster: str) -> bool:
        return self.mark is not None and self.mark.cluster == cluster


@dataclass(frozen=True, kw_only=True)
class Vpc(Resource):
    """A container that keeps private networks apart from the rest of the project."""

    kind = "vpc"


@dataclass(frozen=True, kw_only=True)
class Network(Resource):
    kind = "network"

    cidr: str = ""  # only where the cloud has no subnets of their own
    vpc_id: str = ""
    mtu: int = 0
    external: bool = False
    default: bool = False  # shared by the region, and cannot be deleted


@dataclass(frozen=True, kw_only=True)
class Subnet(Resource):
    """Where servers and balancers attach. Without `has_subnets` there is one per network, with its id."""

    kind = "subnet"

    network_id: str
    cidr: str
    dns_servers: tuple[str, ...] = ()
    foreign: bool = hidden_field(False)  # another project's, so its router cannot be seen


@dataclass(frozen=True)
class Route:
    destination: str
    next_hop: str


@dataclass(frozen=True, kw_only=True)
class Router(Resource):
    kind = "router"

    external_id: str = ""
    addresses: tuple[str, ...] = ()  # what the servers behind it look like from outside
    routes: frozenset[Route] = frozenset()


@dataclass(frozen=True, kw_only=True)
class RouterInterface(Resource):
    kind = "router_interface"

    router_id: str
    subnet_id: str


@dataclass(frozen=True, kw_only=True)
class NetworkAttachment(Resource):
    """Shows that a server, load balancer or other device is on a network. Every cloud lists them. Never written."""

    kind = "port"

    network_id: str
    subnet_ids: tuple[str, ...] = ()
    address: str = ""
    addresses: tuple[str, ...] = hidden_field(())  # every fixed address, in the order of subnet_ids
    device_id: str = ""
    device_kind: str = ""  # server, load_balancer, router, service (it goes with the network), or the cloud's word


@dataclass(frozen=True, kw_only=True)
class Port(NetworkAttachment):
    """An attachment that we can create before its server, and change. Without `has_ports`, their list is empty."""

    firewall_ids: frozenset[str] = frozenset()
    allowed_cidrs: frozenset[str] = frozenset()  # further source addresses that it may send from


@dataclass(frozen=True, order=True)
class Rule:
    """Inbound traffic to admit. Ports 0 to 0 mean all."""

    protocol: str  # tcp, udp, icmp or any
    source: str  # a range in CIDR form, MEMBERS, or the cloud's own spelling of a source that we never write
    first_port: int = 0
    last_port: int = 0

    def __str__(self) -> str:
        ports = f" {self.first_port}" if self.first_port else ""
        return f"{self.protocol}{ports}{f'-{self.last_port}' * (self.last_port != self.first_port)} from {self.source}"


@dataclass(frozen=True, kw_only=True)
class Firewall(Resource):
    """Drops what its rules do not admit and lets everything out. It guards the group in its mark, or all groups."""

    kind = "firewall"

    rules: frozenset[Rule] = frozenset()
    drifted: bool = False  # true when what the rules do not show (policies, outbound rules, targets) has drifted


@dataclass(frozen=True, kw_only=True)
class SshKey(Resource):
    kind = "ssh_key"

    public_key: str = field(repr=False)  # type and key, without a comment


@dataclass(frozen=True, kw_only=True)
class PlacementGroup(Resource):
    """Spreads its servers over hosts where the cloud has enough of them."""

    kind = "placement_group"


@dataclass(frozen=True, kw_only=True)
class Volume(Resource):
    kind = "volume"

    size_gb: int
    server_id: str = ""
    tier: str = hidden_field("")  # the cloud's word for a class other than the one that we create
    goes_with_server: bool = hidden_field(False)  # true for the disk that a server boots from
    has_held_data: bool = hidden_field(True)  # false only for one whose creation failed


@dataclass(frozen=True, kw_only=True)
class Launch:
    """What a server is made from. No cloud reads all of it back."""

    size_id: str
    image_id: str
    subnet_id: str
    port_id: str = ""
    address_id: str = ""  # with AddressMode.AT_CREATION
    key_id: str = ""
    public_key: str = ""
    placement_id: str = ""
    root_volume_gb: int = 0
    volume_ids: tuple[str, ...] = ()
    public: bool = False
    template: str = field(default="", repr=False)
    substitutions: tuple[tuple[str, str], ...] = ()

    @property
    def user_data(self) -> str:
        text = self.template
        for word, value in self.substitutions:
            text = text.replace(word, value)
        return text


@dataclass(frozen=True, kw_only=True)
class Server(Resource):
    """An update changes its tags, mark, firewalls or, between ACTIVE and STOPPED, its status."""

    kind = "server"

    size: str = ""
    image: str = ""
    private_ip: str = ""
    private_ips: tuple[str, ...] = hidden_field(())  # all of them, IPv6 too
    public_ip: str = ""  # only one that is not a FloatingIP
    firewall_ids: frozenset[str] = frozenset()  # only with FirewallMode.ONE_PER_SERVER
    created: str = hidden_field("")  # in ISO 8601, as the cloud writes it; empty for one that is only planned
    has_run: bool = hidden_field(True)  # false for one that failed, or was left unfinished, before its first boot
    launch: Launch | None = hidden_field(None)


@dataclass(frozen=True, kw_only=True)
class FloatingIP(Resource):
    """A public address with a life of its own. One that exists is named by its address."""

    kind = "floating_ip"

    address: str = ""
    target_id: str = ""  # a port where the cloud has ports, else a server or a balancer
    fixed_address: str = ""
    network_id: str = ""
    subnet_id: str = ""  # to allocate from
    for_balancer: bool = False  # from a pool that serves balancers alone


@dataclass(frozen=True, kw_only=True)
class HealthCheck:
    protocol: str = "tcp"  # tcp, http, https or udp
    path: str = ""
    interval: int = 5
    timeout: int = 3
    retries: int = 3


@dataclass(frozen=True, kw_only=True)
class Listener:
    """One port of a balancer with all that is behind it. What a half-built one lacks reads as 0, "" or None."""

    port: int
    target_port: int
    protocol: str = "tcp"  # tcp, udp or http
    algorithm: str = "round_robin"
    proxy_protocol: bool = False
    allowed_cidrs: frozenset[str] = frozenset()  # empty admits everyone
    health_check: HealthCheck | None = None
    backends: frozenset[str] = frozenset()  # addresses, or server ids with BalancerFeatures.targets_servers
    raw: Any = hidden_field(None)


@dataclass(frozen=True, kw_only=True)
class LoadBalancer(Resource):
    """A list may leave `listeners` empty; `CloudState.with_details` has them, ordered by port."""

    kind = "load_balancer"

    subnet_id: str = ""
    public: bool = False  # meaningless with AddressMode.ATTACHED, where a FloatingIP decides
    address: str = ""  # the public one, IPv4 if it has one; empty with AddressMode.ATTACHED
    more_addresses: tuple[str, ...] = ()
    address_id: str = hidden_field("")  # the FloatingIP to create it with, with AddressMode.AT_CREATION
    private_address: str = ""
    port_id: str = hidden_field("")
    size: str = ""
    driver: str = ""
    listeners: tuple[Listener, ...] = ()
    drifted: bool = False  # true when it has loose parts, which an update reuses or removes
    # The API paths of failed or unused listeners and pools, which an update deletes. Only with details.
    unused_parts: tuple[str, ...] = hidden_field(())
    subnet_ids: tuple[str, ...] = hidden_field(())  # all that it is on, where it can be on more than one


@dataclass(frozen=True, kw_only=True)
class DnsRecord(Resource):
    """Its name is the full one, without a final dot."""

    kind = "dns_record"

    dns_zone: str
    type: str
    value: str
    ttl: int = 300


@dataclass(frozen=True, kw_only=True)
class MarkerTag(Resource):
    """An object that exists only to carry a mark or to point at something, such as an account-wide tag."""

    kind = "note"

    marks: frozenset[str] = hidden_field(frozenset())  # the ids of what it marks


@dataclass(frozen=True, kw_only=True)
class Size(Resource):
    """A server type, once per zone where the cloud's catalogue is zonal."""

    kind = "size"

    cores: int = 0
    ram_mb: int = 0
    disk_gb: int = 0
    in_stock: bool = True


@dataclass(frozen=True, kw_only=True)
class BalancerSize(Resource):
    kind = "load_balancer_size"


@dataclass(frozen=True, kw_only=True)
class BalancerDriver(Resource):
    kind = "load_balancer_driver"


@dataclass(frozen=True, kw_only=True)
class Image(Resource):
    """An image for servers. Where images are zonal, it is listed once for each zone."""

    kind = "image"

    min_disk_gb: int = 0


@dataclass(frozen=True, kw_only=True)
class Zone(Resource):
    kind = "zone"


@dataclass(frozen=True, kw_only=True)
class Quota(Resource):
    """Named after the kind that it counts, or `cores`, `ram_mb` or `volume_gb`. No limit means no Quota."""

    kind = "quota"

    limit: int
    used: int


@dataclass(frozen=True, kw_only=True)
class Price(Resource):
    """What the cloud's API publishes; nothing is guessed.

    Named `server:<size>`, `load_balancer:<size>`, `floating_ip` or `volume_gb[:<tier>]`, per zone where zonal.
    """

    kind = "price"

    monthly: float
    currency: str
