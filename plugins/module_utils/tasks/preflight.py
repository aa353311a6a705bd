"""What every goal of cluster_plan does before it answers."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from ..core.account import Account
from ..core.errors import CloudError, Failures
from ..core.plan import Plan
from ..inputs.cluster_file import ClusterFile
from .job import Job

P = TypeVar("P", bound=Plan)


def planned(job: Job, file: ClusterFile, problems: list[CloudError], planner: Callable[[Account], P], wait: bool) -> P:
    """Raises the file's problems and the cloud's refusals together."""
    if not file.provider:
        raise Failures(problems)
    try:
        plan = job.observer.plan(planner, wait and not problems)
    except CloudError as error:
        raise Failures([*problems, error]) from None
    plan.refusals[:0] = problems
    plan.raise_refusals()
    return plan
