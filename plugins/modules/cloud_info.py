#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: cloud_info
short_description: List a cloud's regions, zones, sizes, images, external networks and quotas
version_added: 0.2.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - This module lists what a cloud offers, under the names that the cluster file accepts. It changes nothing, and does
    not use O(cluster).
  - If the cloud needs a region and none is given, it lists only the regions.
  - A section whose service is forbidden or does not answer is empty, and RV(unreadable) says why.
  - An ad hoc C(ansible) command prints only the tables. Add C(-v) to see the returned data too.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
options:
  sections:
    description:
      - The sections to list. By default, all are listed.
      - They are V(regions), V(zones), V(sizes), V(images), V(external_networks), V(quotas), V(load_balancer_sizes) and
        V(volume_types).
    type: list
    elements: str
  name:
    description:
      - List only the entries whose name contains this text, in upper or lower case.
      - With the wildcard C(*) or C(?), the pattern must match the whole name.
    type: str
  zone:
    description: List only what this zone offers.
    type: str
  min_cores:
    description: List only the sizes with at least this many cores.
    type: int
  min_memory_gb:
    description: List only the sizes with at least this much memory.
    type: int
  min_disk_gb:
    description:
      - List only the sizes with at least this much disk. A size without a disk of its own always matches, because
        C(root_volume_gb) decides the size of its disk.
    type: int
  max_price:
    description: List only the sizes that cost at most this much in a month. A size without a price does not match.
    type: float
  include_unavailable:
    description: Also list the sizes that are out of stock or not sold in the region, and the regions that are closed.
    type: bool
    default: false
  prices:
    description: Your own prices, for what the cloud publishes no price for. It has the same form as C(slipway_prices).
    type: dict
"""

EXAMPLES = r"""
- name: List the regions
  slipway.cloud.cloud_info:
    provider: digitalocean
    sections: [regions]

- name: Find the sizes with 4 cores and 8 GB or more
  slipway.cloud.cloud_info:
    provider: digitalocean
    region: fra1
    sections: [sizes]
    min_cores: 4
    min_memory_gb: 8
  register: offered

- name: Show the table
  slipway.cloud.show:
    lines: "{{ offered.lines }}"

- name: Use the cheapest of them
  ansible.builtin.set_fact:
    worker_size: "{{ offered.sizes[0].name }}"
"""

RETURN = r"""
place:
  description: One line that names the cluster, the provider, the region, and the project or account.
  returned: success
  type: str
regions:
  description: The regions. Each has C(name), C(description) and C(available).
  returned: success
  type: list
  elements: dict
zones:
  description: The zones of the region. Each has a C(name).
  returned: success
  type: list
  elements: dict
sizes:
  description:
    - The sizes of servers. The cheapest is first, and those without a price are last.
    - If the price or the availability of a size differs between zones, the size has several entries.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The value for the cluster file. It is the id if the name alone would not identify the entry.
      type: str
    id:
      description: The cloud's id.
      type: str
    description:
      description: The cloud's name for the entry if RV(sizes[].name) is the id, or else null.
      type: str
    zones:
      description: The zones to which the entry applies. The list is empty if the entry does not depend on the zone.
      type: list
      elements: str
    cores:
      description: The number of virtual cores.
      type: int
    memory_gb:
      description: The memory, in units of 1024 MB.
      type: float
    disk_gb:
      description: The size of the root disk, or 0 if a server boots from a volume.
      type: int
    architecture:
      description: The architecture of the processor, such as C(x86_64). It is null if the cloud does not show it.
      type: str
    monthly_price:
      description: The price for a month, without volumes and addresses. It is null if no price is known.
      type: float
    available:
      description: Whether the cloud says that it has the size in stock. OpenStack does not say, so it is true there.
      type: bool
    needs_root_volume:
      description: Whether a group of this size must set C(root_volume_gb).
      type: bool
images:
  description: The images. Each has C(min_disk_gb), and C(name), C(id), C(description) and C(zones) as a size has.
  returned: success
  type: list
  elements: dict
external_networks:
  description: OpenStack's external networks. Each has C(name), C(id), C(description) and C(zones) as a size has.
  returned: success
  type: list
  elements: dict
quotas:
  description:
    - The limits of the project, account or organization. Each has C(name), C(zone), C(limit) and C(used), which is null
      if the cloud does not show it. What has no limit is not listed.
  returned: success
  type: list
  elements: dict
load_balancer_sizes:
  description:
    - The sizes of load balancers. Each has C(name), C(id), C(description), C(zones) and C(monthly_price) as a size has.
  returned: success
  type: list
  elements: dict
volume_types:
  description:
    - The types of volumes. Each has C(name), C(id), C(description) and C(zones) as a size has, and the C(monthly_price)
      of 1 GB.
  returned: success
  type: list
  elements: dict
currency:
  description: The currency of all prices, or null if no price is known.
  returned: success
  type: str
unreadable:
  description: The sections that could not be listed. Each entry has C(section) and C(reason).
  returned: success
  type: list
  elements: dict
lines:
  description: The tables as lines of text for people.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ..module_utils.audit.cloud_info import table
from ..module_utils.audit.cloud_info.read import read_lists, read_prices
from ..module_utils.audit.cloud_info.report import cloud_report
from ..module_utils.audit.cloud_info.types import CloudInfoResult
from ..module_utils.engine.progress import printable
from ..module_utils.options.modules.cloud_info import CloudInfoOptions
from ..module_utils.run.ansible_module import CloudModule, run_module
from ..module_utils.run.module_run import ModuleRun

SPEC: dict[str, dict[str, Any]] = {
    "sections": {"type": "list", "elements": "str"},
    "name": {"type": "str"},
    "zone": {"type": "str"},
    "min_cores": {"type": "int"},
    "min_memory_gb": {"type": "int"},
    "min_disk_gb": {"type": "int"},
    "max_price": {"type": "float"},
    "include_unavailable": {"type": "bool", "default": False},
    "prices": {"type": "dict"},
}


def cloud_info(run: ModuleRun) -> CloudInfoResult:
    """Report what the cloud offers, as data and as text."""
    want = run.options(CloudInfoOptions)
    lists = read_lists(run, want)
    report = cloud_report(lists, want, read_prices(run, want, lists), run.cloud.capabilities.default_zone)
    return {**report, "lines": [printable(run.place.heading("")), *table.lines(report, lists)]}


def main() -> None:
    run_module(CloudModule(SPEC), cloud_info)


if __name__ == "__main__":
    main()
