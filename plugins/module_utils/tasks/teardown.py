"""The work of cluster_teardown, and cluster_plan for teardown.yml."""

from __future__ import annotations

from dataclasses import replace

from ..core import describe
from ..core.account import Account
from ..core.errors import CloudError, Failures
from ..core.model import FloatingIP, LoadBalancer, Role, Server
from ..core.plan import Plan
from ..inputs.cleanup_options import TeardownOptions
from ..inputs.cluster_file import PREFIX, ClusterFile
from ..inputs.sections import NO_SUCH_KEY, written
from ..kubernetes.kubeconfig import Kubeconfig
from ..planners import roster
from ..planners.ownership import is_running
from ..planners.teardown import TeardownPlan, check_confirmation, plan_power_off, plan_teardown, released_addresses
from ..planners.testimony import SILENCE, Testimony
from .cleanup import apply, writes
from .job import Job
from .missing_cluster import warn_if_no_cluster
from .preflight import binding_plan, planned
from .services import hear_services

# A deletion can bring something to light, such as a port that outlived its server.
_ROUNDS = 3


def cluster_teardown(job: Job) -> None:
    job.result["plan"] = []
    want = job.options(TeardownOptions)
    if not job.check_mode:
        check_confirmation(want)
    job.wait = True
    job.declare(keep=want.keep, kubernetes_name=want.kubernetes_name, is_removal=True)
    testimony = _testimony(job, want, job.params["kubeconfig"])
    if want.state == "stopped" and not testimony.is_alive:
        if not job.converge(lambda account: plan_power_off(account, want)).changes:
            warn_if_no_cluster(job, want.cluster, want.kubernetes_name)
        return
    plan = job.ask(lambda account: plan_teardown(account, want, testimony))
    job.check(plan)  # all of it, before the first part is carried out
    if not plan.changes:
        warn_if_no_cluster(job, want.cluster, want.kubernetes_name)
    if want.state == "stopped":
        job.converge(lambda _account: replace(plan, changes=plan.opening, obstacles=[]))
    elif job.check_mode:
        apply(job, plan)
        job.warn(*map(str, plan.obstacles))
    else:
        _remove(job, want, testimony, plan)


def _remove(job: Job, want: TeardownOptions, testimony: Testimony, plan: TeardownPlan) -> None:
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
        job.result["kept"] = describe.kept_entries(kept.values())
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


def teardown_goal(job: Job, file: ClusterFile, problems: list[CloudError]) -> Plan:
    # A cluster can be removed whatever has become of the keys that only build it.
    building = tuple(PREFIX + name for name in ("groups", "network", "api", "ssh"))
    problems[:] = [
        one
        for one in problems
        if one.cause == NO_SUCH_KEY or one.subject == f"{PREFIX}api.address" or not one.subject.startswith(building)
    ]
    want = TeardownOptions(
        cluster=file.cluster,
        kubernetes_name=file.kubernetes_name,
        subnet=file.subnet,
        keep=file.keep,
        delete_data_volumes=file.delete_data_volumes,
        confirm=file.confirm,
    )
    if file.cluster and (file.confirm or not job.check_mode):
        try:
            check_confirmation(want)
        except CloudError as error:
            problems.append(error)
    if problems:
        raise Failures(problems)
    if file.api.address:
        # Naming an address makes it the user's own, even one that we allocated. By id, or its balancer would stay too.
        allocated = job.ask(lambda account: account.ours(FloatingIP, file.cluster))
        want = replace(want, keep=(*want.keep, *(ip.id for ip in allocated if ip.address == file.api.address)))
    job.declare(keep=file.keep, kubernetes_name=file.kubernetes_name, is_removal=True)
    testimony = _testimony(job, want, file.kubeconfig)
    plan = planned(job, file, problems, lambda account: plan_teardown(account, want, testimony), wait=False)
    if not plan.changes:
        job.result["notices"] = warn_if_no_cluster(job, want.cluster, want.kubernetes_name)
    steps = job.result["steps"] = {}
    # What this plan spares on the Services' word must not go because they are silent a moment later.
    want = replace(want, require_services=testimony.is_alive)
    job.result |= {"options": written(want), "asks_services": testimony.is_alive}
    if plan.opening:
        steps["power_off"] = written(replace(want, state="stopped"))
    if plan.balancer_cleanup:
        # The addresses are noted, and cluster_teardown waits for the balancers while the servers go.
        steps["lb_cleanup"] = {**written(plan.balancer_cleanup), "wait": False}
    if plan.changes or plan.obstacles:
        steps["cluster_teardown"] = written(want)
    if job.check_mode and (addresses := released_addresses(plan)):
        plan.warn(
            f"Teardown releases {', '.join(addresses)}. A released address cannot be had back. "
            "To keep one, add it to slipway_keep; to keep all, add floating_ips."
        )
    return replace(plan, changes=writes(plan.changes))


def _testimony(job: Job, want: TeardownOptions, kubeconfig: Kubeconfig | None) -> Testimony:
    """Spares a later run the wait for an API server that an earlier one stopped."""

    def is_worth_asking(account: Account) -> bool:
        account.expect(Server, LoadBalancer)
        if servers := account.ours(Server, want.cluster):
            # If no server has the role, the API server may run on any of them, or outside the cluster's servers.
            members = roster.members(account, want.cluster)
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
