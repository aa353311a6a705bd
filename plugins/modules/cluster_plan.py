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

import json
from dataclasses import asdict

from ..module_utils.engine import diff
from ..module_utils.engine.progress import printable
from ..module_utils.model.errors import CloudError, Failures
from ..module_utils.options import empty_keys
from ..module_utils.options.cluster_file import PREFIX, ClusterFile
from ..module_utils.options.modules.cleanup import TeardownFile
from ..module_utils.options.output_files import output_problem, write_output
from ..module_utils.options.saved_plan import overwrite_problem, read_saved_plan
from ..module_utils.options.sections import read_section, to_dict
from ..module_utils.provision.goal import provision_goal
from ..module_utils.provision.step_options import group_options
from ..module_utils.roll.goal import roll_goal
from ..module_utils.run.ansible_module import CloudModule, run_module
from ..module_utils.run.kubeconfig import attach
from ..module_utils.run.module_run import ModuleRun
from ..module_utils.teardown.goal import teardown_goal

SPEC = {
    "cluster_file": {"type": "dict"},
    "goal": {"type": "str", "default": "provision", "choices": ["provision", "roll", "teardown"]},
}


_SAVE_PLAN, _APPROVED_PLAN = f"{PREFIX}save_plan", f"{PREFIX}approved_plan"
_GOALS = {"provision": provision_goal, "roll": roll_goal, "teardown": teardown_goal}


def cluster_plan(run: ModuleRun) -> None:
    run.result["plan"] = []
    problems: list[CloudError] = []
    file = _read_file(run, problems)
    _declare(run, file, problems)
    if run.params["goal"] != "teardown" and file.provider:  # teardown does without an API server that is gone
        try:
            attach(run, file.kubeconfig)
        except CloudError as error:
            raise Failures([*problems, error]) from None
    plan = _GOALS[run.params["goal"]](run, file, problems)
    entries, kept = diff.entries(plan.changes), diff.kept_entries(plan.kept)
    *table, totals = diff.lines(entries, kept)
    heading, notices = run.place.heading(file.cluster), [f"! {item}" for item in run.result["notices"]]
    lines = [printable(line) for line in (heading, *run.result.get("lines", ()), *table, *notices, totals)]
    run.warn(*plan.warnings, *map(str, plan.blockers))
    run.result |= {
        # In a real run it is the later tasks that change things.
        "changed": run.check_mode and bool(entries),
        "plan": entries,
        "kept": kept,
        "lines": lines,
        "cluster_file": to_dict(file, PREFIX),
    }
    if run.diff and run.check_mode:
        run.result["diff"] = {"prepared": "\n".join(lines) + "\n"}
    if file.save_plan:
        # The lines are for the person who approves the file. Nothing reads them back.
        text = json.dumps({**run.result["saved_plan"], "lines": lines}, indent=2, ensure_ascii=False)
        write_output(_SAVE_PLAN, file.save_plan, text + "\n")


def _declare(run: ModuleRun, file: ClusterFile, problems: list[CloudError]) -> None:
    """Tell the check for dangerous changes what the file says."""
    goal = run.params["goal"]
    empty = empty_keys.in_cluster_file(run.params["cluster_file"] or {})
    run.declare(prefix=PREFIX, goal=goal, cluster=file.cluster, empty_keys=(*run.request.empty_keys, *empty))
    run.declare(protected=file.protected, api_port=file.api.port)
    if goal != "teardown":
        run.declare(groups=group_options(file), is_roll=goal == "roll")
        run.declare(network=file.network.existing, subnet=file.network.subnet)
    try:
        run.declare(approved=read_saved_plan(_APPROVED_PLAN, file.approved_plan) or run.request.approved)
    except CloudError as error:
        problems.append(error)
    if any(key.label == _APPROVED_PLAN for key in empty_keys.in_options(run.params["cluster_file"] or {})):
        run.warn(f"{_APPROVED_PLAN} is empty, so this run is not held to an approved plan.")
    if file.save_plan and not run.check_mode:
        cause = "a plan is saved only in check mode, and this run would change the cluster"
        problems.append(CloudError(_SAVE_PLAN, cause, f"Add --check, or leave {_SAVE_PLAN} out to make the changes"))
    elif file.save_plan:
        problem = output_problem(_SAVE_PLAN, file.save_plan) or overwrite_problem(_SAVE_PLAN, file.save_plan)
        problems += [problem] if problem else []


def _read_file(run: ModuleRun, problems: list[CloudError]) -> ClusterFile:
    """The file's own cluster, provider, region and credentials come before the module's options."""
    shared = {PREFIX + name: run.params[name] for name in ("cluster", "provider", "region") if run.params[name]}
    given = {name: value for name, value in (run.params["cluster_file"] or {}).items() if value not in (None, "")}
    kind = TeardownFile if run.params["goal"] == "teardown" else ClusterFile
    file = read_section(kind, shared | given, "", problems, PREFIX)
    if not file.provider and f"{PREFIX}provider" not in shared | given:
        problems.append(CloudError(f"{PREFIX}provider", "it is required", "Give openstack, digitalocean or scaleway"))
    connection = {"provider": file.provider, "region": file.region, "timeout": file.timeout, **asdict(file.credentials)}
    connection["kube_context"] = file.kube_context
    run.params |= {name: value for name, value in connection.items() if value}
    return file


def main() -> None:
    run_module(CloudModule(SPEC), cluster_plan)


if __name__ == "__main__":
    main()
