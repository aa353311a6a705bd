#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: instance_group_info
short_description: Read a cluster's groups of servers
version_added: 0.1.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - Finds the members of O(cluster) by their marks, and compares them with the expected O(groups).
  - Only a group's C(name) is needed. A key that is left out is not compared.
  - It also reads clusters that kops built. Their servers have no fingerprints, so only C(size), C(image) and C(zones)
    are compared, and C(kops) stands for a member that kops' own marks show to be behind.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
  - slipway.cloud.cluster_file.groups
options:
  ssh_public_key:
    description: The OpenSSH public key that the members are expected to have, or the path of its file.
    type: str
  kubeconfig:
    description:
      - A path, or the content. Each member is then joined to its Node by provider id, else by address or name.
      - An API server that cannot be reached is a warning. It needs the Python package C(kubernetes).
    type: raw
  kube_context:
    description: The context of O(kubeconfig) to use. By default its current one.
    type: str
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: List a cluster's groups
  slipway.cloud.instance_group_info:
    cluster: shop

- name: See which workers were made from another image
  slipway.cloud.instance_group_info:
    cluster: shop
    groups:
      - {name: workers, image: "{{ image }}"}

- name: Find the members of a kops cluster that never joined
  slipway.cloud.instance_group_info:
    cluster: shop.k8s.local
    kubeconfig: ~/.kube/config
"""

RETURN = r"""
place:
  description: The cluster, the provider, the region and the project or account, as one line.
  returned: success
  type: str
  version_added: 0.2.0
instance_groups:
  description: The expected O(groups), also those without a member, or all the cluster's groups when none are given.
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
        node:
          description: Its Node, with C(name), C(ready), C(schedulable), C(version) and C(provider_id), or null.
          type: dict
unmatched:
  description:
    - The cluster's groups that are not in O(groups), in the same form.
    - Servers whose marks name no group are here too, in a group with an empty name.
  returned: success
  type: list
  elements: dict
members_without_node:
  description: The C(id) and C(name) of each, bastions aside. Null when the Nodes were not read.
  returned: success
  type: list
  elements: dict
nodes_without_member:
  description: The Nodes of no server of the cluster. Null when the Nodes were not read.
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
from ..module_utils.run.kubeconfig import attach_if_reachable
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
        run.warn(f"The marks of {', '.join(without_group)} do not name one group. See unmatched.")
    run.warn(*run.ask(lambda state: group_results.copy_warnings(state, want.cluster)))

    matches = None
    if attach_if_reachable(run, run.params["kubeconfig"], Node, otherwise="Nodes are left out."):
        # Detached members count here, because their Nodes belong to this cluster too.
        matches = run.ask(lambda state: match_cluster_nodes(state, [member.server for member in members]))
        if group_results.members_of(groups) and matches.unmatched and not matches.nodes:
            run.warn("No Node belongs to any of these servers. The kubeconfig may be another cluster's.")
    return group_results.with_nodes(groups, matches)


def main() -> None:
    run_module(CloudModule(SPEC), instance_group_info)


if __name__ == "__main__":
    main()
