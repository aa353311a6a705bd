# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

from ..module_utils.model.errors import CloudError
from ..module_utils.operations.backup import restore_result
from ..module_utils.operations.backup.restore_plan import plan_restore
from ..module_utils.operations.backup.summary import Backup
from ..module_utils.options.saved_plan import REPLACE, DangerousChange
from ..plugin_utils.operations.action import Operation, OperationAction, OperationPlan


class ActionModule(OperationAction):
    """Plans a restore from what node_info has found on the hosts of the play."""

    spec: ClassVar[Mapping[str, Any]] = {**OperationAction.spec, "backup": {"type": "dict", "required": True}}

    def plan(self, operation: Operation) -> OperationPlan:
        cloud: Mapping[str, Any] = operation.cloud
        try:
            backup = Backup(**operation.options["backup"])
        except TypeError:
            raise CloudError("backup", "it is not what the module backup_file returns", "Give its key backup") from None
        restore = plan_restore(operation.cluster, backup)
        replacement = DangerousChange(REPLACE, "etcd_data", operation.cluster.name, backup.id)
        return OperationPlan(
            [*(cloud["lines"] if cloud["plan"] else [cloud["place"]]), "", *restore_result.plan_lines(restore)],
            has_changes=True,
            dangerous={replacement: f"replace etcd's data with the backup of {backup.time}"},
            warnings=list(restore_result.warnings(restore)),
            result=restore_result.tasks(restore),
        )
