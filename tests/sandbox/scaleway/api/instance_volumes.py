"""Instance API: images, local volumes, and the slots in which a server holds volumes of either API."""

from functools import partial

from flask import g

from .. import errors, inputs
from ..inputs import NAME, TAGS, UUID, optional
from ..lookup import NO_CONTENT, api, find, instance_page, named, rows, same_project, where
from ..state import GB, ORGANIZATION, cloud, fixed_id, instance_dates, wire
from . import block
from .instance_groups import brief
from .marketplace import LABELS, LOCAL_IMAGES

routes = api("instance_volumes", "/instance/v1/zones/<zone>")

MAX_VOLUMES = 16
IMAGE_SIZE = 10 * GB
VOLUME_TYPE = ("l_ssd", "sbs_volume")
TEMPLATE = {
    "id": optional(UUID),
    "name": optional(str),
    "size": optional(block.size),
    "volume_type": optional(VOLUME_TYPE),
}


def image_view(local_image):
    publisher, published = fixed_id("publisher"), "2025-01-01T00:00:00.000000+00:00"
    kind = "sbs_snapshot" if local_image["type"] == "instance_sbs" else "l_ssd"
    return {key: local_image[key] for key in ("id", "arch", "zone")} | {
        "name": LABELS[local_image["label"]],
        "organization": publisher,
        "project": publisher,
        "root_volume": {"volume_type": kind, "id": fixed_id(local_image["id"]), "size": 0, "name": ""},
        "extra_volumes": {},
        "public": True,
        "creation_date": published,
        "modification_date": published,
        "default_bootscript": None,
        "from_server": "",
        "state": "available",
        "tags": [],
    }


def find_image(image_id):
    if LOCAL_IMAGES.get(image_id, {}).get("zone") != g.place:
        raise errors.not_found("instance_image", image_id)
    return LOCAL_IMAGES[image_id]


@routes.get("/images")
def list_images():
    images = named([image_view(image) for image in LOCAL_IMAGES.values() if image["zone"] == g.place])
    found = where(images, arch=lambda row: row["arch"], public=lambda _: True, project=lambda row: row["project"])
    return instance_page("images", found)


@routes.get("/images/<image_id>")
def get_image(image_id):
    return {"image": image_view(find_image(inputs.check("image_id", image_id, UUID)))}


def is_local(volume):
    return "volume_type" in volume


def local_view(volume):
    return wire(volume, server=brief(volume["_server"]))


def add_local(project, name, size, tags=()):
    owner = {"organization": ORGANIZATION, "project": project, "zone": g.place}
    fields = {"name": name, "size": size, "tags": list(tags), "volume_type": "l_ssd", "export_uri": None}
    return cloud.add(
        "local_volume", g.place, project, **fields, **owner, **instance_dates(), state="available", _server=None
    )


@routes.post("/volumes")
def create_volume():
    fields = inputs.read({"name": NAME, "size": block.size, "tags": TAGS, "volume_type": ("l_ssd",)})
    volume = add_local(inputs.project("project"), fields["name"], fields["size"], fields["tags"])
    return {"volume": local_view(volume)}, 201


@routes.get("/volumes")
def list_volumes():
    return instance_page("volumes", where(rows("local_volume"), volume_type=lambda row: row["volume_type"]), local_view)


@routes.get("/volumes/<volume_id>")
def get_volume(volume_id):
    return {"volume": local_view(find("local_volume", volume_id))}


@routes.patch("/volumes/<volume_id>")
def update_volume(volume_id):
    volume = inputs.update(find("local_volume", volume_id), inputs.given({"name": NAME, "tags": TAGS}))
    return {"volume": local_view(volume)}


@routes.delete("/volumes/<volume_id>")
def delete_volume(volume_id):
    volume = find("local_volume", volume_id)
    if volume["_server"]:
        raise errors.in_use("a server is attached to this volume")
    cloud.remove("local_volume", volume)
    return NO_CONTENT


