"""What cluster_plan does for teardown.yml."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..engine.plan import Plan
from ..engine.state import CloudState
from ..model.errors import CloudError, Failures
from ..model.resources import FloatingIP, Server
from ..options.cluster_file import PREFIX, ClusterFile
from ..options.modules.cleanup import TeardownOptions
from ..options.sections import InvalidKey, has_bad_value_in, to_dict
from ..resources.load_balancer.address import address_mark
from ..results.types import ExamineFirstResult, TaskOptions, TeardownPlanResult
from ..run.missing_cluster import warn_if_no_cluster
from ..run.module_run import ModuleRun
from ..run.preflight import checked_plan, plan_summary
from ..safety import approval, protected, unreadable
from .network.gateways import released_gateway_address
from .plan import TeardownPlan, check_confirmation, plan_teardown, released_addresses
from .read_services import lacks_kubeconfig, read_services_if_needed

_KEYS_FOR_BUILDING = tuple(
    PREFIX + name for name in ("prices", "groups", "network", "api", "load_balancers", "floating_ips", "ssh")
)
_KEYS_FOR_BACKUPS = (f"{PREFIX}backup_file", f"{PREFIX}backup_password")
_KEYS_THAT_KEEP_ADDRESSES = re.compile(rf"{PREFIX}(api|(load_balancers|floating_ips)\[.*\])\.(address|keep_address)")


def ask_for_kubeconfig(run: ModuleRun, file: ClusterFile, problems: Sequence[CloudError]) -> ExamineFirstResult | None:
    """Return the request to fetch the kubeconfig, if the caller can do that and the plan depends on it."""
    if not (run.params["examine_first"] and file.provider and file.kubernetes):
        return None
    _checked_options(run, file, problems)
    run.observer.skip_unreadable()
    if not run.ask(lambda state: lacks_kubeconfig(state, file)):
        return None
    run.update_request(is_removal=True)
    _refuse_without_a_plan(run)
    return {"examination": {"needs_api": True}}


def teardown_goal(run: ModuleRun, file: ClusterFile, problems: Sequence[CloudError]) -> TeardownPlanResult:
    """Plan a teardown, and return the options of each task that has something to do."""
    want = _checked_options(run, file, problems)
    run.observer.skip_unreadable()  # the run warns of such a list
    want = replace(want, keep=(*want.keep, *_kept_floating_ip_ids(run, file)))
    run.update_request(keep=file.keep, kubernetes_name=file.kubernetes_name, is_removal=True)
    if file.provider and run.ask(lambda state: lacks_kubeconfig(state, file)):
        run.warn(_services_not_read(file.cluster, run.params["control_plane"]))
    service_info = read_services_if_needed(run, want, file.kubeconfig)
    plan = checked_plan(run, file, (), lambda state: plan_teardown(state, want, service_info), wait=False)
    notices = [] if plan.changes or plan.blockers else warn_if_no_cluster(run, want.cluster, want.kubernetes_name)
    if plan.changes:
        notices += run.ask(unreadable.teardown_notices)
    if run.check_mode and (addresses := released_addresses(plan)):
        plan.warn(
            f"Teardown releases {', '.join(addresses)}. A released address cannot be recovered. "
            "To keep a floating IP, add its address to slipway_keep. To keep all of them, add the word floating_ips."
        )
    if run.check_mode and (address := released_gateway_address(plan)):
        plan.warn(
            f"Teardown releases {address}, the public address of the NAT gateway. It cannot be recovered. "
            "If other systems allow this address, add it to slipway_keep."
        )
    # The plan may keep a resource because a Service asks for that. The later tasks must not delete it
    # only because the API server has stopped answering in the meantime.
    task_options = replace(want, require_services=service_info.is_alive)
    return {
        "goal": "teardown",
        **plan_summary(run, file, plan, notices),
        "steps": _steps(plan, task_options),
        "options": to_dict(task_options),
        "asks_services": service_info.is_alive,
    }


def _refuse_without_a_plan(run: ModuleRun) -> None:
    """Raise the refusals that no Service can change, so that a refused teardown contacts no server."""
    request = run.request

    def protection_errors(state: CloudState) -> list[CloudError]:
        plan = Plan()
        for server in state.owned_by(Server, request.cluster):
            plan.delete(server, "the cluster is torn down")
        return list(protected.errors(state, plan.changes, request))

    errors = list(approval.mismatches(request.key("approved_plan"), request, run.place)) or run.ask(protection_errors)
    if errors:
        raise Failures(errors)


def _services_not_read(cluster: str, control_plane: Mapping[str, Any] | None) -> str:
    """`control_plane` is the variable kubernetes_access_result, if the role has tried to fetch the kubeconfig."""
    found = control_plane or {}
    causes = [f"{server['name']} {server['problem']}." for server in found.get("servers", ()) if server["problem"]]
    cause = found.get("api_problem") or " ".join(causes) or "There is no kubeconfig."
    return (
        f"The Services of cluster {cluster!r} could not be read. {cause} "
        "Only what the cloud shows is used to decide what belongs to the cluster. "
        "If a Service asks to keep its load balancer or its address, put that on slipway_keep."
    )


def _checked_options(run: ModuleRun, file: ClusterFile, problems: Sequence[CloudError]) -> TeardownOptions:
    """Return the teardown's options, or raise the problems of the file and of the confirmation together."""
    want = TeardownOptions(
        cluster=file.cluster,
        kubernetes_name=file.kubernetes_name,
        subnet=file.subnet,
        keep=file.keep,
        delete_data_volumes=file.delete_data_volumes,
        confirm=file.confirm,
    )
    errors = [problem for problem in problems if _stops_teardown(problem)]
    # Check mode needs no confirmation, but it reports a wrong one.
    if file.cluster and (file.confirm or not run.check_mode):
        try:
            check_confirmation(want)
        except CloudError as error:
            errors.append(error)
    if errors:
        raise Failures(errors)
    return want


