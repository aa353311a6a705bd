"""A cloud whose servers are attached directly to a public network that all customers share.

- The shared network has no router, has several subnets, and is not the only public one. Sources: Infomaniak's network
  scenarios (`ext-net1`), and OVHcloud's `Ext-Net`.
- A private network has port security off unless it is turned on. Source: OVHcloud's guide on port security, for
  networks from before September 2022.
"""

from tests.support.cloud import ADMIN_RANGE
from tests.support.profiles import _provider_network as provider


def apply(cloud):
    provider.show_as_external(cloud, provider.lend_network(cloud, cidrs=(provider.CIDR, "198.18.1.0/24")))
    provider.turn_port_security_off_by_default(cloud)


def cluster_file(cloud, workers=1):
    return cloud.cluster_file(
        groups=[cloud.group("cp", "control_plane"), cloud.group(count=workers)],
        network={"existing": "provider", "subnet": "provider-1", "direct": True},
        api={"load_balancer": False, "allowed_cidrs": [ADMIN_RANGE]},
    )
