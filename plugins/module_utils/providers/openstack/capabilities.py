"""What OpenStack can do."""

from __future__ import annotations

from ...model.capabilities import AddressMode, BalancerFeatures, Capabilities, Feature, FirewallMode, KeyMode
from .ccm import OpenStackCcm
from .controllers import OpenStackControllers
from .kops import OpenStackKops
from .server_ids import OpenStackServerIds

CAPABILITIES = Capabilities(
    cloud="OpenStack",
    unsupported={
        Feature.NAT_GATEWAY: "Leave it out: the network's router does source NAT",
        Feature.GATEWAY_BASTION: "Leave them out, and add a group with role: bastion",
    },
    balancers={
        "": BalancerFeatures(
            protocols=("tcp", "udp", "http", "https"),
            algorithms=("round_robin", "least_connections", "source_ip"),
            checks=("tcp", "http", "https", "udp"),
            needs_subnet=True,
            ipv6_ranges=False,
            idle_seconds=(1, 24 * 86400),
            sticky_protocols=("tcp", "udp", "http", "https"),
            redirects=True,
            redirect_needs_hosts=True,
            checks_certificate_access=True,
        ),
        "ovn": BalancerFeatures(
            protocols=("tcp", "udp"),
            algorithms=("source_ip_port",),
            checks=("tcp", "udp"),
            proxy_protocol=False,
            filters_clients=False,
            needs_subnet=True,
        ),
    },
    driver_aliases=("amphorav1", "amphorav2"),
    drivers_without_traffic=("noop_driver",),
    member_address=AddressMode.ATTACHED,
    balancer_address=AddressMode.ATTACHED,
    firewalls=FirewallMode.ON_PORTS,
    keys=KeyMode.REGISTERED,
    ccm=OpenStackCcm(),
    controllers=OpenStackControllers(),
    kops=OpenStackKops(),
    server_ids=OpenStackServerIds(),
    has_subnets=True,
    has_routers=True,
    has_external_networks=True,
    has_ports=True,
    has_service_markers=True,
    has_placement_groups=True,
    network_has_gateway=True,
    can_choose_balancer_private_address=True,
    default_cidr="10.6.0.0/20",
    max_user_data=49_149,  # 65,535 bytes in base64
    tag_pattern=r"[^/,]{1,60}",
)
