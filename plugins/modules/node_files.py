#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: node_files
short_description: Write the configuration files of a node with one SSH command
version_added: 0.2.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - This module runs on a server, as root. The role C(kubernetes_host) calls it.
  - It creates missing folders, replaces each file atomically, and restarts nothing. It is idempotent.
requirements:
  - Python 3.9 or later
attributes:
  check_mode:
    description: The module reports what it would change.
    support: full
  diff_mode:
    description: The module shows the changes of O(blocks), but never those of O(containerd_config).
    support: partial
options:
  containerd_config:
    description:
      - The whole text of C(/etc/containerd/config.toml), which gets the mode 0600.
      - It may hold passwords, so it is never shown or logged.
    type: str
  blocks:
    description:
      - Texts that go between the lines C(# BEGIN slipway.cloud) and C(# END slipway.cloud) of a file.
      - The rest of the file stays as it is. The file gets the mode 0644.
    type: list
    elements: dict
    default: []
    suboptions:
      path:
        description: The path of the file.
        type: str
        required: true
      text:
        description: The text of the block. An empty text removes the block.
        type: str
        required: true
"""

EXAMPLES = r"""
- name: Load a kernel module at every boot
  slipway.cloud.node_files:
    blocks:
      - path: /etc/modules-load.d/storage.conf
        text: nbd
"""

RETURN = r"""
paths:
  description: The files that the module changed, or that it would change in check mode.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.on_server.host_files import ensure_files
from ..module_utils.on_server.kubeadm.programs import reported_by

_TEXT = {"type": "str", "required": True}
SPEC: dict[str, dict[str, Any]] = {
    # As a suboption, a text of several lines would reach the server's journal in spite of no_log.
    "containerd_config": {"type": "str", "no_log": True},
    "blocks": {"type": "list", "elements": "dict", "default": [], "options": {"path": _TEXT, "text": _TEXT}},
}


def main() -> None:
    module = AnsibleModule(SPEC, supports_check_mode=True)
    config = module.params["containerd_config"]
    private_files = {"/etc/containerd/config.toml": config} if config else {}
    with reported_by(module):
        result = ensure_files(private_files, module.params["blocks"], module.check_mode)
    module.exit_json(**result)


if __name__ == "__main__":
    main()
