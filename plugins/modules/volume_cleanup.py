#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: volume_cleanup
short_description: List or delete the volumes of a cluster's PersistentVolumes
version_added: 0.1.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - This module finds the volumes that the cluster's CSI driver created for PersistentVolumes. By default it only lists
    them, in RV(kept). With O(delete_data_volumes=true), it deletes them.
  - It always keeps a volume that is attached, and a volume whose tags do not prove that it belongs to this cluster. It
    never deletes a snapshot.
  - The module is idempotent. If no such volume is left, it changes nothing.
  - If a deletion fails, the failed task still returns the lists of what was deleted and kept.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
options:
  delete_data_volumes:
    description: Whether to delete the volumes of the cluster's PersistentVolumes. Their data cannot be recovered.
    type: bool
    default: false
  kubernetes_name:
    description: The name or id by which the CSI driver knows the cluster. The default is O(cluster).
    type: str
  keep:
    description:
      - The volumes to keep. Give their ids or names.
      - If an entry matches nothing in the account, and the task would delete something, the task fails. So a typing
        mistake does not delete what you wanted to keep.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: List the volumes that a cluster left
  slipway.cloud.volume_cleanup:
    cluster: shop

- name: Delete those volumes and their data
  slipway.cloud.volume_cleanup:
    cluster: shop
    delete_data_volumes: true
"""

RETURN = r"""
place:
  description: One line that names the cluster, the provider, the region, and the project or account.
  returned: success
  type: str
  version_added: 0.2.0
plan:
  description:
    - The changes that the module made, or that it would make in check mode. After a failure, the changes that it made
      until then.
    - Each entry has C(action), C(kind), C(name), C(id) and C(reason). The action is C(create), C(update) or C(delete).
      The id is null if it is not known yet.
    - An entry also has C(internal), set to true, if the change touches only this collection's own marks and tags.
  returned: always
  type: list
  elements: dict
deleted:
  description: The volumes that were deleted. Each entry has C(kind), C(name), C(id) and C(reason).
  returned: success
  type: list
  elements: dict
kept:
  description:
    - The volumes that are related to the cluster but were kept. Each entry has C(kind), C(name), C(id) and C(reason).
  returned: success
  type: list
  elements: dict
pending:
  description:
    - The volumes that are still being deleted, with O(wait=false). Each entry has C(kind), C(name), C(id) and
      C(reason).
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
