#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_teardown
short_description: Delete a cluster, and what Kubernetes created for it
version_added: 0.1.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - Deletes all that carries the cluster's marks, and the balancers, addresses, firewalls and routes of its controller.
  - Deletes each resource as soon as nothing depends on it, and looks again at the end. It always waits.
  - It releases the cluster's addresses unless told to keep them. A released address cannot be recovered.
  - When something foreign blocks a deletion, the rest still goes and the failure names the blocker.
  - Of a cluster that another tool built, it removes only what the controller left, and refuses while that looks alive.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
  - slipway.cloud.controller
options:
  confirm:
    description: The cluster's name again. Not needed in check mode.
    type: str
  state:
    description: How far to go.
    type: str
    default: absent
    choices:
      absent: Remove the cluster.
      stopped: Only power off its control plane, having first done what only its Services can justify.
  keep:
    description:
      - What to keep. Ids, names, addresses, V(group_volumes) and V(floating_ips).
      - An entry that matches nothing in the account is an error if the task would delete anything.
    type: list
    elements: str
  delete_data_volumes:
    description: Whether to delete the disks of the cluster's PersistentVolumes. Their data cannot be recovered.
    type: bool
    default: false
  require_services:
    description: Whether to fail before any write instead, if the control plane runs but O(kubeconfig) gets no answer.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Remove a cluster, but not its etcd disks
  slipway.cloud.cluster_teardown:
    cluster: shop
    confirm: shop
    keep: [group_volumes]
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
  sample: [{action: delete, kind: server, name: shop-cp-1, id: 7c1f, reason: it carries the cluster's mark}]
kept:
  description: What was left in place on purpose, each with C(kind), C(name), C(id) and C(reason).
  returned: success
  type: list
  elements: dict
"""

from ..module_utils.options.modules.cleanup import TeardownOptions
from ..module_utils.results.types import ClusterTeardownResult
from ..module_utils.run.ansible_module import CloudModule, run_module
from ..module_utils.run.module_run import ModuleRun
from ..module_utils.teardown.plan import check_confirmation
from ..module_utils.teardown.read_services import read_services_if_needed
from ..module_utils.teardown.run import delete_cluster, stop_control_plane

SPEC = {
    "confirm": {"type": "str"},
    "state": {"type": "str", "default": "absent", "choices": ["absent", "stopped"]},
    "keep": {"type": "list", "elements": "str"},
    "delete_data_volumes": {"type": "bool", "default": False},
    "kubernetes_name": {"type": "str"},
    "subnet": {"type": "str"},
    "kubeconfig": {"type": "raw"},
    "kube_context": {"type": "str"},
    "require_services": {"type": "bool", "default": False},
}


def cluster_teardown(run: ModuleRun) -> ClusterTeardownResult:
    """Delete the cluster, or only power off its control plane."""
    want = run.options(TeardownOptions)
    if not run.check_mode:
        check_confirmation(want)
    run.update_request(keep=want.keep, kubernetes_name=want.kubernetes_name, is_removal=True)
    service_info = read_services_if_needed(run, want, run.params["kubeconfig"])
    if want.state == "stopped":
        stop_control_plane(run, want, service_info)
    else:
        delete_cluster(run, want, service_info)
    return {}


def main() -> None:
    run_module(CloudModule(SPEC), cluster_teardown)


if __name__ == "__main__":
    main()
