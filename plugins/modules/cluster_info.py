#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_info
short_description: List clusters, what they cost, and what deleted clusters left behind
version_added: 0.1.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - This module reports the cluster that O(cluster) names. It changes nothing.
  - Without O(cluster), it reports every cluster that it finds in this collection's marks, in the tags of kops, or in
    the resources that a cloud-controller-manager (CCM) or a CSI driver created.
  - A cluster counts as dead if it has no server, none of its load balancers has a running backend, and none of its
    volumes or security groups is in use. The resources of a dead cluster are its leftovers.
  - The costs are the list prices that the cloud's API publishes, and those in C(slipway_prices) for the rest. A billed
    resource without a price is listed as unpriced.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
options:
  cluster_file:
    description:
      - The C(slipway_) variables. The module fails if they contain an unknown key or a bad value.
      - The commands that it suggests keep what C(slipway_keep) lists. The costs use C(slipway_prices). It uses no
        other key.
    type: dict
"""

EXAMPLES = r"""
- name: Read the API's addresses and the etcd members of a kops cluster
  slipway.cloud.cluster_info:
    cluster: shop.k8s.local

- name: List all clusters in the account
  slipway.cloud.cluster_info:
  register: account

- name: Fail if a dead cluster left resources behind
  ansible.builtin.assert:
    that: account.leftovers == []
"""

RETURN = r"""
place:
  description: One line that names the cluster, the provider, the region, and the project or account.
  returned: success
  type: str
  version_added: 0.2.0
clusters:
  description:
    - The clusters, alive or dead, sorted by name. The list is empty if O(cluster) has no resource in the account.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The name of the cluster.
      type: str
    built_by:
      description: The tool that built the cluster. This is C(slipway), C(kops) or C(other).
      type: str
    alive:
      description: Whether anything shows that the cluster is still in use.
      type: bool
    sign_of_life:
      description: The first thing that was found to show that the cluster is in use, or null.
      type: str
    protected:
      description: Whether the cluster is protected against deletion. See M(slipway.cloud.cluster_protection).
      type: bool
      version_added: 0.2.0
    kubernetes_installed:
      description: Whether the cloud records that Kubernetes was installed. See M(slipway.cloud.kubernetes_record).
      type: bool
      version_added: 0.2.0
    nat_gateway:
      description:
        - The NAT gateway that this collection created for the cluster, or null. It has C(id), C(name) and C(address).
        - If the servers are reached through its SSH bastion, C(ssh_user) and C(ssh_port) say how. Else they are null.
      type: dict
      version_added: 0.2.0
    api:
      description:
        - The Kubernetes API, with C(status), C(address), C(private_address), C(addresses), C(port) and C(dns_name).
          C(load_balancer) is the id of its load balancer, and C(driver) is its driver on a cloud that has drivers.
        - Without a load balancer, these describe the only control-plane server. If there is not exactly one, the whole
          value is null.
        - If two load balancers carry the API's mark, the key C(problem) names them.
      type: dict
    etcd:
      description:
        - The etcd clusters, each with its C(name) and its C(members). A member has C(name), C(volume_id) and
          C(server_id).
      type: list
      elements: dict
    resources:
      description:
        - The cluster's resources. Each has C(kind), C(name), C(id), C(status), C(zone), C(made_by) and C(monthly_cost).
      type: list
      elements: dict
    monthly_cost:
      description:
        - The sum of the prices for one month. It is null if something is billed and nothing has a price.
      type: float
    currency:
      description: The currency of the monthly cost, or null if nothing has a price.
      type: str
    unpriced:
      description:
        - The servers, volumes, load balancers, floating IPs, NAT gateways and routers that have no price, each with
          C(kind), C(name) and C(id).
      type: list
      elements: dict
leftovers:
  description: One entry for each dead cluster.
  returned: success
  type: list
  elements: dict
  contains:
    cluster:
      description: The name of the cluster.
      type: str
    resources:
      description:
        - The resources that the cluster left. Each has C(kind), C(name), C(id), C(status), C(zone), C(made_by) and
          C(monthly_cost).
        - C(removed_by_command) is true if RV(leftovers[].command) deletes the resource. C(removed_by_purge) is true if
          only RV(leftovers[].purge_command) deletes it. C(kept_because) says why teardown keeps it.
      type: list
      elements: dict
    monthly_cost:
      description:
        - The sum of the prices for one month. It is null if something is billed and nothing has a price.
      type: float
    currency:
      description: The currency of the monthly cost, or null if nothing has a price.
      type: str
    unpriced:
      description:
        - The servers, volumes, load balancers, floating IPs, NAT gateways and routers that have no price, each with
          C(kind), C(name) and C(id).
      type: list
      elements: dict
    command:
      description: The shell command that deletes the leftovers, or null if it would delete nothing.
      type: str
    purge_command:
      description:
        - A shell command that also deletes the volumes of PersistentVolumes and releases detached floating IPs. It is
          null if there are none.
      type: str
    notes:
      description: What you should know before you run one of the commands.
      type: list
      elements: str
unattributed:
  description:
    - The unused resources that a CCM or a CSI driver created, and whose tags name no cluster. They have the same keys
      as RV(clusters[].resources).
  returned: success
  type: list
  elements: dict
leftover_cost:
  description:
    - The cost of RV(leftovers) and RV(unattributed) together, with C(monthly_cost), C(currency) and C(unpriced). Each
      entry of C(unpriced) has C(kind), C(name) and C(id).
  returned: success
  type: dict
unreadable:
  description:
    - The kinds of resource that could not be listed, because their service is forbidden or does not answer. Each entry
      has C(kind) and C(reason). The rest of the report leaves these kinds out.
  returned: success
  type: list
  elements: dict
  version_added: 0.2.0
lines:
  description: The report as lines of text for people.
  returned: success
  type: list
  elements: str
"""

from ..module_utils.audit import table
from ..module_utils.audit.clusters import read_everything
from ..module_utils.audit.report import audit_report
from ..module_utils.engine.progress import printable
from ..module_utils.options.connection import Connection
from ..module_utils.options.modules.info import ClusterInfoOptions
from ..module_utils.results.types import ClusterInfoResult
from ..module_utils.run.ansible_module import CloudModule, run_module
from ..module_utils.run.cluster_file import read_variables_for_audit
from ..module_utils.run.missing_cluster import warn_if_no_cluster
from ..module_utils.run.module_run import ModuleRun
from ..module_utils.run.prices import read_price_list

SPEC = {"cluster_file": {"type": "dict"}}


def cluster_info(run: ModuleRun) -> ClusterInfoResult:
    """Report one cluster or all of them, as data and as text."""
    file = read_variables_for_audit(run)
    want, connection = run.options(ClusterInfoOptions), run.options(Connection)
    run.observer.skip_unreadable()  # the report names such a list
    run.ask(read_everything)  # first, so that wrong credentials are not reported as missing prices
    prices = read_price_list(run, file.prices)
    if prices.problem:
        run.warn(f"The cloud's prices could not be read ({prices.problem}).")
    report = run.ask(lambda state: audit_report(state, prices, want.cluster, connection, file.keep))
    first_lines = [run.place.heading(want.cluster)]
    if want.cluster and not report["clusters"]:
        first_lines += warn_if_no_cluster(run, want.cluster)
    return {**report, "lines": [*map(printable, first_lines), *table.lines(report)]}


def main() -> None:
    run_module(CloudModule(SPEC), cluster_info)


if __name__ == "__main__":
    main()
