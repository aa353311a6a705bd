"""The work of cluster_teardown, and cluster_plan for teardown.yml."""

from __future__ import annotations

from ..core.errors import CloudError, Failures
from ..core.plan import Plan
from ..inputs.cleanup_options import TeardownOptions
from ..inputs.cluster_file import PREFIX, ClusterFile
from ..inputs.sections import written
from ..planners.teardown import check_confirmation, plan_teardown
from .job import Job
from .preflight import planned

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


def teardown_goal(job: Job, file: ClusterFile, problems: list[CloudError]) -> Plan:
    # A cluster can be removed whatever has become of the keys that only build it.
    building = tuple(PREFIX + name for name in ("groups", "network", "api", "ssh"))
    problems[:] = [problem for problem in problems if not problem.subject.startswith(building)]
    want = TeardownOptions(cluster=file.cluster, confirm=file.confirm, keep=file.keep)
    if file.cluster and (file.confirm or not job.check_mode):
        try:
            check_confirmation(want)
        except CloudError as error:
            problems.append(error)
    if problems:
        raise Failures(problems)
    plan = planned(job, file, problems, lambda account: plan_teardown(account, want), wait=False)
    job.result["steps"] = {"cluster_teardown": written(want)} if plan.changes or plan.obstacles else {}
    return plan
