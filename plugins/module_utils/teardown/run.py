"""The work of cluster_teardown, and cluster_plan for teardown.yml."""

from __future__ import annotations

from dataclasses import replace

from ..cluster import membership
from ..cluster.discovery import is_running
from ..engine import diff
from ..engine.state import CloudState
from ..kubernetes.kubeconfig import Kubeconfig
from ..model.errors import CloudError, Failures
from ..model.resources import LoadBalancer, Role, Server
from ..options.modules.cleanup import TeardownOptions
from ..run.module_run import ModuleRun
from ..run.preflight import binding_plan
from .cleanup import apply
from .plan import TeardownPlan, plan_teardown
from .read_services import read_services
from .services import NO_SERVICE_INFO, ServiceInfo

# A deletion can bring something to light, such as a port that outlived its server.
_ROUNDS = 3


def delete_in_rounds(run: ModuleRun, want: TeardownOptions, service_info: ServiceInfo, plan: TeardownPlan) -> None:
    def look() -> TeardownPlan:
        run.observer.invalidate()
        found = run.ask(lambda state: plan_teardown(state, want, service_info, power_off=False))
        # Once the marks are gone, a namesake that lives looks like this cluster.
        return found if found.changes else replace(found, errors=[])

    # The later looks are held to this plan. The keep list was checked with it, and what it names may go with its owner.
    run.declare(approved=run.request.approved or binding_plan(run, plan, "teardown"), keep=())
    kept = {kept.resource.id: kept for kept in plan.kept}
    if plan.first_changes:
        # What fails here is tried again below. A server that will not stop can still be deleted.
        run.warn(*map(str, apply(run, replace(plan, changes=plan.first_changes)).failures))
        plan = look()
    # Its API server is no longer a sign of life that could be asked again.
    service_info = replace(service_info, is_alive=False)
    seen_blockers: set[str] = set()
    for round_number in range(_ROUNDS + 1):
        if round_number == _ROUNDS and plan.changes:
            left = ", ".join(change.resource.label for change in plan.changes)
            raise CloudError(
                f"Cluster {want.cluster!r}",
                f"new resources keep appearing: {left}",
                "Stop what creates them, and run again",
            )
        outcome = apply(run, plan)
        # What tied a resource to the cluster may be gone by the next look, so the first reason stands.
        kept = {kept.resource.id: kept for kept in plan.kept} | kept
        kept = {key: entry for key, entry in kept.items() if key not in plan.deletions}
        run.result["kept"] = diff.kept_entries(kept.values())
        # Lists are read side by side, so a blocker may be something that has just gone. It must show twice.
        blockers = set(map(str, plan.blockers))
        is_doubtful = round_number < _ROUNDS and not blockers <= seen_blockers
        if outcome.failures or not (plan.changes or is_doubtful):
            break
        if not plan.changes:
            run.cloud.runtime.deadline.sleep(run.cloud.runtime.deadline.pace)
        seen_blockers = blockers
        plan = look()
    if outcome.failures or plan.blockers:
        raise Failures([*outcome.failures, *plan.blockers])


def read_services_if_needed(run: ModuleRun, want: TeardownOptions, kubeconfig: Kubeconfig | None) -> ServiceInfo:
    """Spares a later run the wait for an API server that an earlier one stopped."""

    def is_worth_asking(state: CloudState) -> bool:
        state.prefetch(Server, LoadBalancer)
        if servers := state.owned_by(Server, want.cluster):
            # If no server has the role, the API server may run on any of them, or outside the cluster's servers.
            members = membership.members(state, want.cluster)
            control_plane = [member.server for member in members if member.role is Role.CONTROL_PLANE]
            return any(map(is_running, control_plane or servers))
        return any(map(state.capabilities.ccm.owner_of, state.all(LoadBalancer)))

    if not (kubeconfig and run.ask(is_worth_asking)):
        return NO_SERVICE_INFO
    service_info = read_services(run, want, kubeconfig)
    if want.require_services and not service_info.is_alive:
        cause = "its API server does not answer, so load balancers that a Service asks to keep could be deleted"
        raise CloudError(f"Cluster {want.cluster!r}", cause, "Run again when it answers, or without the kubeconfig")
    return service_info
