# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations


class ModuleDocFragment:
    """The options that have the same form as a key of the cluster file."""

    DOCUMENTATION = r"""
options: {}
"""

    API = r"""
options:
  api:
    description:
      - The cluster's Kubernetes API endpoint. It has the same form as C(slipway_api) in the cluster file. The keys of
        C(slipway_api) that are not listed here are accepted too.
    type: dict
    suboptions:
      port:
        description: The port of the API server. The default is 6443.
        type: int
      allowed_cidrs:
        description: The ranges that may connect to the API. By default, everyone may connect.
        type: list
        elements: str
      public:
        description: Whether the API has a public address. The default is V(true).
        type: bool
      load_balancer:
        description: Whether the API is behind a load balancer. If not, the only control-plane server is the endpoint.
        type: bool
      driver:
        description:
          - The Octavia provider on OpenStack. With V(ovn), the servers' firewall filters the clients instead of the
            load balancer.
        type: str
"""

    GROUPS = r"""
options:
  groups:
    description: The groups of servers. They have the same form as C(slipway_groups) in the cluster file.
    type: list
    elements: dict
    suboptions:
      name:
        description: The name of the group.
        type: str
        required: true
      role:
        description: The role of the servers is V(control_plane), V(worker) or V(bastion). The default is V(worker).
        type: str
      count:
        description: The number of servers. The default for a new group is 1.
        type: int
      min_size:
        description: The lowest number of servers that the group may have.
        type: int
      max_size:
        description: The highest number of servers that the group may have.
        type: int
      max_surge:
        description: How many extra servers C(roll.yml) may create at a time. Give a number or a percentage.
        type: str
      max_unavailable:
        description: How many servers a roll or an upgrade may take out at a time. Give a number or a percentage.
        type: str
      size:
        description: The OpenStack flavor, the DigitalOcean droplet size or the Scaleway instance type.
        type: str
      image:
        description: The name, slug, label or id of the image.
        type: str
      zones:
        description: The availability zones over which the servers are spread.
        type: list
        elements: str
      public_ip:
        description:
          - Whether each server has a public address. The default is V(false) on OpenStack, and V(true) on the other
            clouds.
        type: bool
      root_volume_gb:
        description: The size in GB of a block volume to boot from. DigitalOcean does not support this.
        type: int
      root_volume_type:
        description: On OpenStack, the volume type of the block volume to boot from. It needs C(root_volume_gb).
        type: str
        version_added: 0.2.0
      allow_size_without_disk:
        description:
          - On OpenStack, set it to V(true) if your cloud boots a flavor with a disk of 0 GB without C(root_volume_gb).
          - By default Nova allows that only to administrators, so the plan refuses it for other users.
        type: bool
        version_added: 0.2.0
      config_drive:
        description:
          - On OpenStack, whether new servers get their key and user data from a config drive.
          - By default they do so only on a subnet without DHCP.
        type: bool
        version_added: 0.2.0
      volumes:
        description:
          - The block volumes that each server gets. They are kept when the server is deleted. They can grow, but they
            cannot shrink.
        type: list
        elements: dict
        suboptions:
          name:
            description: A name that tells this volume from the server's other volumes.
            type: str
            required: true
          size_gb:
            description: The size of the volume in GB.
            type: int
            required: true
          type:
            description: The volume type, on OpenStack and Scaleway. It cannot change for a volume that exists.
            type: str
            version_added: 0.2.0
          mount:
            description: The folder at which C(provision.yml) mounts the volume. This module only checks it.
            type: str
            version_added: 0.2.0
      rules:
        description: Extra inbound traffic that the firewall allows to these servers.
        type: list
        elements: dict
        suboptions:
          protocol:
            description: The protocol is V(tcp), V(udp) or V(icmp). The default is V(tcp).
            type: str
          ports:
            description: The ports to allow. An entry can be a range, such as V(8000-8100).
            type: list
            elements: str
          cidrs:
            description:
              - The ranges that the traffic may come from.
              - A rule needs at least one of C(cidrs), C(groups) and C(load_balancers).
            type: list
            elements: str
          groups:
            description: The names of the cluster's groups whose servers the traffic may come from.
            type: list
            elements: str
            version_added: 0.2.0
          load_balancers:
            description:
              - The names of the cluster's load balancers that the traffic may come from.
              - On OpenStack, this allows the whole subnet, because a load balancer can use any address of it.
            type: list
            elements: str
            version_added: 0.2.0
      trust_members:
        description:
          - Whether the group shares all traffic with the cluster's other servers. The default is V(true).
          - With V(false), its servers accept only SSH and what the group's C(rules) allow, and they reach the other
            servers only where those groups' C(rules) name this group. A bastion still reaches port 22 of every server.
          - The control plane cannot have V(false), and Scaleway does not support it.
          - Only the module M(slipway.cloud.firewall) changes it. If it is left out there, a group keeps its setting.
        type: bool
        version_added: 0.2.0
      tags:
        description: The tags to set on the servers. Tags that someone else has set are kept.
        type: list
        elements: str
      labels:
        description: The labels that C(provision.yml) sets on the group's Nodes. This module only checks them.
        type: dict
        version_added: 0.2.0
      taints:
        description: The taints that C(provision.yml) sets on the group's Nodes. This module only checks them.
        type: list
        elements: str
        version_added: 0.2.0
      ssh_user:
        description: The user to log in as.
        type: str
      user_data:
        description:
          - The user data for cloud-init. It is never shown in any output.
          - The module replaces C(__SLIPWAY_API_ADDRESS__), C(__SLIPWAY_API_PRIVATE_ADDRESS__) and
            C(__SLIPWAY_MEMBER_NAME__) with their values.
        type: str
      user_data_file:
        description: The path of a file that contains the user data. The file is not treated as a Jinja template.
        type: str
"""
