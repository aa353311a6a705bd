# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ..module_utils.installation.kubeadm.configuration import has_own_etcd
from ..module_utils.installation.kubeadm.existence import serving_member
from ..module_utils.model.errors import CloudError, some
from ..module_utils.operations.backup.storage import PASSWORD_KEY, BackupFile
from ..module_utils.operations.backup.summary import Backup
from ..plugin_utils.operations.action import Operation, OperationAction, OperationPlan

_SHORT_PASSWORD = 12


class ActionModule(OperationAction):
    """Chooses the server that takes the snapshot, and checks that the backup file may be written."""

    def plan(self, operation: Operation) -> OperationPlan:
        cluster, target = operation.cluster, BackupFile.named_in(operation.file)
        if not has_own_etcd(cluster.spec):
            cause = "its etcd does not run on the control-plane servers"
            raise CloudError(f"Cluster {cluster.name}", cause, "Use the backup tools of that etcd")
        try:
            server = serving_member(cluster)
        except CloudError as error:
            reasons = [operation.not_examined.get(m.name, "") for m in cluster.members if m.is_control_plane]
            raise CloudError("No backup was written", " ".join(filter(None, [*reasons, str(error)]))) from None
        if not (server and server.info):
            raise CloudError(f"Cluster {cluster.name}", "Kubernetes is not installed on it", "Run provision.yml first")
        if alarms := server.info["etcd"] and server.info["etcd"]["alarms"]:
            # The alarm is part of the snapshot, so the restored etcd would refuse every write of kubeadm.
            cause = f"etcd has raised the alarm {some(alarms)}, and a backup with an alarm cannot be restored"
            remedy = "Correct its cause, run etcdctl alarm disarm, and run the playbook again"
            raise CloudError(f"Cluster {cluster.name}", cause, remedy)
        lines = [
            f"Back up cluster {cluster.name}:",
            f"+ take a snapshot of etcd on {server.name}, and write it with the cluster's keys to {target.path}",
        ]
        if replaced := target.replaced_backup(cluster.name, cluster.provider, server.info["ca_checksum"]):
            lines.append(f"- replace the backup of {Backup.of(target.path, replaced).time} in that file")
        warning = f"{PASSWORD_KEY} has fewer than {_SHORT_PASSWORD} characters. Whoever gets the file could guess it."
        warnings = [warning] if len(target.password) < _SHORT_PASSWORD else []
        return OperationPlan(lines, has_changes=True, warnings=warnings, result={"server": server.host})
