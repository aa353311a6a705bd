# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils.engine.progress import printable
from ..plugin_utils.ansible_internals import ControlNodeAction
from ..plugin_utils.printing import print_lines

_SPEC = {"lines": {"type": "list", "elements": "str", "required": True}}


class ActionModule(ControlNodeAction):
    """Prints lines as plain text."""

    def run(self, tmp: None = None, task_vars: Mapping[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        lines = [printable(line) for line in self.validate_argument_spec(_SPEC)[1]["lines"]]
        if lines and not self._task.no_log:
            print_lines(lines)
        return {"changed": False, "lines": lines}
