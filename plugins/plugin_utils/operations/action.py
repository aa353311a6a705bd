"""The base of the action plugins that plan upgrade.yml, backup.yml, restore.yml and status.yml."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ansible.utils.display import Display

from ...module_utils.installation.kubeadm.model import Cluster
from ...module_utils.installation.kubeadm.result import read_cluster
from ...module_utils.installation.reconfigure import certificates
from ...module_utils.model.errors import CloudError, Failures
from ...module_utils.options.cluster_file import PREFIX, ClusterFile, read_cluster_file
from ...module_utils.options.saved_plan import DangerousChange, read_saved_plan
from ...module_utils.results.types import OperationPlanResult
from ...module_utils.run.preflight import save_plan
from ...module_utils.safety.approval import require_listed
from .hosts import by_server_id, examined_in_play
from .local_action import LocalAction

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


class OperationAction(LocalAction):
    """Runs `plan` on the cluster host, compares its plan with the approved one, and saves it if the file says so.

    The filters next_steps and artifact take the task's result as they take that of cluster_plan.
    """

    spec: ClassVar[Mapping[str, Any]] = _SPEC

    def plan(self, operation: Operation) -> OperationPlan:
        """Return the plan, or raise a CloudError to refuse the run."""
        raise NotImplementedError

    def work(self, given: dict[str, Any], task_vars: Mapping[str, Any]) -> dict[str, Any]:
        operation = _operation(given, task_vars, bool(self._task.check_mode))
        plan = self.plan(operation)
        result = _checked_result(operation, plan)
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
    examined = examined_in_play(task_vars)
    hosts = by_server_id(examined)
    not_examined = {host["inventory_hostname"]: _why_not_examined(host, result) for host, result in examined}
    cluster = read_cluster(cloud, file, cloud["kubernetes"]["recorded"], hosts, cloud["kubernetes"]["other_servers"])
    reasons = {
        member.name: not_examined.get(member.host, f"Server {member.name} has no address that Ansible can reach.")
        for member in cluster.members
        if member.info is None
    }
    return Operation(cluster, file, cloud, reasons, given, check_mode, str(task_vars["inventory_hostname"]))


def _why_not_examined(variables: Mapping[str, Any], result: Mapping[str, Any]) -> str:
    subject = f"Server {variables['inventory_hostname']}"
    if variables.get("slipway_status") == "stopped":
        return f"{subject} is stopped."
    problem = variables.get("operation_wait", {}).get("problem")
    return str(problem or f"{subject} was not examined. {result.get('msg', '')}").strip()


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
