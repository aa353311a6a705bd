# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils.model.errors import CloudError, some
from ..module_utils.options.output_files import output_problem
from ..module_utils.options.values import is_empty
from ..modules.cluster_plan import SPEC, cluster_plan
from ..plugin_utils.report_action import ReportAction

_INVENTORY_FILE, _SAVE_PLAN = "slipway_inventory_file", "slipway_save_plan"


class ActionModule(ReportAction):
    """Runs the module cluster_plan, after the checks that need Ansible's current directory or the play's hosts."""

    spec, work = SPEC, staticmethod(cluster_plan)

    def run(self, tmp: None = None, task_vars: Mapping[str, Any] | None = None) -> Any:
        file = self._task.args.get("cluster_file")
        problem = None
        if isinstance(file, Mapping):
            problem = _inventory_file_problem(file, self._task.args.get("goal"))
            problem = problem or _shared_plan_problem(file, task_vars or {})
        if problem:
            return {"failed": True, "changed": False, "plan": [], "msg": str(problem)}
        return super().run(tmp, task_vars)


def _inventory_file_problem(file: Mapping[str, Any], goal: str | None) -> CloudError | None:
    """Return an error if the inventory file cannot be written. Its path is relative to Ansible's current directory."""
    path = file.get(_INVENTORY_FILE)
    if goal == "teardown" or not isinstance(path, str) or is_empty(path):
        return None
    return output_problem(_INVENTORY_FILE, path.strip())


def _shared_plan_problem(file: Mapping[str, Any], task_vars: Mapping[str, Any]) -> CloudError | None:
    """Return an error if another host of the play would save its plan to the same file."""
    if is_empty(file.get(_SAVE_PLAN)):
        return None
    hosts, this_host = task_vars.get("ansible_play_hosts_all", ()), task_vars.get("inventory_hostname")
    paths = {host: task_vars["hostvars"][host].get(_SAVE_PLAN) for host in hosts}
    own_path = paths.pop(this_host, None)
    if other_hosts := [host for host, path in paths.items() if path and path == own_path]:
        cause = f"{some(other_hosts)} would write to the same file, and a saved plan is for one cluster"
        return CloudError(_SAVE_PLAN, cause, "Put {{ inventory_hostname }} in the path")
    return None
