"""Nova with `reclaim_instance_interval`, where a deleted server can be restored for a while.

The sources are in Nova: `_delete` in api/openstack/compute/servers.py, `soft_delete_instance` in compute/manager.py,
and the filter `deleted` in db/main/api.py.
"""

from tests.sandbox import faults

_ONE_SERVER = r"/servers/[0-9a-f-]{36}$"


def apply(cloud):
    """Turn soft delete on, and return the set of the ids of the servers that have been soft-deleted.

    Such a server keeps its ports and volumes. No list has it, but a read by its id shows SOFT_DELETED. The action
    forceDelete reaches the real Nova. `cloud.servers()` bypasses the proxy, so it shows the server until then.
    """
    deleted = set()

    def delete(request, proceed):
        server_id = request.path.rpartition("/")[2]
        server = next((server for server in cloud.list("server") if server["id"] == server_id), {})
        if not server.get("OS-SRV-USG:launched_at"):  # a server that never ran is deleted at once
            return proceed()
        deleted.add(server_id)
        return faults.reply(204)(request, proceed)

    def hide(document):
        document["servers"] = [server for server in document["servers"] if server["id"] not in deleted]

    def show(document):
        if document["server"]["id"] in deleted:
            document["server"] |= {"status": "SOFT_DELETED", "OS-EXT-STS:vm_state": "soft-delete"}

    cloud.proxy.add(delete, service="nova", method="DELETE", path=_ONE_SERVER)
    cloud.proxy.add(faults.rewrite(hide), service="nova", method="GET", path=r"/servers(/detail)?(\?|$)")
    cloud.proxy.add(faults.rewrite(show), service="nova", method="GET", path=_ONE_SERVER)
    return deleted
