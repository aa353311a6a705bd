# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.utils.display import Display

from ..module_utils.installation.kubeadm.plan import plan_installation
from ..module_utils.installation.kubeadm.result import Host, as_result, read_cluster
from ..module_utils.installation.reconfigure.plan import plan_reconfiguration
from ..module_utils.model.errors import CloudError, Failures, some
from ..module_utils.options.cluster_file import read_cluster_file
from ..plugin_utils.ansible_internals import ControlNodeAction, plain_data
from ..plugin_utils.limits import NODES_GROUP

_SPEC = {
    "cluster": {"type": "dict", "required": True},
    "cluster_file": {"type": "dict", "required": True},
    "recorded": {"type": "bool", "required": True},
    "other_servers": {"type": "list", "elements": "str", "default": []},
}


class ActionModule(ControlNodeAction):
    """Plans the installation from what node_info has found on the hosts of the play."""

    def run(self, tmp: None = None, task_vars: Mapping[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        given = plain_data(self.validate_argument_spec(_SPEC)[1])
        try:
            problems: list[CloudError] = []
            file = read_cluster_file(given["cluster_file"], problems)
            if problems:
                raise Failures(problems)
            cluster = read_cluster(
                given["cluster"], file, given["recorded"], _hosts(task_vars or {}), given["other_servers"]
            )
            installation = plan_installation(cluster)
        except CloudError as error:
            return {"failed": True, "changed": False, "msg": str(error)}
        reconfiguration = plan_reconfiguration(installation, file.renew_certificates)
        for warning in (*installation.warnings, *reconfiguration["warnings"]):
            Display().warning(warning)
        changed = bool(self._task.check_mode) and (installation.changes or bool(reconfiguration["nodes"]))
        return {"changed": changed, "reconfigure": reconfiguration, **as_result(installation, given["cluster"], file)}


def _hosts(task_vars: Mapping[str, Any]) -> dict[str, Host]:
    """Return the inventory's hosts for the nodes of this task's cluster, by the id of their server."""
    in_play, active = set(task_vars["ansible_play_hosts_all"]), set(task_vars["ansible_play_hosts"])
    hosts = {}
    for name in task_vars["groups"].get(NODES_GROUP, ()):
        variables = task_vars["hostvars"][name]
        if variables.get("kubernetes_cluster_host") == task_vars["inventory_hostname"]:
            info: Any = plain_data(variables.get("kubernetes_node_info", {})) if name in active else {}
            if "restore_plan" in task_vars:  # restore.yml ends with an installation, which must not refuse it
                info.pop("unfinished_restore", None)
            hosts[variables["slipway_id"]] = Host(name, info if "state" in info else None)
    if left_out := [host.name for host in hosts.values() if host.name not in in_play]:
        cause = f"it leaves out {some(left_out)}, but the installation has to examine every server of the cluster"
        raise CloudError("--limit", cause, f"Use --limit {task_vars['inventory_hostname']},{NODES_GROUP}")
    return hosts
