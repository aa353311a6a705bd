"""Finds what provision.yml and roll.yml would change in the cloud. A refusal is a result, not an error."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...model.errors import CloudError, Failures
from ...options.cluster_file import ClusterFile, provisioning_problems
from ...provision.plan import plan_provision
from ...provision.step_options import group_options
from ...resources.instance_group.plan import expected_groups
from ...results import group_results
from ...results.change_results import plan_entries
from ...results.types import CloudDifferences
from ...run.module_run import ModuleRun


def cloud_differences(run: ModuleRun, file: ClusterFile, problems: Sequence[CloudError]) -> CloudDifferences:
    found: CloudDifferences = {"plan": [], "outdated": {}, "refusals": []}
    errors = [*problems, *provisioning_problems(file)]
    if not errors:
        try:
            specs, public_key = expected_groups(group_options(file))
            groups = run.ask(lambda state: group_results.instance_groups(state, file.cluster, specs, public_key))
            members = group_results.members_of(groups)
            found["outdated"] = {one["name"]: one["outdated_fields"] for one in members if one["outdated_fields"]}
            options = replace(group_options(file), etcd_handled=True)  # as in the role, which changes etcd's members
            plan = run.ask(lambda state: plan_provision(state, file, groups=options))
            found["plan"], errors = plan_entries(plan.changes), plan.errors
        except CloudError as error:
            errors = [error]
    found["refusals"] = list(map(str, Failures(errors).errors))
    return found
