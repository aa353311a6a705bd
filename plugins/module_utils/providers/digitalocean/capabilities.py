"""What DigitalOcean can do."""

from __future__ import annotations

from ...model.capabilities import AddressMode, BalancerFeatures, Capabilities, Feature, FirewallMode, KeyMode
from .ccm import DigitalOceanCcm
from .controllers import DigitalOceanControllers
from .kops import DigitalOceanKops
from .server_ids import DigitalOceanServerIds

_BUILT_IN_ADDRESS = "A load balancer keeps its own address while it exists; point a DNS name at that"

CAPABILITIES = Capabilities(
    cloud="DigitalOcean",
    unsupported={
        Feature.EXTERNAL_NETWORK: "Leave it out: every droplet has a public interface of its own",
        Feature.DNS_SERVERS: "Leave it out, and set the resolvers in user_data",
        Feature.MTU: "Leave it out: a VPC's MTU is fixed",
        Feature.ROUTER: "Leave it out: a VPC has no router",
        Feature.GATEWAY_BASTION: "Leave them out, and add a group with role: bastion",
        Feature.ZONES: "Leave it out: a region has no zones",
        Feature.ROOT_VOLUME: "Choose a size with a larger disk, or add volumes",
        Feature.ROOT_VOLUME_TYPE: "Leave it out: a droplet's size decides which kind of disk it has",
        Feature.VOLUME_TYPE: "Leave it out: there is one kind of volume",
        Feature.CONFIG_DRIVE: "Leave it out: every droplet can reach the metadata service",
        Feature.BALANCER_ADDRESS: _BUILT_IN_ADDRESS,
        Feature.BALANCER_DRIVER: "Leave it out: there is one kind of load balancer",
        Feature.BALANCER_TAGS: "Leave them out: a load balancer's tags cannot be read back",
        Feature.BALANCER_ZONE: "Leave it out: a load balancer serves its whole region",
        Feature.ADDRESS_ON_BALANCER: f"Reserved IPs attach to droplets only. {_BUILT_IN_ADDRESS}",
        Feature.ADDRESS_ON_PORT: "Give server: a reserved IP attaches to a droplet as a whole",
        Feature.ADDRESS_POOL: "Leave it out: a region has one pool of addresses",
    },
    balancers={
        "": BalancerFeatures(
            protocols=("tcp", "udp", "http", "https"),
            algorithms=("round_robin",),
            checks=("tcp", "http", "https"),
            default_size="1",
            resizes=True,
            targets_servers=True,
            listeners_differ=False,
            may_be_empty=False,
            ipv6_ranges=False,
            check_seconds=(3, 300),
            check_retries=(2, 10),
            idle_seconds=(30, 600),
            default_idle_seconds=(60, 60),
            sticky_protocols=("http", "https"),
            redirects=True,
            redirects_only_port_80=True,
            lets_encrypt=True,
        ),
    },
    member_address=AddressMode.BUILT_IN,
    balancer_address=AddressMode.BUILT_IN,
    firewalls=FirewallMode.SELECTS_SERVERS,
    keys=KeyMode.REGISTERED_ONCE,
    ccm=DigitalOceanCcm(),
    controllers=DigitalOceanControllers(),
    kops=DigitalOceanKops(),
    server_ids=DigitalOceanServerIds(),
    automatic_ranges=("10.100.0.0/14", "10.104.0.0/13", "10.112.0.0/12", "10.128.0.0/12"),  # seen, but not documented
    reserved_ranges=("10.229.0.0/16", "10.244.0.0/16", "10.245.0.0/16", "10.246.0.0/24"),
    prefix_lengths=(16, 28),
    requires_private_range=True,
    ranges_may_overlap=False,
    first_network_is_default=True,
    gateway_size="1",
    addresses_need_their_server=True,
    mails_root_password=True,
    has_rules_for_any_protocol=False,
    rules_name_balancers=True,
    max_port_ranges=47,  # of a firewall's 50 rules, three are outbound
    max_user_data=64 * 1024,
    tag_pattern=r"[A-Za-z0-9:_-]{1,255}",
)
