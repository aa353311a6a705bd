#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: node_configuration
short_description: Apply changed settings to a running node, and renew its certificates
version_added: 0.2.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - This module runs as root on a node of a running cluster. Run it on one node at a time.
  - It restarts only what gets new files, and only while the control plane is healthy. It returns when the node works
    again. If the node does not, the module puts the earlier files back and fails.
  - The work goes on if the SSH connection is lost. Its errors are in C(/var/log/slipway-configuration.log).
requirements:
  - Python 3.9 or later, and kubeadm 1.31 or later
attributes:
  check_mode:
    description: The step V(check) only reads. The other steps do nothing in check mode.
    support: full
  diff_mode:
    description: The module shows no diff, because the settings can hold secrets.
    support: none
options:
  step:
    description: What to do.
    type: str
    required: true
    choices:
      check: Validate the settings, and return what would restart.
      begin: Keep copies of containerd's files, before the role C(slipway.cloud.kubernetes_host) changes them.
      apply: Test containerd if V(begin) has run, apply the other settings, and renew the certificates.
      undo: Put the kept files back.
      sign: On a control-plane server, return a client certificate for the kubelet of the node in O(request).
      store: Give the kubelet O(kubelet_certificate), and restart it.
      recover: Undo an interrupted change, and renew a control-plane server's expired certificates.
      wait: Wait up to five minutes for the node's own API server, if it has one.
  request:
    description: The result of P(slipway.cloud.node_request#filter). It can hold secrets, so it is not logged.
    type: json
    required: true
  kubelet_certificate:
    description: The value of RV(kubelet_certificate), for the step V(store).
    type: str
"""

EXAMPLES = r"""
- name: Apply the change
  slipway.cloud.node_configuration:
    step: apply
    request: "{{ kubernetes_plan.reconfigure.nodes[0] | slipway.cloud.node_request(slipway_kubernetes) }}"
"""

RETURN = r"""
restarts:
  description: What the change restarts, such as V(kube-apiserver).
  returned: for the step V(check)
  type: list
  elements: str
kubelet_certificate:
  description: The certificate and its private key. Set C(no_log) on the task.
  returned: for the step V(sign)
  type: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.on_server.kubeadm.programs import ServerError, reported_by, without_secrets
from ..module_utils.on_server.reconfigure import renewal, steps
from ..module_utils.on_server.reconfigure.request import Request

SPEC = {
    "step": {
        "type": "str",
        "required": True,
        "choices": ["check", "begin", "apply", "undo", "sign", "store", "recover", "wait"],
    },
    "request": {"type": "json", "required": True, "no_log": True},
    "kubelet_certificate": {"type": "str", "no_log": True},
}


def run(module: AnsibleModule, request: Request) -> dict[str, Any]:
    step = module.params["step"]
    if step == "check":
        return {"changed": False, "restarts": steps.check(request)}
    result: dict[str, Any] = {"changed": step not in ("sign", "wait")}
    if module.check_mode:
        return result
    if step == "sign":
        result["kubelet_certificate"] = renewal.sign_for_kubelet(request)
    elif step == "store":
        steps.replace_kubelet_certificate(request, module.params["kubelet_certificate"])
    elif step == "wait":
        steps.wait_for_api_server()
    else:
        {"begin": steps.begin, "apply": steps.apply, "undo": steps.undo, "recover": steps.recover}[step](request)
    return result


def main() -> None:
    module = AnsibleModule(SPEC, required_if=[("step", "store", ["kubelet_certificate"])], supports_check_mode=True)
    with reported_by(module):
        request = Request.read(module.params["request"])
        try:
            result = run(module, request)
        except ServerError as error:
            raise ServerError(without_secrets(str(error), request.secrets)) from None
    module.exit_json(**result)


if __name__ == "__main__":
    main()
