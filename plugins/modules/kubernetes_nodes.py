#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: kubernetes_nodes
short_description: Set the labels and taints of Nodes, and wait until they are Ready
version_added: 0.2.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - This module runs on a control-plane server, as root, and uses the C(kubectl) that is installed there.
  - It removes the labels and taints that it set earlier and that are no longer listed. It remembers them in the Node's
    annotation C(slipway.cloud/managed). Other labels and taints, and Nodes that are not listed, stay as they are.
  - The exception is kubeadm's taint C(node-role.kubernetes.io/control-plane:NoSchedule). It is removed from a listed
    Node unless you list it, so that the control plane takes pods in a cluster without workers.
  - If a Node does not become Ready, the error has the kubelet's message and the pods on the Node that are not running.
  - A Node that still waits for a cloud's controller to initialise it does not count as Ready.
  - When the Nodes are Ready, it waits for the pod of O(pod_network) on each of them, and then for one Ready pod of
    CoreDNS. If that fails, the error has the end of the pod's log.
  - It does not wait for CoreDNS if the cluster has none. If the taints or labels of all listed Nodes keep CoreDNS away,
    it only warns.
  - The module is idempotent. In check mode it does not wait for any Node.
requirements:
  - Python 3.9 or later, and kubectl
attributes:
  check_mode:
    description: The module reports what it would change.
    support: full
  diff_mode:
    description: The module shows the labels and taints before and after the change.
    support: full
options:
  nodes:
    description: The Nodes to change and to wait for.
    type: list
    elements: dict
    required: true
    suboptions:
      name:
        description: The name of the Node.
        type: str
        required: true
      labels:
        description: The labels that the Node should have.
        type: dict
      absent_labels:
        description: The names of labels to remove, whoever has set them.
        type: list
        elements: str
      taints:
        description: The taints that the Node should have, each as V(key=value:Effect) or V(key:Effect).
        type: list
        elements: str
  wait:
    description:
      - Whether to wait until the Nodes are Ready. No Node becomes Ready without a pod network.
      - With V(false), the module waits only until the Nodes exist.
    type: bool
    default: true
  only_wait:
    description: Whether to leave the labels and the taints as they are.
    type: bool
    default: false
  pod_network:
    description: The pod network whose DaemonSet must have a Ready pod on each listed Node, if O(wait) is true.
    type: str
    choices: [flannel, cilium, none]
    default: none
  timeout:
    description: The number of seconds to wait.
    type: int
    default: 600
  kubeconfig:
    description: The path of the kubeconfig on the server.
    type: path
    default: /etc/kubernetes/admin.conf
"""

EXAMPLES = r"""
- name: Reserve a worker for pods that need a GPU
  slipway.cloud.kubernetes_nodes:
    nodes:
      - name: shop-gpu-1
        labels: {pool: gpu}
        taints: ["gpu=true:NoSchedule"]
"""

RETURN = r"""
lines:
  description: One line for each Node that the module changed, or that it would change in check mode.
  returned: always
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.on_server.nodes.settings import read_wanted
from ..module_utils.on_server.nodes.sync import NodesFailed, NodeSync, kubectl_of

SPEC = {
    "nodes": {
        "type": "list",
        "elements": "dict",
        "required": True,
        "options": {
            "name": {"type": "str", "required": True},
            "labels": {"type": "dict"},
            "absent_labels": {"type": "list", "elements": "str"},
            "taints": {"type": "list", "elements": "str"},
        },
    },
    "wait": {"type": "bool", "default": True},
    "only_wait": {"type": "bool", "default": False},
    "pod_network": {"type": "str", "choices": ["flannel", "cilium", "none"], "default": "none"},
    "timeout": {"type": "int", "default": 600},
    "kubeconfig": {"type": "path", "default": "/etc/kubernetes/admin.conf"},
}


def main() -> None:
    module = AnsibleModule(SPEC, supports_check_mode=True)
    wanted, problems = read_wanted(module.params["nodes"])
    kubectl = kubectl_of(module, problems)
    if problems:
        module.fail_json("\n".join(problems), lines=[])
    sync = NodeSync(kubectl, module.check_mode, module.params["only_wait"])
    try:
        sync.run(wanted, module.params["wait"], module.params["timeout"], module.params["pod_network"])
    except NodesFailed as error:
        module.fail_json(str(error), changed=bool(sync.lines), lines=sync.lines)
    for warning in sync.warnings:
        module.warn(warning)
    module.exit_json(changed=bool(sync.lines), lines=sync.lines, diff=sync.diff)


if __name__ == "__main__":
    main()
