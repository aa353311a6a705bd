"""What Scaleway can do."""

from __future__ import annotations

from ...model.capabilities import AddressMode, BalancerFeatures, Capabilities, Feature, FirewallMode, KeyMode
from .ccm import ScalewayCcm
from .controllers import ScalewayControllers
from .kops import ScalewayKops
from .server_ids import ScalewayServerIds

_ONLY_PUBLIC = "the security groups filter only public traffic, so the whole Private Network reaches every port"

CAPABILITIES = Capabilities(
    cloud="Scaleway",
    unsupported={
        Feature.EXTERNAL_NETWORK: "Leave it out; public addresses come from Scaleway's own pool",
        Feature.DNS_SERVERS: "Leave it out, and set resolvers in user_data",
        Feature.MTU: "Leave it out, and set the MTU in user_data",
        Feature.ROUTER: "Leave it out; a group with public_ip: false gets a Public Gateway",
        Feature.ROOT_VOLUME_TYPE: "Leave it out; for a faster disk, add a volume with type sbs_15k",
        Feature.CONFIG_DRIVE: "Leave it out; every server can reach the metadata service",
        Feature.NAMED_SOURCES: f"Leave them out; {_ONLY_PUBLIC}",
        Feature.SEPARATE_GROUPS: f"Leave it out, and use a firewall on the servers themselves; {_ONLY_PUBLIC}",
        Feature.BALANCER_DRIVER: "Leave it out; Scaleway has one kind of load balancer, in several sizes",
        Feature.ADDRESS_ON_BALANCER: "Use the address and keep_address options of load_balancer",
        Feature.ADDRESS_ON_PORT: "Name the server instead",
        Feature.ADDRESS_POOL: "Leave it out; public addresses come from Scaleway's own pool",
    },
    balancers={
        "": BalancerFeatures(
            protocols=("tcp", "http", "https"),
            algorithms=("round_robin", "least_connections"),
            checks=("tcp", "http", "https"),
            default_size="lb-s",
            resizes=True,
            idle_seconds=(1, 86400),
            default_idle_seconds=(900, 300),
            sticky_protocols=("tcp", "http", "https"),
            redirects=True,
            lets_encrypt=True,
            lets_encrypt_uses_http=True,
            holds_certificates=True,
        ),
    },
    member_address=AddressMode.AT_CREATION,
    balancer_address=AddressMode.AT_CREATION,
    firewalls=FirewallMode.ONE_PER_SERVER,
    keys=KeyMode.INLINE,
    ccm=ScalewayCcm(),
    controllers=ScalewayControllers(),
    kops=ScalewayKops(),
    server_ids=ScalewayServerIds(),
    floating_ips_per_server=5,
    has_vpcs=True,
    has_placement_groups=True,
    gateway_overrides_public_ip=True,
    gateway_size="VPC-GW-S",
    gateway_address=AddressMode.AT_CREATION,
    gateway_ssh_user="bastion",
    requires_private_range=True,
    resources_are_zonal=True,
    zones_without_balancers=("fr-par-3",),
    automatic_ranges=("172.16.0.0/12",),
    prefix_lengths=(20, 28),
    min_root_volume_gb=20,  # an Ubuntu image alone gets 10 GB, whatever the size
    max_user_data=127_998,
    # A list filter splits at commas, and a server would take a tag with this prefix for an SSH key.
    tag_pattern=r"(?!AUTHORIZED_KEY=)[^,]{1,128}",
)
