"""The base of the action plugins whose module reads a cluster file and returns text for people."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .in_process import InProcessAction
from .misplaced import forgotten_file
from .printing import print_if_ad_hoc


class ReportAction(InProcessAction):
    """Prints the module's text in an ad hoc command, and adds a likely cause to an error about the cluster file."""

    def run(self, tmp: None = None, task_vars: Mapping[str, Any] | None = None) -> Any:
        result = super().run(tmp, task_vars)
        if not result.get("failed"):
            if not self._task.no_log:
                print_if_ad_hoc(result)
        elif question := forgotten_file(self._task.args.get("cluster_file"), task_vars or {}):
            result["msg"] = f"{result.get('msg', '')}\n{question}"
        return result
