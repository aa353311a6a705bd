"""A cloud with only provider networks. Its Neutron lacks the extension `router`, and so routers and floating IPs.

Source: Neutron's `service_plugins`, which is empty by default. The extension comes with the service plugin `router`.
"""

from tests.sandbox import faults
from tests.support.profiles import direct_attach

cluster_file = direct_attach.cluster_file
NOT_FOUND = {"NeutronError": {"type": "HTTPNotFound", "message": "The resource could not be found.", "detail": ""}}


def apply(cloud):
    def without_router(document):
        document["extensions"] = [extension for extension in document["extensions"] if extension["alias"] != "router"]

    direct_attach.apply(cloud)
    cloud.proxy.add(faults.reply(404, NOT_FOUND), service="neutron", path="/(routers|floatingips)")
    cloud.proxy.add(faults.rewrite(without_router), service="neutron", path="/extensions$")
