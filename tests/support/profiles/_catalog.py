"""Changes the catalog that one account gets at its login."""

import socket

from tests.sandbox import faults
from tests.support.cloud import only


def edit(cloud, change):
    """Call `change` with the list of services, which it changes in place."""
    rewrite = faults.rewrite(lambda document: change(document["token"].get("catalog", [])) and None)
    return cloud.proxy.add(rewrite, service="keystone", path="/auth/tokens")


def move(cloud, service_type, new_url, new_type=None):
    """Give each endpoint of a service the URL that `new_url` returns for its present one."""

    def change(catalog):
        if catalog:
            service = only(catalog, type=service_type)
            service["type"] = new_type or service_type
            for endpoint in service["endpoints"]:
                endpoint["url"] = new_url(endpoint["url"])

    return edit(cloud, change)


def kill(cloud, service_type):
    """Point a service at a port of ours that refuses connections."""
    closed = cloud.cleanup.enter_context(socket.socket())
    closed.bind(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{closed.getsockname()[1]}"
    return move(cloud, service_type, lambda _url: url)
