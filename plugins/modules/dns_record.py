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
  - This module points a DNS name at a list of addresses, or at the Kubernetes API of O(cluster). The DNS zone must
    already exist at DigitalOcean or Scaleway.
  - It is idempotent. If the records already match the options, the module changes nothing.
  - The module never overwrites a record that does not belong to this cluster. Teardown deletes the records that do.
  - If you give O(api), even as an empty mapping, O(name) becomes the name of the cluster's API. The module then deletes
    the API's records under any earlier name.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
  - slipway.cloud.cluster_file.api
options:
  state:
    description: V(present) creates or updates the records. V(absent) deletes the cluster's records of this name.
    type: str
    choices: [present, absent]
    default: present
  name:
    description: The full DNS name, such as V(api.shop.example.com).
    type: str
  zone:
    description: The DNS zone that contains the name, such as V(example.com).
    type: str
  addresses:
    description: The IPv4 and IPv6 addresses that the name points at.
    type: list
    elements: str
  load_balancer:
    description:
      - The name of a load balancer of O(cluster). O(name) then points at its addresses, and the module deletes the
        records that this option has created for that load balancer under any other name.
      - Without O(name), the module only deletes those records.
    type: str
    version_added: 0.2.0
  ttl:
    description: The number of seconds for which resolvers may cache the record. The default for a new record is 300.
    type: int
"""

EXAMPLES = r"""
- name: Point a name at the cluster's ingress
  slipway.cloud.dns_record:
    cluster: shop
    name: www.example.com
    zone: example.com
    addresses: [203.0.113.17, "2001:db8::17"]
"""

RETURN = r"""
place:
  description: One line that names the cluster, the provider, the region, and the project or account.
  returned: success
  type: str
  version_added: 0.2.0
dns_record:
  description: The cluster's records of this name, or null if it has none.
  returned: success
  type: dict
  contains:
    name:
      description: The full DNS name.
      type: str
    zone:
      description: The DNS zone that contains the name.
      type: str
    addresses:
      description: The addresses that the name points at.
      type: list
      elements: str
    ttl:
      description: The number of seconds for which resolvers may cache the record.
      type: int
plan:
  description:
    - The changes that the module made, or that it would make in check mode. After a failure, the changes that it made
      until then.
    - Each entry has C(action), C(kind), C(name), C(id) and C(reason). The action is C(create), C(update) or C(delete).
      The id is null if it is not known yet.
    - An entry also has C(internal), set to true, if the change touches only this collection's own marks and tags.
  returned: always
  type: list
  elements: dict
kept:
  description: The resources that are kept on purpose. Each entry has C(kind), C(name), C(id) and C(reason).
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
    "load_balancer": {"type": "str"},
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
