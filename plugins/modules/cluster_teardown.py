#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_teardown
short_description: Delete a cluster, and the cloud resources that Kubernetes created for it
version_added: 0.1.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - This module deletes every resource that carries the cluster's mark. It also deletes the load balancers, floating
    IPs, firewalls and routes that the cluster's cloud-controller-manager (CCM) created.
  - It deletes each resource as soon as nothing depends on it. At the end, it reads the cloud again to check that
    nothing is left. It always waits, also with O(wait=false).
  - It is idempotent. If a run fails or is interrupted, run it again.
  - It releases the cluster's floating IPs, unless O(keep) lists them. A released address cannot be recovered.
  - If a resource that does not belong to the cluster blocks a deletion, the module still deletes everything else. Then
    it fails and names that resource.
  - If another tool built the cluster, the module deletes only what the CCM left. It refuses to do that while the
    cluster appears to be running.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
  - slipway.cloud.controller
options:
  confirm:
    description: The name of the cluster again, to confirm the teardown. Check mode does not need it.
    type: str
  state:
    description: Whether to delete the cluster or only to stop it.
    type: str
    default: absent
    choices:
      absent: Delete the cluster.
      stopped: Only power off the control plane, after deleting the load balancers that only a running API server can
        identify.
  keep:
    description:
      - The resources to keep. Give their ids, names or addresses.
      - V(group_volumes) keeps the volumes of all groups, and V(floating_ips) keeps all floating IPs.
      - If an entry matches nothing in the account, and the task would delete something, the task fails. So a typing
        mistake does not delete what you wanted to keep.
    type: list
    elements: str
  delete_data_volumes:
    description: Whether to delete the volumes of the cluster's PersistentVolumes. Their data cannot be recovered.
    type: bool
    default: false
  require_services:
    description:
      - Whether to fail if the control plane is running but the API server of O(kubeconfig) does not answer. The module
        then fails before it changes anything. By default, it only warns.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Delete a cluster, but keep the volumes of its groups, such as those of etcd
  slipway.cloud.cluster_teardown:
    cluster: shop
    confirm: shop
    keep: [group_volumes]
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
kept:
  description: The resources that are kept on purpose. Each entry has C(kind), C(name), C(id) and C(reason).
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
    run.observer.skip_unreadable()  # the run warns of such a list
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
