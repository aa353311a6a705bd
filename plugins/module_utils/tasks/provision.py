"""cluster_plan for provision.yml."""

from __future__ import annotations

from dataclasses import replace

from ..core.errors import CloudError
from ..core.plan import Plan
from ..inputs.cluster_file import ClusterFile, provisioning_problems
from ..planners.groups import expected_groups
from ..planners.provision import group_options, network_options, plan_provision
from . import group_reports, reports
from .job import Job
from .preflight import planned, written_steps


def provision_goal(job: Job, file: ClusterFile, problems: list[CloudError]) -> Plan:
    problems += provisioning_problems(file)
    # A bad name must not hide the other problems, nor stand for the resources outside any cluster.
    named = file if file.cluster else replace(file, cluster="(unnamed)")
    steps = planned(job, file, problems, lambda account: plan_provision(account, named), job.wait)
    job.observer.assume(steps.changes)
    specs, key = expected_groups(group_options(file))
    listed, others = job.ask(lambda account: group_reports.instance_groups(account, file.cluster, specs, key))
    job.result |= {
        "steps": written_steps(steps.options),
        "api": job.ask(lambda account: reports.api_endpoint(account, file.cluster, file.api)),
        "network": job.ask(lambda account: reports.network(account, network_options(file))),
        "instance_groups": listed,
        "unmatched": others,
    }
    return steps
