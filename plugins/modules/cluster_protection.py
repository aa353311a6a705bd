#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_protection
short_description: Record in the cloud whether a cluster is protected
version_added: 0.2.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - A protected cluster cannot be torn down. Its groups cannot be deleted, and its control plane cannot shrink.
  - The record is a firewall without rules, so it holds against any cluster file and for every user of the account.
  - The role C(provision) calls this module for C(slipway_protected).
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
options:
  protected:
    description: Whether the cluster is to be protected.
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
  description: The cluster, the provider, the region and the project or account, as one line.
  returned: success
  type: str
plan:
  description: The changes that were made or, in check mode, would be.
  returned: always
  type: list
  elements: dict
kept:
  description: Always empty. It is here because every module that writes returns it.
  returned: success
  type: list
  elements: dict
protected:
  description: Whether the cluster is protected now.
  returned: success
  type: bool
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
