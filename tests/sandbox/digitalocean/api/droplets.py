"""Droplets: creation, listing and deletion."""

import re

from flask import Blueprint, request

from ..protocol import NO_CONTENT, Invalid, Refusal, body, find, page, public
from . import actions, catalog, ssh_keys, tags, vpcs

routes = Blueprint("droplets", __name__)

MAX_BATCH = 10
MAX_USER_DATA_BYTES = 64 * 1024
MAX_VOLUMES = 15
NAME = re.compile(r"(?=.{1,255}$)([a-zA-Z0-9][a-zA-Z0-9.-]*)?[a-zA-Z0-9]")
SHAPE = {
    "name": NAME,
    "names": [NAME],
    "image": (str, int),
    "ssh_keys": [(str, int)],
    "tags": [tags.NAME],
    "volumes": [str],
    "backup_policy": dict,
    **dict.fromkeys(["region", "size", "user_data", "vpc_uuid"], str),
    **dict.fromkeys(["backups", "ipv6", "monitoring", "with_droplet_agent"], bool),
    **dict.fromkeys(["private_networking", "public_networking"], bool),
}


def show(droplet):
    # A new droplet takes no action, yet does not call itself locked.
    return public(droplet) | {"locked": droplet["_busy"] and droplet["status"] != "new"}


def targets(cloud, droplet_ids):
    """The droplets that a firewall or load balancer is told to serve."""
    for droplet_id in droplet_ids:
        if droplet_id not in cloud.droplets or cloud.droplets[droplet_id]["_deleting"]:
            raise Refusal(f"invalid droplet id: {droplet_id}")
    return [cloud.droplets[droplet_id] for droplet_id in droplet_ids]


def offered_size(cloud, slug, region):
    if slug not in catalog.SIZES:
        raise Refusal("You specified an invalid size for Droplet creation.")
    if slug not in region["sizes"] or slug in cloud.settings.sizes_out_of_stock:
        raise Refusal("Size is not available in this region.")
    return catalog.SIZES[slug]


def offered_image(slug_or_id, region, disk):
    if not (image := catalog.find_image(slug_or_id)):
        raise Refusal("You specified an invalid image for Droplet creation.")
    if region["slug"] not in image["regions"]:
        raise Refusal("The image is not available in the requested region.")
    if disk < image["min_disk_size"]:
        raise Refusal("Cannot create a droplet with a smaller disk than the image.")
    return image


def size_fields(size):
    return {"size": size, "size_slug": size["slug"], "memory": size["memory"], "vcpus": size["vcpus"]}


def public_network(address):
    return {"ip_address": address, "netmask": "255.192.0.0", "gateway": "100.64.0.1", "type": "public"}


def enable_ipv6(cloud, droplet):
    if not droplet["networks"]["v6"]:
        droplet["features"].append("ipv6")
        network = {"ip_address": cloud.public_ipv6(), "netmask": 64, "gateway": "2001:db8::1", "type": "public"}
        droplet["networks"]["v6"].append(network)


def release_reserved_ip(droplet):
    if reserved_ip := droplet["_reserved_ip"]:
        droplet["networks"]["v4"].remove(public_network(reserved_ip["ip"]))
        droplet["_reserved_ip"] = reserved_ip["_droplet"] = None


def _names(fields):
    if ("name" in fields) == ("names" in fields):
        raise Invalid("Specify either name or names.")
    names = fields["names"] if "names" in fields else [fields["name"]]
    if not 1 <= len(names) <= MAX_BATCH:
        raise Invalid(f"You can create between 1 and {MAX_BATCH} Droplets at a time.")
    return names


def _free_volumes(cloud, volume_ids, region, droplet_count):
    if volume_ids and droplet_count > 1:
        raise Invalid("Volumes cannot be attached when creating multiple Droplets.")
    if len(volume_ids) > MAX_VOLUMES:
        raise Refusal(f"A Droplet can have at most {MAX_VOLUMES} volumes attached.")
    volumes = [cloud.volumes.get(volume_id) for volume_id in dict.fromkeys(volume_ids)]
    if not all(volume and volume["region"] is region for volume in volumes):
        raise Refusal("You specified an invalid volume for Droplet creation.")
    if any(volume["droplet_ids"] or volume["_busy"] for volume in volumes):
        raise Refusal("The volume is already attached to a Droplet.")
    return volumes


