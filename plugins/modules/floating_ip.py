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
  - Gives a public address to a server, a load balancer or a port, or reserves one. O(cluster) is optional.
  - An address that is already on the target is the answer. A free one is used only if O(address) names it or this
    module allocated it under the same O(name) or for the same target.
  - This is a floating IP on OpenStack, a reserved IP on DigitalOcean and a flexible IP on Scaleway.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
options:
  state:
    description:
      - V(detached) takes the address off its target and keeps it.
      - V(absent) releases it, and it cannot be recovered. One that this collection did not allocate is released
        only when O(address) names it.
    type: str
    choices: [present, detached, absent]
    default: present
  name:
    description: A name to find the address by, kept in its mark. Needed to reserve one without a target.
    type: str
  address:
    description: An address that the project already holds.
    type: str
  server:
    description: The name or id of the server to give it to. A server that is starting is waited for.
    type: str
  load_balancer:
    description: The name or id of the load balancer to give it to. Only OpenStack can change a balancer's address.
    type: str
  port:
    description: OpenStack only. The name or id of the port to give it to.
    type: str
  fixed_address:
    description: OpenStack only. Which of the target's addresses it leads to, where several can be reached.
    type: str
  network:
    description:
      - OpenStack only. The external network to allocate from.
      - By default the one that the target's router leads to, or else the only one.
    type: str
  subnet:
    description: OpenStack only. The subnet of the external network to allocate from.
    type: str
  move:
    description: Allow taking the address off another target.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Give a server an address under a name
  slipway.cloud.floating_ip:
    name: ingress
    server: web-1

- name: Move it to another server
  slipway.cloud.floating_ip:
    name: ingress
    server: web-2
    move: true

- name: Release it
  slipway.cloud.floating_ip:
    name: ingress
    state: absent
"""

RETURN = r"""
place:
  description: The cluster, the provider, the region and the project or account, as one line.
  returned: success
  type: str
  version_added: 0.2.0
floating_ip:
  description: The address, or null when there is none. In check mode, what is not known yet is null.
  returned: success
  type: dict
  contains:
    id: {description: The cloud's id., type: str}
    address: {description: The public address., type: str, sample: 203.0.113.17}
    attached_to: {description: "The id of the server, load balancer or bare port that it serves, or null.", type: str}
    fixed_address: {description: "On OpenStack, the private address that it leads to.", type: str}
plan:
  description: The changes that were made or, in check mode, would be. After a failure, those made until then.
  returned: always
  type: list
  elements: dict
  sample: [{action: create, kind: floating_ip, name: ingress, id: null, reason: for server web-1}]
kept:
  description: What was left in place on purpose, each with C(kind), C(name), C(id) and C(reason).
  returned: success
  type: list
  elements: dict
"""

from ..module_utils.options.modules.floating_ip import FloatingIPOptions
from ..module_utils.resources.floating_ip import plan_floating_ip
from ..module_utils.results import resource_results
from ..module_utils.results.types import FloatingIPResult
from ..module_utils.run.ansible_module import CloudModule, run_module
from ..module_utils.run.module_run import ModuleRun

SPEC = {
    "state": {"type": "str", "default": "present", "choices": ["present", "detached", "absent"]},
    "name": {"type": "str"},
    "address": {"type": "str"},
    "server": {"type": "str"},
    "load_balancer": {"type": "str"},
    "port": {"type": "str"},
    "fixed_address": {"type": "str"},
    "network": {"type": "str"},
    "subnet": {"type": "str"},
    "move": {"type": "bool", "default": False},
}


def floating_ip(run: ModuleRun) -> FloatingIPResult:
    """Allocate, attach, detach or release one floating IP."""
    want = run.options(FloatingIPOptions)
    plan = run.converge(lambda state: plan_floating_ip(state, want))
    return {"floating_ip": run.ask(lambda state: resource_results.floating_ip(state, want, plan))}


def main() -> None:
    run_module(CloudModule(SPEC), floating_ip)


if __name__ == "__main__":
    main()
