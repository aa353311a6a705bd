"""The work of cluster_plan: read the cluster file, observe once, and plan a whole playbook without writing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import TypeVar

from ..core import describe
from ..core.account import Account
from ..core.errors import CloudError, Failures
from ..core.plan import Plan
from ..inputs.cluster_file import PREFIX, ClusterFile, provisioning_problems, read_cluster_file
from ..inputs.options import TeardownOptions
from ..inputs.sections import written
from ..planners.groups import expected_groups
from ..planners.provision import group_options, plan_provision
from ..planners.teardown import check_confirmation, plan_teardown
from . import reports
from .job import Job

P = TypeVar("P", bound=Plan)


def cluster_plan(job: Job) -> None:
    job.result["plan"] = []
    problems: list[CloudError] = []
    file = _read_file(job, problems)
    plan = _GOALS[job.params["goal"]](job, file, problems)
    entries, kept = describe.entries(plan.changes), describe.kept_entries(plan.kept)
    lines = describe.lines(entries, kept)
    job.warn(*plan.warnings, *map(str, plan.obstacles))
    job.result |= {
        # In a real run it is the later tasks that change things.
        "changed": job.check_mode and bool(entries),
        "plan": entries,
        "kept": kept,
        "lines": lines,
        "cluster_file": written(file, PREFIX),
    }
    if job.diff and job.check_mode:
        job.result["diff"] = {"prepared": "\n".join(lines) + "\n"}


def _read_file(job: Job, problems: list[CloudError]) -> ClusterFile:
    """The file's own cluster, provider, region and credentials come before the module's options."""
    shared = {PREFIX + name: job.params[name] for name in ("cluster", "provider", "region") if job.params[name]}
    given = {name: value for name, value in (job.params["cluster_file"] or {}).items() if value not in (None, "")}
    file = read_cluster_file(shared | given, problems)
    if not file.provider and f"{PREFIX}provider" not in shared | given:
        problems.append(CloudError(f"{PREFIX}provider", "it is required", "Give openstack, digitalocean or scaleway"))
    connection = {"provider": file.provider, "region": file.region, "timeout": file.timeout, **asdict(file.credentials)}
    job.params |= {name: value for name, value in connection.items() if value}
    return file


def _planned(job: Job, file: ClusterFile, problems: list[CloudError], planner: Callable[[Account], P], wait: bool) -> P:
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


def _provision(job: Job, file: ClusterFile, problems: list[CloudError]) -> Plan:
    problems += provisioning_problems(file)
    # A bad name must not hide the other problems, nor stand for the resources outside any cluster.
    named = file if file.cluster else replace(file, cluster="(unnamed)")
    steps = _planned(job, file, problems, lambda account: plan_provision(account, named), job.wait)
    job.observer.assume(steps.changes)
    specs, key = expected_groups(group_options(file))
    listed, others = job.ask(lambda account: reports.instance_groups(account, file.cluster, specs, key))
    job.result |= {
        "steps": {step: written(options) for step, options in steps.options.items()},
        "api": job.ask(lambda account: reports.api_endpoint(account, file.cluster, file.api)),
        "instance_groups": listed,
        "unmatched": others,
    }
    return steps


def _teardown(job: Job, file: ClusterFile, problems: list[CloudError]) -> Plan:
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
    plan = _planned(job, file, problems, lambda account: plan_teardown(account, want), wait=False)
    job.result["steps"] = {"cluster_teardown": written(want)} if plan.changes or plan.obstacles else {}
    return plan


_GOALS = {"provision": _provision, "teardown": _teardown}
