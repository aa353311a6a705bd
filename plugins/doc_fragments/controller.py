# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations


class ModuleDocFragment:
    """The options of the modules that delete what a cloud-controller-manager created."""

    DOCUMENTATION = r"""
options:
  kubernetes_name:
    description:
      - The name or id by which the cloud-controller-manager (CCM) knows the cluster. The default is O(cluster).
    type: str
  subnet:
    description:
      - The cluster's subnet. This is its VPC on DigitalOcean, and its Private Network on Scaleway. Load balancers on
        other subnets are kept.
      - A CCM without a configured cluster name uses the name C(kubernetes) or C(cluster.local). On this subnet, the
        module takes those names to mean this cluster.
    type: str
  kubeconfig:
    description:
      - The cluster's kubeconfig. Give a path, several paths joined with colons, or the content. This needs the Python
        package C(kubernetes), and the kubeconfig's user must be allowed to list Services and Nodes.
      - The Services show which load balancers belong to the cluster, and which load balancers and floating IPs must be
        kept.
      - If the Nodes are not this cluster's servers, the Services are used only to keep resources, never to delete them.
      - If the API server does not answer, the module warns and continues without the Services.
      - The module fails before it changes anything if the API server refuses the kubeconfig, if the server's TLS
        certificate is not accepted, or if the exec plugin fails.
    type: raw
  kube_context:
    description: The context of O(kubeconfig) to use. The default is its current context.
    type: str
    version_added: 0.2.0
"""
