"""Networks of the operator, which only one project of the lab can see."""

import json

from tests.sandbox import faults

OPERATOR = "0" * 31 + "1"  # Neutron does not ask Keystone whether a project exists
CIDR = "198.18.0.0/24"


def lend_network(cloud, name="provider", cidrs=(CIDR,), **settings):
    """Share a network with the account through RBAC. Its subnets are named NAME-1, NAME-2 and so on."""
    neutron, owner = cloud.admin_http["neutron"], {"project_id": OPERATOR}
    network = neutron.post("/networks", {"network": {"name": name, **owner, **settings}})["network"]

    def remove():
        cloud.purge()  # its ports are in the way
        neutron.delete(f"/networks/{network['id']}")

    cloud.cleanup.callback(remove)
    for number, cidr in enumerate(cidrs, 1):
        subnet = {"name": f"{name}-{number}", "network_id": network["id"], "cidr": cidr, "ip_version": 4}
        neutron.post("/subnets", {"subnet": {**subnet, **owner}})
    share = {"object_type": "network", "object_id": network["id"], "action": "access_as_shared"}
    neutron.post("/rbac-policies", {"rbac_policy": {**share, "target_tenant": cloud.project_id, **owner}})
    return network


def show_as_external(cloud, network):
    """Only the proxy says so, because the administrators of other tests would see a real external network."""

    def edit(document):
        for listed in document["networks"]:
            if listed["id"] == network["id"]:
                listed["router:external"] = True

    cloud.proxy.add(faults.rewrite(edit), service="neutron", method="GET", path=r"/networks(\?|$)")


def turn_port_security_off_by_default(cloud):
    def fault(request, proceed):
        request.body = json.dumps({"network": {"port_security_enabled": False, **request.json()["network"]}}).encode()
        return proceed()

    cloud.proxy.add(fault, service="neutron", method="POST", path="/networks$")
