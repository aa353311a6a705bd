"""What can be done to a droplet: power, names, sizes and images."""

from flask import Blueprint

from ..protocol import Refusal, body, find, require
from . import actions, droplets

routes = Blueprint("droplet_actions", __name__)

STATUS_AFTER = {
    "power_on": "active",
    "power_cycle": "active",
    "reboot": "active",
    "power_off": "off",
    "shutdown": "off",
}
BY_TAG = {"power_on", "power_cycle", "power_off", "shutdown", "enable_ipv6"}
SHAPE = {
    "type": {*STATUS_AFTER, "rename", "resize", "rebuild", "enable_ipv6"},
    "name": droplets.NAME,
    "size": str,
    "disk": bool,
    "image": (str, int),
}


def _resized(cloud, droplet, fields):
    size = droplets.offered_size(cloud, require(fields, "size")["size"], droplet["region"])
    if droplet["status"] != "off":
        raise Refusal("Droplet is currently on. Please power it off to run this event.")
    if size["disk"] < droplet["disk"]:
        raise Refusal("This size is not available because it has a smaller disk.")
    return droplets.size_fields(size) | ({"disk": size["disk"]} if fields.get("disk") else {})


def _change(cloud, droplet, fields):
    """Refuse the action, or return what completes it."""
    actions.require_idle(droplet)
    if droplet["status"] == "new":
        raise Refusal("The Droplet failed to be created and can only be destroyed.")
    match fields["type"]:
        case "enable_ipv6":
            return lambda: droplets.enable_ipv6(cloud, droplet)
        case "rename":
            changes = {"name": require(fields, "name")["name"]}
        case "resize":
            changes = _resized(cloud, droplet, fields)
        case "rebuild":
            image = require(fields, "image")["image"]
            changes = {"image": droplets.offered_image(image, droplet["region"], droplet["disk"])}
        case "shutdown" | "power_off" if droplet["status"] == "off":
            raise Refusal("Droplet is already powered off.")
        case "power_on" if droplet["status"] == "active":
            raise Refusal("Droplet is already powered on.")
        case "shutdown" if cloud.settings.ignore_shutdown:
            changes = {}
        case kind:
            changes = {"status": STATUS_AFTER[kind]}
    return lambda: droplet.update(changes)


def _start(cloud, selected, fields):
    changes = [(droplet, _change(cloud, droplet, fields)) for droplet in selected]
    return [actions.start(cloud, fields["type"], "droplet", droplet, change) for droplet, change in changes]


@routes.post("/droplets/<int:droplet_id>/actions")
def act(cloud, droplet_id):
    return {"action": _start(cloud, [find(cloud.droplets, droplet_id)], body(SHAPE, "type"))[0]}, 201


@routes.post("/droplets/actions")
def act_by_tag(cloud):
    return {"actions": _start(cloud, droplets.selected_by_tag(cloud), body({"type": BY_TAG}, "type"))}, 201


@routes.get("/droplets/<int:droplet_id>/actions")
def list_actions(cloud, droplet_id):
    return actions.newest_first(cloud, find(cloud.droplets, droplet_id)["_actions"])


@routes.get("/droplets/<int:droplet_id>/actions/<int:action_id>")
def get_action(cloud, droplet_id, action_id):
    return {"action": find(find(cloud.droplets, droplet_id)["_actions"], action_id)}
