"""cluster_plan for roll.yml."""

from __future__ import annotations

from ..engine.plan import Plan
from ..model.errors import CloudError
from ..options.cluster_file import ClusterFile, rolling_problems
from ..options.sections import written
from ..provision.step_options import group_options, network_options
from ..resources.instance_group.plan import expected_groups
from ..results import group_results, resource_results
from ..run.missing_cluster import other_clusters
from ..run.module_run import Job
from ..run.preflight import planned, written_steps
from .plan import Roll, plan_roll


def roll_goal(job: Job, file: ClusterFile, problems: list[CloudError]) -> Plan:
    problems += rolling_problems(file)
    roll = planned(job, file, problems, lambda account: Roll() if problems else plan_roll(account, file), job.wait)
    if roll.has_no_servers:
        remedy = f"{other_clusters(job)}. Correct slipway_cluster, or run provision.yml first if the cluster is new"
        raise CloudError(f"Cluster {file.cluster!r}", f"it has no servers on {job.place}", remedy)
    job.observer.assume(roll.changes)
    want = group_options(file)
    specs, key = expected_groups(want)
    listed, others = job.ask(lambda account: group_results.instance_groups(account, file.cluster, specs, key))
    total = len(roll.batches)
    batches = [
        {
            "label": f"Batch {number} of {total}, {batch.group}: {batch}",
            "group": batch.group,
            "role": str(batch.role),
            "joining": list(batch.joining),
            "leaving": [member.server.name for member in (*batch.first, *batch.last)],
            "steps": written_steps(batch.steps),
        }
        for number, batch in enumerate(roll.batches, 1)
    ]
    job.result |= {
        "steps": {
            "instance_group": written(want),
            "before": written_steps(roll.before),
            "after": written_steps(roll.after),
        },
        "batches": batches,
        "lines": [batch["label"] for batch in batches],
        "api": job.ask(lambda account: resource_results.api_endpoint(account, file.cluster, file.api)),
        "network": job.ask(lambda account: resource_results.network(account, network_options(file))),
        "instance_groups": listed,
        "unmatched": others,
    }
    return roll
