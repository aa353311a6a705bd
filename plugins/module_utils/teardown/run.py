"""Carries out a teardown, for the module cluster_teardown. It always waits, whatever the option `wait` says."""

from __future__ import annotations

from dataclasses import replace

from ..model.errors import CloudError, Failures
from ..options.modules.cleanup import TeardownOptions
from ..run.missing_cluster import warn_if_no_cluster
from ..run.module_run import ModuleRun
from ..run.preflight import binding_plan
from .plan import TeardownPlan, plan_power_off, plan_teardown
from .services import ServiceInfo

# After a round of deletions there can be more to delete, such as a port that was not deleted with its server.
_MAX_ROUNDS = 3


def stop_control_plane(run: ModuleRun, want: TeardownOptions, service_info: ServiceInfo) -> None:
    """Power off the control plane. First delete the load balancers that only a running API server can identify."""
    if service_info.is_alive:
        plan = _checked_plan(run, want, service_info)
        run.converge(lambda _state: replace(plan, changes=plan.first_changes, blockers=[]), always_wait=True)
    elif not run.converge(lambda state: plan_power_off(state, want), always_wait=True).changes:
        warn_if_no_cluster(run, want.cluster, want.kubernetes_name)


def delete_cluster(run: ModuleRun, want: TeardownOptions, service_info: ServiceInfo) -> None:
    """Power off the control plane if that is needed, and then delete the cluster's resources."""
    plan = _checked_plan(run, want, service_info)
    if run.check_mode:
        run.apply(plan)
        run.warn(*map(str, plan.blockers))
        return
    # The first plan limits what the later plans may delete. The keep list is not checked again,
    # because a resource that it names may be deleted together with its owner.
    run.update_request(approved=run.request.approved or binding_plan(run, plan, "teardown"), keep=())
    if plan.first_changes:
        outcome = run.apply(replace(plan, changes=plan.first_changes), always_wait=True)
        # A failure is only a warning: the rounds try again, and a server that does not stop can still be deleted.
        run.warn(*map(str, outcome.failures))
        plan = _plan_again(run, want, service_info)
    # The API server is not asked again, so its earlier answer no longer shows that the cluster is alive.
    _delete_in_rounds(run, want, replace(service_info, is_alive=False), plan)


def _checked_plan(run: ModuleRun, want: TeardownOptions, service_info: ServiceInfo) -> TeardownPlan:
    """Plan the whole teardown and check it, so that a refusal comes before the first change."""
    plan = run.ask(lambda state: plan_teardown(state, want, service_info))
    run.check(plan)
    if not plan.changes:
        warn_if_no_cluster(run, want.cluster, want.kubernetes_name)
    return plan


def _delete_in_rounds(run: ModuleRun, want: TeardownOptions, service_info: ServiceInfo, plan: TeardownPlan) -> None:
    """Apply the plan, read the cloud again and plan again, until nothing is left to delete."""
    earlier_blockers: set[str] = set()
    for _round in range(_MAX_ROUNDS):
        outcome = run.apply(plan, always_wait=True)
        if outcome.failures:
            raise Failures([*outcome.failures, *plan.blockers])
        blockers = set(map(str, plan.blockers))
        if not plan.changes:
            # The lists are read in parallel, so a blocker may be a resource that has just been deleted.
            # It counts only if two plans in a row have it.
            if blockers <= earlier_blockers:
                break
            deadline = run.cloud.runtime.deadline
            deadline.sleep(deadline.pace)
        earlier_blockers = blockers
        plan = _plan_again(run, want, service_info)
    else:
        _raise_if_more_to_delete(want, plan)
        run.apply(plan)  # it has no changes, but it may have warnings and kept resources
    if plan.blockers:
        raise Failures(plan.blockers)


def _plan_again(run: ModuleRun, want: TeardownOptions, service_info: ServiceInfo) -> TeardownPlan:
    """Read the cloud again, and plan what is left of the teardown."""
    run.observer.invalidate()
    plan = run.ask(lambda state: plan_teardown(state, want, service_info, power_off=False))
    if plan.changes:
        return plan
    # When the marks are gone, a running cluster of the same name looks like this cluster.
    # The errors about it do not matter, because there is nothing left to delete.
    return replace(plan, errors=[])


def _raise_if_more_to_delete(want: TeardownOptions, plan: TeardownPlan) -> None:
    if plan.changes:
        left = ", ".join(change.resource.label for change in plan.changes)
        cause = f"new resources keep appearing: {left}"
        raise CloudError(f"Cluster {want.cluster!r}", cause, "Stop what creates them, and run again")
