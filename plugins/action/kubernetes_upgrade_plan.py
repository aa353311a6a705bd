# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from contextlib import ExitStack

from ..module_utils.engine.runtime import Runtime, in_parallel
from ..module_utils.installation.addons.checks import addon_problems
from ..module_utils.installation.kubeadm.existence import refuse
from ..module_utils.installation.kubeconfig_file import kubeconfig_problem
from ..module_utils.installation.upgrade.plan import plan_upgrade
from ..module_utils.installation.upgrade.result import as_result, plan_lines
from ..module_utils.kubernetes import parse
from ..module_utils.kubernetes.client import KubernetesClient
from ..module_utils.kubernetes.drain import read_pods_on
from ..module_utils.model.errors import CloudError
from ..module_utils.options.saved_plan import DangerousChange
from ..plugin_utils.operations.action import Operation, OperationAction, OperationPlan

_API_SECONDS = 120


class ActionModule(OperationAction):
    """Plans an upgrade from what node_info has found on the hosts of the play, and from the cluster's Nodes."""

    def plan(self, operation: Operation) -> OperationPlan:
        cluster, file = operation.cluster, operation.file
        if not file.kubeconfig:
            raise CloudError(
                "slipway_kubeconfig", "it is missing", "Run the role slipway.cloud.kubernetes_access first"
            )
        # These would otherwise fail only after the last node.
        problems = [kubeconfig_problem(str(file.kubeconfig_file), cluster.name)]
        refuse(filter(None, [*problems, *addon_problems(cluster.spec, cluster.provider)]))
        with ExitStack() as cleanup:
            client = KubernetesClient(file.kubeconfig, file.kube_context, Runtime(_API_SECONDS, cleanup))
            nodes = {node.name: node for node in map(parse.node, client.items("/api/v1/nodes"))}
            joining = operation.cloud["joining"]
            upgrade = plan_upgrade(cluster, nodes, file.max_unavailable, operation.not_examined, joining)
            drained = [member.name for batch in upgrade.batches if batch.drains for member in batch.members]
            found = in_parallel(lambda name: [pod for pod in read_pods_on(client, name) if pod.is_evicted], drained)
        version, pods = cluster.spec.version, dict(zip(drained, found, strict=True))
        change = DangerousChange("upgrade", "kubernetes", cluster.name, id=version)
        return OperationPlan(
            [operation.cloud["place"], *plan_lines(upgrade, pods)],
            has_changes=bool(upgrade.batches),
            dangerous={change: f"upgrade Kubernetes to {version}"} if upgrade.members else {},
            warnings=upgrade.warnings,
            result=as_result(upgrade, pods, operation.cloud, file),
        )
