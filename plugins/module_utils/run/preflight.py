"""What every goal of cluster_plan does before it answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from ..engine.plan import Plan
from ..engine.state import Account
from ..model.errors import CloudError, Failures
from ..model.resources import LoadBalancer
from ..options.cluster_file import ClusterFile
from ..options.modules.firewall import FirewallOptions
from ..options.saved_plan import SavedPlan
from ..options.sections import written
from ..safety.approval import permissions
from ..safety.openings import notices
from .module_run import Job

P = TypeVar("P", bound=Plan)


def planned(job: Job, file: ClusterFile, problems: list[CloudError], planner: Callable[[Account], P], wait: bool) -> P:
    """Plan, and raise the file's problems and all refusals together. The result gets the plan in its saved form."""
    if not file.provider:
        raise Failures(problems)
    try:
        plan = job.observer.plan(planner, wait and not problems)
    except CloudError as error:
        raise Failures([*problems, error]) from None
    if problems:  # a plan from a file with mistakes says nothing about what the user meant
        replace(plan, refusals=[*problems, *plan.refusals]).raise_refusals()
    job.check(plan)
    binding = binding_plan(job, plan, job.params["goal"])
    job.result["binding_plan"] = binding.as_data()
    job.result["saved_plan"] = replace(binding, is_from_this_run=False).as_data()
    job.result["notices"] = job.ask(lambda account: notices(account, plan.changes, job.request))
    return plan


def binding_plan(job: Job, plan: Plan, goal: str) -> SavedPlan:
    """The plan to which the rest of this run is held."""
    request = job.request
    allows_new_leftovers = goal == "teardown" and request.approved is None
    created = [change.resource for change in plan.changes if change.before is None]
    return SavedPlan(
        goal=goal,
        cluster=request.cluster,
        place=job.place,
        dangerous=job.ask(lambda account: permissions(account, plan.changes, request)),
        kept_ids=tuple(one.resource.id for one in plan.kept) if allows_new_leftovers else (),
        new_load_balancers=tuple(resource.name for resource in created if isinstance(resource, LoadBalancer)),
        is_from_this_run=True,
        allows_new_leftovers=allows_new_leftovers,
    )


def written_steps(steps: Mapping[str, Any]) -> dict[str, Any]:
    """The options of the later tasks, as plain data."""
    result = {step: written(options) for step, options in steps.items()}
    for step, options in steps.items():
        # The plan has passed the check, and the firewall module would take [] for a key that was left empty.
        if isinstance(options, FirewallOptions) and options.api and not options.api.allowed_cidrs:
            result[step]["api"]["allowed_cidrs"] = None
    return result
