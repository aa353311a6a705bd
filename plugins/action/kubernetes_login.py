# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils.installation.control_plane.login import working_kubeconfig
from ..module_utils.model.errors import CloudError
from ..plugin_utils.operations.local_action import LocalAction

_SPEC = {"cluster": {"type": "dict", "required": True}, "admin_conf": {"type": "str", "required": True}}


class ActionModule(LocalAction):
    """Works in Ansible's own process, so that the key reaches no command line and no log."""

    spec = _SPEC

    def work(self, given: dict[str, Any], task_vars: Mapping[str, Any]) -> dict[str, Any]:
        if not {"cluster", "api"} <= given["cluster"].keys():
            raise CloudError("cluster", "it is not from control_plane_info", "Give its result's cluster")
        name, api = given["cluster"]["cluster"], given["cluster"]["api"]
        try:
            return {"cluster": name, "kubeconfig": working_kubeconfig(given["admin_conf"], name, api), "problem": ""}
        except CloudError as error:
            return {"cluster": name, "kubeconfig": "", "problem": str(error)}
