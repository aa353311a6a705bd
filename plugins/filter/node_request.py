# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: node_request
short_description: Build the request for the module node_configuration
version_added: 0.2.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - Joins one node's planned change with the cluster file's overrides, for M(slipway.cloud.node_configuration).
  - The overrides can hold secrets, so the plan lacks them. Do not print the result.
positional: kubernetes
options:
  _input:
    description:
      - An entry of C(reconfigure.nodes) in the result of M(slipway.cloud.kubernetes_plan).
      - The steps V(recover) and V(wait) need only its C(name).
    type: dict
    required: true
  kubernetes:
    description: The value of C(slipway_kubernetes).
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Find out what would restart
  slipway.cloud.node_configuration:
    step: check
    request: "{{ kubernetes_plan.reconfigure.nodes[0] | slipway.cloud.node_request(slipway_kubernetes) }}"
"""

RETURN = r"""
_value:
  description: The request, as JSON text.
  type: str
"""

import json
from collections.abc import Callable, Mapping
from typing import Any

from ..module_utils.installation.reconfigure import request
from ..module_utils.options.kubernetes import read_kubernetes
from ..plugin_utils.ansible_internals import plain_data


def node_request(node: Mapping[str, Any], kubernetes: Mapping[str, Any]) -> str:
    return json.dumps(request.node_request(plain_data(node), read_kubernetes(plain_data(kubernetes))), default=str)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"node_request": node_request}
