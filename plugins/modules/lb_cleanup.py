#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: lb_cleanup
short_description: Delete the load balancers that Kubernetes created for one cluster
version_added: 0.1.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - This module deletes the load balancers that the cloud-controller-manager (CCM) or an ingress controller created for
    a cluster's Services and Ingresses. It also deletes the firewalls that were created for them. It never deletes a
    server.
  - Any tool may have built the cluster, and its API server does not have to be running.
  - A load balancer is deleted only if it is certain that it belongs to this cluster. If it is shared, was adopted, or
    could belong to another cluster, the module keeps it and gives the reason.
  - The load balancers are deleted in parallel, so a busy one does not delay the others. If it is still busy at the
    O(timeout), the task fails and names it.
  - The module is idempotent. With O(wait=false), call it again until RV(pending) is empty. The later calls release the
    floating IPs.
  - If a deletion fails, the failed task still returns the lists of what was deleted and kept.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
  - slipway.cloud.controller
options:
  floating_ips:
    description:
      - What to do with the floating IPs of the deleted load balancers. A released address cannot be recovered.
      - On DigitalOcean, the address of a load balancer is always deleted with it.
    type: str
    default: keep
    choices:
      keep: Keep all floating IPs.
      release: Release a floating IP only if it is certain that the CCM allocated it.
      release_all: Release all of them, including those that a person allocated.
  keep:
    description:
      - The resources to keep. Give their ids, names or addresses.
      - If an entry matches nothing in the account, and the task would delete something, the task fails. So a typing
        mistake does not delete what you wanted to keep.
    type: list
    elements: str
  force:
    description:
      - Whether to delete the load balancers even if the cluster's control plane is running, or a backend of one of its
        load balancers is running.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Delete the load balancers that a kops cluster left, and the floating IPs that its CCM allocated
  slipway.cloud.lb_cleanup:
    cluster: prod.k8s.local
    floating_ips: release

- name: Clean up after a CCM that used the default cluster name, and retry instead of waiting in the task
  slipway.cloud.lb_cleanup:
    cluster: kubernetes
    subnet: prod-nodes
    wait: false
  register: cleanup
  until: cleanup.pending == []
  retries: 60
  delay: 5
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
  description: The load balancers that were deleted. Each entry has C(kind), C(name), C(id) and C(reason).
  returned: success
  type: list
  elements: dict
kept:
  description:
    - The load balancers that are related to the cluster but were kept. Each entry has C(kind), C(name), C(id) and
      C(reason).
  returned: success
  type: list
  elements: dict
pending:
  description:
    - The load balancers whose deletion has not finished or has not started yet. Each entry has C(kind), C(name), C(id)
      and C(reason).
  returned: success
  type: list
  elements: dict
floating_ips:
  description:
    - The floating IPs of the load balancers, in the two lists C(released) and C(kept). Each entry has C(kind), C(name),
      C(id), C(address) and C(reason).
  returned: success
  type: dict
firewalls:
  description:
    - The firewalls or security groups that the CCM created, in the two lists C(deleted) and C(kept). Each entry has
      C(kind), C(name), C(id) and C(reason).
  returned: success
  type: dict
"""

from ..module_utils.options.modules.cleanup import LbCleanupOptions
from ..module_utils.results import cleanup_results
from ..module_utils.results.types import LbCleanupResult
from ..module_utils.run.ansible_module import CloudModule, run_module
from ..module_utils.run.missing_cluster import warn_if_no_cluster
from ..module_utils.run.module_run import FailedWithResult, ModuleRun
from ..module_utils.teardown.ccm_resources import plan_lb_cleanup
from ..module_utils.teardown.cleanup import apply_lb_cleanup
from ..module_utils.teardown.read_services import read_services

SPEC = {
    "kubernetes_name": {"type": "str"},
    "subnet": {"type": "str"},
    "floating_ips": {"type": "str", "default": "keep", "choices": ["keep", "release", "release_all"]},
    "keep": {"type": "list", "elements": "str"},
    "force": {"type": "bool", "default": False},
    "kubeconfig": {"type": "raw"},
    "kube_context": {"type": "str"},
}


def lb_cleanup(run: ModuleRun) -> LbCleanupResult:
    """Delete the load balancers that the cluster's CCM created, with their firewalls and floating IPs."""
    want = run.options(LbCleanupOptions)
    run.update_request(keep=want.keep, is_removal=True)
    service_info = read_services(run, want, run.params["kubeconfig"])
    plan = run.ask(lambda state: plan_lb_cleanup(state, want, service_info))
    if not (plan.changes or plan.errors):
        warn_if_no_cluster(run, want.cluster, want.kubernetes_name)
    outcome = apply_lb_cleanup(run, plan)
    result = cleanup_results.lb_cleanup(plan, outcome)
    if outcome.failures:
        raise FailedWithResult(outcome.failures, result)
    return result


def main() -> None:
    run_module(CloudModule(SPEC), lb_cleanup)


if __name__ == "__main__":
    main()
