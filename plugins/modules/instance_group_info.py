#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: instance_group_info
short_description: List a cluster's groups of servers
version_added: 0.1.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - This module finds the servers of O(cluster) by their marks, and compares them with the expected O(groups). It
    changes nothing.
  - An expected group needs only its C(name). A key that you leave out is not compared.
  - The module also reads clusters that kops built. Their servers do not record all that they were created from, so only
    C(size), C(image) and C(zones) are compared. If the tags of kops show that a server is out of date, its
    C(outdated_fields) contains C(kops).
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
  - slipway.cloud.cluster_file.groups
options:
  ssh_public_key:
    description: The OpenSSH public key that the servers are expected to have, or the path of a file that contains it.
    type: str
  kubeconfig:
    description:
      - The cluster's kubeconfig, as a path or as its content. This needs the Python package C(kubernetes).
      - With a kubeconfig, the module matches each server to its Node. It uses the provider id, or else the address or
        the name.
      - If the API server cannot be reached, the module warns and returns the servers without their Nodes.
    type: raw
  kube_context:
    description: The context of O(kubeconfig) to use. The default is its current context.
    type: str
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: List a cluster's groups
  slipway.cloud.instance_group_info:
    cluster: shop

- name: Find the workers that were created from another image
  slipway.cloud.instance_group_info:
    cluster: shop
    groups:
      - {name: workers, image: "{{ image }}"}

- name: Find the servers of a kops cluster that have no Node
  slipway.cloud.instance_group_info:
    cluster: shop.k8s.local
    kubeconfig: ~/.kube/config
"""

RETURN = r"""
place:
  description: One line that names the cluster, the provider, the region, and the project or account.
  returned: success
  type: str
  version_added: 0.2.0
instance_groups:
  description:
    - The expected O(groups), including those that have no server. Without O(groups), all groups of the cluster.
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
            - The server's Kubernetes Node, with C(name), C(ready), C(schedulable), C(version) and C(provider_id). It is
              null if the server has no Node, or if the Nodes were not read.
          type: dict
unmatched:
  description:
    - The cluster's groups that are not in O(groups). They have the same keys as RV(instance_groups).
    - Servers whose marks name no group are listed here too, in a group with an empty name.
  returned: success
  type: list
  elements: dict
members_without_node:
  description:
    - The C(id) and C(name) of each server that has no Node, except bastions. It is null if the Nodes were not read.
  returned: success
  type: list
  elements: dict
nodes_without_member:
  description:
    - The Nodes that belong to no server of the cluster, each with C(name), C(ready), C(schedulable), C(version) and
      C(provider_id). It is null if the Nodes were not read.
  returned: success
  type: list
  elements: dict
"""

from ..module_utils.cluster.nodes import match_cluster_nodes
from ..module_utils.kubernetes.model import Node
from ..module_utils.model.errors import Failures
from ..module_utils.options.groups import group_problems
from ..module_utils.options.modules.info import InstanceGroupInfoOptions
from ..module_utils.results import group_results
from ..module_utils.results.types import InstanceGroupInfoResult
from ..module_utils.run.ansible_module import CloudModule, run_module
from ..module_utils.run.kubeconfig import connect_or_warn
from ..module_utils.run.missing_cluster import warn_if_no_cluster
from ..module_utils.run.module_run import ModuleRun

SPEC = {
    "groups": {"type": "list", "elements": "dict"},
    "ssh_public_key": {"type": "str", "no_log": False},
    "kubeconfig": {"type": "raw"},
    "kube_context": {"type": "str"},
}


def instance_group_info(run: ModuleRun) -> InstanceGroupInfoResult:
    """List the cluster's groups and members. With a kubeconfig, also match each member to its Node."""
    want = run.options(InstanceGroupInfoOptions)
    if problems := list(group_problems(want.groups or ())):
        raise Failures(problems)
    members = run.ask(lambda state: group_results.any_members(state, want.cluster))
    groups = run.ask(
        lambda state: group_results.instance_groups(state, want.cluster, want.groups, want.ssh_public_key, members)
    )
    if not members:
        warn_if_no_cluster(run, want.cluster)
    if without_group := [f"{member.server.name} ({member.server.id})" for member in members if not member.group]:
        names = ", ".join(without_group)
        run.warn(f"The marks of {names} name no group, or more than one. See the key unmatched in the result.")
    run.warn(*run.ask(lambda state: group_results.copy_warnings(state, want.cluster)))

    matches = None
    if connect_or_warn(run, run.params["kubeconfig"], Node, otherwise="Nodes are left out."):
        # Detached members count here, because their Nodes belong to this cluster too.
        matches = run.ask(lambda state: match_cluster_nodes(state, [member.server for member in members]))
        if group_results.members_of(groups) and matches.unmatched and not matches.nodes:
            run.warn("No Node belongs to any of these servers. The kubeconfig may belong to another cluster.")
    return group_results.with_nodes(groups, matches)


def main() -> None:
    run_module(CloudModule(SPEC), instance_group_info)


if __name__ == "__main__":
    main()
