# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations


class ModuleDocFragment:
    """The parts of the cluster file that modules take as they are."""

    DOCUMENTATION = r"""
options: {}
"""

    API = r"""
options:
  api:
    description: The cluster's API endpoint, as C(slipway_api) in the cluster file, whose other keys are accepted too.
    type: dict
    suboptions:
      port: {description: "The API server's port, 6443 by default.", type: int}
      allowed_cidrs: {description: The ranges that may connect. Everyone by default., type: list, elements: str}
      public: {description: Whether it has a public address. True by default., type: bool}
      load_balancer: {description: False when the only control-plane server is the endpoint., type: bool}
      driver: {description: "Octavia's provider. With V(ovn), the members' firewall filters clients.", type: str}
"""

    GROUPS = r"""
options:
  groups:
    description: Groups of servers, as C(slipway_groups) in the cluster file.
    type: list
    elements: dict
    suboptions:
      name: {description: The group's name., type: str, required: true}
      role: {description: "V(control_plane), V(worker), which is the default, or V(bastion).", type: str}
      count: {description: The number of servers. A new group has one by default., type: int}
      min_size: {description: The least that the count may be., type: int}
      max_size: {description: The most that the count may be., type: int}
      max_surge: {description: "For roll.yml, the extra servers at once, as a number or a percentage.", type: str}
      max_unavailable: {description: "For roll.yml, the members that may be missing at once, likewise.", type: str}
      size: {description: "The flavor, droplet size or instance type.", type: str}
      image: {description: "The image's name, slug, label or id.", type: str}
      zones: {description: The zones to spread the servers over., type: list, elements: str}
      public_ip:
        description: Whether each server has a public address. By default not on OpenStack, but elsewhere.
        type: bool
      root_volume_gb: {description: The size of a block volume to boot from. Not on DigitalOcean., type: int}
      volumes:
        description: Block volumes for each server, which outlive it. They can grow but not shrink.
        type: list
        elements: dict
        suboptions:
          name: {description: The volume's name within its member., type: str, required: true}
          size_gb: {description: Its size., type: int, required: true}
      rules:
        description: Further inbound traffic for the firewall to admit.
        type: list
        elements: dict
        suboptions:
          protocol: {description: "V(tcp), the default, V(udp) or V(icmp).", type: str}
          ports: {description: "Ports, and ranges such as V(8000-8100).", type: list, elements: str}
          cidrs: {description: The ranges that it may come from., type: list, elements: str, required: true}
      tags: {description: Tags for the servers. Those that others set stay., type: list, elements: str}
      ssh_user: {description: The user to log in as., type: str}
      user_data:
        description:
          - The cloud-init text. It is never shown in output.
          - C(__SLIPWAY_API_ADDRESS__), C(__SLIPWAY_API_PRIVATE_ADDRESS__) and C(__SLIPWAY_MEMBER_NAME__) are filled in.
        type: str
      user_data_file: {description: "A file with that text, which is read as it is and not templated.", type: str}
"""
