#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: firewall
short_description: Manage a cluster's firewalls or security groups
version_added: 0.1.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - This module creates the firewalls of O(cluster). OpenStack and Scaleway call them security groups.
  - It is idempotent. If the firewalls already match the options, the module changes nothing.
  - The cluster's servers can reach each other, and all outbound traffic is allowed. The cluster's subnet can reach the
    NodePorts and port 10256, where kube-proxy answers health checks. A group with C(trust_members=false) is left out
    of these rules.
  - From outside, only the traffic is allowed that O(api), O(ssh_allowed_cidrs) and the C(rules) of each group describe.
  - O(api) applies to the groups of the control plane, so you must list them in O(groups).
  - If someone else adds a rule to these firewalls, the module deletes the rule. If someone else attaches another
    firewall to the servers, it stays attached.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
  - slipway.cloud.cluster_file.api
  - slipway.cloud.cluster_file.groups
options:
  state:
    description:
      - V(present) creates or updates the firewalls.
      - V(absent) deletes the cluster's firewalls. If something still uses one, the task fails and names it.
    type: str
    choices: [present, absent]
    default: present
  network:
    description:
      - The name or id of an existing network that the cluster uses. The default is the cluster's own network, or else
        the network that its servers are on.
    type: str
  subnet:
    description: The name or id of the subnet to use, if O(network) has several.
    type: str
  trust_subnet:
    description:
      - Whether every address of the subnet may reach the NodePorts, the health port of kube-proxy and the API. A load
        balancer needs that. With V(false), only the cluster's servers may. OpenStack only.
      - If it is left out, existing firewalls keep their setting. For new ones, the default is V(false) on a network
        that other projects use too, and otherwise V(true).
      - Existing rules for the API change only if O(api) is given. Without O(api), a new control-plane group in an
        untrusted subnet allows only the cluster's servers.
    type: bool
    version_added: 0.2.0
  ssh_allowed_cidrs:
    description: The ranges that may connect to port 22 of every server. By default, SSH is closed to the outside.
    type: list
    elements: str
  pod_cidrs:
    description:
      - The ranges of the pods, if their traffic is routed without a tunnel.
      - On OpenStack, they are also set as allowed address pairs on the servers' ports.
    type: list
    elements: str
  load_balancers:
    description:
      - The names of the cluster's load balancers that must reach their target ports. If the module cannot allow that
        without opening a port to others, it fails and names the rule to add.
      - A name may be that of a load balancer which a later task creates. Then run this module again after that task.
      - If this option is given, the module also adds the rules for the cluster's other load balancers whose targets are
        groups or a role, where it can. If it is left out, the module keeps the rules that they need.
    type: list
    elements: str
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Allow SSH from the office, and web traffic to the workers
  slipway.cloud.firewall:
    cluster: shop
    ssh_allowed_cidrs: [198.51.100.0/24]
    api: {port: 6443}
    groups:
      - {name: cp, role: control_plane}
      - name: workers
        rules:
          - {protocol: tcp, ports: [80, 443], cidrs: [0.0.0.0/0]}

- name: Let only the workers reach the database, and only on its port
  slipway.cloud.firewall:
    cluster: shop
    groups:
      - {name: cp}
      - {name: workers}
      - name: db
        trust_members: false
        rules:
          - {ports: [5432], groups: [workers]}
"""

RETURN = r"""
place:
  description: One line that names the cluster, the provider, the region, and the project or account.
  returned: success
  type: str
  version_added: 0.2.0
firewalls:
  description: The cluster's firewalls.
  returned: success
  type: list
  elements: dict
  contains:
    id:
      description: The id of the firewall.
      type: str
    name:
      description: The name of the firewall.
      type: str
    group:
      description: The group of servers that the firewall applies to, or null if it applies to all servers.
      type: str
    zone:
      description: The zone of the firewall, on a cloud where each firewall belongs to a zone.
      type: str
    rules:
      description: The inbound traffic that the firewall allows, such as C(tcp 22 from 198.51.100.0/24).
      type: list
      elements: str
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

from ..module_utils.options.empty_keys import EmptyKey
from ..module_utils.options.modules.firewall import FirewallOptions
from ..module_utils.resources.firewall.plan import plan_firewall
from ..module_utils.results import resource_results
from ..module_utils.results.types import FirewallResult
from ..module_utils.run.ansible_module import CloudModule, run_module
from ..module_utils.run.missing_cluster import warn_if_no_cluster
from ..module_utils.run.module_run import ModuleRun
from ..module_utils.teardown.firewalls import plan_firewall_removal

SPEC = {
    "state": {"type": "str", "default": "present", "choices": ["present", "absent"]},
    "network": {"type": "str"},
    "subnet": {"type": "str"},
    "trust_subnet": {"type": "bool"},
    "ssh_allowed_cidrs": {"type": "list", "elements": "str"},
    "pod_cidrs": {"type": "list", "elements": "str"},
    "load_balancers": {"type": "list", "elements": "str"},
    "api": {"type": "dict"},
    "groups": {"type": "list", "elements": "dict"},
}


def firewall(run: ModuleRun) -> FirewallResult:
    """Create, update or delete the cluster's firewalls."""
    want = run.options(FirewallOptions)
    run.update_request(is_removal=want.state == "absent", network=want.network, subnet=want.subnet)
    if want.api:
        run.update_request(api_port=want.api.port)
        if run.params["api"].get("allowed_cidrs") == []:  # this looks as if it allows nobody, but it allows everyone
            run.add_empty_keys([EmptyKey("api.allowed_cidrs", "api.allowed_cidrs")])
    if want.state == "absent":
        plan = run.converge(lambda state: plan_firewall_removal(state, want.cluster))
        if not plan.changes:
            warn_if_no_cluster(run, want.cluster)
    else:
        run.converge(lambda state: plan_firewall(state, want))
    return {"firewalls": run.ask(lambda state: resource_results.firewalls(state, want.cluster))}


def main() -> None:
    run_module(CloudModule(SPEC), firewall)


if __name__ == "__main__":
    main()
