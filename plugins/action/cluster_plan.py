# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils.model.errors import CloudError, some
from ..module_utils.options.output_files import output_problem
from ..module_utils.options.values import is_empty
from ..modules.cluster_plan import SPEC, cluster_plan
from ..plugin_utils.in_process import InProcessAction

_INVENTORY_FILE, _SAVE_PLAN = "slipway_inventory_file", "slipway_save_plan"


class ActionModule(InProcessAction):
    spec, work = SPEC, staticmethod(cluster_plan)

    def run(self, tmp: None = None, task_vars: Mapping[str, Any] | None = None) -> Any:
        file = self._task.args.get("cluster_file")
        problem = (
            _output_problem(file, self._task.args.get("goal"), task_vars or {}) if isinstance(file, Mapping) else None
        )
        if problem:
            return {"failed": True, "changed": False, "plan": [], "msg": str(problem)}
        return super().run(tmp, task_vars)


def _output_problem(file: Mapping[str, Any], goal: str | None, task_vars: Mapping[str, Any]) -> CloudError | None:
    """Check what only the controller knows: its current directory, and the other hosts of the play."""
    inventory_file = None if goal == "teardown" else file.get(_INVENTORY_FILE)
    is_given = isinstance(inventory_file, str) and not is_empty(inventory_file)
    if is_given and (problem := output_problem(_INVENTORY_FILE, str(inventory_file).strip())):
        return problem
    if is_empty(file.get(_SAVE_PLAN)):
        return None
    hosts, this_host = task_vars.get("ansible_play_hosts_all", ()), task_vars.get("inventory_hostname")
    paths = {host: task_vars["hostvars"][host].get(_SAVE_PLAN) for host in hosts}
    own_path = paths.pop(this_host, None)
    if sharers := [host for host, path in paths.items() if path and path == own_path]:
        cause = f"{some(sharers)} would write to the same file, and a saved plan is for one cluster"
        return CloudError(_SAVE_PLAN, cause, "Put {{ inventory_hostname }} in the path")
    return None
