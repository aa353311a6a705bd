"""What cluster_plan does for provision.yml."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..engine.plan import Plan
from ..engine.state import CloudState
from ..installation.preflight.checks import control_node_problems
from ..model.errors import CloudError, Failures
from ..options.cluster_file import ClusterFile, provisioning_problems
from ..resources.instance_group.plan import expected_groups
from ..results import floating_ip_results, group_results, resource_results
from ..results.mismatch_text import mismatch
from ..results.types import ExamineFirstResult, PlannedCluster, ProvisionPlanResult, TaskOptions
from ..run.kubeconfig import connect_kubernetes
from ..run.lagging_lists import EARLIER_RESOURCES, earlier_resources
from ..run.module_run import ModuleRun
from ..run.preflight import by_task, checked_plan, plan_summary, steps_to_dict
from .control_plane import examination_before, plan_for_role, planned_kubernetes
from .file_warnings import empty_key_warnings
from .gateway import bastion_notices
from .plan import plan_provision
from .step_options import group_options, network_options
from .steps import Steps


def examine_first(run: ModuleRun, file: ClusterFile, problems: Sequence[CloudError]) -> ExamineFirstResult | None:
    """Return the request to examine the control plane, if the caller can do that and the plan depends on it."""
    if not (run.params["examine_first"] and file.kubernetes):
        return None
    if problems or any(provisioning_problems(file)) or any(control_node_problems(file, run.request.empty_keys)):
        return None
    prepare_to_plan_groups(run, file, problems)
    needed = examination_before(run, file)
    return {"examination": needed} if needed else None


def provision_goal(run: ModuleRun, file: ClusterFile, problems: Sequence[CloudError]) -> ProvisionPlanResult:
    """Plan a provision, and return the options of each task that has something to do."""
    prepare_to_plan_groups(run, file, problems)
    problems = [*problems, *provisioning_problems(file), *control_node_problems(file, run.request.empty_keys)]
    # A bad cluster name reads as empty. The plan is still made, to find the other problems too.
    # It needs some name, because an empty one would match the resources that belong to no cluster.
    named = file if file.cluster else replace(file, cluster="(unnamed)")
    found = run.params["control_plane"]
    restores = run.request.goal == "restore"
    is_for_role = (run.params["examine_first"] or found) and not restores

    def planner(state: CloudState) -> Steps:
        return plan_for_role(state, named, found) if is_for_role else plan_provision(state, named, restores)

    plan = checked_plan(run, file, problems, planner, run.wait)
    kubernetes = run.ask(lambda state: planned_kubernetes(state, file, plan)) if file.kubernetes else None
    installation = plan.installation if file.kubernetes and not restores else None
    notices = bastion_notices(run.cloud.capabilities, plan, file)
    summary = plan_summary(
        run, file, plan, notices, mismatch=mismatch_after(run, file, plan), installation=installation
    )
    run.warn(*empty_key_warnings(run.request.empty_keys))
    return {
        "goal": "provision",
        **summary,
        **cluster_after(run, file, plan),
        "kubernetes": kubernetes,
        "steps": _step_options(plan),
    }


def _step_options(plan: Steps) -> dict[str, TaskOptions]:
    """Return the options of each task, with the resources that it must find because an earlier task creates them."""
    steps = steps_to_dict(plan.options)
    for name, options in steps.items():
        if earlier := earlier_resources(plan.earlier_changes.get(name, ())):
            options[EARLIER_RESOURCES] = earlier
    return by_task(steps)


def prepare_to_plan_groups(run: ModuleRun, file: ClusterFile, problems: Sequence[CloudError]) -> None:
    """Tell the run about the file's groups, network and kubeconfig. A provision and a roll both need them."""
    run.update_request(groups=group_options(file), network=file.network.existing, subnet=file.network.subnet)
    if not file.provider:  # this is one of the problems, and there is no cloud to connect to
        return
    try:
        connect_kubernetes(run, file.kubeconfig)
    except CloudError as error:
        raise Failures([*problems, error]) from None


def mismatch_after(run: ModuleRun, file: ClusterFile, plan: Plan) -> str:
    """Return how the groups will differ from the file after the plan, or "" if they will match it."""
    specs, public_key = expected_groups(group_options(file))
    groups = run.ask(
        lambda state: group_results.instance_groups(state.after(plan.changes), file.cluster, specs, public_key)
    )
    return mismatch(groups["instance_groups"], groups["unmatched"])


def cluster_after(run: ModuleRun, file: ClusterFile, plan: Plan) -> PlannedCluster:
    """Describe the cluster as it will be after the plan. From now on, the run's state includes the plan's changes."""
    run.observer.assume(plan.changes)
    specs, public_key = expected_groups(group_options(file))
    return {
        **run.ask(lambda state: group_results.instance_groups(state, file.cluster, specs, public_key)),
        "api": run.ask(lambda state: resource_results.api_endpoint(state, file.cluster, file.api)),
        "load_balancers": run.ask(lambda state: resource_results.file_load_balancers(state, file)),
        "floating_ips": run.ask(lambda state: floating_ip_results.of_cluster(state, file.cluster, file.floating_ips)),
        "network": run.ask(lambda state: resource_results.network(state, network_options(file))),
    }
