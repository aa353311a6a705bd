#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: volume_cleanup
short_description: List, and on request delete, the disks of a cluster's PersistentVolumes
version_added: 0.1.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - Finds the disks that the cluster's CSI driver made. They are only listed unless O(delete_data_volumes=true).
  - A disk that is attached, or whose marks do not prove that it is this cluster's, is always kept. So are snapshots.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
options:
  delete_data_volumes:
    description: Whether to delete the disks of the cluster's PersistentVolumes. Their data cannot be recovered.
    type: bool
    default: false
  kubernetes_name:
    description: The name or id by which the CSI driver knows the cluster, if that is not O(cluster).
    type: str
  keep:
    description:
      - Ids or names to keep.
      - An entry that matches nothing in the account is an error if the task would delete anything.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: List the disks that a cluster left
  slipway.cloud.volume_cleanup:
    cluster: shop

- name: Delete them, with their data
  slipway.cloud.volume_cleanup:
    cluster: shop
    delete_data_volumes: true
"""

RETURN = r"""
place:
  description: The cluster, the provider, the region and the project or account, as one line.
  returned: success
  type: str
  version_added: 0.2.0
plan:
  description: The changes that were made or, in check mode, would be. After a failure, those made until then.
  returned: always
  type: list
  elements: dict
  sample: [{action: delete, kind: volume, name: pvc-5b1e, id: 7c1f, reason: ...}]
deleted:
  description: The disks that are gone, each with C(id), C(name) and C(reason).
  returned: success
  type: list
  elements: dict
kept:
  description: The disks that concern the cluster but stay, in the same form.
  returned: success
  type: list
  elements: dict
pending:
  description: With O(wait=false), the disks that are still being deleted, in the same form.
  returned: success
  type: list
  elements: dict
"""

from ..module_utils.options.modules.cleanup import VolumeCleanupOptions
from ..module_utils.results import cleanup_results
from ..module_utils.results.types import CleanupResult
from ..module_utils.run.ansible_module import CloudModule, run_module
from ..module_utils.run.missing_cluster import warn_if_no_cluster
from ..module_utils.run.module_run import FailedWithResult, ModuleRun
from ..module_utils.teardown.csi_volumes import plan_volume_cleanup

SPEC = {
    "delete_data_volumes": {"type": "bool", "default": False},
    "kubernetes_name": {"type": "str"},
    "keep": {"type": "list", "elements": "str"},
}


def volume_cleanup(run: ModuleRun) -> CleanupResult:
    """List the volumes that the cluster's CSI driver created, and delete them if the user asks for that."""
    want = run.options(VolumeCleanupOptions)
    run.update_request(keep=want.keep, kubernetes_name=want.kubernetes_name, is_removal=True)
    plan = run.ask(lambda state: plan_volume_cleanup(state, want))
    if not (plan.changes or plan.kept):
        warn_if_no_cluster(run, want.cluster, want.kubernetes_name)
    outcome = run.apply(plan)
    result = cleanup_results.volume_cleanup(plan, outcome)
    if outcome.failures:
        raise FailedWithResult(outcome.failures, result)
    return result


def main() -> None:
    run_module(CloudModule(SPEC), volume_cleanup)


if __name__ == "__main__":
    main()
