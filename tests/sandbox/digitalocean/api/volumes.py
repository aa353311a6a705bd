"""Block volumes. They have no status: `droplet_ids` and their actions tell what is going on."""

import re

from flask import Blueprint, request

from ..cloud import new_uuid
from ..protocol import NO_CONTENT, Invalid, Refusal, body, find, page, public, require
from . import actions, catalog, droplets, tags

routes = Blueprint("volumes", __name__)

SIZE = range(1, 16384 + 1)
SHAPE = {
    "name": re.compile(r"[a-z][a-z0-9-]{0,63}"),
    "size_gigabytes": SIZE,
    "tags": [tags.NAME],
    "filesystem_type": {"", "ext4", "xfs"},
    **dict.fromkeys(["region", "description", "filesystem_label", "snapshot_id"], str),
}
ATTACHMENT = {"type": {"attach", "detach"}, "droplet_id": int, "region": str, "tags": [tags.NAME]}


def _named(cloud, name, region):
    """The volumes of that name in a region, as a list of one or none."""
    return [each for each in cloud.volumes.values() if each["name"] == name and each["region"]["slug"] == region]


def _find_named(cloud, name, region):
    if found := _named(cloud, name, region):
        return found[0]
    raise Refusal(status=404)


def _delete(cloud, volume):
    if volume["droplet_ids"] or volume["_busy"]:
        raise Refusal("failed to delete volume: attached volume cannot be deleted", 409)
    tags.detach(cloud, "volumes", volume, volume["tags"])
    del cloud.volumes[volume["id"]]
    return NO_CONTENT


def _attach(cloud, volume, droplet, fields):
    if volume["droplet_ids"]:
        raise Refusal("The volume is already attached to a Droplet.")
    if droplet["region"] is not volume["region"]:
        raise Refusal("The volume and the Droplet must be in the same region.")
    if len(droplet["volume_ids"]) >= droplets.MAX_VOLUMES:
        raise Refusal(f"cannot attach more than {droplets.MAX_VOLUMES} volumes to a single Droplet")
    tags.attach(cloud, "volumes", volume, fields.get("tags", []))

    def change():
        volume["droplet_ids"] = [droplet["id"]]
        droplet["volume_ids"].append(volume["id"])

    return change


def _detach(cloud, volume, droplet, fields):
    if droplet["id"] not in volume["droplet_ids"]:
        raise Refusal("Attachment not found", 404)

    def change():
        volume["droplet_ids"] = []
        droplet["volume_ids"].remove(volume["id"])

    return change


def _resize(volume, fields):
    size = require(fields, "size_gigabytes")["size_gigabytes"]
    if size <= volume["size_gigabytes"]:
        raise Refusal("The new size must be larger than the current size.")
    return lambda: volume.update(size_gigabytes=size)


def _act(cloud, volume, fields):
    kind, held = fields["type"], []
    if fields.get("region", volume["region"]["slug"]) != volume["region"]["slug"]:
        raise Refusal(status=404)
    if kind != "resize":
        held = [find(cloud.droplets, require(fields, "droplet_id")["droplet_id"])]
    actions.require_idle(volume, *held)
    if kind == "resize":
        change = _resize(volume, fields)
    else:
        change = (_attach if kind == "attach" else _detach)(cloud, volume, held[0], fields)
    return {"action": actions.start(cloud, f"{kind}_volume", "volume", volume, change, also_holds=held)}, 202


@routes.post("/volumes")
def create_volume(cloud):
    fields = body(SHAPE, "name", "size_gigabytes", "region")
    region = catalog.open_region(fields["region"])
    if len(fields.get("filesystem_label", "")) > {"ext4": 16, "xfs": 12}.get(fields.get("filesystem_type"), 0):
        raise Invalid("filesystem_label is too long for the filesystem_type")
    if fields.get("snapshot_id"):
        raise Refusal("snapshot not found", 404)
    if _named(cloud, fields["name"], region["slug"]):
        raise Refusal("failed to create volume: a volume with that name already exists", 409)
    if len(cloud.volumes) >= cloud.settings.volume_limit:
        raise Refusal("failed to create volume: volume limit exceeded")
    volume = {
        "id": new_uuid(),
        **{key: fields.get(key, "") for key in ("name", "description", "filesystem_type", "filesystem_label")},
        "size_gigabytes": fields["size_gigabytes"],
        "region": region,
        "droplet_ids": [],
        "created_at": cloud.timestamp(),
        "tags": [],
        "_actions": {},
        "_busy": False,
        "_project": cloud.default_project,
    }
    cloud.volumes[volume["id"]] = volume
    tags.attach(cloud, "volumes", volume, fields.get("tags", []))
    return {"volume": public(volume)}, 201


@routes.get("/volumes")
def list_volumes(cloud):
    name, region = request.args.get("name", ""), request.args.get("region")
    found = [each for each in cloud.volumes.values() if name in each["name"]]
    return page(cloud, "volumes", [each for each in found if not region or each["region"]["slug"] == region])


@routes.get("/volumes/<volume_id>")
def get_volume(cloud, volume_id):
    return {"volume": public(find(cloud.volumes, volume_id))}


@routes.delete("/volumes/<volume_id>")
def delete_volume(cloud, volume_id):
    return _delete(cloud, find(cloud.volumes, volume_id))


@routes.delete("/volumes")
def delete_volume_by_name(cloud):
    query = require(request.args, "name", "region")
    return _delete(cloud, _find_named(cloud, query["name"], query["region"]))


@routes.post("/volumes/<volume_id>/actions")
def act(cloud, volume_id):
    shape = ATTACHMENT | {"type": {"attach", "detach", "resize"}, "size_gigabytes": SIZE}
    return _act(cloud, find(cloud.volumes, volume_id), body(shape, "type"))


@routes.post("/volumes/actions")
def act_by_name(cloud):
    fields = body(ATTACHMENT | {"volume_name": str}, "type", "volume_name", "region")
    return _act(cloud, _find_named(cloud, fields["volume_name"], fields["region"]), fields)


@routes.get("/volumes/<volume_id>/actions")
def list_actions(cloud, volume_id):
    return actions.newest_first(cloud, find(cloud.volumes, volume_id)["_actions"])


@routes.get("/volumes/<volume_id>/actions/<int:action_id>")
def get_action(cloud, volume_id, action_id):
    return {"action": find(find(cloud.volumes, volume_id)["_actions"], action_id)}
