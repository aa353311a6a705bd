"""The work of cluster_teardown, and cluster_plan for teardown.yml."""

from __future__ import annotations

from dataclasses import replace

from ..cluster import membership
from ..cluster.discovery import is_running
from ..engine import diff
from ..engine.state import Account
from ..kubernetes.kubeconfig import Kubeconfig
from ..model.errors import CloudError, Failures
from ..model.resources import LoadBalancer, Role, Server
from ..options.modules.cleanup import TeardownOptions
from ..run.module_run import Job
from ..run.preflight import binding_plan
from .cleanup import apply
from .plan import TeardownPlan, plan_teardown
from .read_services import hear_services
from .services import SILENCE, Testimony

# A deletion can bring something to light, such as a port that outlived its server.
_ROUNDS = 3


def delete_in_rounds(job: Job, want: TeardownOptions, testimony: Testimony, plan: TeardownPlan) -> None:
    def look() -> TeardownPlan:
        job.observer.forget()
        found = job.ask(lambda account: plan_teardown(account, want, testimony, power_off=False))
        # Once the marks are gone, a namesake that lives looks like this cluster.
        return found if found.changes else replace(found, refusals=[])

    # The later looks are held to this plan. The keep list was checked with it, and what it names may go with its owner.
    job.declare(approved=job.request.approved or binding_plan(job, plan, "teardown"), keep=())
    kept = {one.resource.id: one for one in plan.kept}
    if plan.opening:
        # What fails here is tried again below. A server that will not stop can still be deleted.
        job.warn(*map(str, apply(job, replace(plan, changes=plan.opening)).failures))
        plan = look()
    # Its API server is no longer a sign of life that could be asked again.
    testimony = replace(testimony, is_alive=False)
    seen_obstacles: set[str] = set()
    for round_number in range(_ROUNDS + 1):
        if round_number == _ROUNDS and plan.changes:
            left = ", ".join(change.resource.label for change in plan.changes)
            raise CloudError(f"Cluster {want.cluster!r}", f"more keeps appearing: {left}", "Stop what creates it")
        outcome = apply(job, plan)
        # What tied a resource to the cluster may be gone by the next look, so the first reason stands.
        kept = {one.resource.id: one for one in plan.kept} | kept
        kept = {key: one for key, one in kept.items() if key not in plan.deletions}
        job.result["kept"] = diff.kept_entries(kept.values())
        # Lists are read side by side, so a blocker may be something that has just gone. It must show twice.
        obstacles = set(map(str, plan.obstacles))
        is_doubtful = round_number < _ROUNDS and not obstacles <= seen_obstacles
        if outcome.failures or not (plan.changes or is_doubtful):
            break
        if not plan.changes:
            job.cloud.task.deadline.sleep(job.cloud.task.deadline.pace)
        seen_obstacles = obstacles
        plan = look()
    if outcome.failures or plan.obstacles:
        raise Failures([*outcome.failures, *plan.obstacles])


def read_services_if_needed(job: Job, want: TeardownOptions, kubeconfig: Kubeconfig | None) -> Testimony:
    """Spares a later run the wait for an API server that an earlier one stopped."""

    def is_worth_asking(account: Account) -> bool:
        account.expect(Server, LoadBalancer)
        if servers := account.ours(Server, want.cluster):
            # If no server has the role, the API server may run on any of them, or outside the cluster's servers.
            members = membership.members(account, want.cluster)
            control_plane = [member.server for member in members if member.role is Role.CONTROL_PLANE]
            return any(map(is_running, control_plane or servers))
        return any(map(account.can.evidence.claim, account.all(LoadBalancer)))

    if not (kubeconfig and job.ask(is_worth_asking)):
        return SILENCE
    testimony = hear_services(job, want, kubeconfig)
    if want.require_services and not testimony.is_alive:
        cause = "its API server does not answer, so what its Services spare would be deleted"
        raise CloudError(f"Cluster {want.cluster!r}", cause, "Run again when it answers, or without the kubeconfig")
    return testimony
