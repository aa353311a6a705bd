# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase

from ..module_utils.model.errors import CloudError
from ..module_utils.model.words import count
from ..module_utils.operations.backup import transfer
from ..module_utils.operations.backup.storage import BackupFile
from ..module_utils.operations.backup.summary import Backup
from ..module_utils.options.cluster_file import read_cluster_file
from ..plugin_utils.ansible_internals import plain_data

_SPEC = {
    "state": {"type": "str", "required": True, "choices": ["written", "verified", "unpacked"]},
    "cluster_file": {"type": "dict", "required": True},
    "backup_id": {"type": "str"},
    "node": {"type": "dict"},
}


class ActionModule(ActionBase):  # type: ignore[misc]
    """Encrypts and decrypts in Ansible's own process, so that the password reaches no server and no command line."""

    def run(self, tmp: None = None, task_vars: Mapping[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        required_if = [("state", "unpacked", ("backup_id", "node"))]
        given = plain_data(self.validate_argument_spec(_SPEC, required_if=required_if)[1])
        changed = given["state"] != "verified"
        if changed and self._task.check_mode:
            return {"changed": True}
        try:
            backup = self._work(given, partial(self._run_module, task_vars or {}))
        except CloudError as error:
            return {"failed": True, "changed": False, "msg": str(error)}
        size = f"{backup.snapshot_bytes / 2**20:.1f} MB"
        summary = [
            f"The backup of cluster {backup.cluster} in {backup.file} was verified.",
            f"It is from {backup.time}, and has Kubernetes {backup.version}, {count(len(backup.nodes), 'Node')} "
            f"and {size} of etcd's data.",
        ]
        return {"changed": changed, "backup": asdict(backup), "summary": summary}

    def _work(self, given: Mapping[str, Any], run: transfer.RunModule) -> Backup:
        file = read_cluster_file(given["cluster_file"], [])  # cluster_plan has refused the problems that matter
        stored = BackupFile.named_in(file)
        if given["state"] == "verified":
            with stored.opened() as reader:
                reader.verify()
                return Backup.of(stored.path, reader.contents)
        if not self._task.no_log:
            raise CloudError("backup_file", "-vvv would print the cluster's keys", "Set no_log: true on the task")
        if given["state"] == "written":
            return transfer.download(run, stored, file.cluster, file.provider)
        return transfer.upload(run, stored, given["backup_id"], given["node"])

    def _run_module(self, task_vars: Mapping[str, Any], name: str, options: Mapping[str, Any]) -> Mapping[str, Any]:
        subject = f"Server {self._task.delegate_to or task_vars['inventory_hostname']}"
        try:
            result = self._execute_module(f"slipway.cloud.{name}", dict(options), task_vars=task_vars)
        except AnsibleConnectionFailure as error:
            raise CloudError(subject, str(error), "Run the playbook again") from None
        if result.get("failed"):
            raise CloudError(subject, str(result.get("msg")))
        return dict(result)
