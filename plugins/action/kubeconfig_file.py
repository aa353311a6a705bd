# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleActionFail

from ..module_utils.installation.kubeconfig_file import write_kubeconfig
from ..module_utils.model.errors import CloudError
from ..plugin_utils.ansible_internals import ControlNodeAction, plain_data

_SPEC = {name: {"type": "str", "required": True} for name in ("path", "cluster", "endpoint", "admin_conf")}


class ActionModule(ControlNodeAction):
    """Writes the kubeconfig in Ansible's own process, so that its content reaches no command line and no log."""

    def run(self, tmp: None = None, task_vars: Mapping[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        given = plain_data(self.validate_argument_spec(_SPEC)[1])
        try:
            changed = write_kubeconfig(**given, key="kubeconfig_file", check_mode=self._task.check_mode)
        except CloudError as error:
            raise AnsibleActionFail(str(error)) from None
        return {"changed": changed, "path": os.path.abspath(os.path.expanduser(given["path"]))}
