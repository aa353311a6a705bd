#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: control_plane_info
short_description: List the control-plane servers and bastions that a cluster has now
version_added: 0.2.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - This module reads the cloud and changes nothing. The role C(slipway.cloud.kubernetes_access) begins with it.
  - It does not check the cluster file. M(slipway.cloud.cluster_plan) does that.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
options:
  cluster_file:
    description: The C(slipway_) variables, as the P(slipway.cloud.cluster_file#lookup) lookup collects them.
    type: dict
"""

EXAMPLES = r"""
- name: List the control plane
  slipway.cloud.control_plane_info:
    cluster_file: "{{ lookup('slipway.cloud.cluster_file') }}"
"""

RETURN = r"""
place:
  description: One line that names the cluster, the provider, the region, and the project or account.
  returned: success
  type: str
cluster:
  description: The cluster without its workers, in the form that M(slipway.cloud.add_members) takes.
  returned: success
  type: dict
recorded:
  description: Whether the cloud records that Kubernetes is installed.
  returned: success
  type: bool
private_key_file:
  description: The value of C(private_key_file) in C(slipway_ssh), or null.
  returned: success
  type: str
etcd_folder:
  description: The folder in which etcd keeps its data.
  returned: success
  type: str
"""

from ..module_utils.installation.control_plane.servers import control_plane_servers
from ..module_utils.model.errors import Failures
from ..module_utils.results.types import ControlPlaneInfoResult
from ..module_utils.run.ansible_module import CloudModule, run_module
from ..module_utils.run.cluster_file import load_cluster_file
from ..module_utils.run.module_run import ModuleRun

SPEC = {"cluster_file": {"type": "dict"}}


def control_plane_info(run: ModuleRun) -> ControlPlaneInfoResult:
    """List the servers through which the control plane is reached."""
    file, problems = load_cluster_file(run, "provision")
    if not (file.cluster and file.provider):
        raise Failures(problems)
    return run.ask(lambda state: control_plane_servers(state, file))


def main() -> None:
    run_module(CloudModule(SPEC), control_plane_info)


if __name__ == "__main__":
    main()
