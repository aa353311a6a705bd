"""Marketplace API: which image a label stands for in each zone."""

from flask import request

from .. import errors, inputs
from ..catalog import SERVER_TYPES
from ..lookup import api, page, where
from ..state import ZONES, fixed_id, wire

routes = api("marketplace", "/marketplace/v2")

LABELS = {
    "debian_bookworm": "Debian 12 (Bookworm)",
    "ubuntu_focal": "Ubuntu 20.04 Focal Fossa",
    "ubuntu_jammy": "Ubuntu 22.04 Jammy Jellyfish",
    "ubuntu_noble": "Ubuntu 24.04 Noble Numbat",
}
# The usual choice comes last, so that a client which takes the first match is caught.
LOCAL_IMAGES = {
    fixed_id(zone, label, kind, arch): {
        "id": fixed_id(zone, label, kind, arch),
        "arch": arch,
        "zone": zone,
        "compatible_commercial_types": [
            name
            for name, offer in SERVER_TYPES.items()
            if offer.arch == arch and (offer.local_gb or kind == "instance_sbs")
        ],
        "label": label,
        "type": kind,
    }
    for zone in ZONES
    for label in LABELS
    for kind, arch in (("instance_local", "x86_64"), ("instance_sbs", "arm64"), ("instance_sbs", "x86_64"))
}


@routes.get("/local-images")
def list_local_images():
    label = request.args.get("image_label")
    if label and label not in LABELS:
        raise errors.not_found("MarketplaceImage", label)
    if "zone" in request.args:
        inputs.check("zone", request.args["zone"], tuple(ZONES))
    found = where(
        list(LOCAL_IMAGES.values()),
        image_label=lambda image: image["label"],
        image_id=lambda image: fixed_id(image["label"]),
        zone=lambda image: image["zone"],
        arch=lambda image: image["arch"],
        type=lambda image: [image["type"], "unknown_type"],
    )
    return page("local_images", found)


@routes.get("/local-images/<image_id>")
def get_local_image(image_id):
    if image_id not in LOCAL_IMAGES:
        raise errors.not_found("MarketplaceLocalImage", image_id)
    return wire(LOCAL_IMAGES[image_id])


@routes.get("/images")
def list_images():
    shared = {"description": "", "logo": "", "categories": ["distribution"], "valid_until": None}
    return page("images", [{"id": fixed_id(key), "name": name, "label": key, **shared} for key, name in LABELS.items()])
