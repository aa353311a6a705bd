# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: installation_report
short_description: Say how the installation of Kubernetes has ended
version_added: 0.2.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - Joins the result of M(slipway.cloud.kubernetes_plan) with those of the tasks after it.
positional: all_hosts, active_hosts, check_mode
options:
  _input:
    description: The result of M(slipway.cloud.kubernetes_plan).
    type: dict
    required: true
  all_hosts:
    description: The variable C(ansible_play_hosts_all).
    type: list
    elements: str
    required: true
  active_hosts:
    description: The variable C(ansible_play_hosts), which lacks the hosts that have failed.
    type: list
    elements: str
    required: true
  check_mode:
    description: Whether the run is in check mode.
    type: bool
    required: true
  kubeconfig:
    description: The result of M(slipway.cloud.kubeconfig_file), if it has run.
    type: dict
  nodes:
    description: The result of M(slipway.cloud.kubernetes_nodes), if it has run.
    type: dict
  addons:
    description: The result of M(slipway.cloud.kubernetes_addons), if it has run.
    type: dict
  checked:
    description: The result of P(slipway.cloud.checked_changes#filter), if running nodes have changes.
    type: dict
  reconfigured:
    description: Whether the change of running nodes has C(finished), and if not, the C(node) and its C(error).
    type: dict
"""

EXAMPLES = r"""
- name: Show how the installation has ended
  slipway.cloud.show:
    lines: >-
      {{ (kubernetes_plan | slipway.cloud.installation_report(
            ansible_play_hosts_all, ansible_play_hosts, ansible_check_mode)).lines }}
"""

RETURN = r"""
_value:
  description:
    - C(has_changes) says whether the installation changed anything, or would in check mode.
    - C(failed_hosts) lists the cluster's servers that have failed.
    - C(failure) is the message with which the run fails, or it is empty.
    - C(lines) has the plan in check mode. Otherwise it has the changes to Nodes and addons, and then the summary,
      unless a server has failed.
  type: dict
"""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from ..module_utils.installation.reconfigure.text import summary_lines


def installation_report(
    plan: Mapping[str, Any],
    all_hosts: Collection[str],
    active_hosts: Collection[str],
    check_mode: bool,
    kubeconfig: Mapping[str, Any] | None = None,
    nodes: Mapping[str, Any] | None = None,
    addons: Mapping[str, Any] | None = None,
    checked: Mapping[str, Any] | None = None,
    reconfigured: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    # In check mode, a server that the run would create is not a host of the play.
    existing = [host for host in plan["hosts"] if host in all_hosts or not check_mode]
    failed = [host for host in existing if host not in active_hosts]
    changes = [*(nodes or {}).get("lines", ()), *(addons or {}).get("plan", ())]
    changed_nodes = plan["reconfigure"]["nodes"]
    will_renew = check_mode and any("control_plane" in node["renewals"] for node in changed_nodes)
    if will_renew or (kubeconfig or {}).get("changed", plan["is_new"]):
        changes.append(f"+ write the kubeconfig {plan['kubeconfig']['file']}")
    has_changes = bool(plan["has_changes"] or changes or changed_nodes or plan["reconfigure"]["problem"])
    failure = _failure(plan, failed, reconfigured)
    if not check_mode:
        done = [*changes, ""] if changes and not plan["is_new"] else []  # a new cluster's plan has listed them
        lines = done if failure else [*done, *summary_lines(changed_nodes), *plan["summary"]]
    elif not existing:
        lines = []  # the plan for the cloud has already listed the installation
    else:
        planned = [*plan["lines"], *changes, *(checked or {}).get("lines", ())]
        lines = planned if has_changes else [f"{plan['lines'][0]} nothing to change."]
    return {"has_changes": has_changes, "failed_hosts": failed, "failure": failure, "lines": lines}


def _failure(plan: Mapping[str, Any], failed: list[str], reconfigured: Mapping[str, Any] | None) -> str:
    subject = f"Cluster {plan['cluster']['cluster']}"
    causes = [plan["reconfigure"]["problem"]]
    if failed:
        causes.append(
            f"{subject}: the run has failed on {', '.join(failed)}. "
            "The errors above name the step and the cause. Correct it, and run the playbook again."
        )
    if reconfigured and not reconfigured["finished"]:
        causes.append(
            f"{subject}: the run has stopped at {reconfigured['node']}, and has changed no later node. "
            f"Correct the cause or revert the cluster file, and run the playbook again.\n{reconfigured['error']}"
        )
    return "\n".join(filter(None, causes))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"installation_report": installation_report}
