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
  - This module creates, repairs and scales all the O(groups) in parallel, with their SSH key, floating IPs and volumes.
    A member is a server that belongs to a group.
  - Run M(slipway.cloud.network) and M(slipway.cloud.firewall) first.
  - The module is idempotent, except for O(replace). It replaces a running server only if O(replace) names it. If a
    server no longer matches its group, the module reports it as out of date.
  - When a group is scaled down, broken and out-of-date members are deleted first, and the zones stay balanced.
  - Before a member is deleted, it is removed from the cluster's load balancers, its Node is drained if you give
    O(kubeconfig), and it is shut down. Its volumes are kept, and are used again when the group grows.
  - A new member becomes a backend of each load balancer of the cluster whose C(targets) have its group or its role.
  - The module never leaves the API's load balancer without a running member.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
  - slipway.cloud.cluster_file.api
  - slipway.cloud.cluster_file.groups
options:
  state:
    description:
      - V(present) creates, repairs and scales the O(groups).
      - V(absent) deletes the servers of the O(groups). Each group then needs only its name.
    type: str
    choices: [present, absent]
    default: present
  network:
    description:
      - The name or id of an existing network that the cluster uses. The default is the cluster's own network, or else
        the network that its servers are on.
    type: str
  subnet:
    description: The name or id of the subnet to use, if O(network) has several.
    type: str
  external:
    description:
      - The external network for new floating IPs, if the subnet's router belongs to another project. It is required
        if there are several external networks. OpenStack only.
    type: str
    version_added: 0.2.0
  direct:
    description:
      - Whether the servers are attached directly to a provider network. A server's fixed address is then its public
        address, and it gets no floating IP. OpenStack only.
      - The default is V(true) if the cluster already has such a server and O(reset_omitted) is V(false).
    type: bool
    version_added: 0.2.0
  reset_omitted:
    description:
      - Whether a key that is left out of a group goes back to its default, as it does in a cluster file.
      - If this is V(false), a key that is left out changes nothing.
    type: bool
    default: false
  prune:
    description: Whether to delete the cluster's groups that are not in O(groups).
    type: bool
    default: false
  shrink_control_plane:
    description: Whether the module may delete control-plane servers. Remove them from etcd first.
    type: bool
    default: false
  etcd_handled:
    description:
      - Whether the caller takes control-plane servers out of etcd before this task, and joins new ones after it. The
        module then neither checks etcd's quorum nor warns about it. C(provision.yml) sets this if it does so.
    type: bool
    default: false
    version_added: 0.2.0
  ssh_public_key:
    description: The OpenSSH public key for new servers, or the path of a file that contains it.
    type: str
  ssh_user:
    description:
      - The user to log in as, for the groups that do not name one. The module only records it for the inventory, and
        does not create the user.
    type: str
  pod_cidrs:
    description:
      - The ranges of the pods. On OpenStack, they become the allowed address pairs of new servers.
        M(slipway.cloud.firewall) updates them on existing servers.
    type: list
    elements: str
  kubeconfig:
    description:
      - The cluster's kubeconfig. Give a path, several paths joined with colons, or the content. This needs the Python
        package C(kubernetes).
      - With a kubeconfig, the module drains and deletes a member's Node before it deletes the server. It reads the
        kubeconfig only when it deletes a server.
      - Without a kubeconfig, a running member is deleted without a drain. The plan and a warning say so.
      - The module fails before it changes anything if the API server refuses the kubeconfig, if its user is not allowed
        to finish the drain, or if its Nodes are not this cluster's servers.
    type: raw
  kube_context:
    description: The context of O(kubeconfig) to use. The default is its current context.
    type: str
    version_added: 0.2.0
  drain_timeout:
    description:
      - The number of seconds to wait until a Node's pods are evicted. The default is 600. After that time the task
        fails, and the server is not deleted.
    type: int
  delete:
    description:
      - The names or ids of members to delete. It is not an error if a member is already gone.
      - If the member's group is in O(groups) and has a C(count), the module creates a new member in its place.
    type: list
    elements: str
  detach:
    description:
      - The names or ids of members to remove from their group and from the cluster's load balancers.
      - They keep running and are not drained. They no longer count towards the size of the group. O(delete) and
        teardown still delete them.
    type: list
    elements: str
  replace:
    description:
      - The names or ids of members to delete and create again, with the same name and the same volumes.
      - This is not idempotent. The members are replaced every time that the task runs.
      - Their group must be in O(groups), with all the keys that a new server needs.
    type: list
    elements: str
  roll_step:
    description:
      - One step of a rolling replacement, as M(slipway.cloud.cluster_plan) returns it. The module then does only this
        step. This option is for the role C(roll).
    type: dict
  ready_timeout:
    description: The number of seconds that O(roll_step) waits for Nodes to be Ready. The default is 600.
    type: int
