#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_plan
short_description: Check a cluster file and plan a whole playbook
version_added: 0.1.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - This module checks the cluster file, reads the cloud once, and plans all the tasks of a playbook. It never changes
    anything in the cloud. The roles C(provision), C(roll) and C(teardown) call it before they change anything.
  - It reports all the problems that it can find together, so that you can fix them at once.
  - In check mode, the task is C(changed) if the plan is not empty, and C(--diff) prints the plan.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
options:
  cluster_file:
    description:
      - The C(slipway_) variables, as the P(slipway.cloud.cluster_file#lookup) lookup collects them.
      - If they give a cluster, a provider, a region or credentials, those are used instead of this module's options.
    type: dict
  goal:
    description:
      - The playbook to plan.
      - V(upgrade), V(backup), V(restore) and V(status) need C(slipway_kubernetes). These playbooks make their plan
        after they have examined the servers. So the module only describes the cluster as it is now, and saves no plan.
      - For V(restore), the result also has the plan of a provision that may replace the whole control plane.
    type: str
    choices: [provision, roll, teardown, upgrade, backup, restore, status]
    default: provision
  examine_first:
    description:
      - Whether the caller can examine the control plane. If Kubernetes is installed and a provision has changes, the
        module then returns only RV(examination), and the caller asks again with O(control_plane).
      - A teardown does the same if the cluster's Services could change its plan, and the file has no kubeconfig.
    type: bool
    default: false
    version_added: 0.2.0
  control_plane:
    description: The variable C(kubernetes_access_result), which the role C(slipway.cloud.kubernetes_access) sets.
    type: dict
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Show what provision.yml would do
  slipway.cloud.cluster_plan:
    cluster_file:
      slipway_cluster: shop
      slipway_groups:
        - {name: cp, role: control_plane, count: 1, size: "{{ size }}", image: "{{ image }}"}
"""

RETURN = r"""
place:
  description: One line that names the cluster, the provider, the region, and the project or account.
  returned: success
  type: str
  version_added: 0.2.0
goal:
  description: The playbook that was planned, which is the value of O(goal).
  returned: success
  type: str
  version_added: 0.2.0
plan:
  description:
    - The changes that the playbook would make.
    - Each entry has C(action), C(kind), C(name), C(id) and C(reason). The action is C(create), C(update) or C(delete).
      The id is null if it is not known yet.
    - An entry also has C(internal), set to true, if the change touches only this collection's own marks and tags.
  returned: always
  type: list
  elements: dict
kept:
  description: The resources that are kept on purpose. Each entry has C(kind), C(name), C(id) and C(reason).
  returned: for provision, roll and teardown
  type: list
  elements: dict
lines:
  description: The plan as lines of text for people.
  returned: for provision, roll and teardown
  type: list
  elements: str
notices:
  description:
    - Sentences to read with the plan. For example, they say that the plan opens the API to the internet, or that the
      cluster does not exist.
  returned: for provision, roll and teardown
  type: list
  elements: str
  version_added: 0.2.0
monthly_cost:
  description:
    - What the cluster costs in a month, before and after the playbook. The prices are the list prices that the cloud's
      API publishes, and those in C(slipway_prices) for the rest. They leave out traffic, tax and discounts.
    - It counts the resources that have the cluster's mark, their root volumes and floating IPs, and what the plan
      deletes or keeps.
  returned: for provision, roll and teardown
  type: dict
  version_added: 0.2.0
  contains:
    currency:
      description: The currency of all amounts, or null if no price is known.
      type: str
    before:
      description: The sum of the prices now. It is null if something is billed and nothing has a price.
      type: float
    after:
      description: The sum of the prices after the playbook. It is null if something is billed and nothing has a price.
      type: float
    change:
      description: The difference between the two sums. It is null if only resources without a price change.
      type: float
    complete:
      description: Whether the sums include everything. If not, the real cost can be higher.
      type: bool
    change_complete:
      description: Whether RV(monthly_cost.change) includes everything that the playbook changes.
      type: bool
    items:
      description:
        - The resources that have a price. Each has C(kind), C(name), C(id), C(size), and its cost C(before) and
          C(after) the playbook.
        - In a template, write C(monthly_cost['items']), because every mapping also has a method of that name.
      type: list
      elements: dict
    not_priced:
      description:
        - The resources that have no price, and are not in the sums. Each has C(kind), C(name), C(id), C(size) and
          C(action). The action is C(create), C(update) or C(delete), or null if the playbook does not change the cost.
      type: list
      elements: dict
    not_listed:
      description: The kinds of resource that are not in the sums because they could not be listed.
      type: list
      elements: str
    problem:
      description: Why the cloud's prices could not be read, or null.
      type: str
saved_plan:
  description: The plan in the form that C(slipway_approved_plan) takes in a later run. It contains no secret.
  returned: success
  type: dict
  version_added: 0.2.0
binding_plan:
  description:
    - The plan for the option O(approved_plan) of the later tasks of this run. Those tasks then make no dangerous change
      that this plan does not list.
  returned: for provision, roll and teardown
  type: dict
  version_added: 0.2.0
cluster_file:
  description: The checked cluster file in its normal form, without its secrets and inline user data.
  returned: success
  type: dict
steps:
  description:
    - The options for each task of the role that has something to do. A task that loops over the entries of a list
      has a mapping from their names to their options. Certificates and private keys are left out.
    - For a roll, C(before) and C(after) hold the tasks before and after the batches, and C(instance_group) holds the
      options that all calls of M(slipway.cloud.instance_group) share.
  returned: for provision, roll and teardown
  type: dict
kubernetes:
  description:
    - Null if the file has no C(slipway_kubernetes). Otherwise C(recorded) says whether the cloud already records that
      Kubernetes is installed. See M(slipway.cloud.kubernetes_record).
    - C(leaving) lists the servers that must leave etcd before the cloud deletes any, C(drained) the Nodes to drain
      first, and C(staying_host) the host that removes them. C(other_servers) is for M(slipway.cloud.kubernetes_plan).
  returned: except for roll and teardown
  type: dict
  version_added: 0.2.0
cluster:
  description: The cluster's name.
  returned: for upgrade, backup, restore and status
  type: str
  version_added: 0.2.0
provider:
  description: The provider's name.
  returned: for upgrade, backup, restore and status
  type: str
  version_added: 0.2.0
region:
  description: The region that was read.
  returned: for upgrade, backup, restore and status
  type: str
  version_added: 0.2.0
joining:
  description: The names of the servers that an unfinished roll has created.
  returned: for upgrade, backup, restore and status
  type: list
  elements: str
  version_added: 0.2.0
protected:
  description: Whether the cloud records that the cluster is protected.
  returned: for upgrade, backup, restore and status
  type: bool
  version_added: 0.2.0
examination:
  description: It asks the caller to examine the control plane. C(needs_api) says whether a kubeconfig is needed too.
  returned: with O(examine_first), instead of the plan
  type: dict
  version_added: 0.2.0
options:
  description: The options that all calls of M(slipway.cloud.cluster_teardown) share.
  returned: when O(goal=teardown)
  type: dict
asks_services:
  description: Whether the API server of the kubeconfig answered. If it did, the later tasks read its Services too.
  returned: when O(goal=teardown)
  type: bool
differences:
  description:
    - How the cloud differs from the file. C(plan) has the changes that C(provision.yml) would make, each with
      C(action), C(kind), C(name), C(id), C(reason) and perhaps C(internal).
    - C(refusals) has the errors that C(provision.yml) would give.
    - C(outdated) has the keys in which a server differs from its group, by the server's name.
  returned: when O(goal=status)
  type: dict
  version_added: 0.2.0
batches:
  description:
    - The batches in the order in which they run. Each has a C(label), the C(group) and its C(role), the names of the
      servers that are C(joining) and C(leaving), and the options of its tasks in C(steps).
    - With C(slipway_kubernetes), a batch of nodes also has C(kubernetes). That has the C(leaving_ids), whether the
      batch C(is_resumed) from an earlier run, and whether its group C(has_user_data). A batch of bastions has
      C(waits_for_bastion) instead.
  returned: when O(goal=roll)
  type: list
  elements: dict
network:
  description: The cluster's network. M(slipway.cloud.network) describes its keys.
  returned: except for teardown
  type: dict
api:
  description:
    - The Kubernetes API, with C(address), C(private_address), C(port) and C(dns_name). A value that is not known yet is
      null.
    - It also has C(driver), if the driver of its load balancer is known.
  returned: except for teardown
  type: dict
load_balancers:
  description:
    - The entries of C(slipway_load_balancers). Each has C(name), C(address), C(private_address), C(ports), C(dns_name)
      and C(dns_zone). A value that is not known yet is null.
  returned: when O(goal=provision) or O(goal=roll)
  type: list
  elements: dict
  version_added: 0.2.0
instance_groups:
  description:
    - The groups of the cluster file, as they will be after the playbook. M(slipway.cloud.instance_group_info) describes
      their keys.
  returned: except for teardown
  type: list
  elements: dict
floating_ips:
  description:
    - The floating IPs that follow the cluster's groups and members, as they will be. Each has the keys that
      M(slipway.cloud.floating_ip) returns. These are C(id), C(name), C(address), C(attached_to), C(server),
      C(group) and C(fixed_address).
  returned: for provision and roll
  type: list
  elements: dict
  version_added: 0.2.0
unmatched:
  description: The cluster's groups that are not in the cluster file. They have the same keys as RV(instance_groups).
  returned: except for teardown
  type: list
  elements: dict
"""

from ..module_utils.operations.backup.restore_goal import restore_goal
from ..module_utils.operations.goal import GOALS, operation_goal
from ..module_utils.provision.goal import examine_first, provision_goal
from ..module_utils.results.types import (
    ExamineFirstResult,
    OperationPlanResult,
    ProvisionPlanResult,
    RollPlanResult,
    TeardownPlanResult,
)
from ..module_utils.roll.goal import roll_goal
from ..module_utils.run.ansible_module import CloudModule, run_module
from ..module_utils.run.cluster_file import load_cluster_file
from ..module_utils.run.module_run import ModuleRun
from ..module_utils.run.preflight import save_plan
from ..module_utils.teardown.goal import ask_for_kubeconfig, teardown_goal

SPEC = {
    "cluster_file": {"type": "dict"},
    "goal": {"type": "str", "default": "provision", "choices": ["provision", "roll", "teardown", *GOALS]},
    "examine_first": {"type": "bool", "default": False},
    "control_plane": {"type": "dict"},
}


def cluster_plan(
    run: ModuleRun,
) -> ProvisionPlanResult | RollPlanResult | TeardownPlanResult | OperationPlanResult | ExamineFirstResult:
    """Read the cluster file, plan the playbook that `goal` names, and save the plan if the file asks for that."""
    goal = run.params["goal"]
    file, problems = load_cluster_file(run, goal)
    if goal == "restore":
        return restore_goal(run, file, problems)
    if goal in GOALS:
        return operation_goal(run, file, problems)
    if goal == "provision" and (request := examine_first(run, file, problems)):
        return request
    if goal == "teardown" and (request := ask_for_kubeconfig(run, file, problems)):
        return request
    result: ProvisionPlanResult | RollPlanResult | TeardownPlanResult
    if goal == "provision":
        result = provision_goal(run, file, problems)
    elif goal == "roll":
        result = roll_goal(run, file, problems)
    else:
        result = teardown_goal(run, file, problems)
    if file.save_plan:
        save_plan(file.save_plan, result["saved_plan"], result["lines"])
    return result


def main() -> None:
    run_module(CloudModule(SPEC), cluster_plan)


if __name__ == "__main__":
    main()
