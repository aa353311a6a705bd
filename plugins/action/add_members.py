# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleError
from ansible.utils.display import Display

from ..module_utils.model.errors import CloudError
from ..module_utils.options import values
from ..module_utils.options.output_files import output_problem, write_output
from ..plugin_utils import ansible_internals
from ..plugin_utils.inventory import build, trusted
from ..plugin_utils.ssh.arguments import EXTRA_ARGS, SshSettings
from ..plugin_utils.ssh.booting import booting_servers

_SPEC = {
    "cluster": {"type": "dict", "required": True},
    "file": {"type": "str"},
    "groups": {"type": "list", "elements": "str", "default": []},
    "node_groups": {"type": "list", "elements": "str", "default": []},
    "node_variables": {"type": "dict", "default": {}},
    "private_key_file": {"type": "str"},
    "add_hosts": {"type": "bool", "default": True},
    "usual_groups": {"type": "bool", "default": True},
}


class ActionModule(ansible_internals.ControlNodeAction):
    """Adds all servers of a cluster to the inventory in one task. It runs once for each cluster of the play."""

    def run(self, tmp: None = None, task_vars: Mapping[str, Any] | None = None) -> dict[str, Any]:
        task_vars = task_vars or {}
        result: dict[str, Any] = super().run(tmp, task_vars)
        given = self.validate_argument_spec(_SPEC)[1]
        cluster = given["cluster"]
        if not {"provider", "cluster", "api", "instance_groups"} <= cluster.keys():
            raise AnsibleActionFail("cluster: it is not the result of the provision role. Give provision_result.")
        try:
            inventory = build(cluster["provider"], [cluster], settings=SshSettings(given["private_key_file"]))
        except CloudError as error:
            raise AnsibleActionFail(str(error)) from None
        for warning in inventory.warnings:
            Display().warning(warning)
        result |= {"changed": False, "hosts": list(inventory.hosts)}
        if not values.is_empty(given["file"]):
            self._refuse_shared(given["file"], task_vars)
            result["changed"] = self._write(given["file"], inventory.as_yaml())
        if given["add_hosts"]:
            result |= self._add_hosts(self._running_hosts(given, task_vars), task_vars)
        return result

    def _running_hosts(self, given: Mapping[str, Any], task_vars: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Return the arguments of add_host. Unlike the file, they have what holds only for this run."""
        cluster, extra_args, left_to_user = given["cluster"], {}, set()
        own_variables = task_vars["hostvars"][task_vars["inventory_hostname"]]  # these include group_vars/all
        for option in EXTRA_ARGS:
            try:
                extra_args[option] = own_variables.get(f"ansible_{option}") or ansible_internals.ssh_option(option)
            except AnsibleError:  # the user's value needs the variables of a server
                left_to_user.add(f"ansible_{option}")
        inventory = build(cluster["provider"], [cluster], settings=SshSettings(given["private_key_file"], extra_args))
        booting = booting_servers(cluster, datetime.now(UTC))
        hosts = []
        for arguments in inventory.flattened():
            host = {name: trusted(value) for name, value in arguments.items() if name not in left_to_user}
            host["slipway_booting"] = host["slipway_id"] in booting
            host["groups"] = [*(host["groups"] if given["usual_groups"] else ()), *given["groups"]]
            if host["slipway_role"] != "bastion":
                host["groups"] += given["node_groups"]
                host = given["node_variables"] | host
            hosts.append(host)
        return hosts

    def _add_hosts(self, hosts: list[dict[str, Any]], task_vars: Mapping[str, Any]) -> dict[str, Any]:
        try:
            return ansible_internals.add_hosts(self, hosts, task_vars)
        except ansible_internals.Unavailable as error:
            consequence = (
                "The servers were not added to the running inventory, so later plays of this run will skip them. "
                "Run those plays with the file from slipway_inventory_file, or with the inventory plugin."
            )
            Display().warning(error.warning(consequence))
            return {}

    def _refuse_shared(self, file: str, task_vars: Mapping[str, Any]) -> None:
        """Fail if another host of the play writes its inventory to the same file."""
        others = [host for host in task_vars["ansible_play_hosts_all"] if host != task_vars["inventory_hostname"]]
        for host in others:
            if task_vars["hostvars"][host].get("slipway_inventory_file") == file:
                raise AnsibleActionFail(
                    f"slipway_inventory_file: {host} writes to {file!r} too, "
                    "but an inventory file holds only one cluster. Put the cluster's name in the path."
                )

    def _write(self, file: str, text: str) -> bool:
        """Write the inventory file, and return whether its content changes."""
        try:
            if problem := output_problem("file", file):
                raise problem
            return write_output("file", file, text, self._task.check_mode)
        except CloudError as error:
            raise AnsibleActionFail(str(error)) from None
