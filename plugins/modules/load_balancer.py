#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: load_balancer
short_description: Manage a load balancer with its listeners, targets and address
version_added: 0.1.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - Declares a balancer as a whole. It is changed in place with the fewest calls, and a half-built one is completed.
  - A change that cannot be made in place is refused. A balancer that ends in error fails the task, and the next run
    replaces it with the same address.
  - O(cluster) is optional. An option that is left out leaves that property as it is.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
options:
  state:
    description: V(absent) deletes the balancer and releases the address that was allocated for it.
    type: str
    choices: [present, absent]
    default: present
  name:
    description: Its name, or the id of one that exists.
    type: str
    required: true
  network:
    description: The private network to put it on. By default the cluster's.
    type: str
  subnet:
    description: The subnet to put it on. OpenStack needs this, O(network) or O(cluster).
    type: str
  public:
    description: Whether it has a public IPv4 address. A new one has.
    type: bool
  address:
    description: A free floating IP of your own to use. It is never released. Not on DigitalOcean.
    type: str
  size:
    description: Octavia's flavor, DigitalOcean's number of nodes or Scaleway's type.
    type: str
  driver:
    description: OpenStack only. Octavia's provider, such as V(amphora) or V(ovn).
    type: str
  zone:
    description: Octavia's availability zone, or Scaleway's zone.
    type: str
  tags:
    description: Tags to set. Those that others set stay. Not on DigitalOcean.
    type: list
    elements: str
  keep_address:
    description: Keep the allocated address when the balancer goes. A later one of the same name gets it back.
    type: bool
    default: false
  adopt:
    description: Take over a balancer of this name that the collection did not create.
    type: bool
    default: false
  admit_cluster:
    description: Add the cluster's subnet, its NAT address and its members' public addresses to any C(allowed_cidrs).
    type: bool
    default: false
  listeners:
    description: All the ports that it listens on. Any other is removed.
    type: list
    elements: dict
    suboptions:
      port:
        description: The port to listen on.
        type: int
        required: true
      target_port:
        description: The port on the targets. For a new listener, the same by default.
        type: int
      protocol:
        description: V(tcp), the default, V(udp) or V(http).
        type: str
      algorithm:
        description: V(round_robin), the default, V(least_connections) or V(source_ip); with OVN, V(source_ip_port).
        type: str
      proxy_protocol:
        description: Whether to tell the targets the client's address in a PROXY header.
        type: bool
      allowed_cidrs:
        description: The ranges that may connect. An empty list admits everyone.
        type: list
        elements: str
      health_check:
        description: How targets are probed. By default with a connection every 5 seconds.
        type: dict
        suboptions:
          protocol: {description: "V(tcp), V(http), V(https) or V(udp).", type: str}
          path: {description: The path to request over HTTP or HTTPS., type: str}
          interval: {description: Seconds between probes., type: int}
          timeout: {description: "Seconds to wait for an answer, 3 by default.", type: int}
          retries: {description: "Probes in a row that change a target's state, 3 by default.", type: int}
  targets:
    description: Whom every listener sends to. The keys add up.
    type: dict
    suboptions:
      role: {description: The members of O(cluster) with this role., type: str}
      groups: {description: The members of these groups of O(cluster)., type: list, elements: str}
      servers: {description: "Servers, by name or id.", type: list, elements: str}
      addresses: {description: IP addresses. Not on DigitalOcean., type: list, elements: str}
"""

EXAMPLES = r"""
- name: Send web traffic to a cluster's ingress controller
  slipway.cloud.load_balancer:
    cluster: shop
    name: shop-web
    listeners:
      - {port: 80, target_port: 30080}
      - {port: 443, target_port: 30443}
    targets:
      role: worker

- name: Delete it
  slipway.cloud.load_balancer:
    cluster: shop
    name: shop-web
    state: absent
"""

RETURN = r"""
place:
  description: The cluster, the provider, the region and the project or account, as one line.
  returned: success
  type: str
  version_added: 0.2.0
load_balancer:
  description: The balancer, or null when it is absent. In check mode, what is not known yet is null.
  returned: success
  type: dict
  contains:
    id: {description: The cloud's id., type: str}
    name: {description: Its name., type: str}
    status: {description: "C(active), or C(busy) when it was not waited for.", type: str}
    address: {description: "The address for clients: the public one, or a private balancer's private one.", type: str}
    addresses: {description: "All its addresses, public ones first.", type: list, elements: str}
    private_address: {description: "Its address on the private network, where the cloud tells.", type: str}
    listeners:
      description: Each with all its settings, and C(backends), which are addresses or, on DigitalOcean, droplet ids.
      type: list
      elements: dict
plan:
  description: The changes that were made or, in check mode, would be. After a failure, those made until then.
  returned: always
  type: list
  elements: dict
  sample: [{action: create, kind: load_balancer, name: shop-web, id: null, reason: listens on tcp 80}]
kept:
  description: What was left in place on purpose, each with C(kind), C(name), C(id) and C(reason).
  returned: success
  type: list
  elements: dict
"""

from ..module_utils.options.modules.load_balancer import LoadBalancerOptions
from ..module_utils.resources.load_balancer.plan import plan_load_balancer
from ..module_utils.results import resource_results
from ..module_utils.results.types import LoadBalancerResult
from ..module_utils.run.ansible_module import CloudModule, run_module
from ..module_utils.run.module_run import ModuleRun

HEALTH_CHECK = {
    "protocol": {"type": "str"},
    "path": {"type": "str"},
    "interval": {"type": "int"},
    "timeout": {"type": "int"},
    "retries": {"type": "int"},
}
LISTENER = {
    "port": {"type": "int", "required": True},
    "target_port": {"type": "int"},
    "protocol": {"type": "str"},
    "algorithm": {"type": "str"},
    "proxy_protocol": {"type": "bool"},
    "allowed_cidrs": {"type": "list", "elements": "str"},
    "health_check": {"type": "dict", "options": HEALTH_CHECK},
}
TARGETS = {
    "role": {"type": "str"},
    "groups": {"type": "list", "elements": "str"},
    "servers": {"type": "list", "elements": "str"},
    "addresses": {"type": "list", "elements": "str"},
}

SPEC = {
    "state": {"type": "str", "default": "present", "choices": ["present", "absent"]},
    "name": {"type": "str", "required": True},
    "network": {"type": "str"},
    "subnet": {"type": "str"},
    "public": {"type": "bool"},
    "address": {"type": "str"},
    "size": {"type": "str"},
    "driver": {"type": "str"},
    "zone": {"type": "str"},
    "tags": {"type": "list", "elements": "str"},
    "keep_address": {"type": "bool", "default": False},
    "adopt": {"type": "bool", "default": False},
    "admit_cluster": {"type": "bool", "default": False},
    "listeners": {"type": "list", "elements": "dict", "options": LISTENER},
    "targets": {"type": "dict", "options": TARGETS},
}


def load_balancer(run: ModuleRun) -> LoadBalancerResult:
    """Create, update or delete one load balancer with its listeners and its floating IP."""
    want = run.options(LoadBalancerOptions)
    run.update_request(network=want.network, subnet=want.subnet)
    run.converge(lambda state: plan_load_balancer(state, want))
    return {"load_balancer": run.ask(lambda state: resource_results.load_balancer(state, want))}


def main() -> None:
    run_module(CloudModule(SPEC), load_balancer)


if __name__ == "__main__":
    main()
