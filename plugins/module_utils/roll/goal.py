"""cluster_plan for roll.yml."""

from __future__ import annotations

from ..engine.plan import Plan
from ..model.errors import CloudError
from ..options.cluster_file import ClusterFile, rolling_problems
from ..options.sections import to_dict
from ..provision.step_options import group_options, network_options
from ..resources.instance_group.plan import expected_groups
from ..results import group_results, resource_results
from ..run.missing_cluster import other_clusters
from ..run.module_run import ModuleRun
from ..run.preflight import planned, steps_to_dict
from .plan import Roll, plan_roll


def roll_goal(run: ModuleRun, file: ClusterFile, problems: list[CloudError]) -> Plan:
    problems += rolling_problems(file)
    roll = planned(run, file, problems, lambda state: Roll() if problems else plan_roll(state, file), run.wait)
    if roll.has_no_servers:
        remedy = f"{other_clusters(run)}. Correct slipway_cluster, or run provision.yml first if the cluster is new"
        raise CloudError(f"Cluster {file.cluster!r}", f"it has no servers on {run.place}", remedy)
    run.observer.assume(roll.changes)
    want = group_options(file)
    specs, key = expected_groups(want)
    listed, others = run.ask(lambda state: group_results.instance_groups(state, file.cluster, specs, key))
    total = len(roll.batches)
    batches = [
        {
            "label": f"Batch {number} of {total}, {batch.group}: {batch}",
            "group": batch.group,
            "role": str(batch.role),
            "joining": list(batch.joining),
            "leaving": [member.server.name for member in (*batch.first, *batch.last)],
            "steps": steps_to_dict(batch.steps),
        }
        for number, batch in enumerate(roll.batches, 1)
    ]
    run.result |= {
        "steps": {
            "instance_group": to_dict(want),
            "before": steps_to_dict(roll.before),
            "after": steps_to_dict(roll.after),
        },
        "batches": batches,
        "lines": [batch["label"] for batch in batches],
        "api": run.ask(lambda state: resource_results.api_endpoint(state, file.cluster, file.api)),
        "network": run.ask(lambda state: resource_results.network(state, network_options(file))),
        "instance_groups": listed,
        "unmatched": others,
    }
    return roll
