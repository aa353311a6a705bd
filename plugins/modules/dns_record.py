#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: dns_record
short_description: Manage a cluster's A and AAAA records
version_added: 0.1.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - Points a name in an existing zone at DigitalOcean or Scaleway at addresses, or at the API of O(cluster).
  - A record that is not this cluster's is never overwritten. Teardown removes those that are.
  - With O(api), which may be empty, this is the name of the API, and its records under any earlier name are removed.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
  - slipway.cloud.cluster_file.api
options:
  state:
    description: V(absent) deletes the cluster's records of this name.
    type: str
    choices: [present, absent]
    default: present
  name:
    description: The full name, such as V(api.shop.example.com).
    type: str
  zone:
    description: The zone that it is in, such as V(example.com).
    type: str
  addresses:
    description: The IPv4 and IPv6 addresses to point at.
    type: list
    elements: str
  ttl:
    description: Seconds that resolvers may keep it, 300 for a new one.
    type: int
"""

EXAMPLES = r"""
- name: Name a cluster's ingress
  slipway.cloud.dns_record:
    cluster: shop
    name: www.example.com
    zone: example.com
    addresses: [203.0.113.17, "2001:db8::17"]
"""

RETURN = r"""
place:
  description: The cluster, the provider, the region and the project or account, as one line.
  returned: success
  type: str
  version_added: 0.2.0
dns_record:
  description: The cluster's records of this name, or null when it has none.
  returned: success
  type: dict
  contains:
    name: {description: The full name., type: str}
    zone: {description: Its zone., type: str}
    addresses: {description: What it points at., type: list, elements: str}
    ttl: {description: Seconds that resolvers may keep it., type: int}
plan:
  description: The changes that were made or, in check mode, would be. After a failure, those made until then.
  returned: always
  type: list
  elements: dict
  sample: [{action: create, kind: dns_record, name: www.example.com, id: null, reason: A 203.0.113.17}]
kept:
  description: What was left in place on purpose, each with C(kind), C(name), C(id) and C(reason).
  returned: success
  type: list
  elements: dict
"""

from ..module_utils.options.modules.dns_record import DnsRecordOptions
from ..module_utils.resources.dns_record import plan_dns
from ..module_utils.results import resource_results
from ..module_utils.results.types import DnsRecordResult
from ..module_utils.run.ansible_module import CloudModule, run_module
from ..module_utils.run.module_run import ModuleRun

SPEC = {
    "state": {"type": "str", "default": "present", "choices": ["present", "absent"]},
    "name": {"type": "str"},
    "zone": {"type": "str"},
    "addresses": {"type": "list", "elements": "str"},
    "ttl": {"type": "int"},
    "api": {"type": "dict"},
}


def dns_record(run: ModuleRun) -> DnsRecordResult:
    """Create, update or delete the cluster's records of one name."""
    want = run.options(DnsRecordOptions)
    run.converge(lambda state: plan_dns(state, want))
    return {"dns_record": run.ask(lambda state: resource_results.dns_record(state, want))}


def main() -> None:
    run_module(CloudModule(SPEC), dns_record)


if __name__ == "__main__":
    main()
