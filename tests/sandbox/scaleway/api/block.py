"""Block API: SBS volumes, root volumes among them."""

from flask import g

from .. import errors, inputs
from ..catalog import VOLUME_TYPES, money
from ..inputs import NAME, TAGS, optional
from ..lookup import NO_CONTENT, api, find, page, rows, where
from ..state import GB, cloud, dates, new_id, timestamp, wire

routes = api("block", "/block/v1/zones/<zone>")


def size(value):
    if inputs.convert(value, range(GB, 15_000 * GB + 1)) % GB:
        raise ValueError("must be a multiple of 1 GB (10^9 bytes)")
    return value


def performance(iops):
    for name, (offered, _price) in VOLUME_TYPES.items():
        if offered == iops:
            return {"type": name, "specs": {"perf_iops": iops, "class": "sbs"}}
    raise errors.invalid("perf_iops", "must be 5000 or 15000")


def add(project, name, size, iops=5000, tags=(), snapshot=None):
    return cloud.add(
        "volume",
        g.place,
        project,
        name=name,
        size=size,
        **performance(iops),
        **dates(),
        project_id=project,
        references=[],
        parent_snapshot_id=snapshot,
        status="available",
        tags=list(tags),
        last_detached_at=None,
        kms_key_id=None,
        zone=g.place,
    )


def require_settled(volume):
    if volume["status"] not in ("available", "in_use"):
        raise errors.transient("volume", volume["id"], volume["status"])


def attach(volume, server, at_once=False):
    reference = {
        "id": new_id(),
        "product_resource_type": "instance_server",
        "product_resource_id": server["id"],
        "created_at": timestamp(),
        "type": "exclusive",
        "status": "attached" if at_once else "attaching",
    }

    def finish():
        if reference["status"] == "attaching":
            reference["status"] = "attached"

    volume.update(references=[reference], status="in_use")
    cloud.later(finish)


def detach(volume):
    def finish():
        volume.update(references=[], last_detached_at=timestamp())
        if volume["status"] == "in_use":
            volume["status"] = "available"

    # As recorded, the reference may still say `attached` just after the call.
    cloud.later(lambda: volume["references"][0].update(status="detaching"), 0.5)
    cloud.later(finish)


@routes.get("/volume-types")
def list_volume_types():
    def view(name):
        iops, price = VOLUME_TYPES[name]
        return {**performance(iops), "pricing": money(price), "snapshot_pricing": money(price / 2), "zone": g.place}

    return page("volume_types", VOLUME_TYPES, view)


@routes.post("/volumes")
def create_volume():
    if snapshot := inputs.read({"from_snapshot": optional(dict)})["from_snapshot"]:
        raise errors.not_found("snapshot", snapshot.get("snapshot_id"))
    project = inputs.project()
    fields = inputs.read({"name": NAME, "tags": TAGS, "perf_iops": optional(int, 5000), "from_empty": dict})
    wanted = inputs.read({"size": size}, fields["from_empty"])
    cloud.check_quota("volume")
    volume = add(project, fields["name"], wanted["size"], fields["perf_iops"], fields["tags"])
    cloud.transition(volume, "status", "creating", "available")
    return wire(volume)


@routes.get("/volumes")
def list_volumes():
    found = where(
        rows("volume"),
        product_resource_id=lambda volume: [reference["product_resource_id"] for reference in volume["references"]],
        volume_ids=lambda volume: volume["id"],
        volume_type=lambda volume: volume["type"],
    )
    return page("volumes", found)


@routes.get("/volumes/<volume_id>")
def get_volume(volume_id):
    return wire(find("volume", volume_id))


@routes.patch("/volumes/<volume_id>")
def update_volume(volume_id):
    volume = find("volume", volume_id)
    changes = inputs.given({"name": NAME, "tags": TAGS, "size": size, "perf_iops": int})
    require_settled(volume)
    slow = {"size": changes.pop("size", volume["size"])}
    slow |= performance(changes.pop("perf_iops", volume["specs"]["perf_iops"]))
    if slow["size"] < volume["size"]:
        raise errors.invalid("size", "a volume cannot shrink")
    if any(volume[key] != value for key, value in slow.items()):
        changes["status"] = "updating"
        cloud.later(lambda: volume.update(slow, status="in_use" if volume["references"] else "available"))
    return wire(inputs.update(volume, changes))


@routes.delete("/volumes/<volume_id>")
def delete_volume(volume_id):
    volume = find("volume", volume_id)
    require_settled(volume)
    if volume["references"]:
        # This refusal is recorded nowhere. Scaleway's own tools wait for `available`, and do not rely on its name.
        raise errors.unusable("volume is still attached")
    cloud.remove("volume", volume)
    return NO_CONTENT
