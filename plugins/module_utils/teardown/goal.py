"""What cluster_plan does for teardown.yml."""

from __future__ import annotations

from dataclasses import replace

from ..engine.plan import Plan
from ..model.errors import CloudError, Failures
from ..model.resources import FloatingIP
from ..options.cluster_file import PREFIX, ClusterFile
from ..options.modules.cleanup import TeardownOptions
from ..options.sections import NO_SUCH_KEY, written
from ..run.missing_cluster import warn_if_no_cluster
from ..run.module_run import Job
from ..run.preflight import planned
from .cleanup import writes
from .plan import check_confirmation, plan_teardown, released_addresses
from .run import read_services_if_needed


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
    testimony = read_services_if_needed(job, want, file.kubeconfig)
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
