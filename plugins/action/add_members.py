# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase
from ansible.plugins.action.add_host import ActionModule as AddHost
from ansible.utils.display import Display

from ..module_utils.model.errors import CloudError
from ..module_utils.options import values
from ..module_utils.options.output_files import output_problem, write_output
from ..plugin_utils.inventory import build

_SPEC = {
    "cluster": {"type": "dict", "required": True},
    "file": {"type": "str"},
    "groups": {"type": "list", "elements": "str", "default": []},
    "add_hosts": {"type": "bool", "default": True},
}


class ActionModule(AddHost):  # type: ignore[misc]
    """Runs add_host for all members in one task, without the cost of a loop, and once for each cluster of the play."""

    BYPASS_HOST_LOOP = False

    def run(self, tmp: None = None, task_vars: Mapping[str, Any] | None = None) -> dict[str, Any]:
        given = self.validate_argument_spec(_SPEC)[1]
        cluster = given["cluster"]
        if not {"provider", "cluster", "api", "instance_groups"} <= cluster.keys():
            raise AnsibleActionFail("cluster: it is not the outcome of provisioning. Give provision_result.")
        try:
            inventory = build(cluster["provider"], [cluster])
        except CloudError as error:
            raise AnsibleActionFail(str(error)) from None
        for warning in inventory.warnings:
            Display().warning(warning)
        result: dict[str, Any] = {"changed": False, "hosts": list(inventory.hosts)}
        if not values.is_empty(given["file"]):
            self._refuse_shared(given["file"], task_vars or {})
            result["changed"] = self._write(given["file"], inventory.as_yaml())
        if not given["add_hosts"]:
            return result
        added = []
        for arguments in inventory.flattened():
            self._task.args = {**arguments, "groups": [*arguments["groups"], *given["groups"]]}
            added.append({**super().run(tmp, task_vars), "_ansible_item_label": arguments["name"]})
        if not hasattr(ActionBase, "add_host"):
            # Older releases add one host for each result, and only a task that loops may have several.
            self._task.loop = result["hosts"]
            self._task.changed_when = [False]
            result["results"] = added
        return result

    def _refuse_shared(self, file: str, task_vars: Mapping[str, Any]) -> None:
        others = [host for host in task_vars["ansible_play_hosts_all"] if host != task_vars["inventory_hostname"]]
        for host in others:
            if task_vars["hostvars"][host].get("slipway_inventory_file") == file:
                raise AnsibleActionFail(
                    f"slipway_inventory_file: {host} writes to {file!r} too, and an installer takes one cluster. "
                    "Put the cluster's name in the path."
                )

    def _write(self, file: str, text: str) -> bool:
        try:
            if problem := output_problem("file", file):
                raise problem
            return write_output("file", file, text, self._task.check_mode)
        except CloudError as error:
            raise AnsibleActionFail(str(error)) from None
