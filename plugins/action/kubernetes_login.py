# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils.installation.control_plane.login import working_kubeconfig
from ..module_utils.model.errors import CloudError
from ..plugin_utils.ansible_internals import ControlNodeAction, plain_data

_SPEC = {"cluster": {"type": "dict", "required": True}, "admin_conf": {"type": "str", "required": True}}


class ActionModule(ControlNodeAction):
    """Works in Ansible's own process, so that the key reaches no command line and no log."""

    def run(self, tmp: None = None, task_vars: Mapping[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        given = plain_data(self.validate_argument_spec(_SPEC)[1])
        if not {"cluster", "api"} <= given["cluster"].keys():
            return {"failed": True, "msg": "cluster: it is not from control_plane_info. Give its result's cluster."}
        name, api = given["cluster"]["cluster"], given["cluster"]["api"]
        result = {"changed": False, "cluster": name, "kubeconfig": "", "problem": ""}
        try:
            return result | {"kubeconfig": working_kubeconfig(given["admin_conf"], name, api)}
        except CloudError as error:
            return result | {"problem": str(error)}
