"""Finds a group's size, image and zones in the cloud's catalogue, or suggests the nearest names."""

from __future__ import annotations

from ...cluster.zones import zones_of
from ...engine.plan import Plan
from ...engine.queries import AnyQuery, Query, images_named
from ...engine.state import CloudState, named, resolve
from ...model.errors import CloudError
from ...model.resources import Image, Size, Zone
from ...options.groups import GroupSpec


def queries(group: GroupSpec) -> list[AnyQuery]:
    """Return the queries that `check` needs for this group."""
    return [Query(Size), *([images_named(group.image)] if group.image else []), *([Query(Zone)] if group.zones else [])]


def size_of(state: CloudState, group: GroupSpec, zone: str) -> Size:
    if not group.size:
        raise CloudError(f"Group {group.name!r}", "it needs a size for its new servers", "Add size")
    here = [size for size in state.all(Size) if size.zone in ("", zone)]
    return resolve(here, group.size, f"Group {group.name!r}: size")


def image_of(state: CloudState, group: GroupSpec, zone: str) -> Image:
    if not group.image:
        raise CloudError(f"Group {group.name!r}", "it needs an image for its new servers", "Add image")
    found = named((image for image in state.read(images_named(group.image)) if image.zone in ("", zone)), group.image)
    if found:
        return found
    here = [image for image in state.all(Image) if image.zone in ("", zone)]
    return resolve(here, group.image, f"Group {group.name!r}: image")


def check(plan: Plan, state: CloudState, group: GroupSpec, creates_servers: bool, cluster: str) -> bool:
    """Refuse everything that is wrong with the group's size, image and zones. Return whether they can be used."""
    before, subject = len(plan.errors), f"Group {group.name!r}"
    zones = []
    for zone in zones_of(state, cluster, group):
        with plan.collecting_errors():
            if zone in group.zones:
                resolve(state.all(Zone), zone, f"{subject}: zone")
            zones.append(zone)
    for zone in zones or [state.capabilities.default_zone]:
        _check_in_zone(plan, state, group, zone, creates_servers)
    return len(plan.errors) == before


def _check_in_zone(plan: Plan, state: CloudState, group: GroupSpec, zone: str, creates_servers: bool) -> None:
    """Refuse a size or an image that this zone does not have, or a disk that is too small for the image."""
    subject = f"Group {group.name!r}"
    size = image = None
    with plan.collecting_errors():
        size = size_of(state, group, zone) if group.size or creates_servers else None
    with plan.collecting_errors():
        image = image_of(state, group, zone) if group.image or creates_servers else None
    if size and creates_servers and not size.in_stock:
        cause = f"size {size.name} is out of stock in {zone or state.capabilities.region}"
        plan.refuse(subject, cause, "Choose another size, zone or region, or try again later")
    disk = group.root_volume_gb or (size.disk_gb if size else 0)
    if image and 0 < disk < image.min_disk_gb:
        cause = f"image {image.name} needs a disk of {image.min_disk_gb} GB and would get {disk} GB"
        plan.refuse(subject, cause, "Choose a larger size or root_volume_gb")
