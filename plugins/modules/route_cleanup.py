#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: route_cleanup
short_description: Delete the routes to a cluster's nodes from a router
version_added: 0.1.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - The cloud-controller-manager (CCM) can add a route to the router for the pods of each node. This module deletes the
    IPv4 and IPv6 routes whose next hop is in the cluster's ranges. It keeps all other routes.
  - It does not check whether the cluster is running. A running cluster loses its pod network until the routes are added
    again.
  - If the cloud has Neutron's atomic call for removing routes, the module uses it. A route that someone adds at the
    same time is then not lost.
  - Only OpenStack has routers. The module is idempotent. If there is no router or no such route, it changes nothing.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
options:
  router:
    description:
      - The name or id of the router. The default is every router that connects to the cluster's subnets or servers.
    type: str
  cidrs:
    description:
      - The ranges that contain the next hops of the routes to delete.
      - The default is the cluster's own subnets. On a shared subnet, it is the addresses of the cluster's servers.
      - If you give both this option and O(router), you do not need O(cluster).
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Delete the routes to a cluster's nodes
  slipway.cloud.route_cleanup:
    cluster: shop

- name: Delete the routes that a deleted cluster left on a shared router
  slipway.cloud.route_cleanup:
    router: shared
    cidrs: [10.6.0.0/24, "fd00:6::/64"]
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
  description:
    - The routes that were deleted. Each entry has C(name), C(destination), C(next_hop), C(reason) and the C(id) of its
      router.
  returned: success
  type: list
  elements: dict
kept:
  description: The other routes of the same routers. They have the same keys as RV(deleted).
  returned: success
  type: list
  elements: dict
"""

from ..module_utils.options.modules.cleanup import RouteCleanupOptions
from ..module_utils.results import cleanup_results
from ..module_utils.results.types import RouteCleanupResult
from ..module_utils.run.ansible_module import CloudModule, run_module
from ..module_utils.run.missing_cluster import warn_if_no_cluster
from ..module_utils.run.module_run import FailedWithResult, ModuleRun
from ..module_utils.teardown.network.routes import plan_route_cleanup

SPEC = {
    "router": {"type": "str"},
    "cidrs": {"type": "list", "elements": "str"},
}


def route_cleanup(run: ModuleRun) -> RouteCleanupResult:
    """Delete the routes whose next hop is in the cluster's ranges."""
    want = run.options(RouteCleanupOptions)
    plan = run.ask(lambda state: plan_route_cleanup(state, want))
    if want.cluster and not (plan.routers or plan.errors):
        warn_if_no_cluster(run, want.cluster)
    outcome = run.apply(plan)
    result = cleanup_results.route_cleanup(plan.routers, outcome)
    if outcome.failures:
        raise FailedWithResult(outcome.failures, result)
    return result


def main() -> None:
    run_module(CloudModule(SPEC), route_cleanup)


if __name__ == "__main__":
    main()