def _launch(cloud, name, fields, region, size, image, vpc, volumes):
    droplet = {
        "id": cloud.new_id(),
        "name": name,
        **size_fields(size),
        "disk": size["disk"],
        "status": "new",
        "kernel": None,
        "created_at": cloud.timestamp(),
        "features": ["private_networking", *(feature for feature in ("backups", "monitoring") if fields.get(feature))],
        "backup_ids": [],
        "next_backup_window": None,
        "snapshot_ids": [],
        "image": image,
        "volume_ids": [],
        "networks": {"v4": [], "v6": []},
        "region": region,
        "tags": [],
        "vpc_uuid": vpc["id"],
        "_actions": {},
        "_deleting": False,
        "_keys": [ssh_keys.look_up(cloud, key)["public_key"] for key in fields.get("ssh_keys", [])],
        "_public": fields.get("public_networking", True),
        "_reserved_ip": None,
        "_project": cloud.default_project,
    }
    cloud.droplets[droplet["id"]] = droplet
    cloud.user_data[droplet["id"]] = fields.get("user_data")
    tags.attach(cloud, "droplets", droplet, fields.get("tags", []))
    address, network = vpcs.join(vpc, f"do:droplet:{droplet['id']}", droplet), vpc["_network"]

    def boot():
        droplet["status"] = "active"
        droplet["networks"]["v4"].append(
            {"ip_address": address, "netmask": str(network.netmask), "gateway": str(network[1]), "type": "private"}
        )
        if droplet["_public"]:
            droplet["networks"]["v4"].append(public_network(cloud.public_ipv4()))
        if fields.get("ipv6"):
            enable_ipv6(cloud, droplet)
        for volume in volumes:
            volume["droplet_ids"] = [droplet["id"]]
            droplet["volume_ids"].append(volume["id"])

    outcome = "errored" if cloud.settings.take("failing_droplets") else "completed"
    action = actions.start(cloud, "create", "droplet", droplet, boot, also_holds=volumes, outcome=outcome)
    return show(droplet), actions.link(action)


def _destroy(cloud, droplet):
    droplet_id = droplet["id"]

    def vanish():
        del cloud.droplets[droplet_id]
        tags.detach(cloud, "droplets", droplet, droplet["tags"])
        vpcs.leave(cloud, f"do:droplet:{droplet_id}", droplet)
        release_reserved_ip(droplet)
        for volume_id in droplet["volume_ids"]:
            cloud.volumes[volume_id]["droplet_ids"] = []
        for user in [*cloud.load_balancers.values(), *cloud.firewalls.values()]:
            if droplet_id in user["droplet_ids"]:
                user["droplet_ids"].remove(droplet_id)

    droplet["_deleting"] = True
    actions.start(cloud, "destroy", "droplet", droplet, vanish)


def selected_by_tag(cloud):
    if not request.args.get("tag_name"):
        raise Invalid("tag_name is required", 400)
    return tags.tagged_droplets(cloud, request.args["tag_name"])


@routes.post("/droplets")
def create_droplets(cloud):
    fields = body(SHAPE, "size", "image")
    names = _names(fields)
    if fields.get("ipv6") and fields.get("public_networking") is False:
        raise Invalid("ipv6 needs public networking.")
    if len(fields.get("user_data", "").encode()) > MAX_USER_DATA_BYTES:
        raise Refusal("User data is too large. It must be 64 KiB or less.")
    region = catalog.open_region(fields.get("region", "nyc1"))
    size = offered_size(cloud, fields["size"], region)
    image = offered_image(fields["image"], region, size["disk"])
    if unknown := [str(key) for key in fields.get("ssh_keys", []) if not ssh_keys.look_up(cloud, key)]:
        raise Refusal(f"{', '.join(unknown)} are invalid key identifiers for Droplet creation.")
    volumes = _free_volumes(cloud, fields.get("volumes", []), region, len(names))
    if len(cloud.droplets) + len(names) > cloud.settings.droplet_limit:
        raise Refusal("creating this/these droplet(s) will exceed your droplet limit")
    vpc = vpcs.place(cloud, region["slug"], fields.get("vpc_uuid"), len(names))
    shown, links = zip(
        *(_launch(cloud, name, fields, region, size, image, vpc, volumes) for name in names), strict=True
    )
    created = {"droplets": shown} if "names" in fields else {"droplet": shown[0]}
    return created | {"links": {"actions": links}}, 202


@routes.get("/droplets")
def list_droplets(cloud):
    tag, name, kind = (request.args.get(key) for key in ("tag_name", "name", "type"))
    if tag and (name or kind):
        raise Invalid("tag_name cannot be combined with name or type", 400)
    if tag:
        return page(cloud, "droplets", tags.tagged_droplets(cloud, tag), show)
    found = [each for each in cloud.droplets.values() if each["size_slug"].startswith("gpu-") == (kind == "gpus")]
    if name:
        found = [each for each in found if each["name"].lower() == name.lower()]
    return page(cloud, "droplets", found, show)


@routes.get("/droplets/<int:droplet_id>")
def get_droplet(cloud, droplet_id):
    return {"droplet": show(find(cloud.droplets, droplet_id))}


@routes.delete("/droplets/<int:droplet_id>")
def delete_droplet(cloud, droplet_id):
    droplet = find(cloud.droplets, droplet_id)
    actions.require_idle(droplet)
    _destroy(cloud, droplet)
    return NO_CONTENT


@routes.delete("/droplets")
def delete_tagged_droplets(cloud):
    selected = [droplet for droplet in selected_by_tag(cloud) if not droplet["_deleting"]]
    actions.require_idle(*selected)
    for droplet in selected:
        _destroy(cloud, droplet)
    return NO_CONTENT
