"""The base of the action plugins that plan upgrade.yml, backup.yml, restore.yml and status.yml."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ansible.utils.display import Display

from ...module_utils.installation.kubeadm.model import Cluster
from ...module_utils.installation.kubeadm.result import Host, read_cluster
from ...module_utils.installation.reconfigure import certificates
from ...module_utils.model.errors import CloudError, Failures, some
from ...module_utils.options.cluster_file import PREFIX, ClusterFile, read_cluster_file
from ...module_utils.options.saved_plan import DangerousChange, read_saved_plan
from ...module_utils.results.types import OperationPlanResult
from ...module_utils.run.preflight import save_plan
from ...module_utils.safety.approval import require_listed
from ..ansible_internals import ControlNodeAction, plain_data
from ..limits import NODES_GROUP

_SPEC = {
    "cluster": {"type": "dict", "required": True},
    "cluster_file": {"type": "dict", "required": True},
}
_APPROVED_PLAN = f"{PREFIX}approved_plan"


@dataclass(frozen=True)
class Operation:
    """What a playbook knows after it has read the cloud and examined the servers."""

    cluster: Cluster
    file: ClusterFile
    cloud: OperationPlanResult
    not_examined: Mapping[str, str]  # why a member has no `info`, by its name
    options: Mapping[str, Any]  # the action's own options
    check_mode: bool
    host: str = "localhost"  # the cluster host


@dataclass(frozen=True)
class OperationPlan:
    """What a playbook would do."""

    lines: Sequence[str]
    has_changes: bool
    # The changes that an approved plan must list, each with words that complete "this run would".
    dangerous: Mapping[DangerousChange, str] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    result: Mapping[str, Any] = field(default_factory=dict)  # more keys for the task's result


class OperationAction(ControlNodeAction):
    """Runs `plan` on the cluster host, compares its plan with the approved one, and saves it if the file says so.

    The filters next_steps and artifact take the task's result as they take that of cluster_plan.
    """

    spec: ClassVar[Mapping[str, Any]] = {}  # options besides cluster and cluster_file

    def plan(self, operation: Operation) -> OperationPlan:
        """Return the plan, or raise a CloudError to refuse the run."""
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: Mapping[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        given = plain_data(self.validate_argument_spec({**_SPEC, **self.spec})[1])
        try:
            operation = _operation(given, task_vars or {}, bool(self._task.check_mode))
            plan = self.plan(operation)
            result = _checked_result(operation, plan)
        except CloudError as error:
            return {"failed": True, "changed": False, "msg": str(error)}
        # status.yml has these warnings in its report, and a restore may replace the certificates.
        warns_of_certificates = operation.cloud["goal"] in ("upgrade", "backup")
        for warning in (*plan.warnings, *(certificates.warnings(operation.cluster) if warns_of_certificates else ())):
            Display().warning(warning)
        return result


def _operation(given: dict[str, Any], task_vars: Mapping[str, Any], check_mode: bool) -> Operation:
    cloud, variables = given.pop("cluster"), given.pop("cluster_file")
    if "saved_plan" not in cloud or "protected" not in cloud:
        raise CloudError("cluster", "it is not the result of the role slipway.cloud.operation", "Give operation_cloud")
    problems: list[CloudError] = []
    file = read_cluster_file(variables, problems)
    if problems and not (file.cluster and file.kubernetes):  # cluster_plan has refused the other problems that matter
        raise Failures(problems)
    hosts, not_examined = _hosts(task_vars)
    cluster = read_cluster(cloud, file, cloud["kubernetes"]["recorded"], hosts, cloud["kubernetes"]["other_servers"])
    reasons = {
        member.name: not_examined.get(member.host, f"Server {member.name} has no address that Ansible can reach.")
        for member in cluster.members
        if member.info is None
    }
    return Operation(cluster, file, cloud, reasons, given, check_mode, str(task_vars["inventory_hostname"]))


def _hosts(task_vars: Mapping[str, Any]) -> tuple[dict[str, Host], dict[str, str]]:
    """Return the cluster's nodes by the id of their server, and for each host why it may not have been examined."""
    own_host, in_play = task_vars["inventory_hostname"], set(task_vars["ansible_play_hosts_all"])
    active = set(task_vars["ansible_play_hosts"])
    hosts, reasons = {}, {}
    for name in task_vars["groups"].get(NODES_GROUP, ()):
        variables = task_vars["hostvars"][name]
        if variables.get("kubernetes_cluster_host") != own_host:
            continue
        info: Any = plain_data(variables.get("kubernetes_node_info", {})) if name in active else {}
        hosts[variables["slipway_id"]] = Host(name, info if "state" in info else None)
        problem = variables.get("operation_wait", {}).get("problem")
        if variables.get("slipway_status") == "stopped":
            problem = f"Server {name} is stopped."
        reasons[name] = str(problem or f"Server {name} was not examined. {info.get('msg', '')}").strip()
    if left_out := [host.name for host in hosts.values() if host.name not in in_play]:
        cause = f"it leaves out {some(left_out)}, but the playbook has to examine the servers of the cluster"
        raise CloudError("--limit", cause, f"Use --limit {own_host},{NODES_GROUP}")
    return hosts, reasons


def _checked_result(operation: Operation, plan: OperationPlan) -> dict[str, Any]:
    file, cloud, lines = operation.file, operation.cloud, list(plan.lines)
    require_listed(_APPROVED_PLAN, read_saved_plan(_APPROVED_PLAN, file.approved_plan), plan.dangerous)
    dangerous = [*cloud["saved_plan"]["dangerous"], *(change.as_data() for change in plan.dangerous)]
    saved = {**cloud["saved_plan"], "dangerous": dangerous}
    if file.save_plan and operation.check_mode:
        save_plan(file.save_plan, saved, lines)
    return {
        "changed": operation.check_mode and plan.has_changes,
        "goal": cloud["goal"],
        "place": cloud["place"],
        "cluster_file": cloud["cluster_file"],
        "saved_plan": saved,
        "lines": lines,
        "has_changes": plan.has_changes,
        **plan.result,
    }
