# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..module_utils.installation.control_plane.examination import ControlPlane
from ..module_utils.installation.kubeadm.result import Host
from ..module_utils.model.errors import CloudError, Failures
from ..module_utils.options.cluster_file import read_cluster_file
from ..module_utils.roll.check_control_plane import Progress
from ..module_utils.roll.on_servers import plan_on_servers
from ..plugin_utils.ansible_internals import ControlNodeAction, plain_data

_SPEC = {
    "cluster": {"type": "dict", "required": True},
    "cluster_file": {"type": "dict", "required": True},
    "control_plane": {"type": "dict", "required": True},
    "new_servers": {"type": "list", "elements": "dict", "default": []},
    "joining": {"type": "list", "elements": "str", "default": []},
    "leaving": {"type": "list", "elements": "str", "default": []},
    "resumed": {"type": "bool", "default": False},
}


class ActionModule(ControlNodeAction):
    """Plans one step of a roll from what node_info has found on the servers."""

    def run(self, tmp: None = None, task_vars: Mapping[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        given = plain_data(self.validate_argument_spec(_SPEC)[1])
        found, progress = given["control_plane"], Progress(given["joining"], given["leaving"], given["resumed"])
        # Without this key, Ansible adds the task's arguments to the result at the highest verbosity.
        result = {"changed": False, "invocation": {"module_args": "(hidden)"}}
        try:
            problems: list[CloudError] = []
            file = read_cluster_file(given["cluster_file"], problems)
            if problems:
                raise Failures(problems)
            if not ControlPlane.__required_keys__ <= found.keys():
                cause = "it is not from the role kubernetes_access"
                raise CloudError("control_plane", cause, "Give kubernetes_access_result")
            if problem := found["problem"] or ("" if file.roll_without_drain else found["api_problem"]):
                return result | {"failed": True, "msg": problem}
            new_hosts = _hosts(given["new_servers"], (task_vars or {})["hostvars"])
            return result | plan_on_servers(given["cluster"], file, found, new_hosts, progress)
        except CloudError as error:
            return result | {"failed": True, "msg": str(error)}


def _hosts(results: Sequence[Any], hostvars: Mapping[str, Any]) -> dict[str, Host]:
    """Return the hosts of a loop of node_info, by the id of their server."""
    hosts = [Host(result[result["ansible_loop_var"]], result) for result in results]
    return {hostvars[host.name]["slipway_id"]: host for host in hosts}
