#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: load_balancer
short_description: Manage a load balancer with its listeners, targets and floating IP
version_added: 0.1.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - This module manages a whole load balancer in one task, with its listeners, health checks, targets and public
    address. O(cluster) is optional.
  - It is idempotent. It changes an existing load balancer in place, with as few API calls as possible. If an earlier
    run was interrupted, it completes the load balancer.
  - If you leave an option out, that setting of an existing load balancer stays as it is.
  - The page C(docs/networking/listeners.md) describes certificates, redirects, timeouts and sticky sessions.
  - If a change cannot be made in place, the module refuses it.
  - If the load balancer ends in an error state, the task fails. The next run replaces the load balancer, and gives the
    new one the same address.
extends_documentation_fragment:
  - slipway.cloud.common
  - slipway.cloud.common.connection
options:
  state:
    description:
      - V(present) creates or updates the load balancer.
      - V(absent) deletes the load balancer, and releases the floating IP that was allocated for it.
    type: str
    choices: [present, absent]
    default: present
  name:
    description: The name of the load balancer, or the id of an existing one.
    type: str
    required: true
  network:
    description: The private network of the load balancer. The default is the network of O(cluster).
    type: str
  subnet:
    description: The subnet of the load balancer. OpenStack needs one of O(subnet), O(network) and O(cluster).
    type: str
  external:
    description:
      - The external network for a new floating IP, if the subnet's router belongs to another project. It is required
        if there are several external networks. OpenStack only.
    type: str
    version_added: 0.2.0
  public:
    description: Whether the load balancer has a public IPv4 address. By default, a new load balancer has one.
    type: bool
  address:
    description:
      - An unattached floating IP of your own, to use as the public address. The module never releases it. DigitalOcean
        does not support this.
    type: str
  size:
    description:
      - The size of the load balancer. This is an Octavia flavor on OpenStack, a number of nodes on DigitalOcean, and a
        type on Scaleway.
    type: str
  driver:
    description:
      - The Octavia provider, such as V(amphora) or V(ovn). OpenStack only.
      - The default is the cloud's own. If the cloud offers V(ovn) and one other provider, the default is that other
        one. If it offers V(ovn) and several others, you must choose.
    type: str
  zone:
    description: The Octavia availability zone on OpenStack, or the zone on Scaleway.
    type: str
  tags:
    description:
      - The tags to set on the load balancer. Tags that someone else has set are kept. DigitalOcean does not support
        this.
    type: list
    elements: str
  keep_address:
    description:
      - Whether to keep the allocated floating IP when the load balancer is deleted. A later load balancer of the same
        name gets it again.
    type: bool
    default: false
  adopt:
    description: Whether the module may take over a load balancer of this name that this collection did not create.
    type: bool
    default: false
  admit_cluster:
    description:
      - Whether the cluster itself may always connect. If so, the cluster's subnet, its NAT address and its servers'
        public addresses are added to each C(allowed_cidrs) that is not empty.
    type: bool
    default: false
  from_file:
    description:
      - Whether the options are a whole entry of C(slipway_load_balancers). The roles C(provision) and C(roll) set this.
      - A setting of a listener that is left out then goes back to its default, and a group in O(targets.groups) need
        not have a server yet. If the module creates the load balancer, C(slipway_prune) may later delete it.
    type: bool
    default: false
    version_added: 0.2.0
  defer_lets_encrypt:
    description:
      - Whether to leave out, for now, the listeners whose certificate from Let's Encrypt does not exist yet. Such a
        listener that exists stays as it is.
      - On Scaleway, a name must resolve to the load balancer before it can get a certificate. So call the module with
        this option, create the DNS record, and call it again without. The option has no effect on other clouds.
    type: bool
    default: false
    version_added: 0.2.0
  listeners:
    description:
      - All the ports on which the load balancer listens. A listener that is not in this list is deleted.
      - The exception is a listener of a Kubernetes Service that shares the load balancer. The module neither changes
        nor returns it, and refuses to use its port.
    type: list
    elements: dict
    suboptions:
      port:
        description: The port to listen on.
        type: int
        required: true
      target_port:
        description: The port on the targets. For a new listener, the default is the port that it listens on.
        type: int
      protocol:
        description:
          - The protocol is V(tcp), V(udp), V(http) or V(https). With V(https), the load balancer ends TLS and sends
            plain HTTP to the targets. To pass TLS through to the targets, use V(tcp).
          - The default is V(https) with a certificate, V(http) with a redirect, and otherwise V(tcp).
        type: str
      certificate:
        description:
          - The certificate of an V(https) listener, followed by its chain. Give PEM text, or the path of a file on the
            host that runs the module. The text may also hold the private key.
          - A new certificate replaces the present one without an interruption. The module then deletes the old one, if
            this collection created it.
        type: str
        version_added: 0.2.0
      private_key:
        description: The private key of the certificate, as PEM text or as a path. It must not be encrypted.
        type: str
        version_added: 0.2.0
      lets_encrypt:
        description:
          - The DNS names for which the cloud requests and renews a certificate from Let's Encrypt. OpenStack does not
            support this.
        type: list
        elements: str
        version_added: 0.2.0
      idle_timeout:
        description:
          - The number of seconds after which a connection without traffic is closed. The default is the cloud's own.
          - DigitalOcean has one value, from 30 to 600, for all listeners of a load balancer.
        type: int
        version_added: 0.2.0
      sticky_sessions:
        description:
          - Whether a client keeps reaching the same target. An V(http) or V(https) listener sets a cookie, and any
            other uses the client's address.
        type: bool
        version_added: 0.2.0
      redirect_to_https:
        description: Whether this V(http) listener answers every request with a redirect to HTTPS on port 443.
        type: bool
        version_added: 0.2.0
      algorithm:
        description:
          - How connections are spread over the targets. This is V(round_robin), V(least_connections) or V(source_ip).
            The default is V(round_robin). With the OVN provider, it is V(source_ip_port).
        type: str
      proxy_protocol:
        description: Whether to send the client's address to the targets with the PROXY protocol.
        type: bool
      allowed_cidrs:
        description: The ranges that may connect. An empty list allows everyone.
        type: list
        elements: str
      health_check:
        description: How the load balancer checks its targets. By default, it opens a connection every 5 seconds.
        type: dict
        suboptions:
          protocol:
            description: The protocol of the check is V(tcp), V(http), V(https) or V(udp).
            type: str
          path:
            description: The path that an HTTP or HTTPS check requests.
            type: str
          interval:
            description: The number of seconds between two checks.
            type: int
          timeout:
            description: The number of seconds to wait for an answer. The default is 3.
            type: int
          retries:
            description: How many checks in a row must agree before a target counts as up or down. The default is 3.
            type: int
  targets:
    description:
      - The servers to which every listener sends traffic. If you give several keys, the targets of all of them are
        used.
      - A server may be on another subnet on OpenStack. On DigitalOcean it must be in the load balancer's VPC. On
        Scaleway, a server in O(targets.servers) that is in another VPC is reached through its public address.
    type: dict
    suboptions:
      role:
        description: Send traffic to the servers of O(cluster) that have this role.
        type: str
      groups:
        description: Send traffic to the servers in these groups of O(cluster).
        type: list
        elements: str
      servers:
        description: Send traffic to these servers. Give their names or ids.
        type: list
        elements: str
      addresses:
        description: Send traffic to these IP addresses. DigitalOcean does not support this.
        type: list
        elements: str
