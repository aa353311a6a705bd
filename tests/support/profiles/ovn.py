"""A cloud whose Octavia offers amphora and OVN, with OVN as the default, as of 2025.1.

The lab has only amphora. So the proxy stores an OVN load balancer as an amphora, and shows it as the OVN driver would.
The sources are in ovn-octavia-provider at commit 4d92b2c:

- `driver.py` answers 501 to every protocol but TCP, UDP and SCTP, to every algorithm but SOURCE_IP_PORT, and to
  allowed_cidrs.
- Since commit 08c699c, `helper.py` gives a VIP port the owner ovn-lb:vip and the device lb-ID.

No packet passes, so nothing here shows that the clients' addresses are kept.
"""

import json
import re

from tests.sandbox import faults

STORED_ALGORITHM = "SOURCE_IP"  # what the lab holds in place of SOURCE_IP_PORT
PARENT_KEYS = ("loadbalancer_id", "listener_id", "pool_id")


def objects_in(document):
    if isinstance(document, dict):
        yield document
    if isinstance(document, dict | list):
        for value in list(document.values() if isinstance(document, dict) else document):
            yield from objects_in(value)


def unsupported(what):
    text = f"Provider 'ovn' does not support a requested option: OVN provider does not support {what}"
    return faults.reply(501, {"faultcode": "Server", "faultstring": text, "debuginfo": None})


class OvnDriver:
    def __init__(self):
        self.ids = set()  # of the OVN load balancers and their parts

    def refusal(self, _request, body):
        """Return the fault that answers a write in the driver's place, or None."""
        for part in objects_in(body):
            if part.get("protocol", "TCP") not in ("TCP", "UDP", "SCTP"):
                return unsupported(f"{part['protocol']} protocol")
            if part.get("lb_algorithm", "SOURCE_IP_PORT") != "SOURCE_IP_PORT":
                return unsupported(f"{part['lb_algorithm']} algorithm")
            if part.get("allowed_cidrs"):
                return unsupported("allowed_cidrs option")
        return None

    def accepted(self, body, reply):
        self.ids |= {part["id"] for part in objects_in(reply) if "id" in part}

    def write(self, request, proceed):
        body = request.json() if request.body else {}
        is_new = request.method == "POST" and request.path.endswith("/loadbalancers")
        parents = {*request.path.split("/"), *(part.get(key) for part in objects_in(body) for key in PARENT_KEYS)}
        if not (body["loadbalancer"].get("provider", "ovn") == "ovn" if is_new else parents & self.ids):
            return proceed()
        if refusal := self.refusal(request, body):
            return refusal(request, proceed)
        if is_new:
            body["loadbalancer"]["provider"] = "amphora"
        for part in objects_in(body):
            if "lb_algorithm" in part:
                part["lb_algorithm"] = STORED_ALGORITHM
        request.body = json.dumps(body).encode() if body else b""
        return faults.rewrite(lambda reply: self.accepted(body, reply))(request, proceed)

    def show(self, document):
        if "providers" in document:
            document["providers"].append({"name": "ovn", "description": "Octavia OVN driver."})
        for part in objects_in(document):
            if part.get("id") in self.ids:
                part |= {"provider": "ovn"} if "provider" in part else {}
                part |= {"lb_algorithm": "SOURCE_IP_PORT"} if "lb_algorithm" in part else {}

    def show_port(self, port):
        port |= {"device_owner": "ovn-lb:vip", "name": f"ovn-lb-vip-{port['device_id'].removeprefix('lb-')}"}

    def show_ports(self, document):
        # OVN has no amphora, and so no port of one.
        vips = [port for port in objects_in(document) if str(port.get("device_id")).removeprefix("lb-") in self.ids]
        if vips and "ports" in document:
            document["ports"] = [port for port in document["ports"] if not re.match("octavia-lb-vrrp", port["name"])]
        for port in vips:
            self.show_port(port)


def apply(cloud, driver=None):
    driver = driver or OvnDriver()
    cloud.proxy.add(faults.rewrite(driver.show), service="octavia")
    cloud.proxy.add(driver.write, service="octavia", is_write=True)
    cloud.proxy.add(faults.rewrite(driver.show_ports), service="neutron", method="GET", path="/ports")
    return driver


def cluster_file(cloud, workers=1):
    groups = [cloud.group("cp", "control_plane"), cloud.group(count=workers)]
    return cloud.cluster_file(groups=groups, api={"driver": "ovn"})
