"""The work of cluster_teardown."""

from __future__ import annotations

from ..core.errors import CloudError, Failures
from ..inputs.options import TeardownOptions
from ..planners.teardown import check_confirmation, plan_teardown
from .job import Job

# A deletion can bring something to light, such as a port that outlived its server.
_ROUNDS = 3


def cluster_teardown(job: Job) -> None:
    job.result["plan"] = []
    want = job.options(TeardownOptions)
    if not job.check_mode:
        check_confirmation(want)
    job.wait = True
    for _round in range(_ROUNDS + 1):
        plan = job.ask(lambda account: plan_teardown(account, want))
        if _round == _ROUNDS and plan.changes:
            left = ", ".join(change.resource.label for change in plan.changes)
            raise CloudError(f"Cluster {want.cluster!r}", f"more keeps appearing: {left}", "Stop what creates it")
        outcome = job.apply(plan)
        if outcome.failures or job.check_mode or not plan.changes:
            break
        job.observer.forget()
    if job.check_mode:
        job.warn(*map(str, plan.obstacles))
    elif outcome.failures or plan.obstacles:
        raise Failures([*outcome.failures, *plan.obstacles])
