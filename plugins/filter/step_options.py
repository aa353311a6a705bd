# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: step_options
short_description: Turn one step of a plan into the defaults of its module
version_added: 0.2.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - Returns the options of one of the C(steps) of M(slipway.cloud.cluster_plan), for C(module_defaults).
  - Options that are null are left out, so that they do not override the defaults of the group C(slipway.cloud.all).
options:
  _input:
    description: One step of the plan.
    type: dict
    required: true
  without:
    description: More options to leave out.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Create the firewalls as planned
  slipway.cloud.firewall:
  module_defaults:
    slipway.cloud.firewall: "{{ planned.steps.firewall | slipway.cloud.step_options }}"
"""

RETURN = r"""
_value:
  description: The options.
  type: dict
"""

from collections.abc import Callable, Collection, Mapping
from typing import Any


def step_options(step: Mapping[str, Any], without: Collection[str] = ()) -> dict[str, Any]:
    return {name: value for name, value in step.items() if value is not None and name not in without}


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"step_options": step_options}
