"""The work of instance_group."""

from __future__ import annotations

from ..inputs.group_options import InstanceGroupOptions
from ..planners.groups import expected_groups, plan_absent_groups, plan_groups
from . import group_reports
from .job import Job


def instance_group(job: Job) -> None:
    want = job.options(InstanceGroupOptions)
    planner = plan_absent_groups if want.state == "absent" else plan_groups
    job.converge(lambda account: planner(account, want))
    specs, key = expected_groups(want) if want.state == "present" else ((), None)
    listed, others = job.ask(lambda account: group_reports.instance_groups(account, want.cluster, specs, key))
    job.result |= {"instance_groups": listed, "unmatched": others}
