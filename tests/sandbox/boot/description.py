"""What should exist in the sealed network, in terms that all clouds share. Only IPv4 is described."""

from dataclasses import dataclass, field

#: The network of all public addresses.
INTERNET = "internet"
INTERNET_GATEWAY = "100.64.0.1"
PUBLIC_RANGES = ("100.64.0.0/10", "203.0.113.0/24", "192.0.2.0/24")
ANYWHERE = ("0.0.0.0/0",)

MIRROR_NAME = "mirror.test"
#: The mirror, which is also the resolver that each cloud gives to its servers.
MIRROR_ADDRESS = "198.51.100.1"
OPERATOR_RANGE = "198.51.100.0/24"
OPERATOR_ADDRESS = "198.51.100.10"
#: A second address of the operator's host, which is not in OPERATOR_RANGE.
OTHER_ADDRESS = "198.18.0.10"


@dataclass(frozen=True)
class Rule:
    """`peers` are addresses or ranges: the sources of an inbound rule, or the destinations of an outbound rule."""

    peers: tuple[str, ...]
    protocol: str | None = None
    ports: tuple[int, int] | None = None
    accept: bool = True


@dataclass(frozen=True)
class Firewall:
    """The first rule that matches decides. A packet that matches no rule is dropped."""

    inbound: tuple[Rule, ...]
    outbound: tuple[Rule, ...]
    stateful: bool = True


@dataclass(frozen=True)
class Interface:
    name: str
    network: str
    #: Each has a prefix length. New connections come from the first one.
    addresses: tuple[str, ...]
    #: Where the default route leads, if it uses this interface.
    gateway: str | None = None
    firewall: Firewall | None = None
    #: The ranges from which the interface may send, besides its own addresses.
    other_sources: tuple[str, ...] = ()
    mtu: int = 1500

    @property
    def ips(self) -> tuple[str, ...]:
        return tuple(address.partition("/")[0] for address in self.addresses)


@dataclass(frozen=True)
class Server:
    id: str
    name: str
    running: bool
    interfaces: tuple[Interface, ...]
    user: str
    keys: tuple[str, ...]
    user_data: bytes
    resolvers: tuple[str, ...] = (MIRROR_ADDRESS,)
    #: When this number changes, the server restarts.
    restarts: int = 0
    #: When this number changes, the server gets a new root disk.
    rebuilds: int = 0


@dataclass(frozen=True)
class Volume:
    id: str
    size_bytes: int
    #: Its name in /dev/disk/by-id.
    device: str
    server_id: str | None


@dataclass(frozen=True)
class Bastion:
    """An SSH server that only forwards connections."""

    address: str
    port: int
    user: str
    keys: tuple[str, ...]


@dataclass(frozen=True)
class Router:
    id: str
    interfaces: tuple[Interface, ...]
    #: The source address of packets that leave for the internet, if the router translates them.
    snat: str | None = None
    #: Pairs of a public and a private address.
    floating_ips: tuple[tuple[str, str], ...] = ()
    bastion: Bastion | None = None


@dataclass(frozen=True)
class HealthCheck:
    #: tcp, http or https.
    protocol: str
    interval_ms: int
    timeout_ms: int
    rise: int
    fall: int
    #: None means the port of each backend.
    port: int | None = None
    path: str = "/"
    #: The good HTTP statuses, such as "200,202" or "200-399".
    statuses: str = "200-399"


@dataclass(frozen=True)
class Redirect:
    #: `{{host}}`, `{{path}}` and `{{query}}` stand for these parts of the request, and `{{uri}}` for the last two.
    location: str
    status: int
    #: It applies to the clients in these ranges, but not to those in `except_for`.
    clients: tuple[str, ...] = ANYWHERE
    except_for: tuple[str, ...] = ()
    #: If it is set, the redirect applies only to requests for this host.
    host: str = ""


@dataclass(frozen=True)
class Listener:
    """A TCP port. Its backends see the load balancer's own address on their network as the source."""

    port: int
    backends: tuple[tuple[str, int], ...]
    check: HealthCheck | None
    idle_ms: int
    #: The first rule that matches a client decides. A client that matches no rule may connect.
    clients: tuple[Rule, ...] = ()
    #: The version of the PROXY protocol that the backends get, or 0.
    proxy_protocol: int = 0
    #: Whether it reads the requests, instead of passing on bytes.
    http: bool = False
    #: If it ends TLS, this PEM text has the certificate, its chain and its private key.
    certificate: str = field(default="", repr=False)
    #: Whether it connects to its backends with TLS.
    backend_tls: bool = False
    redirects: tuple[Redirect, ...] = ()
    #: The name of the cookie that keeps a client on one backend.
    sticky_cookie: str = ""
    #: Whether a client's address keeps it on one backend.
    sticky_address: bool = False


@dataclass(frozen=True)
class Balancer:
    id: str
    interfaces: tuple[Interface, ...]
    #: The addresses on which it listens.
    addresses: tuple[str, ...]
    listeners: tuple[Listener, ...]


@dataclass(frozen=True)
class Description:
    servers: tuple[Server, ...] = ()
    volumes: tuple[Volume, ...] = ()
    routers: tuple[Router, ...] = ()
    balancers: tuple[Balancer, ...] = ()
    #: Pairs of a DNS name and an address.
    records: tuple[tuple[str, str], ...] = ()


def public_interface(name: str, ips: list[str], firewall: Firewall | None = None) -> Interface:
    return Interface(name, INTERNET, tuple(f"{ip}/32" for ip in ips), INTERNET_GATEWAY, firewall)


def only(cidrs: list[str]) -> tuple[Rule, ...]:
    """Return the client rules that admit only these ranges. An empty list admits everyone."""
    return (Rule(ipv4(cidrs)), Rule(ANYWHERE, accept=False)) if cidrs else ()


def ipv4(addresses: list[str]) -> tuple[str, ...]:
    return tuple(address for address in addresses if ":" not in address)
