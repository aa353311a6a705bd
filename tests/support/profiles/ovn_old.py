"""A cloud with the OVN driver of Train, as in Red Hat OpenStack Platform 16. See ovn.py for what all versions share.

The sources are in the history of ovn-octavia-provider:

- Before commit 8bbd8f1, the driver has no health monitors, and Octavia answers 501.
- Before commits 6cc77f8 and e320491 (bugs 1958964 and 1997094), it ignores the children in the call that creates a
  load balancer. They stay PENDING_CREATE, so Octavia refuses to change them.
- Before commit 08c699c, a VIP port has no owner and no device. Only its name has the load balancer's id.
"""

from tests.sandbox import faults
from tests.support.profiles import ovn

cluster_file = ovn.cluster_file


class OldOvnDriver(ovn.OvnDriver):
    def __init__(self):
        super().__init__()
        self.pending_ids = set()
        self.has_monitors = False

    def refusal(self, request, body):
        if "healthmonitor" in body and not self.has_monitors:
            text = "Provider 'ovn' does not support a requested action: creating health monitors"
            return faults.reply(501, {"faultcode": "Server", "faultstring": text, "debuginfo": None})
        if self.pending_ids.intersection(request.path.split("/")):
            return faults.reply(409, {"faultcode": "Client", "faultstring": "It is immutable and cannot be updated."})
        return super().refusal(request, body)

    def accepted(self, body, reply):
        super().accepted(body, reply)
        if body.get("loadbalancer", {}).get("listeners"):
            made = reply["loadbalancer"]
            self.pending_ids |= {part["id"] for part in (*made["listeners"], *made["pools"])}

    def show(self, document):
        super().show(document)
        for part in ovn.objects_in(document):
            if part.get("id") in self.pending_ids and "provisioning_status" in part:
                part["provisioning_status"] = "PENDING_CREATE"

    def show_port(self, port):
        super().show_port(port)
        port |= {"device_owner": "", "device_id": ""}


def apply(cloud):
    return ovn.apply(cloud, OldOvnDriver())
