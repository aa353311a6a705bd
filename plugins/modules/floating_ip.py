#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: floating_ip
short_description: Manage a floating IP
version_added: 0.1.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - This module attaches a floating IP to a server, a group, a load balancer or a port. It can also allocate a floating
    IP without attaching it. O(cluster) is optional.
  - With O(cluster), a floating IP on a member follows that member. A roll, a replacement or a repair attaches it to the
    member's successor. With O(group), it may be on any running member of the group.
  - DigitalOcean calls a floating IP a reserved IP, and Scaleway calls it a flexible IP.
  - The module is idempotent. Without O(name) and O(address), it returns the IPv4 floating IP that the target already
    has, and changes nothing. If the target has several, it returns the one that the same task allocated, or a member's
    own address. In any other case with several, and to detach or release one of them, give O(name) or O(address).
  - The module does not take just any unattached floating IP of the project. It uses one only if O(address) names it, or
    if this module allocated it earlier with the same O(name) or for the same target.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
options:
  state:
    description:
      - V(present) allocates the floating IP if that is needed, and attaches it to the target.
      - V(detached) detaches the floating IP from its target, and keeps it in the project. It no longer follows a
        group or a member.
      - V(absent) releases the floating IP. A released address cannot be recovered. If this collection did not allocate
        the floating IP, it is released only if O(address) names it.
    type: str
    choices: [present, detached, absent]
    default: present
  name:
    description:
      - A name by which later tasks can find the floating IP. It is stored in the floating IP's mark.
      - It is required if you allocate a floating IP without a target.
      - A Scaleway server can hold five floating IPs, so the named one is attached in addition to the server's own.
      - Any other target can hold only one. If it already has another, and the named floating IP exists, the task fails.
        If the named floating IP does not exist, the task returns the target's floating IP with a warning.
    type: str
  address:
    description:
      - The address of a floating IP that the project already has.
      - For a routed IPv6 prefix on Scaleway, give the prefix or any address in it. The module allocates only IPv4.
    type: str
  group:
    description:
      - The name of a group of O(cluster). The floating IP is attached to one running member of that group.
      - It stays on that member until the member is stopped, has failed or is lost. M(slipway.cloud.instance_group)
        moves it to another member before it deletes that one.
      - If the floating IP becomes a member's outgoing address, it is added to the allowed ranges of the API's load
        balancer.
    type: str
    version_added: 0.2.0
  server:
    description:
      - The name or id of the server to attach the floating IP to. If the server is starting, the module waits for it.
    type: str
  load_balancer:
    description:
      - The name or id of the load balancer to attach the floating IP to.
      - Only OpenStack can change the address of a load balancer.
    type: str
  port:
    description: The name or id of the port to attach the floating IP to. OpenStack only.
    type: str
  fixed_address:
    description: The target's private address that receives the traffic, if several are possible. OpenStack only.
    type: str
  network:
    description:
      - The external network from which the floating IP is allocated. OpenStack only.
      - The default is the network that the target's router connects to, or else the only external network.
    type: str
  subnet:
    description: The subnet of the external network from which the floating IP is allocated. OpenStack only.
    type: str
  move:
    description: Whether the module may detach the floating IP from another target, in order to attach it to this one.
    type: bool
    default: false
  from_file:
    description:
      - Whether the options are an entry of C(slipway_floating_ips). The roles C(provision) and C(roll) set this.
      - The floating IP may then be taken from another group of the cluster. If the module allocates it,
        C(slipway_prune) may later release it.
    type: bool
    default: false
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Allocate a floating IP with a name, and attach it to a server
  slipway.cloud.floating_ip:
    name: ingress
    server: web-1

- name: Move the floating IP to another server
  slipway.cloud.floating_ip:
    name: ingress
    server: web-2
    move: true

- name: Keep a floating IP on one running member of a group
  slipway.cloud.floating_ip:
    cluster: shop
    name: mail
    group: workers

- name: Release the floating IP
  slipway.cloud.floating_ip:
    name: ingress
    state: absent
"""

RETURN = r"""
place:
  description: One line that names the cluster, the provider, the region, and the project or account.
  returned: success
  type: str
  version_added: 0.2.0
floating_ip:
  description: The floating IP, or null if there is none. In check mode, a value that is not known yet is null.
  returned: success
  type: dict
  contains:
    id:
      description: The id of the floating IP.
      type: str
    name:
      description: The name under which the floating IP was allocated. It is null if there is none.
      type: str
      version_added: 0.2.0
    address:
      description: The public address, such as C(203.0.113.17).
      type: str
    attached_to:
      description:
        - The id of the server or load balancer that has the floating IP, or of the port if it belongs to neither. It is
          null if the floating IP is not attached.
      type: str
    server:
      description: The name of the server that has the floating IP, or null.
      type: str
      version_added: 0.2.0
    group:
      description: The group that the floating IP follows, or null.
      type: str
      version_added: 0.2.0
    fixed_address:
      description: The private address that receives the traffic. OpenStack only.
      type: str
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

from ..module_utils.options.modules.floating_ip import FloatingIPOptions
from ..module_utils.resources.floating_ip import plan_floating_ip
from ..module_utils.results import floating_ip_results
from ..module_utils.results.types import FloatingIPResult
from ..module_utils.run.ansible_module import CloudModule, run_module
from ..module_utils.run.module_run import ModuleRun

SPEC = {
    "state": {"type": "str", "default": "present", "choices": ["present", "detached", "absent"]},
    "name": {"type": "str"},
    "address": {"type": "str"},
    "group": {"type": "str"},
    "server": {"type": "str"},
    "load_balancer": {"type": "str"},
    "port": {"type": "str"},
    "fixed_address": {"type": "str"},
    "network": {"type": "str"},
    "subnet": {"type": "str"},
    "move": {"type": "bool", "default": False},
    "from_file": {"type": "bool", "default": False},
}


def floating_ip(run: ModuleRun) -> FloatingIPResult:
    """Allocate, attach, detach or release one floating IP."""
    want = run.options(FloatingIPOptions)
    plan = run.converge(lambda state: plan_floating_ip(state, want))
    return {"floating_ip": run.ask(lambda state: floating_ip_results.floating_ip(state, want, plan))}


def main() -> None:
    run_module(CloudModule(SPEC), floating_ip)


if __name__ == "__main__":
    main()
