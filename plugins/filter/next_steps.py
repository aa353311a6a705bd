# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: next_steps
short_description: Say what to type after a plan or a run
version_added: 0.2.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - After a plan, it says how to apply the plan.
  - After a provision, it says how to log in, to install Kubernetes, and to replace servers that are out of date.
    It also gives the DNS record to create if C(slipway_api) has a C(dns_name) but no C(dns_zone).
  - If a provision or a roll leaves the groups different from the cluster file, it says how to make them match.
  - After a teardown, it says what the cloud may still charge for.
  - A command repeats the files and the options of the running C(ansible-playbook) command. A sentence takes its place
    in AWX, and when the running command has a variable that could be a secret or an unusual option.
positional: host
options:
  _input:
    description: The result of M(slipway.cloud.cluster_plan), or the plan of an upgrade, a backup or a restore.
    type: dict
    required: true
  host:
    description: The inventory's name for the cluster. In a fleet, the commands are limited to it.
    type: str
    required: true
  outcome:
    description: The result of P(slipway.cloud.outcome#filter), if the plan has been applied.
    type: dict
  has_kubeconfig:
    description: Whether C(slipway_kubeconfig) is set. The plan does not show that, since it may be a secret.
    type: bool
    default: false
  has_more_changes:
    description: Whether the installation of Kubernetes has changes. They are not in the plan for the cloud.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Show the plan, and how to apply it
  slipway.cloud.show:
    lines: "{{ planned.lines + planned | slipway.cloud.next_steps(inventory_hostname) }}"
"""

RETURN = r"""
_value:
  description: Lines for people. The list is empty if there is nothing more to do.
  type: list
  elements: str
"""

from collections.abc import Callable
from typing import Any

from ..module_utils.engine.progress import printable
from ..module_utils.operations.goal import GOALS
from ..plugin_utils.command_line import current_command
from ..plugin_utils.next_steps import after_plan, after_provision, after_teardown, to_apply, to_match_file


def next_steps(
    planned: Any, host: str, outcome: Any = None, has_kubeconfig: bool = False, has_more_changes: bool = False
) -> list[str]:
    command = current_command(host, planned["cluster_file"])
    if planned["goal"] in GOALS:
        lines = to_apply(planned["goal"], planned["cluster_file"], command) if planned["has_changes"] else []
    elif outcome is None:
        lines = after_plan(planned, command, has_kubeconfig, has_more_changes)
    elif planned["goal"] == "provision":
        lines = after_provision(planned["cluster_file"], outcome, command, has_kubeconfig)
    elif planned["goal"] == "teardown":
        lines = after_teardown(outcome, command)
    else:
        lines = to_match_file(planned["cluster_file"], outcome, command, has_kubeconfig)
    return [printable(line) for line in lines]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"next_steps": next_steps}
