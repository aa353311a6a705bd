# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: kubeadm_overrides
short_description: Merge the cluster file's overrides into kubeadm's configuration
version_added: 0.2.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - Merges C(kubeadm), C(kubelet) and C(kube_proxy) into the documents that M(slipway.cloud.kubernetes_plan) returns.
  - The overrides can hold secrets, so do not print the result.
positional: kubernetes
options:
  _input:
    description: The documents of kubeadm's configuration for one server.
    type: list
    elements: dict
    required: true
  kubernetes:
    description: The mapping C(slipway_kubernetes).
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Run kubeadm
  ansible.builtin.include_role:
    name: slipway.cloud.kubeadm
  vars:
    kubeadm_configuration: "{{ planned_configuration | slipway.cloud.kubeadm_overrides(slipway_kubernetes) }}"
"""

RETURN = r"""
_value:
  description: The documents with the overrides.
  type: list
  elements: dict
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..module_utils.installation.kubeadm.configuration import with_overrides
from ..module_utils.options.kubernetes import read_kubernetes
from ..plugin_utils.ansible_internals import plain_data


def kubeadm_overrides(documents: Sequence[Mapping[str, Any]], kubernetes: Mapping[str, Any]) -> list[dict[str, Any]]:
    spec = read_kubernetes(plain_data(kubernetes))
    return [with_overrides(document, spec) for document in plain_data(documents)]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"kubeadm_overrides": kubeadm_overrides}
