#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: kubernetes_addons
short_description: Install the pod network, the cloud's controllers and your own addons
version_added: 0.2.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - Run it as root on one server of the control plane. It uses that server's C(helm) and C(kubectl), and that server
    downloads the charts and manifests. Local charts and manifests are read on the control node.
  - It installs the pod network, the cloud-controller-manager, the CSI driver and then your addons, in that order.
  - The module is idempotent, and supports check mode. It never removes an addon, and refuses another pod network.
  - The role C(kubernetes_addons) calls it.
options:
  kubernetes:
    description: The mapping C(slipway_kubernetes) of a cluster file. It is required.
    type: dict
  cluster:
    description:
      - Where the cluster is. It is required.
      - It has the keys C(cluster), C(api) and C(network) of C(provision_result), and also C(provider) and C(region).
    type: dict
  interface:
    description: The name of the servers' private interface. Flannel uses it only if O(cluster) has no C(network.cidr).
    type: str
  kubeconfig:
    description: The path of an administrator's kubeconfig on the server.
    type: path
    default: /etc/kubernetes/admin.conf
  timeout:
    description: How many seconds each wait may take, such as the wait for a chart's hook.
    type: int
    default: 600
  upgrade:
    description:
      - Whether the pod network, the cloud's controller and its CSI driver move to the versions that a new cluster would
        get. Otherwise they keep the version that runs.
      - A version in O(kubernetes) always wins. No addon goes back, and the pod network never skips a minor version.
    type: bool
    default: false
  installed:
    description:
      - The value C(addons) that M(slipway.cloud.kubernetes_info) has just returned. It saves one SSH command.
      - Without it, the module reads from the cluster what is installed.
    type: dict
  work:
    description: Do not set it. The module's action plugin uses it to send the plan to the server.
    type: str
"""

EXAMPLES = r"""
- name: Install flannel and a chart of your own
  become: true
  slipway.cloud.kubernetes_addons:
    kubernetes:
      version: "1.34.3"
      addons:
        - name: shop
          namespace: shop
          chart: charts/shop
    cluster:
      cluster: shop
      network:
        cidr: 10.0.0.0/20
"""

RETURN = r"""
plan:
  description: One line for each addon that the module applied, or that it would apply in check mode.
  returned: always
  type: list
  elements: str
  sample: ["+ install addon flannel v0.28.9"]
notices:
  description: Sentences about what the module leaves as it is, such as an addon that is no longer listed.
  returned: always
  type: list
  elements: str
"""

import json
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.on_server.addons.work import do_work

SPEC: dict[str, dict[str, Any]] = {
    "kubernetes": {"type": "dict", "no_log": True},
    "cluster": {"type": "dict"},
    "interface": {"type": "str"},
    "kubeconfig": {"type": "path", "default": "/etc/kubernetes/admin.conf"},
    "timeout": {"type": "int", "default": 600},
    "upgrade": {"type": "bool", "default": False},
    "installed": {"type": "dict"},
    "work": {"type": "str", "no_log": True},
}


def main() -> None:
    module = AnsibleModule(SPEC, supports_check_mode=True)
    work = json.loads(module.params["work"] or "null")
    result = do_work(work, module.params["kubeconfig"], module.params["timeout"], module.tmpdir)
    (module.fail_json if result.pop("failed", False) else module.exit_json)(**result)


if __name__ == "__main__":
    main()
