# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase

from ..module_utils.model.errors import CloudError
from ..module_utils.model.words import count
from ..module_utils.operations.backup import transfer
from ..module_utils.operations.backup.storage import BackupFile
from ..module_utils.operations.backup.summary import Backup
from ..module_utils.options.cluster_file import read_cluster_file
from ..plugin_utils.ansible_internals import Unavailable, host_name, pipe_to_host, plain_data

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
        self._variables = task_vars or {}
        required_if = [("state", "unpacked", ("backup_id", "node"))]
        given = plain_data(self.validate_argument_spec(_SPEC, required_if=required_if)[1])
        changed = given["state"] != "verified"
        if changed and self._task.check_mode:
            return {"changed": True}
        try:
            backup = self._work(given)
        except CloudError as error:
            return {"failed": True, "changed": False, "msg": str(error)}
        size = f"{backup.snapshot_bytes / 2**20:.1f} MB"
        summary = [
            f"The backup of cluster {backup.cluster} in {backup.file} was verified.",
            f"It is from {backup.time}, and has Kubernetes {backup.version}, {count(len(backup.nodes), 'Node')} "
            f"and {size} of etcd's data.",
        ]
        return {"changed": changed, "backup": asdict(backup), "summary": summary}

    def _work(self, given: Mapping[str, Any]) -> Backup:
        file = read_cluster_file(given["cluster_file"], [])  # cluster_plan has refused the problems that matter
        stored = BackupFile.named_in(file)
        if given["state"] == "verified":
            with stored.opened() as reader:
                reader.verify()
                return Backup.of(stored.path, reader.contents)
        if not self._task.no_log:
            raise CloudError("backup_file", "-vvv would print the cluster's keys", "Set no_log: true on the task")
        if given["state"] == "written":
            return transfer.download(self, stored, file.cluster, file.provider)
        return transfer.upload(self, stored, given["backup_id"], given["node"])

    def run_module(self, name: str, options: Mapping[str, Any]) -> Mapping[str, Any]:
        with self._connected():
            result = self._execute_module(f"slipway.cloud.{name}", dict(options), task_vars=self._variables)
        if result.get("failed"):
            raise CloudError(self._subject, str(result.get("msg")))
        return dict(result)

    def run_command(self, command: str, data: bytes = b"") -> str:
        with self._connected():
            # Without any input, ssh would allocate a terminal.
            status, output, errors = pipe_to_host(self, command, data or b"\n")
        if status:
            raise CloudError(self._subject, errors.strip() or f"the transfer ended with status {status}")
        return output

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except (AnsibleError, Unavailable) as error:
            raise CloudError(self._subject, str(error), "Run the playbook again") from None

    @property
    def _subject(self) -> str:
        return f"Server {host_name(self, self._variables)}"
