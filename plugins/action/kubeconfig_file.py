# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from ..module_utils.installation.kubeconfig_file import write_kubeconfig
from ..plugin_utils.operations.local_action import LocalAction

_SPEC = {name: {"type": "str", "required": True} for name in ("path", "cluster", "endpoint", "admin_conf")}


class ActionModule(LocalAction):
    """Writes the kubeconfig in Ansible's own process, so that its content reaches no command line and no log."""

    spec = _SPEC

    def work(self, given: dict[str, Any], task_vars: Mapping[str, Any]) -> dict[str, Any]:
        changed = write_kubeconfig(**given, key="kubeconfig_file", check_mode=self._task.check_mode)
        return {"changed": changed, "path": os.path.abspath(os.path.expanduser(given["path"]))}
