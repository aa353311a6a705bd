# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils.installation.control_plane.examination import ControlPlane
from ..module_utils.model.errors import CloudError
from ..module_utils.roll.check_control_plane import Progress
from ..module_utils.roll.on_servers import plan_on_servers
from ..plugin_utils.operations.hosts import by_server_id, examined_in_loop
from ..plugin_utils.operations.local_action import LocalAction, valid_cluster_file

_SPEC = {
    "cluster": {"type": "dict", "required": True},
    "cluster_file": {"type": "dict", "required": True},
    "control_plane": {"type": "dict", "required": True},
    "new_servers": {"type": "list", "elements": "dict", "default": []},
    "joining": {"type": "list", "elements": "str", "default": []},
    "leaving": {"type": "list", "elements": "str", "default": []},
    "resumed": {"type": "bool", "default": False},
}


class ActionModule(LocalAction):
    """Plans one step of a roll from what node_info has found on the servers."""

    spec = _SPEC

    def work(self, given: dict[str, Any], task_vars: Mapping[str, Any]) -> dict[str, Any]:
        file, found = valid_cluster_file(given["cluster_file"]), given["control_plane"]
        if not ControlPlane.__required_keys__ <= found.keys():
            cause = "it is not from the role kubernetes_access"
            raise CloudError("control_plane", cause, "Give kubernetes_access_result")
        if problem := found["problem"] or ("" if file.roll_without_drain else found["api_problem"]):
            return {"failed": True, "msg": problem}
        new_hosts = by_server_id(examined_in_loop(given["new_servers"], task_vars["hostvars"]))
        progress = Progress(given["joining"], given["leaving"], given["resumed"])
        return plan_on_servers(given["cluster"], file, found, new_hosts, progress)
