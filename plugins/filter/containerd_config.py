# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: containerd_config
short_description: Write containerd's config.toml for a Kubernetes node
version_added: 0.2.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - Returns the configuration with systemd cgroups, kubeadm's pause image and the overrides in C(containerd).
  - The text can hold the passwords of registries, so do not print it.
positional: images
options:
  _input:
    description: The mapping C(slipway_kubernetes).
    type: dict
    required: true
  images:
    description: The lines that C(kubeadm config images list) printed.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Configure containerd
  ansible.builtin.copy:
    content: "{{ slipway_kubernetes | slipway.cloud.containerd_config(images.stdout_lines) }}"
    dest: /etc/containerd/config.toml
    mode: "0600"
  diff: false
"""

RETURN = r"""
_value:
  description: The text of the file.
  type: str
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils.installation.host.containerd import config_toml
from ..module_utils.options.kubernetes import read_kubernetes


def containerd_config(kubernetes: Mapping[str, Any], images: Sequence[str]) -> str:
    pause = next((image for image in images if re.fullmatch(r"\S+/pause:\S+", image)), None)
    if not pause:
        raise AnsibleFilterError("images: there is no pause image. Give the lines of `kubeadm config images list`.")
    return config_toml(read_kubernetes(kubernetes), pause)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"containerd_config": containerd_config}
