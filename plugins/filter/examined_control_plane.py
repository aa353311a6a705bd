# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: examined_control_plane
short_description: Join what node_info has found on the control-plane servers
version_added: 0.2.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - The role C(slipway.cloud.kubernetes_access) makes its variable C(kubernetes_access_result) with this filter.
positional: results, hostvars
options:
  _input:
    description: The result of M(slipway.cloud.control_plane_info).
    type: dict
    required: true
  results:
    description: The results of a loop of M(slipway.cloud.node_info) over the servers' hosts.
    type: list
    elements: dict
    required: true
  hostvars:
    description: The variable C(hostvars).
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Choose a server that serves the cluster
  ansible.builtin.set_fact:
    control_plane: "{{ listed | slipway.cloud.examined_control_plane(examined.results, hostvars) }}"
"""

RETURN = r"""
_value:
  description: The README of the role C(kubernetes_access) describes the keys.
  type: dict
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..module_utils.installation.control_plane.examination import ControlPlane, examined
from ..plugin_utils.operations.hosts import examined_in_loop


def examined_control_plane(
    listed: Mapping[str, Any], results: Sequence[Mapping[str, Any]], hostvars: Mapping[str, Any]
) -> ControlPlane:
    return examined(listed["cluster"]["cluster"], listed["recorded"], examined_in_loop(results, hostvars))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"examined_control_plane": examined_control_plane}
