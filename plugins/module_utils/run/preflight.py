"""The parts of cluster_plan that all its goals share: check the plan, describe it, and save it."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from ..cluster.costs.billed import billed_resources, unlisted_kinds
from ..cluster.costs.price_list import PriceList
from ..engine.plan import Plan
from ..engine.progress import printable
from ..engine.state import CloudState
from ..model.errors import CloudError, Failures
from ..model.resources import LoadBalancer
from ..options.cluster_file import PREFIX, ClusterFile
from ..options.modules.firewall import FirewallOptions
from ..options.modules.network import NetworkOptions
from ..options.output_files import write_output
from ..options.saved_plan import SavedPlan
from ..options.sections import to_dict
from ..resources.cluster_protection import PROTECTION_REMOVED
from ..resources.load_balancer.net_changes import net_reasons
from ..results.change_results import kept_entries, plan_entries, without_running_deletions
from ..results.cost_results import cost_lines, monthly_cost
from ..results.plan_text import NO_CLUSTER, plan_lines
from ..results.types import MonthlyCost, PlanSummary, TaskOptions
from ..safety import openings
from ..safety.approval import dangerous_changes
from .cluster_file import SAVE_PLAN
from .module_run import ModuleRun
from .prices import read_price_list

P = TypeVar("P", bound=Plan)


def checked_plan(
    run: ModuleRun, file: ClusterFile, problems: Sequence[CloudError], planner: Callable[[CloudState], P], wait: bool
) -> P:
    """Make a plan and check it. The file's problems and the plan's errors are raised together."""
    if not file.provider:
        raise Failures(problems)
    try:
        plan = run.observer.plan(planner, wait and not problems)
    except CloudError as error:
        raise Failures([*problems, error]) from None
    if problems:
        # The check for dangerous changes is skipped: a file with mistakes does not say what the user meant.
        replace(plan, errors=[*problems, *plan.errors]).raise_errors()
    run.check(plan)
    return plan


def plan_summary(
    run: ModuleRun,
    file: ClusterFile,
    plan: Plan,
    notices: Sequence[str] = (),
    batch_labels: Sequence[str] = (),
    mismatch: str = "",
    installation: Sequence[str] | None = None,
) -> PlanSummary:
    """Return the keys that cluster_plan returns for every goal, and give the plan's warnings.

    Call this before `Observer.assume`, because it compares the plan with the cloud as it is now.
    """
    binding = binding_plan(run, plan, run.request.goal)
    all_notices = [*run.ask(lambda state: openings.notices(state, plan.changes, run.request)), *notices]
    if any(change.reason == PROTECTION_REMOVED for change in plan.changes):
        all_notices.append("This removes the cluster's protection.")
    heading = run.place.heading(file.cluster)
    changes = without_running_deletions(plan.changes) if run.request.is_removal else plan.changes
    exposures = run.ask(lambda state: openings.exposures(state, plan.changes, run.request))
    reasons = {} if run.request.is_removal else run.ask(lambda state: net_reasons(state, changes, file))
    lines = plan_lines(
        heading,
        changes,
        plan.kept,
        dangerous=binding.dangerous,
        exposed=[opening.resource for opening in exposures],
        notices=all_notices,
        batches=batch_labels,
        mismatch=mismatch,
        reasons=reasons,
        installation=installation,
    )
    if run.request.is_removal and notices and not (changes or plan.kept):
        lines = [printable(f"{heading}: {NO_CLUSTER}")]  # a warning names the clusters that do exist
    cost = _monthly_cost(run, file, plan)
    lines += cost_lines(cost)
    run.warn(*plan.warnings, *map(str, plan.blockers))
    summary: PlanSummary = {
        # In a real run, the later tasks make the changes and report them.
        "changed": run.check_mode and bool(changes),
        "place": heading,
        "plan": plan_entries(changes),
        "kept": kept_entries(plan.kept),
        "lines": lines,
        "notices": all_notices,
        "monthly_cost": cost,
        "saved_plan": replace(binding, is_from_this_run=False).as_data(),
        "binding_plan": binding.as_data(),
        "cluster_file": to_dict(file, PREFIX),
    }
    if run.diff and run.check_mode:
        summary["diff"] = {"prepared": "\n".join(lines) + "\n"}
    return summary


def _monthly_cost(run: ModuleRun, file: ClusterFile, plan: Plan) -> MonthlyCost:
    billed = run.ask(lambda state: billed_resources(state, file.cluster, plan))
    prices = read_price_list(run, file.prices, (one.resource.zone for one in billed)) if billed else PriceList()
    unlisted = run.ask(lambda state: unlisted_kinds(state, file.cluster))
    return monthly_cost(billed, prices, unlisted)


def binding_plan(run: ModuleRun, plan: Plan, goal: str) -> SavedPlan:
    """Return the plan that limits the rest of this run. A later task may make only the dangerous changes in it."""
    request = run.request
    allows_new_leftovers = goal == "teardown" and request.approved is None
    created = [change.resource for change in plan.changes if change.before is None]
    return SavedPlan(
        goal=goal,
        cluster=request.cluster,
        place=run.place,
        dangerous=run.ask(lambda state: dangerous_changes(state, plan.changes, request)),
        kept_ids=tuple(kept.resource.id for kept in plan.kept) if allows_new_leftovers else (),
        new_load_balancers=tuple(resource.name for resource in created if isinstance(resource, LoadBalancer)),
        is_from_this_run=True,
        allows_new_leftovers=allows_new_leftovers,
    )


def save_plan(path: str, saved_plan: Mapping[str, Any], lines: Sequence[str]) -> None:
    """Write the file of `slipway_save_plan`. Its `lines` are for the person who approves it, and are not read back."""
    text = json.dumps({**saved_plan, "lines": lines}, indent=2, ensure_ascii=False)
    write_output(SAVE_PLAN, path, text + "\n")


def entry_step(step: str, name: str) -> str:
    """Return the key of one call of a task that loops over the entries of a list."""
    return f"{step}/{name}"


def by_task(steps: Mapping[str, TaskOptions]) -> dict[str, TaskOptions]:
    """Return the steps, with the calls of each task that loops gathered in one mapping from their names to options."""
    result: dict[str, TaskOptions] = {}
    for key, options in steps.items():
        step, _slash, name = key.partition("/")
        result[step] = {**result.get(step, {}), name: options} if name else options
    return result


def steps_to_dict(steps: Mapping[str, Any]) -> dict[str, TaskOptions]:
    """Return the options of each later task as plain data."""
    result = {step: to_dict(options) for step, options in steps.items()}
    for step, options in steps.items():
        # The firewall module would take [] for a key that was left empty by mistake. This plan has passed that check.
        if isinstance(options, FirewallOptions) and options.api and not options.api.allowed_cidrs:
            result[step]["api"]["allowed_cidrs"] = None
        if isinstance(options, NetworkOptions):  # these are keys of slipway_network, but not options of the module
            del result[step]["direct"], result[step]["trust_subnet"]
    return result