"""

EXAMPLES = r"""
- name: Create three control-plane servers, each with a volume for etcd, and two workers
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

- name: Scale the workers down, and drain the Node before its server is deleted
  slipway.cloud.instance_group:
    cluster: shop
    groups:
      - {name: workers, count: 1}
    kubeconfig: ~/.kube/shop

- name: Remove one worker from its group, and leave it running to examine it
  slipway.cloud.instance_group:
    cluster: shop
    detach: [shop-workers-1]
"""

RETURN = r"""
place:
  description: One line that names the cluster, the provider, the region, and the project or account.
  returned: success
  type: str
  version_added: 0.2.0
instance_groups:
  description: The O(groups) as they are after the task. In check mode, a value that is not known yet is null.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The name of the group.
      type: str
    role:
      description: The role is C(control_plane), C(worker) or C(bastion).
      type: str
    target_size:
      description:
        - The group's C(count) if you gave one, or else the number of its members within C(min_size) and C(max_size).
      type: int
    min_size:
      description: The group's C(min_size) if you gave one, or else the target size.
      type: int
    max_size:
      description: The group's C(max_size) if you gave one, or else the target size.
      type: int
    members:
      description: The servers of the group, sorted by their number.
      type: list
      elements: dict
      contains:
        id:
          description: The id of the server.
          type: str
        name:
          description: The name of the server, which is also its host name.
          type: str
        status:
          description: The status is C(active), C(busy), C(stopped), C(paused) or C(error).
          type: str
        role:
          description: The role of the server.
          type: str
        private_ip:
          description: The server's address on the cluster's network.
          type: str
        public_ip:
          description: The server's public address, or null if it has none.
          type: str
        zone:
          description: The server's zone, on a cloud that has zones.
          type: str
        ssh_user:
          description: The user to log in as, if one was given.
          type: str
        created:
          description: The time at which the cloud created the server.
          type: str
          version_added: 0.2.0
        provider_id:
          description: The provider id that the cloud-controller-manager expects on the server's Node.
          type: str
          version_added: 0.2.0
        image_user:
          description: On OpenStack, the default user of the image that the server was created from, if it is known.
          type: str
          version_added: 0.2.0
        volumes:
          description:
            - The group's volumes that are attached to the server, each with C(name), C(id) and C(device).
            - C(device) is the volume's path in C(/dev/disk/by-id) on the server. On OpenStack it is the path on the
              virtio bus, which is the default.
          type: list
          elements: dict
          version_added: 0.2.0
        up_to_date:
          description: Whether the server matches its group and is not in an error state.
          type: bool
        outdated_fields:
          description: The keys of the group that the server does not match.
          type: list
          elements: str
        node:
          description:
            - This is always null here. M(slipway.cloud.instance_group_info) returns each member's Kubernetes Node.
          type: dict
floating_ips:
  description:
    - The floating IPs that follow the cluster's groups and members. Each has the keys that
      M(slipway.cloud.floating_ip) returns. These are C(id), C(name), C(address), C(attached_to), C(server),
      C(group) and C(fixed_address).
  returned: success
  type: list
  elements: dict
  version_added: 0.2.0
