#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: route_cleanup
short_description: Remove the routes to a cluster's nodes from a router
version_added: 0.1.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - Removes the routes whose next hop lies in the cluster's ranges, IPv4 or IPv6, and leaves all others.
  - Uses Neutron's atomic call where the cloud has it, so that a route that someone adds meanwhile stays.
  - Only OpenStack has routers. Without a router, or with nothing to remove, nothing is written.
  - It does not ask whether the cluster is alive. A living one loses its pod network until the routes are back.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
options:
  router:
    description: The router. By default, each that leads to the cluster's subnets or servers.
    type: str
  cidrs:
    description:
      - The ranges of the next hops. By default the cluster's own subnets and, on a shared one, its servers' addresses.
      - With this and O(router), O(cluster) is not needed.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Remove the routes to a cluster's nodes
  slipway.cloud.route_cleanup:
    cluster: shop

- name: Remove what a long-gone cluster left on a shared router
  slipway.cloud.route_cleanup:
    router: shared
    cidrs: [10.6.0.0/24, "fd00:6::/64"]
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
  sample: [{action: update, kind: router, name: shared, id: 7c1f, reason: ...}]
deleted:
  description: The routes removed, each with C(name), C(destination), C(next_hop), C(reason) and its router's C(id).
  returned: success
  type: list
  elements: dict
kept:
  description: The other routes of those routers, in the same form.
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
from ..module_utils.teardown.routes import plan_route_cleanup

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
