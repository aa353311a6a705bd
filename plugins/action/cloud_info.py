# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils.audit.cloud_info.types import CloudInfoResult
from ..modules.cloud_info import SPEC, cloud_info
from ..plugin_utils.printing import is_read_by_a_person
from ..plugin_utils.report_action import ReportAction


class ActionModule(ReportAction):
    """Runs the module cloud_info, inside Ansible's worker process where that is possible."""

    spec, work = SPEC, staticmethod(cloud_info)

    def run(self, tmp: None = None, task_vars: Mapping[str, Any] | None = None) -> Any:
        result = super().run(tmp, task_vars)
        if result.get("failed") or not is_read_by_a_person():
            return result
        # Ansible would print thousands of lines of data after the tables.
        short = {key: value for key, value in result.items() if key not in CloudInfoResult.__annotations__}
        return {**short, "msg": "The tables are above. Add -v to see the data too."}
