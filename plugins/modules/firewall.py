#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: firewall
short_description: Manage a cluster's firewalls
version_added: 0.1.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - Members reach each other, the subnet reaches the NodePorts and port 10256, and all outbound traffic is open.
    From outside, only what O(api), O(ssh_allowed_cidrs) and each group's C(rules) say is admitted.
  - O(api) applies to the groups of the control plane, which must be listed under O(groups).
  - Rules that others add to these firewalls are removed. Firewalls that others put on the members stay.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
  - slipway.cloud.cluster_file.api
  - slipway.cloud.cluster_file.groups
options:
  state:
    description: V(absent) deletes the cluster's firewalls, and names whatever still uses them.
    type: str
    choices: [present, absent]
    default: present
  network:
    description: An existing network that the cluster lives on. By default its own, or the one that its servers are on.
    type: str
  subnet:
    description: The subnet, where O(network) has several.
    type: str
  ssh_allowed_cidrs:
    description: The ranges that may reach port 22 on every member. None by default.
    type: list
    elements: str
  pod_cidrs:
    description: The ranges of pods that are routed without a tunnel. On OpenStack they become address pairs too.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Guard a cluster, and open its workers to the web
  slipway.cloud.firewall:
    cluster: shop
    ssh_allowed_cidrs: [198.51.100.0/24]
    api: {port: 6443}
    groups:
      - {name: cp, role: control_plane}
      - name: workers
        rules:
          - {protocol: tcp, ports: [80, 443], cidrs: [0.0.0.0/0]}
"""

RETURN = r"""
place:
  description: The cluster, the provider, the region and the project or account, as one line.
  returned: success
  type: str
  version_added: 0.2.0
firewalls:
  description: The cluster's firewalls.
  returned: success
  type: list
  elements: dict
  contains:
    id: {description: The cloud's id., type: str}
    name: {description: Its name., type: str}
    group: {description: "The group that it guards, or null for all members.", type: str}
    zone: {description: "Its zone, where firewalls are zonal.", type: str}
    rules: {description: What it admits., type: list, elements: str, sample: [tcp 22 from 198.51.100.0/24]}
plan:
  description: The changes that were made or, in check mode, would be. After a failure, those made until then.
  returned: always
  type: list
  elements: dict
  sample: [{action: create, kind: firewall, name: shop, id: null, reason: for all members}]
kept:
  description: What was left in place on purpose, each with C(kind), C(name), C(id) and C(reason).
  returned: success
  type: list
  elements: dict
"""

from ..module_utils.options.empty_keys import EmptyKey
from ..module_utils.options.modules.firewall import FirewallOptions
from ..module_utils.resources.firewall import plan_firewall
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
    "ssh_allowed_cidrs": {"type": "list", "elements": "str"},
    "pod_cidrs": {"type": "list", "elements": "str"},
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
