#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_teardown
short_description: Delete everything that carries a cluster's marks
version_added: 0.1.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - Deletes each resource as soon as nothing depends on it, and looks again at the end. It always waits.
  - When something foreign blocks a deletion, the rest still goes and the failure names the blocker.
extends_documentation_fragment:
  - slipway.cloud.common
options:
  confirm:
    description: The cluster's name again. Not needed in check mode.
    type: str
  keep:
    description: What to spare. Ids, addresses, V(group_volumes) and V(floating_ips).
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Remove a cluster, but not its etcd disks
  slipway.cloud.cluster_teardown:
    cluster: shop
    confirm: shop
    keep: [group_volumes]
"""

RETURN = r"""
plan:
  description: The changes that were made or, in check mode, would be. After a failure, those made until then.
  returned: always
  type: list
  elements: dict
  sample: [{action: create, kind: server, name: shop-cp-1, id: null, reason: it carries the cluster's mark}]
kept:
  description: What was left in place on purpose, each with C(kind), C(name), C(id) and C(reason).
  returned: success
  type: list
  elements: dict
"""

from ..module_utils.tasks.runner import CloudModule, run
from ..module_utils.tasks.teardown import cluster_teardown


def main() -> None:
    spec = {
        "confirm": {"type": "str"},
        "keep": {"type": "list", "elements": "str"},
    }
    run(CloudModule(spec), cluster_teardown)


if __name__ == "__main__":
    main()
