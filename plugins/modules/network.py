#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: network
short_description: Manage a cluster's private network
version_added: 0.1.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - This module creates the private network of O(cluster). On OpenStack it also creates a subnet and a router. On
    Scaleway it also creates a VPC. With O(nat_gateway), it gives the network a NAT gateway.
  - It is idempotent. If the network already matches the options, the module changes nothing.
  - With O(existing) or O(subnet), the module only checks that network and returns it. It never changes or deletes it.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
options:
  state:
    description:
      - V(present) creates or updates the network.
      - V(absent) deletes the network that this collection created for the cluster, with its NAT gateway. If something
        still uses the network, the task fails and names it.
    type: str
    choices: [present, absent]
    default: present
  cidr:
    description:
      - The IPv4 range of the network. It cannot be changed later.
      - The default is C(10.6.0.0/20) on OpenStack. The other clouds choose a range themselves.
    type: str
  external:
    description: The external network that the router connects to. It is required if there are several. OpenStack only.
    type: str
  dns_servers:
    description:
      - The DNS servers that DHCP gives to the servers. With an empty list, the cloud uses its own. OpenStack only.
    type: list
    elements: str
  mtu:
    description: The MTU of the network. OpenStack only.
    type: int
  existing:
    description: The name or id of an existing network. The cluster uses it, and no network is created.
    type: str
  subnet:
    description: The name or id of the subnet to use, if O(existing) has several.
    type: str
  router:
    description:
      - An existing router. The cluster's subnet is attached to it, and no router is created. OpenStack only.
      - With O(existing), the subnet must already be attached to this router.
    type: str
  nat_gateway:
    description:
      - Whether the network has a NAT gateway, through which servers without a public address reach the internet.
        DigitalOcean and Scaleway only. If it is left out, nothing changes.
      - V(true) creates one, unless someone has already made another gateway the network's default route. On Scaleway,
        it is refused while a server on the network has a public address, because the server would stop answering on it.
      - V(false) deletes the gateway that this collection created, and its public address is lost. It is refused while a
        server without a public address is on the network.
    type: bool
    version_added: 0.2.0
  ssh_allowed_cidrs:
    description:
      - The IPv4 ranges that may connect to the SSH bastion of the NAT gateway. Scaleway only.
      - An empty list turns the bastion off. If it is left out, nothing changes, and a new gateway has no bastion.
    type: list
    elements: str
    version_added: 0.2.0
  ssh_public_key:
    description:
      - A public key, or its path, that the SSH bastion accepts besides the project's SSH keys. Scaleway only.
      - If the project does not have this key, the module adds it to the project for the seconds in which the bastion
        copies it, and gives a warning.
    type: str
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Create the network of a cluster
  slipway.cloud.network:
    cluster: shop
    cidr: 10.6.0.0/24

- name: Delete the network
  slipway.cloud.network:
    cluster: shop
    state: absent
"""

RETURN = r"""
place:
  description: One line that names the cluster, the provider, the region, and the project or account.
  returned: success
  type: str
  version_added: 0.2.0
network:
  description: The network, or null if it does not exist. In check mode, a value that is not known yet is null.
  returned: success
  type: dict
  contains:
    id:
      description: The id of the network.
      type: str
    name:
      description: The name of the network.
      type: str
    cidr:
      description: The range from which the servers get their addresses.
      type: str
    subnet_id:
      description: The id of the subnet. On a cloud without subnets, this is the id of the network.
      type: str
    router_id:
      description: The id of the router that the subnet is attached to.
      type: str
    external_id:
      description: The id of the external network that the router connects to.
      type: str
    dns_servers:
      description: The DNS servers that DHCP gives to the servers.
      type: list
      elements: str
    mtu:
      description: The MTU, if the cloud reports one.
      type: int
    owned:
      description: Whether this collection created the network for the cluster. Only then does teardown delete it.
      type: bool
    nat_gateway:
      description: The NAT gateway that this collection created for the network.
      returned: if there is one
      type: dict
      version_added: 0.2.0
      contains:
        id:
          description: The id of the gateway.
          type: str
        name:
          description: The name of the gateway.
          type: str
        address:
          description: The public address from which the private servers connect.
          type: str
        ssh_user:
          description: The user for the gateway's SSH bastion, or null if it has none.
          type: str
        ssh_port:
          description: The port of the gateway's SSH bastion, or null if it has none.
          type: int
plan:
  description:
    - The changes that the module made, or that it would make in check mode. After a failure, the changes that it made
      until then.
    - Each entry has C(action), C(kind), C(name), C(id) and C(reason). The action is C(create), C(update) or C(delete).
      The id is null if it is not known yet.
    - An entry also has C(internal), set to true, if the change touches only this collection's own marks and tags.
  returned: always
  type: list
  elements: dict
kept:
  description: The resources that are kept on purpose. Each entry has C(kind), C(name), C(id) and C(reason).
  returned: success
  type: list
  elements: dict
"""

from ..module_utils.options.modules.network import NetworkOptions
from ..module_utils.resources.network import plan_network
from ..module_utils.results import resource_results
from ..module_utils.results.types import NetworkResult
from ..module_utils.run.ansible_module import CloudModule, run_module
from ..module_utils.run.missing_cluster import warn_if_no_cluster
from ..module_utils.run.module_run import ModuleRun
from ..module_utils.teardown.network.plan import plan_network_removal

SPEC = {
    "state": {"type": "str", "default": "present", "choices": ["present", "absent"]},
    "cidr": {"type": "str"},
    "external": {"type": "str"},
    "dns_servers": {"type": "list", "elements": "str"},
    "mtu": {"type": "int"},
    "existing": {"type": "str"},
    "subnet": {"type": "str"},
    "router": {"type": "str"},
    "nat_gateway": {"type": "bool"},
    "ssh_allowed_cidrs": {"type": "list", "elements": "str"},
    "ssh_public_key": {"type": "str", "no_log": False},
}


def network(run: ModuleRun) -> NetworkResult:
    """Create, update or delete the cluster's network, or check an existing one."""
    want = run.options(NetworkOptions)
    if want.state == "absent":
        run.update_request(is_removal=True)
        plan = run.converge(lambda state: plan_network_removal(state, want.cluster))
        if not plan.changes:
            warn_if_no_cluster(run, want.cluster)
        return {"network": None}
    run.converge(lambda state: plan_network(state, want))
    return {"network": run.ask(lambda state: resource_results.network(state, want))}


def main() -> None:
    run_module(CloudModule(SPEC), network)


if __name__ == "__main__":
    main()
