# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: checked_changes
short_description: Say what will restart on which nodes
version_added: 0.2.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - Joins the planned changes of running nodes with what M(slipway.cloud.node_configuration) has found on each of them.
positional: checks
options:
  _input:
    description: The list C(reconfigure.nodes) in the result of M(slipway.cloud.kubernetes_plan).
    type: list
    elements: dict
    required: true
  checks:
    description: The result of the step V(check), by host.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Show what will restart
  slipway.cloud.show:
    lines: "{{ (kubernetes_plan.reconfigure.nodes | slipway.cloud.checked_changes(checks)).lines }}"
"""

RETURN = r"""
_value:
  description:
    - C(lines) has the plan, without any value of the overrides.
    - C(refusal) says why the change must not begin. It is empty if the change may begin.
  type: dict
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..module_utils.installation.reconfigure import text
from ..module_utils.installation.reconfigure.plan import NodeChange


def checked_changes(nodes: Sequence[NodeChange], checks: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    return {"lines": text.plan_lines(nodes, checks), "refusal": text.refusal(nodes, checks)}


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"checked_changes": checked_changes}
