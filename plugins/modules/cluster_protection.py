#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_protection
short_description: Protect a cluster against deletion
version_added: 0.2.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - A protected cluster cannot be torn down. Its groups cannot be deleted, and its control plane cannot be scaled down.
  - The protection is recorded in the cloud, as a firewall without rules. So it applies to every user of the account,
    whichever cluster file they use.
  - The module is idempotent. The role C(provision) calls it to apply C(slipway_protected).
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
options:
  protected:
    description: V(true) protects the cluster, and V(false) removes the protection.
    type: bool
    required: true
"""

EXAMPLES = r"""
- name: Protect a cluster
  slipway.cloud.cluster_protection:
    cluster: shop
    protected: true
"""

RETURN = r"""
place:
  description: One line that names the cluster, the provider, the region, and the project or account.
  returned: success
  type: str
protected:
  description: Whether the cluster is protected now.
  returned: success
  type: bool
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

from ..module_utils.model.errors import CloudError
from ..module_utils.options.modules.cluster_protection import ProtectionOptions
from ..module_utils.resources.cluster_protection import exists, plan_protection
from ..module_utils.results.types import ClusterProtectionResult
from ..module_utils.run.ansible_module import CloudModule, run_module
from ..module_utils.run.missing_cluster import other_clusters
from ..module_utils.run.module_run import ModuleRun

SPEC = {"protected": {"type": "bool", "required": True}}


def cluster_protection(run: ModuleRun) -> ClusterProtectionResult:
    """Create or delete the record that protects an existing cluster."""
    want = run.options(ProtectionOptions)
    if not run.ask(lambda state: exists(state, want.cluster)):
        raise CloudError(f"Cluster {want.cluster!r}", f"it does not exist on {run.place}", other_clusters(run))
    run.converge(lambda state: plan_protection(state, want))
    return {"protected": want.protected}


def main() -> None:
    run_module(CloudModule(SPEC), cluster_protection)


if __name__ == "__main__":
    main()
