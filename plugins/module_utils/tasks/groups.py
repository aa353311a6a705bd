"""The work of instance_group and instance_group_info."""

from __future__ import annotations

from ..core.errors import Failures
from ..inputs.groups import group_problems
from ..inputs.options import InstanceGroupInfoOptions, InstanceGroupOptions
from ..planners.groups import expected_groups, plan_absent_groups, plan_groups
from . import reports
from .job import Job


def instance_group(job: Job) -> None:
    want = job.options(InstanceGroupOptions)
    planner = plan_absent_groups if want.state == "absent" else plan_groups
    job.converge(lambda account: planner(account, want))
    specs, key = expected_groups(want) if want.state == "present" else ((), None)
    listed, others = job.ask(lambda account: reports.instance_groups(account, want.cluster, specs, key))
    job.result |= {"instance_groups": listed, "unmatched": others}


def instance_group_info(job: Job) -> None:
    want = job.options(InstanceGroupInfoOptions)
    if problems := list(group_problems(want.groups or ())):
        raise Failures(problems)
    listed, others = job.ask(
        lambda account: reports.instance_groups(account, want.cluster, want.groups, want.ssh_public_key)
    )
    job.result |= {"instance_groups": listed, "unmatched": others}
