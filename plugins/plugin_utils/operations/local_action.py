"""The base of the action plugins for Kubernetes that do all their work on the control node."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

from ...module_utils.model.errors import CloudError, Failures
from ...module_utils.options.cluster_file import ClusterFile, read_cluster_file
from ..ansible_internals import ControlNodeAction, plain_data


class LocalAction(ControlNodeAction):
    """Checks the task's options and runs `work` in Ansible's own process, so that no secret reaches a command line."""

    spec: ClassVar[Mapping[str, Any]]

    def work(self, given: dict[str, Any], task_vars: Mapping[str, Any]) -> dict[str, Any]:
        """Return the task's result, or raise a CloudError to make the task fail."""
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: Mapping[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        given = plain_data(self.validate_argument_spec(dict(self.spec))[1])
        try:
            result = self.work(given, task_vars or {})
        except CloudError as error:
            result = {"failed": True, "msg": str(error)}
        # Without the key invocation, Ansible may add the task's options to the result, and they can hold secrets.
        return {"changed": False, **result, "invocation": {"module_args": "(hidden)"}}


def valid_cluster_file(variables: Mapping[str, Any]) -> ClusterFile:
    """Return the cluster file, or raise all its problems together."""
    problems: list[CloudError] = []
    file = read_cluster_file(variables, problems)
    if problems:
        raise Failures(problems)
    return file
