"""cluster_plan for provision.yml."""

from __future__ import annotations

from dataclasses import replace

from ..engine.plan import Plan
from ..model.errors import CloudError
from ..options.cluster_file import ClusterFile, provisioning_problems
from ..resources.instance_group.plan import expected_groups
from ..results import group_results, resource_results
from ..run.module_run import ModuleRun
from ..run.preflight import planned, steps_to_dict
from .plan import plan_provision
from .step_options import group_options, network_options


def provision_goal(run: ModuleRun, file: ClusterFile, problems: list[CloudError]) -> Plan:
    problems += provisioning_problems(file)
    # A bad name must not hide the other problems, nor stand for the resources outside any cluster.
    named = file if file.cluster else replace(file, cluster="(unnamed)")
    steps = planned(run, file, problems, lambda state: plan_provision(state, named), run.wait)
    run.observer.assume(steps.changes)
    specs, key = expected_groups(group_options(file))
    listed, others = run.ask(lambda state: group_results.instance_groups(state, file.cluster, specs, key))
    run.result |= {
        "steps": steps_to_dict(steps.options),
        "api": run.ask(lambda state: resource_results.api_endpoint(state, file.cluster, file.api)),
        "network": run.ask(lambda state: resource_results.network(state, network_options(file))),
        "instance_groups": listed,
        "unmatched": others,
    }
    return steps
