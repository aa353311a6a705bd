"""What cluster_plan does for teardown.yml."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from ..model.errors import CloudError, Failures
from ..model.resources import FloatingIP
from ..options.cluster_file import PREFIX, ClusterFile
from ..options.modules.cleanup import TeardownOptions
from ..options.sections import InvalidKey, has_bad_value_in, to_dict
from ..resources.load_balancer.address import address_mark
from ..results.types import TaskOptions, TeardownPlanResult
from ..run.missing_cluster import warn_if_no_cluster
from ..run.module_run import ModuleRun
from ..run.preflight import checked_plan, plan_summary
from ..safety import unreadable
from .network.gateways import released_gateway_address
from .plan import TeardownPlan, check_confirmation, plan_teardown, released_addresses
from .read_services import read_services_if_needed

_KEYS_FOR_BUILDING = tuple(
    PREFIX + name for name in ("prices", "groups", "network", "api", "load_balancers", "floating_ips", "ssh")
)
_KEYS_FOR_BACKUPS = (f"{PREFIX}backup_file", f"{PREFIX}backup_password")
_KEYS_THAT_KEEP_ADDRESSES = re.compile(rf"{PREFIX}(api|(load_balancers|floating_ips)\[.*\])\.(address|keep_address)")


def teardown_goal(run: ModuleRun, file: ClusterFile, problems: Sequence[CloudError]) -> TeardownPlanResult:
    """Plan a teardown, and return the options of each task that has something to do."""
    want = _checked_options(run, file, problems)
    run.observer.skip_unreadable()  # the run warns of such a list
    want = replace(want, keep=(*want.keep, *_kept_floating_ip_ids(run, file)))
    run.update_request(keep=file.keep, kubernetes_name=file.kubernetes_name, is_removal=True)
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
