"""What cluster_plan does for teardown.yml."""

from __future__ import annotations

from dataclasses import replace

from ..engine.plan import Plan
from ..model.errors import CloudError, Failures
from ..model.resources import FloatingIP
from ..options.cluster_file import PREFIX, ClusterFile
from ..options.modules.cleanup import TeardownOptions
from ..options.sections import InvalidKey, has_bad_value_in, to_dict
from ..run.missing_cluster import warn_if_no_cluster
from ..run.module_run import ModuleRun
from ..run.preflight import planned
from .cleanup import writes
from .plan import check_confirmation, plan_teardown, released_addresses
from .run import read_services_if_needed

_API_ADDRESS = f"{PREFIX}api.address"  # teardown keeps this address, so it must be readable


def teardown_goal(run: ModuleRun, file: ClusterFile, problems: list[CloudError]) -> Plan:
    # A cluster can be removed whatever has become of the keys that only build it.
    building = tuple(PREFIX + name for name in ("groups", "network", "api", "ssh"))
    problems[:] = [
        error
        for error in problems
        if not has_bad_value_in(error, building) or (isinstance(error, InvalidKey) and error.path == _API_ADDRESS)
    ]
    want = TeardownOptions(
        cluster=file.cluster,
        kubernetes_name=file.kubernetes_name,
        subnet=file.subnet,
        keep=file.keep,
        delete_data_volumes=file.delete_data_volumes,
        confirm=file.confirm,
    )
    if file.cluster and (file.confirm or not run.check_mode):
        try:
            check_confirmation(want)
        except CloudError as error:
            problems.append(error)
    if problems:
        raise Failures(problems)
    if file.api.address:
        # Naming an address makes it the user's own, even one that we allocated. By id, or its balancer would stay too.
        allocated = run.ask(lambda state: state.owned_by(FloatingIP, file.cluster))
        want = replace(want, keep=(*want.keep, *(ip.id for ip in allocated if ip.address == file.api.address)))
    run.declare(keep=file.keep, kubernetes_name=file.kubernetes_name, is_removal=True)
    service_info = read_services_if_needed(run, want, file.kubeconfig)
    plan = planned(run, file, problems, lambda state: plan_teardown(state, want, service_info), wait=False)
    if not plan.changes:
        run.result["notices"] = warn_if_no_cluster(run, want.cluster, want.kubernetes_name)
    steps = run.result["steps"] = {}
    # What this plan spares on the Services' word must not go because they are silent a moment later.
    want = replace(want, require_services=service_info.is_alive)
    run.result |= {"options": to_dict(want), "asks_services": service_info.is_alive}
    if plan.first_changes:
        steps["power_off"] = to_dict(replace(want, state="stopped"))
    if plan.balancer_cleanup:
        # The addresses are noted, and cluster_teardown waits for the balancers while the servers go.
        steps["lb_cleanup"] = {**to_dict(plan.balancer_cleanup), "wait": False}
    if plan.changes or plan.blockers:
        steps["cluster_teardown"] = to_dict(want)
    if run.check_mode and (addresses := released_addresses(plan)):
        plan.warn(
            f"Teardown releases {', '.join(addresses)}. A released address cannot be recovered. "
            "To keep one, add it to slipway_keep; to keep all, add floating_ips."
        )
    return replace(plan, changes=writes(plan.changes))
