"""Instance API: private NICs, also in the v2alpha1 form that Scaleway's Go tools use."""

from flask import g

from .. import errors, inputs
from ..catalog import MAX_PRIVATE_NETWORKS
from ..inputs import TAGS, UUID, optional
from ..lookup import NO_CONTENT, api, find, instance_page, page, rows, same_project, tagged, where
from ..state import cloud, instance_dates, new_id, region_of, wire
from . import ipam

routes = api("instance_nics", "/instance/v1/zones/<zone>/servers/<server_id>/private_nics")
alpha_routes = api("instance_nics_alpha", "/instance/v2alpha1/zones/<zone>/private-network-interfaces")


def require_settled(server):
    if server["state"] in ("starting", "stopping"):
        raise errors.transient("instance_server", server["id"], server["state"])


def add(server):
    ids = optional([UUID], [])
    fields = inputs.read({"private_network_id": UUID, "tags": TAGS, "ip_ids": ids, "ipam_ip_ids": ids})
    network = find("private_network", fields["private_network_id"], region_of(g.place))
    same_project("private_network_id", network, server["project"])
    require_settled(server)
    if any(nic["private_network_id"] == network["id"] for nic in server["_nics"].values()):
        raise errors.invalid("private_network_id", "the server is already attached to this Private Network")
    if len(server["_nics"]) >= MAX_PRIVATE_NETWORKS:
        raise errors.over_quota("private_nic", MAX_PRIVATE_NETWORKS, len(server["_nics"]))
    identity = {"id": new_id(), "mac_address": cloud.mac_address("02:00")}
    holder = {"type": "instance_private_nic", "name": server["name"], **identity}
    ips = ipam.join(network, server["project"], fields["ipam_ip_ids"] or fields["ip_ids"], holder)
    nic = server["_nics"][identity["id"]] = cloud.add(
        "private_nic",
        g.place,
        server["project"],
        **identity,
        **instance_dates(),
        private_network_id=network["id"],
        server_id=server["id"],
        state="available",
        zone=g.place,
        tags=fields["tags"],
        ipam_ip_ids=[ip["id"] for ip in ips],
        _ips=ips,
    )
    if server["state"] != "stopped":
        cloud.transition(nic, "state", "syncing", "available")
    return nic


def remove(nic):
    ipam.leave(nic["_ips"])
    del cloud.tables["server"][nic["server_id"]]["_nics"][nic["id"]]
    cloud.remove("private_nic", nic)


def find_nic(server_id, nic_id):
    if nic := find("server", server_id)["_nics"].get(nic_id):
        return nic
    raise errors.not_found("instance_private_nic", nic_id)


@routes.post("")
def create_nic(server_id):
    return {"private_nic": wire(add(find("server", server_id)))}, 201


@routes.get("")
def list_nics(server_id):
    return instance_page("private_nics", tagged(find("server", server_id)["_nics"].values()))


@routes.get("/<nic_id>")
def get_nic(server_id, nic_id):
    return {"private_nic": wire(find_nic(server_id, nic_id))}


@routes.patch("/<nic_id>")
def update_nic(server_id, nic_id):
    # The SDK reads this one reply unwrapped.
    return wire(inputs.update(find_nic(server_id, nic_id), inputs.given({"tags": TAGS})))


@routes.delete("/<nic_id>")
def delete_nic(server_id, nic_id):
    nic = find_nic(server_id, nic_id)
    require_settled(find("server", server_id))
    remove(nic)
    return NO_CONTENT


def alpha_view(nic):
    return {key: nic[key] for key in ("id", "private_network_id", "server_id", "mac_address", "tags")} | {
        "project_id": nic["_project"],
        "security_group_id": "",
        "status": "attaching" if nic["state"] == "syncing" else nic["state"],
        "ip_ids": nic["ipam_ip_ids"],
        "created_at": nic["creation_date"].replace("+00:00", "Z"),
        "updated_at": nic["modification_date"].replace("+00:00", "Z"),
    }


@alpha_routes.post("")
def create_interface():
    return alpha_view(add(find("server", inputs.read({"server_id": UUID})["server_id"])))


@alpha_routes.get("")
def list_interfaces():
    found = where(rows("private_nic"), server_ids=lambda nic: nic["server_id"])
    return page("private_network_interfaces", found, alpha_view)


@alpha_routes.get("/<nic_id>")
def get_interface(nic_id):
    return alpha_view(find("private_nic", nic_id))


@alpha_routes.delete("/<nic_id>")
def delete_interface(nic_id):
    return delete_nic(find("private_nic", nic_id)["server_id"], nic_id)
