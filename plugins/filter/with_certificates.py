# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: with_certificates
short_description: Add the cluster file's certificates and private keys to one step of a plan
version_added: 0.2.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - The C(steps) of M(slipway.cloud.cluster_plan) have no secrets. This filter returns the options for an entry of
    C(slipway_load_balancers), with the C(certificate) and the C(private_key) of each listener from the cluster file.
  - The result has secrets, so give it only to M(slipway.cloud.load_balancer), and do not loop over it.
positional: cluster_file
options:
  _input:
    description: The options of one load balancer in a step of the plan.
    type: dict
    required: true
  cluster_file:
    description: The cluster file from which the plan was made.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Update the load balancer as planned
  slipway.cloud.load_balancer:
    step: "{{ planned.steps.load_balancers['shop-ingress'] | slipway.cloud.with_certificates(file) }}"
"""

RETURN = r"""
_value:
  description: The options for M(slipway.cloud.load_balancer).
  type: dict
"""

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any

from ..module_utils.options.load_balancers import KEY
from ..module_utils.options.modules.load_balancer import ListenerSpec
from ..module_utils.options.values import is_empty

_SECRETS = [spec.name for spec in fields(ListenerSpec) if not spec.repr]


def with_certificates(step: Mapping[str, Any], cluster_file: Mapping[str, Any]) -> dict[str, Any]:
    entry = next(entry for entry in _items(cluster_file[KEY]) if str(entry["name"]).strip() == step["name"])
    listeners = [
        {**planned, **{name: given[name] for name in _SECRETS if not is_empty(given.get(name))}}
        for planned, given in zip(step["listeners"], _items(entry["listeners"]), strict=True)
    ]
    return {**step, "listeners": listeners}


def _items(value: Any) -> list[Any]:
    """Return the items of a list as the plan has read them: one mapping is a list, and empty items do not count."""
    return [item for item in (value if isinstance(value, list | tuple) else [value]) if not is_empty(item)]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"with_certificates": with_certificates}
