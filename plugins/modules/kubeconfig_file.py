#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: kubeconfig_file
short_description: Write a cluster's kubeconfig on the control node
version_added: 0.2.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - Writes the certificates of kubeadm's C(admin.conf) to a kubeconfig with mode 0600, in one atomic step.
  - It runs on the control node as the user who runs Ansible, whatever the host is, and also with C(become).
  - It replaces only an empty file, or a kubeconfig whose only cluster, context and user have the name O(cluster).
options:
  path:
    description: Where to write the file. A relative path starts at the current directory.
    type: str
    required: true
  cluster:
    description: The name for the cluster, the context and the user.
    type: str
    required: true
  endpoint:
    description: The URL of the Kubernetes API.
    type: str
    required: true
  admin_conf:
    description: The text of C(/etc/kubernetes/admin.conf). It is never printed.
    type: str
    required: true
attributes:
  check_mode:
    description: Says whether the file would change.
    support: full
  diff_mode:
    description: Shows no difference, because the file is secret.
    support: none
"""

EXAMPLES = r"""
- name: Write the kubeconfig
  slipway.cloud.kubeconfig_file:
    path: shop.kubeconfig
    cluster: shop
    endpoint: https://203.0.113.10:6443
    admin_conf: "{{ slurped.content | b64decode }}"
"""

RETURN = r"""
path:
  description: The absolute path of the file.
  returned: success
  type: str
"""
