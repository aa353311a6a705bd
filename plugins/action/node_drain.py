# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from ansible.utils.display import Display

from ..module_utils.engine.runtime import Runtime, in_parallel
from ..module_utils.kubernetes import maintenance
from ..module_utils.kubernetes.client import KubernetesClient
from ..module_utils.model.errors import CloudError
from ..module_utils.options.cluster_file import DEFAULT_WAIT_SECONDS
from ..plugin_utils.operations.local_action import LocalAction

_SPEC = {
    "nodes": {"type": "list", "elements": "str", "required": True},
    "state": {"type": "str", "default": "drained", "choices": ["drained", "uncordoned"]},
    "kubeconfig": {"type": "raw", "required": True},
    "kube_context": {"type": "str"},
    "version": {"type": "str"},
    "timeout": {"type": "int", "default": DEFAULT_WAIT_SECONDS},
}
_SECONDS_FOR_REQUESTS = 120


class ActionModule(LocalAction):
    """Drains or uncordons Nodes in Ansible's own process, so that the kubeconfig reaches no server and no log."""

    spec = _SPEC

    def work(self, given: dict[str, Any], task_vars: Mapping[str, Any]) -> dict[str, Any]:
        changed: set[str] = set()
        result: dict[str, Any] = {}  # a failure also names the Nodes that have changed
        with ExitStack() as cleanup:
            runtime = Runtime(given["timeout"] + _SECONDS_FOR_REQUESTS, cleanup)
            cleanup.callback(runtime.deadline.cancel)
            try:
                _change(given, runtime, bool(self._task.check_mode), changed)
            except CloudError as error:
                result |= {"failed": True, "msg": str(error)}
        for warning in dict.fromkeys(runtime.warnings):
            Display().warning(warning)
        return {**result, "changed": bool(changed), "nodes": sorted(changed)}


def _change(given: Mapping[str, Any], runtime: Runtime, check_mode: bool, changed: set[str]) -> None:
    if given["timeout"] < 0:
        raise CloudError("timeout", f"it is {given['timeout']}", "Give the number of seconds to wait")
    client = KubernetesClient(given["kubeconfig"], given["kube_context"], runtime)

    def evict(name: str) -> None:
        if maintenance.evict_pods(client, runtime, name, given["timeout"], check_mode):
            changed.add(name)

    def uncordon(name: str) -> None:
        if not check_mode:
            maintenance.wait_until_ready(client, runtime, name, given["version"], given["timeout"])
        if maintenance.uncordon(client, name, check_mode):
            changed.add(name)

    if given["state"] == "drained":
        # All are cordoned first, so that no pod moves to a Node that is drained next.
        changed.update(name for name in given["nodes"] if maintenance.cordon(client, name, check_mode))
    in_parallel(evict if given["state"] == "drained" else uncordon, given["nodes"])
