#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_info
short_description: Read clusters, what they cost, and what dead ones left
version_added: 0.1.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - Reports O(cluster), or without it every cluster that our marks, kops' or a Kubernetes controller's name.
  - A cluster is dead when it has no server, no running backend, and no disk or security group in use.
  - Costs are the list prices that the cloud's API publishes. What has none is listed as unpriced.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
options:
  cluster_file:
    description: The C(slipway_) variables, only to have unknown keys and bad values among them refused.
    type: dict
"""

EXAMPLES = r"""
- name: Read the API's addresses and the etcd members of a kops cluster
  slipway.cloud.cluster_info:
    cluster: shop.k8s.local

- name: Look over the whole account
  slipway.cloud.cluster_info:
  register: account

- name: Fail when a dead cluster left something
  ansible.builtin.assert:
    that: account.leftovers == []
"""

RETURN = r"""
place:
  description: The cluster, the provider, the region and the project or account, as one line.
  returned: success
  type: str
  version_added: 0.2.0
clusters:
  description: Alive and dead, by name. Empty when O(cluster) has nothing in the account.
  returned: success
  type: list
  elements: dict
  contains:
    name: {description: The cluster's name., type: str}
    built_by: {description: "C(slipway), C(kops) or C(other).", type: str}
    alive: {description: Whether it has a sign of life., type: bool}
    sign_of_life: {description: The first one that was found., type: str}
    protected: {description: Whether the cloud records that it must not be removed., type: bool, version_added: 0.2.0}
    api:
      description:
        - The C(status), C(address), C(private_address), C(addresses), C(port), C(dns_name) and C(load_balancer) id.
        - Without a balancer they are those of the only control-plane server. Otherwise null.
        - When two balancers carry the API's mark, C(problem) names them.
      type: dict
    etcd:
      description: Each etcd cluster's C(name) and C(members), with C(name), C(volume_id) and C(server_id).
      type: list
      elements: dict
    resources:
      description: Each one's C(kind), C(name), C(id), C(status), C(zone), C(made_by) and C(monthly_cost).
      type: list
      elements: dict
    monthly_cost: {description: The sum of the published prices. Null when all that is billed is unpriced., type: float}
    currency: {description: Its currency., type: str}
    unpriced: {description: "Servers, balancers, addresses and disks without a price.", type: list, elements: dict}
leftovers:
  description: One entry for each dead cluster.
  returned: success
  type: list
  elements: dict
  contains:
    cluster: {description: Its name., type: str}
    resources:
      description: As above, with C(removed_by_command), C(removed_by_purge) and C(kept_because).
      type: list
      elements: dict
    monthly_cost: {description: As above., type: float}
    currency: {description: As above., type: str}
    unpriced: {description: As above., type: list, elements: dict}
    command: {description: "The shell command that removes them, or null if it would remove none.", type: str}
    purge_command:
      description: One that also removes PersistentVolumes' disks and detached addresses, or null if there are none.
      type: str
    notes: {description: What to know before running either., type: list, elements: str}
unattributed:
  description: Unused resources that a controller or CSI driver made, whose marks name no cluster.
  returned: success
  type: list
  elements: dict
leftover_cost:
  description: The C(monthly_cost), C(currency) and C(unpriced) of RV(leftovers) and RV(unattributed) together.
  returned: success
  type: dict
lines:
  description: All this as a table for people.
  returned: success
  type: list
  elements: str
"""

from ..module_utils.audit import table
from ..module_utils.audit.report import audit_report
from ..module_utils.engine.progress import printable
from ..module_utils.options.connection import Connection
from ..module_utils.options.modules.info import ClusterInfoOptions
from ..module_utils.results.types import ClusterInfoResult
from ..module_utils.run.ansible_module import CloudModule, run_module
from ..module_utils.run.cluster_file import check_variables_for_audit
from ..module_utils.run.missing_cluster import warn_if_no_cluster
from ..module_utils.run.module_run import ModuleRun

SPEC = {"cluster_file": {"type": "dict"}}


def cluster_info(run: ModuleRun) -> ClusterInfoResult:
    """Report one cluster or all of them, as data and as text."""
    check_variables_for_audit(run)
    want, connection = run.options(ClusterInfoOptions), run.options(Connection)
    report = run.ask(lambda state: audit_report(state, want.cluster, connection))
    first_lines = [run.place.heading(want.cluster)]
    if want.cluster and not report["clusters"]:
        first_lines += warn_if_no_cluster(run, want.cluster)
    return {**report, "lines": [*map(printable, first_lines), *table.lines(report)]}


def main() -> None:
    run_module(CloudModule(SPEC), cluster_info)


if __name__ == "__main__":
    main()
