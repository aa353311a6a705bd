# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

import shlex
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleConnectionFailure
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..plugin_utils import ansible_internals
from ..plugin_utils.ssh.failures import Route
from ..plugin_utils.ssh.wait import NoConnection, Wait

_SPEC = {
    "timeout": {"type": "int", "default": 600},
    "running_timeout": {"type": "int"},
    "cloud_init_error": {"type": "str", "choices": ["fail", "warn"], "default": "fail"},
    "required": {"type": "bool", "default": True},
}


class ActionModule(ActionBase):  # type: ignore[misc]
    """Waits for SSH and cloud-init on the task's host, or on the host to which it is delegated."""

    _route: Route
    _shows_jump_errors = False

    def run(self, tmp: None = None, task_vars: Mapping[str, Any] | None = None) -> dict[str, Any]:
        task_vars = task_vars or {}
        result: dict[str, Any] = super().run(tmp, task_vars)
        given = self.validate_argument_spec(_SPEC)[1]
        host = ansible_internals.host_name(self, task_vars)
        variables = task_vars["hostvars"][host]
        address = variables.get("ansible_host", host)
        is_booting = variables.get("slipway_booting", True)
        is_brief = not is_booting and given["running_timeout"] is not None
        is_private = "slipway_private_ip" in variables and "slipway_public_ip" not in variables
        self._route = Route(
            address, variables.get("slipway_bastion_address"), is_private, "slipway_bastion_port" in variables
        )
        ssh_seconds = given["running_timeout" if is_brief else "timeout"]
        wait = Wait(host, self._route, ssh_seconds, given["timeout"], is_booting, given["cloud_init_error"] == "fail")
        outcome = wait.run(self._execute)
        if outcome.warning:
            Display().warning(outcome.warning)
        result |= {"changed": False, "reachable": outcome.reachable, "ready": not outcome.problem}
        if outcome.problem and given["required"]:
            return result | {"failed": True, "msg": outcome.problem}
        return result | {"problem": outcome.problem}

    def _execute(self, script: str, has_failed: bool) -> str:
        try:
            if has_failed and self._route.bastion and not self._shows_jump_errors:
                self._shows_jump_errors = True
                ansible_internals.show_jump_errors(self)
            return ansible_internals.run_on_host(self, f"sh -c {shlex.quote(script)}")
        except AnsibleConnectionFailure as error:
            raise NoConnection(str(error)) from None
        except ansible_internals.Unavailable as error:
            consequence = "Use ansible.builtin.wait_for_connection instead of this task."
            raise AnsibleActionFail(error.warning(consequence)) from None