def _stops_teardown(problem: CloudError) -> bool:
    """Return whether a problem in the file matters. A bad value in a key that only builds the cluster does not."""
    if isinstance(problem, InvalidKey) and _KEYS_THAT_KEEP_ADDRESSES.fullmatch(problem.path):
        return True  # teardown keeps this address, so it must be able to read it
    return not has_bad_value_in(problem, (*_KEYS_FOR_BUILDING, *_KEYS_FOR_BACKUPS))


def _kept_floating_ip_ids(run: ModuleRun, file: ClusterFile) -> list[str]:
    """Return the ids of this collection's floating IPs that the file names as an address, or asks to keep.

    An address that the file names belongs to the user, so teardown keeps it. It is kept by its id, because an address
    on the keep list would keep its load balancer too.
    """
    named = {file.api.address, *(entry.address for entry in file.load_balancers)}
    named = (named | {entry.address for entry in file.floating_ips}) - {None}
    kept_marks = {address_mark(file.cluster, entry.name) for entry in file.load_balancers if entry.keep_address}
    if not (named or kept_marks):
        return []
    allocated = run.ask(lambda state: state.owned_by(FloatingIP, file.cluster))
    return [ip.id for ip in allocated if ip.address in named or ip.mark in kept_marks]


def _steps(plan: TeardownPlan, want: TeardownOptions) -> dict[str, TaskOptions]:
    steps = {}
    if plan.first_changes:
        steps["power_off"] = to_dict(replace(want, state="stopped"))
    if plan.balancer_cleanup:
        # This step does not wait. It tags the floating IPs, so cluster_teardown can find them later,
        # and cluster_teardown waits for the load balancers while it deletes the servers.
        steps["lb_cleanup"] = {**to_dict(plan.balancer_cleanup), "wait": False}
    if plan.changes or plan.blockers:
        steps["cluster_teardown"] = to_dict(want)
    return steps
