"""What cluster_plan does for roll.yml."""

from __future__ import annotations

from collections.abc import Sequence

from ..model.errors import CloudError
from ..model.resources import Role
from ..options.cluster_file import ClusterFile, rolling_problems
from ..options.sections import to_dict
from ..provision.goal import cluster_after, mismatch_after, prepare_to_plan_groups
from ..provision.step_options import group_options
from ..results.types import BatchInfo, RollPlanResult
from ..run.missing_cluster import other_clusters
from ..run.module_run import ModuleRun
from ..run.preflight import by_task, checked_plan, plan_summary, steps_to_dict
from .kubernetes import joining_problems, kubernetes_lines
from .model import Batch, Roll
from .plan import plan_roll


def roll_goal(run: ModuleRun, file: ClusterFile, problems: Sequence[CloudError]) -> RollPlanResult:
    """Plan a rolling replacement, and return its batches with the options of their tasks."""
    run.update_request(is_roll=True)
    prepare_to_plan_groups(run, file, problems)
    problems = [*problems, *rolling_problems(file), *joining_problems(file)]
    roll = checked_plan(run, file, problems, lambda state: Roll() if problems else plan_roll(state, file), run.wait)
    if roll.has_no_servers:
        remedy = f"{other_clusters(run)}. Correct slipway_cluster, or run provision.yml first if the cluster is new"
        raise CloudError(f"Cluster {file.cluster!r}", f"it has no servers on {run.place}", remedy)
    total = len(roll.batches)
    labels = [f"Batch {number} of {total}, {batch.group}: {batch}" for number, batch in enumerate(roll.batches, 1)]
    batches = [_batch_info(batch, label, file) for batch, label in zip(roll.batches, labels, strict=True)]
    mismatch = mismatch_after(run, file, roll)
    joins = (kubernetes_lines(roll, file) or None) if file.kubernetes else None
    summary = plan_summary(run, file, roll, batch_labels=labels, mismatch=mismatch, installation=joins)
    return {
        "goal": "roll",
        **summary,
        **cluster_after(run, file, roll),
        "steps": {
            "instance_group": to_dict(group_options(file)),
            "before": by_task(steps_to_dict(roll.before)),
            "after": by_task(steps_to_dict(roll.after)),
        },
        "batches": batches,
    }


def _batch_info(batch: Batch, label: str, file: ClusterFile) -> BatchInfo:
    leaving = [member.server for member in (*batch.first, *batch.last)]
    info: BatchInfo = {
        "label": label,
        "group": batch.group,
        "role": str(batch.role),
        "joining": list(batch.joining),
        "leaving": [server.name for server in leaving],
        "steps": by_task(steps_to_dict(batch.steps)),
    }
    if file.kubernetes and batch.role is Role.BASTION:
        info["waits_for_bastion"] = True
    elif file.kubernetes:
        info["kubernetes"] = {
            "leaving_ids": [server.id for server in leaving],
            "is_resumed": batch.is_resumed,
            "has_user_data": any(group.user_data_text for group in file.groups if group.name == batch.group),
        }
    return info
