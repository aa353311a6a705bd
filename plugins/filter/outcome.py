# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: outcome
short_description: Join the results of a role's tasks into one result
version_added: 0.1.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - Joins the result of M(slipway.cloud.cluster_plan) with those of the tasks after it, without asking the cloud again.
positional: results
options:
  _input:
    description: The result of M(slipway.cloud.cluster_plan).
    type: dict
    required: true
  results:
    description: The results of the later tasks, in order. Skipped ones are ignored.
    type: list
    elements: dict
    required: true
"""

EXAMPLES = r"""
- name: Show the summary
  slipway.cloud.show:
    lines: "{{ (planned | slipway.cloud.outcome([servers, balancer])).summary }}"
"""

RETURN = r"""
_value:
  description:
    - The keys C(cluster), C(provider), C(place) and C(kept).
    - C(plan) lists the changes that were made, and C(summary) has lines for people.
    - Except after a teardown, also C(api), C(load_balancers), C(floating_ips), C(network), C(instance_groups) and
      C(unmatched).
  type: dict
"""

from collections.abc import Callable
from typing import Any

from ..plugin_utils.outcome import outcome


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"outcome": outcome}
