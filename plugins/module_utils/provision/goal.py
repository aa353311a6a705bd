"""cluster_plan for provision.yml."""

from __future__ import annotations

from dataclasses import replace

from ..engine.plan import Plan
from ..model.errors import CloudError
from ..options.cluster_file import ClusterFile, provisioning_problems
from ..resources.instance_group.plan import expected_groups
from ..results import group_results, resource_results
from ..run.module_run import Job
from ..run.preflight import planned, written_steps
from .plan import plan_provision
from .step_options import group_options, network_options


def provision_goal(job: Job, file: ClusterFile, problems: list[CloudError]) -> Plan:
    problems += provisioning_problems(file)
    # A bad name must not hide the other problems, nor stand for the resources outside any cluster.
    named = file if file.cluster else replace(file, cluster="(unnamed)")
    steps = planned(job, file, problems, lambda account: plan_provision(account, named), job.wait)
    job.observer.assume(steps.changes)
    specs, key = expected_groups(group_options(file))
    listed, others = job.ask(lambda account: group_results.instance_groups(account, file.cluster, specs, key))
    job.result |= {
        "steps": written_steps(steps.options),
        "api": job.ask(lambda account: resource_results.api_endpoint(account, file.cluster, file.api)),
        "network": job.ask(lambda account: resource_results.network(account, network_options(file))),
        "instance_groups": listed,
        "unmatched": others,
    }
    return steps
