# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils.installation.addons.run import ensure_addons
from ..module_utils.model.errors import CloudError
from ..modules.kubernetes_addons import SPEC
from ..plugin_utils import ansible_internals


class ActionModule(ActionBase):  # type: ignore[misc]
    """Plans on the control node, which has the local files, and runs the module on the server to read and to write."""

    def run(self, tmp: None = None, task_vars: Mapping[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        # The mappings are checked later, by code whose errors quote no value.
        spec = {**SPEC, "kubernetes": {"type": "raw", "required": True}, "cluster": {"type": "dict", "required": True}}
        spec["kubeconfig"] = {**SPEC["kubeconfig"], "type": "str"}  # a path on the server is not expanded here
        options = ansible_internals.plain_data(self.validate_argument_spec(spec)[1])

        def on_server(work: Mapping[str, Any] | None) -> dict[str, Any]:
            arguments = {name: options[name] for name in ("kubeconfig", "timeout")}
            if work:
                # As one text. Ansible would hide each word of a secret mapping in the module's messages.
                arguments["work"] = json.dumps(work)
            return dict(self._execute_module(module_args=arguments, task_vars=task_vars))

        try:
            result = ensure_addons(options, on_server, check_mode=self._task.check_mode)
        except CloudError as error:
            result = {"failed": True, "changed": False, "plan": [], "notices": [], "msg": str(error)}
        # Without this key, Ansible adds the task's arguments to the result at the highest verbosity.
        return {**result, "invocation": {"module_args": "(hidden)"}}
