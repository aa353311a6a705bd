"""Reserved IPs. They carry no name or tag, and attach to droplets only."""

from flask import Blueprint

from ..protocol import NO_CONTENT, Invalid, Refusal, body, find, page, public, require, url
from . import actions, catalog, droplets

routes = Blueprint("reserved_ips", __name__)


def _show(reserved_ip):
    droplet = reserved_ip["_droplet"]
    return public(reserved_ip) | {"droplet": droplet and droplets.show(droplet), "locked": reserved_ip["_busy"]}


def _unlocked(cloud, address):
    reserved_ip = find(cloud.reserved_ips, address)
    if reserved_ip["_busy"]:
        raise Refusal("The reserved IP already has a pending event.")
    return reserved_ip


def _free_droplet(cloud, droplet_id):
    droplet = find(cloud.droplets, droplet_id)
    actions.require_idle(droplet)
    if droplet["_reserved_ip"]:
        raise Refusal("Droplet is already assigned a reserved IP.")
    if not droplet["_public"] or droplet["status"] == "new":
        raise Refusal("The Droplet has no public networking.")
    return droplet


def _assign(cloud, reserved_ip, droplet):
    def change():
        if reserved_ip["_droplet"]:
            droplets.release_reserved_ip(reserved_ip["_droplet"])
        reserved_ip["_droplet"], droplet["_reserved_ip"] = droplet, reserved_ip
        droplet["networks"]["v4"].append(droplets.public_network(reserved_ip["ip"]))

    return actions.start(cloud, "assign_ip", "reserved_ip", reserved_ip, change, also_holds=[droplet])


def _unassign(cloud, reserved_ip):
    if not (droplet := reserved_ip["_droplet"]):
        raise Refusal("The reserved IP is not assigned to a Droplet.")
    actions.require_idle(droplet)
    return actions.start(
        cloud,
        "unassign_ip",
        "reserved_ip",
        reserved_ip,
        lambda: droplets.release_reserved_ip(droplet),
        also_holds=[droplet],
    )


@routes.post("/reserved_ips")
def create_reserved_ip(cloud):
    fields = body({"droplet_id": int, "region": str, "project_id": str})
    if ("droplet_id" in fields) == ("region" in fields):
        raise Invalid("Specify either droplet_id or region.")
    droplet = _free_droplet(cloud, fields["droplet_id"]) if "droplet_id" in fields else None
    if len(cloud.reserved_ips) >= cloud.settings.reserved_ip_limit:
        raise Refusal("You have reached your reserved IP limit.")
    reserved_ip = {
        "region": droplet["region"] if droplet else catalog.open_region(fields["region"]),
        "project_id": droplet["_project"] if droplet else cloud.project(fields),
        "ip": cloud.public_ipv4(),
        "_droplet": None,
        "_actions": {},
        "_busy": False,
    }
    cloud.reserved_ips[reserved_ip["ip"]] = reserved_ip
    links = {}
    if droplet:
        links["droplets"] = [{"id": droplet["id"], "rel": "droplet", "href": url(f"droplets/{droplet['id']}")}]
        links["actions"] = [actions.link(_assign(cloud, reserved_ip, droplet))]
    return {"reserved_ip": _show(reserved_ip), "links": links}, 202


@routes.get("/reserved_ips")
def list_reserved_ips(cloud):
    return page(cloud, "reserved_ips", cloud.reserved_ips.values(), _show)


@routes.get("/reserved_ips/<address>")
def get_reserved_ip(cloud, address):
    return {"reserved_ip": _show(find(cloud.reserved_ips, address))}


@routes.delete("/reserved_ips/<address>")
def delete_reserved_ip(cloud, address):
    if _unlocked(cloud, address)["_droplet"]:
        raise Refusal("The reserved IP is assigned to a Droplet. Unassign it first.")
    del cloud.reserved_ips[address]
    return NO_CONTENT


@routes.post("/reserved_ips/<address>/actions")
def act(cloud, address):
    reserved_ip = _unlocked(cloud, address)
    fields = body({"type": {"assign", "unassign"}, "droplet_id": int}, "type")
    if fields["type"] == "unassign":
        action = _unassign(cloud, reserved_ip)
    else:
        droplet = _free_droplet(cloud, require(fields, "droplet_id")["droplet_id"])
        if droplet["region"] is not reserved_ip["region"]:
            raise Refusal("The reserved IP and the Droplet must be in the same region.")
        action = _assign(cloud, reserved_ip, droplet)
    return {"action": action | {"project_id": reserved_ip["project_id"]}}, 201


@routes.get("/reserved_ips/<address>/actions")
def list_actions(cloud, address):
    return actions.newest_first(cloud, find(cloud.reserved_ips, address)["_actions"])


@routes.get("/reserved_ips/<address>/actions/<int:action_id>")
def get_action(cloud, address, action_id):
    return {"action": find(find(cloud.reserved_ips, address)["_actions"], action_id)}
