# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: without_options
short_description: Leave some options out of one step of a plan
version_added: 0.2.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - Returns one of the C(steps) of M(slipway.cloud.cluster_plan) without the named options.
positional: names
options:
  _input:
    description: One step of the plan.
    type: dict
    required: true
  names:
    description: The options to leave out.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Create the network as planned
  slipway.cloud.network:
    step: "{{ planned.steps.network | slipway.cloud.without_options(['pod_cidrs']) }}"
"""

RETURN = r"""
_value:
  description: The other options.
  type: dict
"""

from collections.abc import Callable, Collection, Mapping
from typing import Any


def without_options(step: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in step.items() if name not in names}


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"without_options": without_options}
