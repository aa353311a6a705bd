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
  - Creates the network of O(cluster). On OpenStack that includes a subnet and a router, and on Scaleway a VPC.
  - With O(existing) or O(subnet) it only checks and returns that network, which is never changed or deleted.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
options:
  state:
    description: V(absent) deletes the cluster's own network, and names whatever still uses it.
    type: str
    choices: [present, absent]
    default: present
  cidr:
    description:
      - The IPv4 range, which cannot change later.
      - By default C(10.6.0.0/20) on OpenStack, and the cloud's choice elsewhere.
    type: str
  external:
    description: OpenStack only. The external network for the router, needed when there are several.
    type: str
  dns_servers:
    description: OpenStack only. The resolvers that DHCP hands out. An empty list means the cloud's own.
    type: list
    elements: str
  mtu:
    description: OpenStack only. The network's MTU.
    type: int
  existing:
    description: The name or id of a network to use instead of creating one.
    type: str
  subnet:
    description: The subnet to use, where O(existing) has several.
    type: str
  router:
    description:
      - OpenStack only. An existing router to attach the cluster's own subnet to, instead of creating one.
      - With O(existing), the router that the subnet must already be attached to.
    type: str
"""

EXAMPLES = r"""
- name: Give a cluster its network
  slipway.cloud.network:
    cluster: shop
    cidr: 10.6.0.0/24

- name: Delete it again
  slipway.cloud.network:
    cluster: shop
    state: absent
"""

RETURN = r"""
place:
  description: The cluster, the provider, the region and the project or account, as one line.
  returned: success
  type: str
  version_added: 0.2.0
network:
  description: The network, or null when it is absent. In check mode, what is not known yet is null.
  returned: success
  type: dict
  contains:
    id: {description: The cloud's id., type: str}
    name: {description: Its name., type: str}
    cidr: {description: The range of the servers' addresses., type: str}
    subnet_id: {description: "The subnet's id, or the network's where the cloud has no subnets.", type: str}
    router_id: {description: The router that the subnet is attached to., type: str}
    external_id: {description: The external network that the router leads to., type: str}
    dns_servers: {description: The resolvers that DHCP hands out., type: list, elements: str}
    mtu: {description: "The MTU, where the cloud reports one.", type: int}
    owned: {description: "Whether it is the cluster's own, and so goes with it.", type: bool}
plan:
  description: The changes that were made or, in check mode, would be. After a failure, those made until then.
  returned: always
  type: list
  elements: dict
  sample: [{action: create, kind: subnet, name: shop, id: null, reason: 10.6.0.0/24}]
kept:
  description: What was left in place on purpose, each with C(kind), C(name), C(id) and C(reason).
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
from ..module_utils.teardown.network import plan_network_removal

SPEC = {
    "state": {"type": "str", "default": "present", "choices": ["present", "absent"]},
    "cidr": {"type": "str"},
    "external": {"type": "str"},
    "dns_servers": {"type": "list", "elements": "str"},
    "mtu": {"type": "int"},
    "existing": {"type": "str"},
    "subnet": {"type": "str"},
    "router": {"type": "str"},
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
