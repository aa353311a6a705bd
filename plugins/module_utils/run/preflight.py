"""What every goal of cluster_plan does before it answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from ..engine.plan import Plan
from ..engine.state import CloudState
from ..model.errors import CloudError, Failures
from ..model.resources import LoadBalancer
from ..options.cluster_file import ClusterFile
from ..options.modules.firewall import FirewallOptions
from ..options.saved_plan import SavedPlan
from ..options.sections import to_dict
from ..safety.approval import permissions
from ..safety.openings import notices
from .module_run import ModuleRun

P = TypeVar("P", bound=Plan)


def planned(
    run: ModuleRun, file: ClusterFile, problems: list[CloudError], planner: Callable[[CloudState], P], wait: bool
) -> P:
    """Plan, and raise the file's problems and all refusals together. The result gets the plan in its saved form."""
    if not file.provider:
        raise Failures(problems)
    try:
        plan = run.observer.plan(planner, wait and not problems)
    except CloudError as error:
        raise Failures([*problems, error]) from None
    if problems:  # a plan from a file with mistakes says nothing about what the user meant
        replace(plan, errors=[*problems, *plan.errors]).raise_errors()
    run.check(plan)
    binding = binding_plan(run, plan, run.params["goal"])
    run.result["binding_plan"] = binding.as_data()
    run.result["saved_plan"] = replace(binding, is_from_this_run=False).as_data()
    run.result["notices"] = run.ask(lambda state: notices(state, plan.changes, run.request))
    return plan


def binding_plan(run: ModuleRun, plan: Plan, goal: str) -> SavedPlan:
    """The plan to which the rest of this run is held."""
    request = run.request
    allows_new_leftovers = goal == "teardown" and request.approved is None
    created = [change.resource for change in plan.changes if change.before is None]
    return SavedPlan(
        goal=goal,
        cluster=request.cluster,
        place=run.place,
        dangerous=run.ask(lambda state: permissions(state, plan.changes, request)),
        kept_ids=tuple(kept.resource.id for kept in plan.kept) if allows_new_leftovers else (),
        new_load_balancers=tuple(resource.name for resource in created if isinstance(resource, LoadBalancer)),
        is_from_this_run=True,
        allows_new_leftovers=allows_new_leftovers,
    )


def steps_to_dict(steps: Mapping[str, Any]) -> dict[str, Any]:
    """The options of the later tasks, as plain data."""
    result = {step: to_dict(options) for step, options in steps.items()}
    for step, options in steps.items():
        # The plan has passed the check, and the firewall module would take [] for a key that was left empty.
        if isinstance(options, FirewallOptions) and options.api and not options.api.allowed_cidrs:
            result[step]["api"]["allowed_cidrs"] = None
    return result