"""

EXAMPLES = r"""
- name: Send web traffic to a cluster's ingress controller
  slipway.cloud.load_balancer:
    cluster: shop
    name: shop-web
    listeners:
      - {port: 80, target_port: 30080}
      - {port: 443, target_port: 30443}
    targets:
      role: worker

- name: Delete the load balancer
  slipway.cloud.load_balancer:
    cluster: shop
    name: shop-web
    state: absent
"""

RETURN = r"""
place:
  description: One line that names the cluster, the provider, the region, and the project or account.
  returned: success
  type: str
  version_added: 0.2.0
load_balancer:
  description: The load balancer, or null if it does not exist. In check mode, a value that is not known yet is null.
  returned: success
  type: dict
  contains:
    id:
      description: The id of the load balancer.
      type: str
    name:
      description: The name of the load balancer.
      type: str
    status:
      description: The status is C(active), or C(busy) if the module did not wait for the load balancer.
      type: str
    address:
      description:
        - The address for clients. This is the public address, or the private address of a private load balancer.
      type: str
    addresses:
      description: All addresses of the load balancer, with the public ones first.
      type: list
      elements: str
    private_address:
      description: The address on the private network, if the cloud reports it.
      type: str
    driver:
      description: The driver that runs it, or null if the cloud has no drivers or it is not known yet.
      type: str
      version_added: 0.2.0
    listeners:
      description:
        - Each listener has C(port), C(target_port), C(protocol), C(algorithm), C(proxy_protocol) and C(allowed_cidrs).
        - Its C(health_check) has C(protocol), C(path), C(interval), C(timeout) and C(retries).
        - Its C(backends) are the addresses of the targets. On DigitalOcean, they are droplet ids.
        - It also has C(sticky_sessions), C(redirect_to_https) and C(idle_timeout), which is null if it is not known.
        - Its C(certificate) is null, or has C(id), C(name), C(dns_names), C(expires) and C(lets_encrypt). Of a
          certificate that this collection did not create, only the id is given.
      type: list
      elements: dict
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