def slot_view(volume):
    if is_local(volume):
        return local_view(volume) | {"boot": False}
    state = "attaching" if volume["references"][0]["status"] == "attaching" else "available"
    return {"boot": False, "volume_type": "sbs_volume", "id": volume["id"], "state": state, "zone": volume["zone"]}


def templates(sent):
    slots = tuple(map(str, range(MAX_VOLUMES)))
    return {
        inputs.check("volumes", slot, slots): inputs.read(TEMPLATE, inputs.check("volumes", template, dict))
        for slot, template in sent.items()
    }


def attachable(volume_id, volume_type, project):
    """Without the type `sbs_volume`, the id is looked for among local volumes only."""
    volume = find("volume" if volume_type == "sbs_volume" else "local_volume", volume_id)
    same_project("volume_id", volume, project)
    if not is_local(volume):
        block.require_settled(volume)
    if volume.get("_server") or volume.get("references"):
        raise errors.in_use(f"Volume {volume_id} is already attached to a server")
    return volume


def require_distinct(wanted):
    ids = [template["id"] for template in wanted.values() if template["id"]]
    if len(set(ids)) < len(ids):
        raise errors.invalid("volumes", "a volume is listed twice")


def plan_for_new_server(sent, image, offer, project):
    """Check a new server's volumes. Returns, by slot, a function that gives the volume, so nothing is made yet."""
    wanted = templates(({"0": {}} if image else {}) | sent)
    require_distinct(wanted)
    if "0" not in wanted or bool(image) == bool(wanted["0"]["id"]):
        raise errors.invalid("image", "either an image or an existing root volume is required")
    root_type = "l_ssd" if image and image["type"] == "instance_local" else "sbs_volume"
    plan, new_blocks, local_size = {}, 0, 0
    for slot, template in wanted.items():
        if template["id"]:
            volume = attachable(template["id"], template["volume_type"], project)
            local_size += volume["size"] if is_local(volume) else 0
            plan[slot] = partial(lambda found: found, volume)
            continue
        kind, size, snapshot = template["volume_type"] or root_type, template["size"], None
        if slot == "0":
            size, snapshot = size or IMAGE_SIZE, fixed_id(image["id"])
            if kind != root_type or size < IMAGE_SIZE:
                raise errors.invalid("volumes.0", f"this image needs a {root_type} of at least {IMAGE_SIZE} bytes")
        elif not size:
            raise errors.invalid(f"volumes.{slot}.size", "is required", "required")
        name = template["name"] or f"{LABELS[image['label']] if image else 'volume'}_{kind}_{slot}"
        if kind == "l_ssd":
            local_size += size
            plan[slot] = partial(add_local, project, name, size)
        else:
            new_blocks += 1
            plan[slot] = partial(block.add, project, name, size, snapshot=snapshot)
    if local_size > offer.local_gb * GB:
        raise errors.invalid("volumes", f"local volumes of this server type hold {offer.local_gb} GB at most")
    cloud.check_quota("volume", new_blocks)
    return plan


def plan_replacement(server, sent):
    """Check the whole set of volumes that an update names. Returns them by slot."""
    held, wanted = {volume["id"]: volume for volume in server["_volumes"].values()}, templates(sent)
    require_distinct(wanted)
    return {
        slot: held.get(template["id"]) or attachable(template["id"], template["volume_type"], server["project"])
        for slot, template in wanted.items()
    }


def set_all(server, volumes, at_once=False):
    before = {volume["id"]: volume for volume in server["_volumes"].values()}
    for volume in volumes.values():
        if before.pop(volume["id"], None):
            continue
        if is_local(volume):
            volume["_server"] = server
        else:
            block.attach(volume, server, at_once)
    for volume in before.values():
        if is_local(volume):
            volume["_server"] = None
        else:
            block.detach(volume)
    server["_volumes"] = volumes
