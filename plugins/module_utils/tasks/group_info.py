"""The work of instance_group_info."""

from __future__ import annotations

from ..core.errors import Failures
from ..inputs.groups import group_problems
from ..inputs.info_options import InstanceGroupInfoOptions
from . import group_reports
from .job import Job


def instance_group_info(job: Job) -> None:
    want = job.options(InstanceGroupInfoOptions)
    if problems := list(group_problems(want.groups or ())):
        raise Failures(problems)
    listed, others = job.ask(
        lambda account: group_reports.instance_groups(account, want.cluster, want.groups, want.ssh_public_key)
    )
    job.result |= {"instance_groups": listed, "unmatched": others}
