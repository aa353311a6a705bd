"""Plans provision.yml for a cluster on which Kubernetes runs. Such a plan takes two calls of cluster_plan.

The first call only finds out whether the control plane must be examined. The second gets what was found there, and
the kubeconfig, with which other servers may be chosen to leave. So only the second plan is checked and shown.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from ..cluster import membership
from ..engine.state import CloudState
from ..installation.control_plane.examination import ControlPlane
from ..installation.control_plane.plan import (
    needed_examination,
    plan_departures,
    refuse_deletions_without_drain,
    servers_to_replace,
)
from ..kubernetes.model import Node
from ..model.errors import CloudError
from ..options.cluster_file import ClusterFile
from ..resources.kubernetes_record import is_recorded
from ..results.types import ExaminationNeeded, PlannedKubernetes
from ..run.module_run import ModuleRun
from .plan import plan_provision
from .step_options import group_options
from .steps import Steps


def examination_before(run: ModuleRun, file: ClusterFile) -> ExaminationNeeded | None:
    """Return what the role must read from the control plane before it asks for the plan again, or None."""
    with suppress(CloudError):  # the final plan reports it, together with all other errors
        if file.kubernetes and run.ask(lambda state: is_recorded(state, file.cluster)):
            groups = replace(group_options(file), etcd_handled=True)
            plan = run.observer.plan(lambda state: plan_provision(state, file, groups=groups), run.wait)
            if not plan.errors:
                return run.ask(lambda state: needed_examination(plan, state, file.cluster))
    return None


def plan_for_role(state: CloudState, file: ClusterFile, found: ControlPlane | None) -> Steps:
    """Plan a provision whose role takes servers out of etcd itself."""
    if not is_recorded(state, file.cluster):
        return plan_provision(state, file)
    if not file.kubernetes:
        steps = plan_provision(state, file)
        refuse_deletions_without_drain(steps, state, file)
        return steps
    groups = replace(group_options(file), etcd_handled=True)
    steps = plan_provision(state, file, groups=groups)
    if found is None:
        # A read has failed in `examination_before`, and has worked now.
        if not steps.errors and needed_examination(steps, state, file.cluster):
            steps.refuse(f"Cluster {file.cluster}", "its control plane could not be examined", "Run the playbook again")
        return steps
    if failed := [server for server in servers_to_replace(state, file, found) if server not in steps.deletions]:
        steps = plan_provision(state, file, groups=replace(groups, replace=tuple(failed)))
    steps.departures = plan_departures(steps, state, file, file.kubernetes, found)
    steps.installation = [*steps.departures.lines, *steps.installation]
    return steps


def planned_kubernetes(state: CloudState, file: ClusterFile, steps: Steps) -> PlannedKubernetes:
    """Return the key `kubernetes` of the result. `state` is the state before the plan's changes."""
    members = membership.members(state, file.cluster)
    detached = [member.server.name for member in members if "detached" in member.mark.attributes]
    # In check mode these Nodes still exist, and the plan of the installation must not list them again.
    nodes = [change.resource.name for change in steps.deletions.values() if isinstance(change.resource, Node)]
    return {
        "recorded": "kubernetes_record" not in steps.options,
        "other_servers": sorted({*detached, *nodes}),
        "drained": steps.departures.drained,
        "leaving": steps.departures.leaving,
        "staying_host": steps.departures.staying_host,
    }