from ..module_utils.options.modules.load_balancer import LoadBalancerOptions
from ..module_utils.resources.load_balancer.plan import find_balancer, health_check_warnings, plan_load_balancer
from ..module_utils.results import resource_results
from ..module_utils.results.types import LoadBalancerResult
from ..module_utils.run.ansible_module import CloudModule, run_module
from ..module_utils.run.module_run import ModuleRun

HEALTH_CHECK = {
    "protocol": {"type": "str"},
    "path": {"type": "str"},
    "interval": {"type": "int"},
    "timeout": {"type": "int"},
    "retries": {"type": "int"},
}
LISTENER = {
    "port": {"type": "int", "required": True},
    "target_port": {"type": "int"},
    "protocol": {"type": "str"},
    "algorithm": {"type": "str"},
    "proxy_protocol": {"type": "bool"},
    "allowed_cidrs": {"type": "list", "elements": "str"},
    "health_check": {"type": "dict", "options": HEALTH_CHECK},
    "certificate": {"type": "str", "no_log": True},  # it may also hold the key
    "private_key": {"type": "str", "no_log": True},
    "lets_encrypt": {"type": "list", "elements": "str"},
    "idle_timeout": {"type": "int"},
    "sticky_sessions": {"type": "bool"},
    "redirect_to_https": {"type": "bool"},
}
TARGETS = {
    "role": {"type": "str"},
    "groups": {"type": "list", "elements": "str"},
    "servers": {"type": "list", "elements": "str"},
    "addresses": {"type": "list", "elements": "str"},
}

SPEC = {
    "state": {"type": "str", "default": "present", "choices": ["present", "absent"]},
    "name": {"type": "str", "required": True},
    "network": {"type": "str"},
    "subnet": {"type": "str"},
    "external": {"type": "str"},
    "public": {"type": "bool"},
    "address": {"type": "str"},
    "size": {"type": "str"},
    "driver": {"type": "str"},
    "zone": {"type": "str"},
    "tags": {"type": "list", "elements": "str"},
    "keep_address": {"type": "bool", "default": False},
    "adopt": {"type": "bool", "default": False},
    "admit_cluster": {"type": "bool", "default": False},
    "from_file": {"type": "bool", "default": False},
    "defer_lets_encrypt": {"type": "bool", "default": False},
    "listeners": {"type": "list", "elements": "dict", "options": LISTENER},
    "targets": {"type": "dict", "options": TARGETS},
}


def load_balancer(run: ModuleRun) -> LoadBalancerResult:
    """Create, update or delete one load balancer with its listeners and its floating IP."""
    want = run.options(LoadBalancerOptions)
    run.update_request(network=want.network, subnet=want.subnet)
    run.converge(lambda state: plan_load_balancer(state, want))
    if want.state == "present":  # a driver shows only during the writes that it has no health checks
        run.warn(*run.ask(lambda state: health_check_warnings(find_balancer(state, want))))
    return {"load_balancer": run.ask(lambda state: resource_results.load_balancer(state, want))}


def main() -> None:
    run_module(CloudModule(SPEC), load_balancer)


if __name__ == "__main__":
    main()
