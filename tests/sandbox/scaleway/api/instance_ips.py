"""Instance API: flexible IPs, and the dynamic ones that live only while a server runs."""

from flask import g

from .. import errors, inputs
from ..inputs import TAGS, UUID, optional
from ..lookup import NO_CONTENT, api, find, instance_page, rows, same_project, where
from ..state import ORGANIZATION, cloud, new_id, wire
from . import ipam
from .instance_groups import brief

routes = api("instance_ips", "/instance/v1/zones/<zone>/ips")


def view(ip):
    return wire(ip, server=brief(ip["_server"]), state="attached" if ip["_server"] else "detached")


def views_on(server):
    shown, families = [], set()
    for ip in server["_ips"]:
        ipv6 = ip["type"] == "routed_ipv6"
        shown.append(
            {
                "id": ip["id"],
                "address": ip["address"] or ip["prefix"].replace("/64", "1"),
                "dynamic": ip.get("_dynamic", False),
                "gateway": "fe80::1" if ipv6 else "100.64.0.1",
                "netmask": "64" if ipv6 else "32",
                "family": "inet6" if ipv6 else "inet",
                "provisioning_mode": "manual" if ipv6 in families else "slaac" if ipv6 else "dhcp",
                "tags": ip["tags"],
                "state": "attached",
                "ipam_id": ip["id"],
            }
        )
        families.add(ipv6)
    return shown


def take_dynamic(server):
    if server["dynamic_ip_required"] and not any(ip["type"] == "routed_ipv4" for ip in server["_ips"]):
        ip = {"id": new_id(), "address": cloud.public_address(), "type": "routed_ipv4", "tags": []}
        server["_ips"].insert(0, ip | {"_dynamic": True, "_server": server})


def drop_dynamic(server):
    server["_ips"] = [ip for ip in server["_ips"] if not ip.get("_dynamic")]


def move(ip, server):
    """Attach to a server, taking the IP from any other, or detach with None."""
    if ip["_server"] is server:
        return
    if ip["_server"]:
        ip["_server"]["_ips"] = [other for other in ip["_server"]["_ips"] if other is not ip]
    ip["_server"] = server
    if server:
        if ip["type"] == "routed_ipv4":
            drop_dynamic(server)
        server["_ips"].append(ip)


def set_all(server, ips):
    for ip in [ip for ip in server["_ips"] if not ip.get("_dynamic")]:
        move(ip, None)
    for ip in ips:
        move(ip, server)


def attachable(ip_ids, project, server=None):
    ips = [same_project("public_ips", find("flexible_ip", ip_id), project) for ip_id in ip_ids]
    for ip in ips:
        if ip["_server"] and ip["_server"] is not server:
            raise errors.invalid("public_ips", f"IP {ip['id']} is attached to another server")
    return ips


def wanted_server(project):
    server_id = inputs.read({"server": optional(UUID)})["server"]
    server = server_id and same_project("server", find("server", server_id), project)
    if server and server["state_detail"] == "terminating":
        raise errors.transient("instance_server", server_id, server["state"])
    return server


def find_ip(id_or_address):
    by_address = (ip for ip in rows("flexible_ip") if ip["address"] == id_or_address)
    return ("." in id_or_address and next(by_address, None)) or find("flexible_ip", id_or_address)


@routes.post("")
def create_ip():
    project = inputs.project("project")
    fields = inputs.read({"tags": TAGS, "type": optional(("routed_ipv4", "routed_ipv6"), "routed_ipv4")})
    server, ipv6 = wanted_server(project), fields["type"] == "routed_ipv6"
    cloud.check_quota("flexible_ip")
    address = cloud.public_address(ipv6)
    fields |= {"address": None, "prefix": f"{address}/64"} if ipv6 else {"address": address, "prefix": None}
    owner = {"organization": ORGANIZATION, "project": project, "zone": g.place}
    ip = cloud.add("flexible_ip", g.place, project, **fields, **owner, reverse=None, _server=None)
    ip["ipam_id"] = ip["id"]
    ipam.add_public(ip, ip["prefix"] or f"{address}/32")
    move(ip, server)
    return {"ip": view(ip)}, 201


@routes.get("")
def list_ips():
    return instance_page("ips", where(rows("flexible_ip", "address"), type=lambda ip: ip["type"]), view)


@routes.get("/<ip_id>")
def get_ip(ip_id):
    return {"ip": view(find_ip(ip_id))}


@routes.patch("/<ip_id>")
def update_ip(ip_id):
    ip, changes = find_ip(ip_id), inputs.given({"tags": TAGS})
    if "reverse" in inputs.body():
        changes |= inputs.read({"reverse": optional(str)})
    if "server" in inputs.body():
        move(ip, wanted_server(ip["_project"]))
    return {"ip": view(inputs.update(ip, changes))}


@routes.delete("/<ip_id>")
def delete_ip(ip_id):
    ip = find_ip(ip_id)
    move(ip, None)
    cloud.remove("flexible_ip", ip)
    cloud.remove("ipam_ip", ip)
    return NO_CONTENT
