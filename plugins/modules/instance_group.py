#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: instance_group
short_description: Manage a cluster's groups of servers
version_added: 0.1.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - Creates, repairs and scales all the O(groups) side by side, with their key, public addresses and volumes.
  - A running server is replaced only when O(replace) names it. One that no longer matches its group is reported
    as out of date.
  - When a group shrinks, broken and out-of-date members go first and zones stay balanced. A member leaves the
    cluster's load balancers, is drained if there is a O(kubeconfig), and is shut down before it is deleted.
    Its volumes are kept for when the group grows.
  - The API's load balancer is never left without a running member.
  - Run M(slipway.cloud.network) and M(slipway.cloud.firewall) first.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
  - slipway.cloud.cluster_file.api
  - slipway.cloud.cluster_file.groups
options:
  state:
    description: V(absent) deletes the servers of the O(groups), of which only the names are needed.
    type: str
    choices: [present, absent]
    default: present
  network:
    description: An existing network that the cluster lives on. By default its own, or the one that its servers are on.
    type: str
  subnet:
    description: The subnet, where O(network) has several.
    type: str
  reset_omitted:
    description:
      - Treat O(groups) as a cluster file does, where a key that is left out goes back to its default.
      - Otherwise such a key leaves the members as they are.
    type: bool
    default: false
  prune:
    description: Delete the cluster's groups that are not in O(groups).
    type: bool
    default: false
  shrink_control_plane:
    description: Allow control-plane servers to be deleted. Remove them from etcd first.
    type: bool
    default: false
  ssh_public_key:
    description: The OpenSSH public key for new servers, or the path of its file.
    type: str
  ssh_user:
    description: The user to log in as, for groups that name none. It is only recorded, for the inventory.
    type: str
  pod_cidrs:
    description: OpenStack's allowed address pairs for new servers. M(slipway.cloud.firewall) keeps them up afterwards.
    type: list
    elements: str
  kubeconfig:
    description:
      - The cluster's kubeconfig, as a path, as several paths joined with a colon, or as its content.
        It needs the Python package C(kubernetes).
      - With it, a member's Node is drained before the server goes, and is deleted. It is read only when one goes.
      - Without it, a running member is deleted without a drain. The plan and a warning say so.
      - The module fails before it changes anything if the API server refuses the kubeconfig, if its user may not
        finish the drain, or if its Nodes are not this cluster's servers.
    type: raw
  kube_context:
    description: The context of O(kubeconfig) to use. By default its current one.
    type: str
    version_added: 0.2.0
  drain_timeout:
    description: Seconds for a Node's pods to go, 600 by default. After that the task fails, and the member stays.
    type: int
  delete:
    description:
      - Members to delete, by name or id. One that is gone already counts as deleted.
      - If its group is in O(groups) with a count, a new member makes up for it.
    type: list
    elements: str
  detach:
    description:
      - Members to take out of their group and the cluster's load balancers, by name or id.
      - They keep running, are not drained and no longer count. O(delete) and teardown still remove them.
    type: list
    elements: str
  replace:
    description:
      - Members to delete and make again with the same name and volumes, by name or id, on every run.
      - Their group must be in O(groups), with all that a new server is made from.
    type: list
    elements: str
  roll_step:
    description: One step of a batch from M(slipway.cloud.cluster_plan), for the C(roll) role. Nothing else is done.
    type: dict
  ready_timeout:
    description: Seconds that O(roll_step) waits for Nodes to be Ready, 600 by default.
    type: int
"""

EXAMPLES = r"""
- name: Three control-plane servers with a disk for etcd, and two workers
  slipway.cloud.instance_group:
    cluster: shop
    groups:
      - name: cp
        role: control_plane
        count: 3
        size: "{{ size }}"
        image: "{{ image }}"
        volumes:
          - {name: etcd-main, size_gb: 10}
      - {name: workers, count: 2, size: "{{ size }}", image: "{{ image }}"}

- name: Scale the workers down
  slipway.cloud.instance_group:
    cluster: shop
    groups:
      - {name: workers, count: 1}
    kubeconfig: ~/.kube/shop

- name: Set one worker aside to examine it
  slipway.cloud.instance_group:
    cluster: shop
    detach: [shop-workers-1]
"""

RETURN = r"""
place:
  description: The cluster, the provider, the region and the project or account, as one line.
  returned: success
  type: str
  version_added: 0.2.0