unmatched:
  description: The cluster's groups that are not in O(groups). They have the same keys as RV(instance_groups).
  returned: success
  type: list
  elements: dict
plan:
  description:
    - The changes that the module made, or that it would make in check mode. After a failure, the changes that it made
      until then.
    - Each entry has C(action), C(kind), C(name), C(id) and C(reason). The action is C(create), C(update) or C(delete).
      The id is null if it is not known yet.
    - An entry also has C(internal), set to true, if the change touches only this collection's own marks and tags.
  returned: always
  type: list
  elements: dict
kept:
  description: The resources that are kept on purpose. Each entry has C(kind), C(name), C(id) and C(reason).
  returned: success
  type: list
  elements: dict
"""

from ..module_utils.engine.http_client import ApiError
from ..module_utils.engine.plan import Action, Plan
from ..module_utils.model.resources import Server
from ..module_utils.options.modules.instance_group import InstanceGroupOptions
from ..module_utils.resources.instance_group.plan import (
    expected_groups,
    plan_absent_groups,
    plan_backends,
    plan_groups,
    plan_return_to_balancers,
)
from ..module_utils.resources.load_balancer.backends import other_balancers
from ..module_utils.results import floating_ip_results, group_results
from ..module_utils.results.types import ChangedGroupsResult
from ..module_utils.roll.run_step import run_roll_step
from ..module_utils.run.ansible_module import CloudModule, run_module
from ..module_utils.run.kubeconfig import connect_kubernetes
from ..module_utils.run.missing_cluster import warn_if_no_cluster
from ..module_utils.run.module_run import ModuleRun

SPEC = {
    "state": {"type": "str", "default": "present", "choices": ["present", "absent"]},
    "groups": {"type": "list", "elements": "dict"},
    "network": {"type": "str"},
    "subnet": {"type": "str"},
    "external": {"type": "str"},
    "direct": {"type": "bool"},
    "reset_omitted": {"type": "bool", "default": False},
    "prune": {"type": "bool", "default": False},
    "shrink_control_plane": {"type": "bool", "default": False},
    "etcd_handled": {"type": "bool", "default": False},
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


def instance_group(run: ModuleRun) -> ChangedGroupsResult:
    """Create, scale or delete the groups, or carry out one step of a roll."""
    want = run.options(InstanceGroupOptions)
    run.update_request(
        groups=want, is_roll=bool(want.roll_step), api_port=want.api.port, network=want.network, subnet=want.subnet
    )
    connect_kubernetes(run, want.kubeconfig, want.drain_timeout)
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
        _add_to_load_balancers(run, want, plan)
    specs, public_key = expected_groups(want) if want.state == "present" else ((), None)
    return {
        **run.ask(lambda state: group_results.instance_groups(state, want.cluster, specs, public_key)),
        "floating_ips": run.ask(lambda state: floating_ip_results.of_cluster(state, want.cluster)),
    }


def _return_to_load_balancers(run: ModuleRun, want: InstanceGroupOptions, applied: Plan) -> None:
    """Add the replaced servers to the cluster's load balancers again, now that the new servers exist."""
    created = [change.resource for change in applied.changes if change.action is Action.CREATE]
    names = {*want.replace, *(server.name for server in created if isinstance(server, Server))}
    if not run.check_mode:
        run.observer.invalidate()
    run.converge(lambda state: plan_return_to_balancers(state, want, names))


def _add_to_load_balancers(run: ModuleRun, want: InstanceGroupOptions, applied: Plan) -> None:
    """Add the members to the load balancers that follow their groups."""
    try:
        if not run.ask(lambda state: other_balancers(state, want.cluster)):
            return
    except ApiError as error:
        if error.status != 403:
            raise
        return  # credentials that may not list load balancers are enough to scale a cluster that has none
    if applied.changes and not run.check_mode:
        run.observer.invalidate()
    run.converge(lambda state: plan_backends(state, want, applied))


def main() -> None:
    run_module(CloudModule(SPEC), instance_group)


if __name__ == "__main__":
    main()
