# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: artifact
short_description: Prepare a role's result for set_stats
version_added: 0.1.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - AWX stores what M(ansible.builtin.set_stats) publishes, and gives it to later jobs as extra variables.
  - So this keeps only keys that hold no secret, and puts a space into whatever would open a template.
  - The C(saved_plan) of a plan is published as JSON text, which C(slipway_approved_plan) accepts.
positional: action, host
options:
  _input:
    description: A role's result, or that of M(slipway.cloud.cluster_plan).
    type: dict
    required: true
  action:
    description: What was done, such as C(provision).
    type: str
    required: true
  host:
    description: The inventory's name for the cluster. For C(localhost) the cluster's own name is used.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Publish the cluster
  ansible.builtin.set_stats:
    data: "{{ provision_result | slipway.cloud.artifact('provision', inventory_hostname) }}"
"""

RETURN = r"""
_value:
  description: One key, C(report_<action>) or for a plan C(report_<action>_plan), with the result under the host's name.
  type: dict
"""

import json
from collections.abc import Callable, Mapping
from typing import Any

from ..module_utils.options.jinja import TEMPLATE_OPENING

_PLAN_KEYS = ("place", "plan", "kept", "lines", "monthly_cost")
_RUN_KEYS = (
    *("cluster", "provider", "summary", "api", "load_balancers", "floating_ips"),
    *("network", "instance_groups", "unmatched"),
)
_AUDIT_KEYS = ("clusters", "leftovers", "unattributed", "leftover_cost")
_OPERATION_KEYS = ("upgrade", "backup", "restore", "status")


def artifact(result: Mapping[str, Any], action: str, host: str) -> dict[str, Any]:
    if file := result.get("cluster_file"):
        action += "_plan"
        report = {"cluster": file["slipway_cluster"], "provider": file["slipway_provider"]}
        report |= {key: result[key] for key in _PLAN_KEYS if key in result}
        if result.get("saved_plan"):
            report["saved_plan"] = _as_text(result["saved_plan"])
    else:
        report = {
            key: result[key] for key in (*_RUN_KEYS, *_PLAN_KEYS, *_AUDIT_KEYS, *_OPERATION_KEYS) if key in result
        }
    name = report.get("cluster", "account") if host == "localhost" else host
    return {f"report_{action}": _escape_jinja({name: report})}


def _as_text(saved_plan: Mapping[str, Any]) -> str:
    """Return the saved plan as JSON text that Ansible cannot take for a template.

    Inside a mapping, an id such as "123" would reach the next job as a number, and a name could gain a space.
    """
    return TEMPLATE_OPENING.sub(r"\\u007b", json.dumps(saved_plan))


def _escape_jinja(value: Any) -> Any:
    """Put a space into everything that would open a template.

    Artifacts are stored as JSON, which does not record that a text came from the cloud and must not be trusted.
    """
    if isinstance(value, Mapping):
        return {_escape_jinja(key): _escape_jinja(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_escape_jinja(item) for item in value]
    return TEMPLATE_OPENING.sub(r"\g<0> ", value) if isinstance(value, str) else value


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"artifact": artifact}
