#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: kubernetes_record
short_description: Record in the cloud that Kubernetes is installed on a cluster
version_added: 0.2.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - While the record exists, C(provision.yml) never starts a new Kubernetes cluster under this name. It only joins
    servers to the existing one, and stops if no control-plane server is left.
  - The record is a firewall without rules, so it is still there when every server is lost. A teardown deletes it.
  - The module is idempotent. C(provision.yml) calls it when the first control-plane server has started the cluster.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
options:
  state:
    description:
      - V(present) creates the record. The cluster must exist.
      - V(absent) deletes it. Use this only if the control plane is lost and you want a new, empty Kubernetes cluster.
        It is refused if the cluster is protected.
    type: str
    choices: [present, absent]
    default: present
"""

EXAMPLES = r"""
- name: Record that Kubernetes is installed, after your own playbook has run the role kubeadm
  slipway.cloud.kubernetes_record:
    cluster: shop

- name: Allow provision.yml to start a new, empty Kubernetes cluster
  slipway.cloud.kubernetes_record:
    cluster: shop
    state: absent
"""

RETURN = r"""
place:
  description: One line that names the cluster, the provider, the region, and the project or account.
  returned: success
  type: str
recorded:
  description: Whether the cloud now records that Kubernetes is installed.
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
from ..module_utils.options.modules.kubernetes_record import RecordOptions
from ..module_utils.resources.cluster_protection import exists
from ..module_utils.resources.kubernetes_record import plan_record
from ..module_utils.results.types import KubernetesRecordResult
from ..module_utils.run.ansible_module import CloudModule, run_module
from ..module_utils.run.missing_cluster import other_clusters
from ..module_utils.run.module_run import ModuleRun

SPEC = {"state": {"type": "str", "default": "present", "choices": ["present", "absent"]}}


def kubernetes_record(run: ModuleRun) -> KubernetesRecordResult:
    """Create or delete the record that Kubernetes is installed on a cluster."""
    want = run.options(RecordOptions)
    is_present = want.state == "present"
    if is_present and not run.ask(lambda state: exists(state, want.cluster)):
        raise CloudError(f"Cluster {want.cluster!r}", f"it does not exist on {run.place}", other_clusters(run))
    run.update_request(is_removal=not is_present)
    run.converge(lambda state: plan_record(state, want))
    return {"recorded": is_present}


def main() -> None:
    run_module(CloudModule(SPEC), kubernetes_record)


if __name__ == "__main__":
    main()
