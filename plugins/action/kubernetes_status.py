# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ..plugin_utils.operations.action import Operation, OperationAction, OperationPlan


class ActionModule(OperationAction):
    """Reports a cluster's health from what node_info has found on the hosts of the play."""

    def plan(self, operation: Operation) -> OperationPlan:
        lines = [
            operation.cloud["place"],
            *(f"  {member.name}: {member.state}" for member in operation.cluster.members),
        ]
        return OperationPlan([*lines, *operation.not_examined.values()], has_changes=False)
