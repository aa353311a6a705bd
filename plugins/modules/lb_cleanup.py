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
  - Deletes, side by side, the balancers of a cluster's Services and Ingresses and the controller's firewalls for them.
  - The cluster may have been built by any tool, and its API server may be gone. No server is ever deleted.
  - Evidence must be exact. A balancer that is shared, adopted or ambiguous is kept, with the reason.
  - A busy balancer does not hold up the others. At the timeout the task fails and names it.
  - With O(wait=false), call it again until RV(pending) is empty. The later calls release the addresses.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
  - slipway.cloud.controller
options:
  floating_ips:
    description:
      - What becomes of the addresses on the balancers that go. A released address cannot be recovered.
      - On DigitalOcean a balancer's address always goes with it.
    type: str
    default: keep
    choices:
      keep: Release none.
      release: Release those that the controller provably allocated.
      release_all: Release any, also a person's own.
  keep:
    description:
      - Ids, names or addresses to keep.
      - An entry that matches nothing in the account is an error if the task would delete anything.
    type: list
    elements: str
  force:
    description: Go ahead although the cluster's control plane, or a backend of one of its balancers, is running.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Remove what a kops cluster left, with the addresses that its controller allocated
  slipway.cloud.lb_cleanup:
    cluster: prod.k8s.local
    floating_ips: release

- name: Clean up after a controller that had the default name, without waiting in the task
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
  description: The cluster, the provider, the region and the project or account, as one line.
  returned: success
  type: str
  version_added: 0.2.0
plan:
  description: The changes that were made or, in check mode, would be. After a failure, those made until then.
  returned: always
  type: list
  elements: dict
  sample: [{action: delete, kind: load_balancer, name: kube_service_prod_default_web, id: 7c1f, reason: ...}]
deleted:
  description: The balancers that are gone, each with C(id), C(name) and C(reason).
  returned: success
  type: list
  elements: dict
kept:
  description: The balancers that concern the cluster but stay, each with C(id), C(name) and C(reason).
  returned: success
  type: list
  elements: dict
pending:
  description: The balancers that are to go but were not seen to, each with C(id), C(name) and C(reason).
  returned: success
  type: list
  elements: dict
floating_ips:
  description: The lists C(released) and C(kept), of entries with C(id), C(name), C(address) and C(reason).
  returned: success
  type: dict
firewalls:
  description: The lists C(deleted) and C(kept), of the controller's security groups and firewalls.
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
