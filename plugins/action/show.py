# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ansible.utils.display import Display

from ..module_utils.engine.progress import printable
from ..plugin_utils.ansible_internals import ControlNodeAction, colored, stdout_is_json

_SPEC = {"lines": {"type": "list", "elements": "str", "required": True}}
_COLOR_SETTINGS = {"+ ": "COLOR_DIFF_ADD", "~ ": "COLOR_CHANGED", "- ": "COLOR_DIFF_REMOVE", "! ": "COLOR_WARN"}


class ActionModule(ControlNodeAction):
    """Prints lines as plain text. It uses Display, because every stdout callback quotes what a task returns."""

    def run(self, tmp: None = None, task_vars: Mapping[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        lines = [printable(line) for line in self.validate_argument_spec(_SPEC)[1]["lines"]]
        if lines and not self._task.no_log:
            _print(lines)
        return {"changed": False, "lines": lines}


def _print(lines: Sequence[str]) -> None:
    """Print the lines to the screen in colour, and to the log file without colour.

    One call prints the whole text, so that the clusters of a fleet are not mixed.
    """
    Display().display("\n" + "\n".join(map(_with_color, lines)), screen_only=True, stderr=stdout_is_json())
    Display().display("\n".join(lines), log_only=True)


def _with_color(line: str) -> str:
    setting = _COLOR_SETTINGS.get(line[:2])
    return colored(line, setting) if setting else line
