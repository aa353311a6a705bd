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
  - Reads the cluster file, observes the account once, and runs the planners of the other modules. It never writes.
  - Everything that it can know to be wrong is reported together.
  - In check mode it reports a change when the plan is not empty, and C(--diff) prints the plan.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
options:
  cluster_file:
    description:
      - The C(slipway_) variables, as the P(slipway.cloud.cluster_file#lookup) lookup collects them.
      - Its cluster, provider, region and credentials come before this module's options.
    type: dict
  goal:
    description: The playbook to plan.
    type: str
    choices: [provision, roll, teardown]
    default: provision
"""

EXAMPLES = r"""
- name: See what provisioning would do
  slipway.cloud.cluster_plan:
    cluster_file:
      slipway_cluster: shop
      slipway_groups:
        - {name: cp, role: control_plane, count: 1, size: "{{ size }}", image: "{{ image }}"}
"""

RETURN = r"""
place:
  description: The cluster, the provider, the region and the project or account, as one line.
  returned: success
  type: str
  version_added: 0.2.0
goal:
  description: The playbook that was planned, which is the value of O(goal).
  returned: success
  type: str
  version_added: 0.2.0
plan:
  description: The changes that the playbook would make.
  returned: always
  type: list
  elements: dict
  sample: [{action: create, kind: server, name: shop-cp-1, id: null, reason: control_plane}]
kept:
  description: What was left in place on purpose, each with C(kind), C(name), C(id) and C(reason).
  returned: success
  type: list
  elements: dict
lines:
  description: The plan as a table for people.
  returned: success
  type: list
  elements: str
notices:
  description: Sentences that belong with the plan, such as that it opens the API, or that there is no such cluster.
  returned: success
  type: list
  elements: str
  version_added: 0.2.0
saved_plan:
  description: The plan as C(slipway_approved_plan) takes it in a later run. It holds no secret.
  returned: success
  type: dict
  version_added: 0.2.0
binding_plan:
  description: The plan for the option C(approved_plan) of the later tasks of this run.
  returned: success
  type: dict
  version_added: 0.2.0
cluster_file:
  description: The cluster file in its clean form, without credentials, kubeconfig and inline user data.
  returned: success
  type: dict
steps:
  description: The options of each of the role's tasks that has something to do.
  returned: success
  type: dict
options:
  description: The options that all calls of M(slipway.cloud.cluster_teardown) share.
  returned: when the goal is V(teardown)
  type: dict
asks_services:
  description: Whether the kubeconfig's API server answered, so that later tasks should read its Services too.
  returned: when the goal is V(teardown)
  type: bool
batches:
  description: In order, each with C(label), C(group), C(role), C(joining), C(leaving) and its C(steps).
  returned: when the goal is V(roll)
  type: list
  elements: dict
network:
  description: The cluster's network, as M(slipway.cloud.network) returns it.
  returned: when the goal is V(provision) or V(roll)
  type: dict
api:
  description: The API's C(address), C(private_address), C(port) and C(dns_name). What is not known yet is null.
  returned: when the goal is V(provision) or V(roll)
  type: dict
instance_groups:
  description: The file's groups as the plan leaves them, as M(slipway.cloud.instance_group_info) returns them.
  returned: when the goal is V(provision) or V(roll)
  type: list
  elements: dict
unmatched:
  description: The cluster's groups that are not in the file.
  returned: when the goal is V(provision) or V(roll)
  type: list
  elements: dict
"""

from ..module_utils.provision.goal import provision_goal
from ..module_utils.results.types import ProvisionPlanResult, RollPlanResult, TeardownPlanResult
from ..module_utils.roll.goal import roll_goal
from ..module_utils.run.ansible_module import CloudModule, run_module
from ..module_utils.run.cluster_file import load_cluster_file
from ..module_utils.run.module_run import ModuleRun
from ..module_utils.run.preflight import save_plan
from ..module_utils.teardown.goal import teardown_goal

SPEC = {
    "cluster_file": {"type": "dict"},
    "goal": {"type": "str", "default": "provision", "choices": ["provision", "roll", "teardown"]},
}


def cluster_plan(run: ModuleRun) -> ProvisionPlanResult | RollPlanResult | TeardownPlanResult:
    """Read the cluster file, plan the playbook that `goal` names, and save the plan if the file asks for that."""
    goal = run.params["goal"]
    file, problems = load_cluster_file(run, goal)
    result: ProvisionPlanResult | RollPlanResult | TeardownPlanResult
    if goal == "provision":
        result = provision_goal(run, file, problems)
    elif goal == "roll":
        result = roll_goal(run, file, problems)
    else:
        result = teardown_goal(run, file, problems)
    if file.save_plan:
        save_plan(file.save_plan, result)
    return result


def main() -> None:
    run_module(CloudModule(SPEC), cluster_plan)


if __name__ == "__main__":
    main()
