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
      - The cluster's kubeconfig, as a path, as several paths joined with a colon, or as its content.
        It needs the Python package C(kubernetes), and its user must be allowed to list Services and Nodes.
      - Its Services tell which load balancers are the cluster's, and which load balancers and addresses are to be kept.
      - If its Nodes are not this cluster's servers, its Services are used only to keep resources, never to delete them.
      - If the API server does not answer, the module warns and goes on without the Services.
      - If the API server refuses the kubeconfig, its TLS certificate is not accepted, or the exec plugin fails,
        the module fails before it changes anything.
    type: raw
  kube_context:
    description: The context of O(kubeconfig) to use. By default its current one.
    type: str
    version_added: 0.2.0
"""
