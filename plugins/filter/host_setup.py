# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: host_setup
short_description: Compute what the role kubernetes_host puts on a server
version_added: 0.2.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - Checks the settings and the server's system, and returns the downloads, files and packages that the server needs.
  - A problem is returned instead of raised, so that the role can print the message without a template's context.
positional: host, server
options:
  _input:
    description: The mapping C(slipway_kubernetes).
    type: dict
    required: true
  host:
    description: The server's name, for messages.
    type: str
    required: true
  server:
    description: The lines of the form C(name=value) that the role's script C(look.sh) printed on the server.
    type: list
    elements: str
    required: true
  control_plane:
    description: Whether the server also needs kubectl and Helm.
    type: bool
    default: false
  mounts:
    description: The paths that must be mounted before containerd and the kubelet start.
    type: list
    elements: str
    default: []
  architecture:
    description: V(amd64) or V(arm64), instead of what the server reported.
    type: str
"""

EXAMPLES = r"""
- name: Decide what the server needs
  ansible.builtin.set_fact:
    setup: "{{ slipway_kubernetes | slipway.cloud.host_setup(inventory_hostname, look.stdout_lines) }}"
"""

RETURN = r"""
_value:
  description: Either the one key C(problem) with a message, or the values for the role's tasks.
  type: dict
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..module_utils.installation.host.setup import plan_host
from ..module_utils.model.errors import CloudError
from ..module_utils.options.kubernetes import read_kubernetes


def host_setup(
    kubernetes: Mapping[str, Any],
    host: str,
    server: Sequence[str],
    control_plane: bool = False,
    mounts: Sequence[str] = (),
    architecture: str | None = None,
) -> Mapping[str, Any]:
    found = dict(line.split("=", 1) for line in server if "=" in line)
    if architecture:
        found["machine"] = architecture
    try:
        return plan_host(read_kubernetes(kubernetes), host, found, control_plane, list(mounts))
    except CloudError as error:
        return {"problem": str(error)}


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"host_setup": host_setup}
