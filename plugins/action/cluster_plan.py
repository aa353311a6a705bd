# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils.model.errors import CloudError, some
from ..module_utils.operations.goal import GOALS
from ..module_utils.options.output_files import output_problem
from ..module_utils.options.values import is_empty
from ..modules.cluster_plan import SPEC, cluster_plan
from ..plugin_utils.operations.awx_container import lost_backup_problem
from ..plugin_utils.report_action import ReportAction

_INVENTORY_FILE, _SAVE_PLAN, _BACKUP_FILE = "slipway_inventory_file", "slipway_save_plan", "slipway_backup_file"


class ActionModule(ReportAction):
    """Runs the module cluster_plan, after the checks that need Ansible's current directory or the play's hosts."""

    spec, work = SPEC, staticmethod(cluster_plan)

    def run(self, tmp: None = None, task_vars: Mapping[str, Any] | None = None) -> Any:
        file = self._task.args.get("cluster_file")
        problem = None
        if isinstance(file, Mapping):
            goal = self._task.args.get("goal")
            problem = _inventory_file_problem(file, goal)
            problem = problem or _shared_file_problem(_SAVE_PLAN, "a saved plan", file, task_vars or {})
            if goal == "backup":
                problem = problem or _shared_file_problem(_BACKUP_FILE, "a backup", file, task_vars or {})
                if isinstance(path := file.get(_BACKUP_FILE), str) and not is_empty(path):
                    problem = problem or lost_backup_problem(_BACKUP_FILE, path, task_vars or {})
        if problem:
            return {"failed": True, "changed": False, "plan": [], "msg": str(problem)}
        return super().run(tmp, task_vars)


def _inventory_file_problem(file: Mapping[str, Any], goal: str | None) -> CloudError | None:
    """Return an error if the inventory file cannot be written. Its path is relative to Ansible's current directory."""
    path = file.get(_INVENTORY_FILE)
    if goal in ("teardown", *GOALS) or not isinstance(path, str) or is_empty(path):
        return None
    return output_problem(_INVENTORY_FILE, path.strip())


def _shared_file_problem(
    key: str, content: str, file: Mapping[str, Any], task_vars: Mapping[str, Any]
) -> CloudError | None:
    """Return an error if another host of the play would write to the same file."""
    if is_empty(file.get(key)):
        return None
    hosts, this_host = task_vars.get("ansible_play_hosts_all", ()), task_vars.get("inventory_hostname")
    paths = {host: task_vars["hostvars"][host].get(key) for host in hosts}
    own_path = paths.pop(this_host, None)
    if other_hosts := [host for host, path in paths.items() if path and path == own_path]:
        cause = f"{some(other_hosts)} would write to the same file, and {content} is for one cluster"
        return CloudError(key, cause, "Put {{ inventory_hostname }} in the path")
    return None
