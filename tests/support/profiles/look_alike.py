"""A cloud with its own implementation of OpenStack's APIs, such as Open Telekom Cloud.

- Its entry in clouds.yaml names a vendor hook. Source: `config/vendors/otc.json` in openstacksdk.
- A new router has no source NAT. Source: gardener-extension-provider-openstack, issue 165.
- It has its own load balancer service, and no Octavia. Source: the same project, issue 122.
- It ignores filters. No cloud is known to do that, but Neutron promises otherwise only with `filter-validation`.
"""

import json
from dataclasses import replace

from tests.integration.replies.altered_replies import ignore_filters
from tests.sandbox import faults

HOOK_HEADER = "x-vendor-hook"


def vendor_hook(connection):
    """A real hook adds the vendor's services. This one leaves a trace in each request."""
    connection.session.additional_headers[HOOK_HEADER] = "loaded"


def apply(cloud):
    def without_snat(_request, proceed):
        reply = proceed()
        if reply.status != 201:
            return reply
        router = json.loads(reply.body)["router"]
        gateway = {"network_id": router["external_gateway_info"]["network_id"], "enable_snat": False}
        now = cloud.admin_http["neutron"].put(
            f"/routers/{router['id']}", {"router": {"external_gateway_info": gateway}}
        )
        return replace(reply, body=json.dumps(now).encode())

    def without_octavia(document):
        token = document["token"]
        token["catalog"] = [service for service in token["catalog"] if service["type"] != "load-balancer"]

    cloud.env["OS_VENDOR_HOOK"] = f"{__name__}:vendor_hook"
    cloud.proxy.add(without_snat, service="neutron", method="POST", path="/routers$")
    cloud.proxy.add(faults.rewrite(without_octavia), service="keystone", method="POST", path="/auth/tokens")
    ignore_filters(cloud)


def cluster_file(cloud, workers=1):
    groups = [cloud.group("cp", "control_plane"), cloud.group(count=workers, public_ip=True)]
    return cloud.cluster_file(groups=groups, api={"load_balancer": False})
