# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  kubernetes_name:
    description: The name or id by which the cloud controller knows the cluster, if that is not O(cluster).
    type: str
  subnet:
    description:
      - The cluster's subnet; on DigitalOcean its VPC, on Scaleway its Private Network. Balancers elsewhere are kept.
      - On this subnet, the controller's default names C(kubernetes) and C(cluster.local) stand for the cluster.
    type: str
  kubeconfig:
    description:
      - The path or the content of the cluster's kubeconfig. Needs the Python package C(kubernetes).
      - Its Services tell which balancers are the cluster's, and which balancers and addresses are to be kept.
      - An API server that does not answer is a warning.
    type: raw
  kube_context:
    description: The context of O(kubeconfig) to use. By default its current one.
    type: str
    version_added: 0.2.0
"""