instance_groups:
  description: The O(groups) as they are afterwards. In check mode, what is not known yet is null.
  returned: success
  type: list
  elements: dict
  contains:
    name: {description: The group's name., type: str}
    role: {description: "C(control_plane), C(worker) or C(bastion).", type: str}
    target_size: {description: "The expected count, or else the number of members.", type: int}
    min_size: {description: "As expected, or else the target size.", type: int}
    max_size: {description: "As expected, or else the target size.", type: int}
    members:
      description: Its servers, by number.
      type: list
      elements: dict
      contains:
        id: {description: The cloud's id., type: str}
        name: {description: "The server's name, which is its host name.", type: str}
        status: {description: "C(active), C(busy), C(stopped), C(paused) or C(error).", type: str}
        role: {description: Its role., type: str}
        private_ip: {description: Its address on the cluster's network., type: str}
        public_ip: {description: "Its public address, if any.", type: str}
        zone: {description: "Its zone, where the cloud has zones.", type: str}
        ssh_user: {description: "The user to log in as, if one was given.", type: str}
        created: {description: When the cloud created the server., type: str, version_added: 0.2.0}
        up_to_date: {description: Whether it was made from what is expected and is not in error., type: bool}
        outdated_fields: {description: The keys in which it differs., type: list, elements: str}
        node: {description: Its Kubernetes Node., type: dict}
unmatched:
  description: The cluster's groups that are not in O(groups), in the same form.
  returned: success
  type: list
  elements: dict
plan:
  description: The changes that were made or, in check mode, would be. After a failure, those made until then.
  returned: always
  type: list
  elements: dict
  sample: [{action: create, kind: server, name: shop-cp-1, id: null, reason: control_plane}]
kept:
  description: What was left in place on purpose, each with C(kind), C(name), C(id) and C(reason).
  returned: success
  type: list
  elements: dict
"""

from ..module_utils.engine.plan import Action, Plan
from ..module_utils.model.resources import Server
from ..module_utils.options.modules.instance_group import InstanceGroupOptions
from ..module_utils.resources.instance_group.plan import (
    expected_groups,
    plan_absent_groups,
    plan_groups,
    plan_return_to_balancers,
)
from ..module_utils.results import group_results
from ..module_utils.results.types import InstanceGroupResult
from ..module_utils.roll.run_step import run_roll_step
from ..module_utils.run.ansible_module import CloudModule, run_module
from ..module_utils.run.kubeconfig import attach
from ..module_utils.run.missing_cluster import warn_if_no_cluster
from ..module_utils.run.module_run import ModuleRun

SPEC = {
    "state": {"type": "str", "default": "present", "choices": ["present", "absent"]},
    "groups": {"type": "list", "elements": "dict"},
    "network": {"type": "str"},
    "subnet": {"type": "str"},
    "reset_omitted": {"type": "bool", "default": False},
    "prune": {"type": "bool", "default": False},
    "shrink_control_plane": {"type": "bool", "default": False},
    "ssh_public_key": {"type": "str", "no_log": False},
    "ssh_user": {"type": "str"},
    "pod_cidrs": {"type": "list", "elements": "str"},
    "api": {"type": "dict"},
    "kubeconfig": {"type": "raw"},
    "kube_context": {"type": "str"},
    "drain_timeout": {"type": "int"},
    "delete": {"type": "list", "elements": "str"},
    "detach": {"type": "list", "elements": "str"},
    "replace": {"type": "list", "elements": "str"},
    "roll_step": {"type": "dict"},
    "ready_timeout": {"type": "int"},
}


def instance_group(run: ModuleRun) -> InstanceGroupResult:
    """Create, scale or delete the groups, or carry out one step of a roll."""
    want = run.options(InstanceGroupOptions)
    run.update_request(
        groups=want, is_roll=bool(want.roll_step), api_port=want.api.port, network=want.network, subnet=want.subnet
    )
    attach(run, want.kubeconfig, want.drain_timeout)
    if want.roll_step:
        run_roll_step(run, want, want.roll_step)
    elif want.state == "absent":
        plan = run.converge(lambda state: plan_absent_groups(state, want))
        if not plan.changes:
            warn_if_no_cluster(run, want.cluster)
    else:
        plan = run.converge(lambda state: plan_groups(state, want))
        if want.replace:
            _return_to_load_balancers(run, want, plan)
    specs, public_key = expected_groups(want) if want.state == "present" else ((), None)
    return run.ask(lambda state: group_results.instance_groups(state, want.cluster, specs, public_key))


def _return_to_load_balancers(run: ModuleRun, want: InstanceGroupOptions, applied: Plan) -> None:
    """Add the replaced servers to the cluster's load balancers again, now that the new servers exist."""
    created = [change.resource for change in applied.changes if change.action is Action.CREATE]
    names = {*want.replace, *(server.name for server in created if isinstance(server, Server))}
    if not run.check_mode:
        run.observer.invalidate()
    run.converge(lambda state: plan_return_to_balancers(state, want, names))


def main() -> None:
    run_module(CloudModule(SPEC), instance_group)


if __name__ == "__main__":
    main()
