#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: add_members
short_description: Add a cluster's servers to the running inventory, and write them to a file
version_added: 0.1.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - Gives later plays the hosts, groups and variables of P(slipway.cloud.cluster#inventory), without asking the cloud.
  - It runs on the controller, once for each host of the play. Only writing the file counts as a change.
options:
  cluster:
    description: The C(provision_result) of the role C(slipway.cloud.provision).
    type: dict
    required: true
  file:
    description: Where to write a static inventory in YAML, from the current directory. Missing folders are created.
    type: str
  add_hosts:
    description: Whether to add the hosts to the running inventory. With V(false), only O(file) is written.
    type: bool
    default: true
    version_added: 0.2.0
  groups:
    description: Further groups for these hosts, in the running inventory only.
    type: list
    elements: str
    default: []
attributes:
  check_mode:
    description: Adds the hosts and writes no file.
    support: full
  diff_mode:
    description: Shows no difference.
    support: none
"""

EXAMPLES = r"""
- name: Hand the servers to the next play, and to Kubespray
  slipway.cloud.add_members:
    cluster: "{{ provision_result }}"
    file: inventory/shop/hosts.yml
"""

RETURN = r"""
hosts:
  description: The names of the hosts.
  returned: success
  type: list
  elements: str
results:
  description: One entry for each host, from which Ansible adds it.
  returned: on the releases of ansible-core that need it
  type: list
  elements: dict
"""
