"""Find, filter and page resources in the zone or region that the request names."""

from urllib.parse import urlencode

from flask import Blueprint, g, request

from . import errors, inputs
from .state import ORGANIZATION, REGIONS, ZONES, cloud, wire

NO_CONTENT = ("", 204)

# How a 404 names each kind, where that is not the kind itself.
RESOURCE_NAMES = {
    "server": "instance_server",
    "flexible_ip": "instance_ip",
    "local_volume": "instance_volume",
    "security_group": "instance_security_group",
    "placement_group": "instance_placement_group",
    "private_nic": "instance_private_nic",
    "ipam_ip": "ip",
    "gateway_ip": "ip",
}
LB_NAMES = {"lb": "lbs", "lb_ip": "ips", **{kind: kind for kind in ("backend", "frontend", "acl", "certificate")}}


def api(name, prefix):
    """A blueprint whose views get the path's zone or region as `g.place`."""
    blueprint = Blueprint(name, __name__, url_prefix=prefix)

    @blueprint.url_value_preprocessor
    def take_place(_endpoint, values):
        g.place = values.pop("zone", None) or values.pop("region", None)

    @blueprint.before_request
    def check_place():
        if "<zone>" in prefix:
            inputs.check("zone", g.place, tuple(ZONES))
        if "<region>" in prefix:
            inputs.check("region", g.place, tuple(REGIONS))

    return blueprint


def find(kind, resource_id, place=None):
    row = cloud.tables[kind].get(inputs.check(f"{kind}_id", resource_id, inputs.UUID))
    if row and row["_place"] == (place or g.place):
        return row
    if kind in LB_NAMES:
        raise errors.plain(404, f"{LB_NAMES[kind]} not Found")
    raise errors.not_found(RESOURCE_NAMES.get(kind, kind), resource_id)


def same_project(argument, row, project):
    if row["_project"] != project:
        raise errors.invalid(argument, f"{row['id']} belongs to another project")
    return row


def is_instance_api():
    return request.path.startswith("/instance/v1/")


def rows(kind, name_key="name"):
    """The rows of this place that pass the filters which all lists share."""
    suffix = "" if is_instance_api() else "_id"
    place = g.place
    found = [row for row in cloud.tables[kind].values() if row["_place"] == place]
    if project := request.args.get(f"project{suffix}"):
        inputs.known_project(f"project{suffix}", project)
        found = [row for row in found if row["_project"] == project]
    if request.args.get(f"organization{suffix}", ORGANIZATION) != ORGANIZATION:
        raise errors.denied("read", "organization")
    return tagged(named(found, name_key))


def named(found, key="name"):
    part = request.args.get("name", "").lower()
    return [row for row in found if part in (row.get(key) or "").lower()] if part else list(found)


def tagged(found):
    tags, combine = [tag for tag in request.args.getlist("tags") if tag], any
    if tags and is_instance_api():
        tags, combine = tags[0].split(","), all if cloud.settings.instance_tags_match_all else any
    return [row for row in found if combine(tag in row.get("tags", ()) for tag in tags)] if tags else list(found)


def flag(name):
    value = request.args.get(name)
    return None if value is None else inputs.check(name, value.lower(), ("true", "false")) == "true"


def where(found, **filters):
    """Apply the filters that the query holds. Each maps a parameter to a row's value, or list of values, for it."""
    for name, value_of in filters.items():
        wanted = {part for value in request.args.getlist(name) for part in value.split(",") if part}
        wanted |= {part.lower() == "true" for part in wanted if part.lower() in ("true", "false")}
        if wanted:
            pairs = ((row, value_of(row)) for row in found)
            found = [row for row, v in pairs if wanted.intersection(v if isinstance(v, list) else [v])]
    return found


def number(name, default):
    text = request.args.get(name, str(default))
    if not text.isdecimal() or int(text) < 1:
        raise errors.invalid(name, "must be a positive integer")
    return int(text)


def cut(found, size_name, default_size):
    size, page_number = min(number(size_name, default_size), cloud.settings.max_page_size), number("page", 1)
    return found[(page_number - 1) * size : page_number * size], page_number, max(1, -(-len(found) // size))


def ordered(found, order):
    key, _separator, direction = order.rpartition("_")
    if found and key in ("name", "updated_at") and key in found[0]:
        found = sorted(found, key=lambda row: row[key])
    return found[::-1] if direction == "desc" else found


def page(key, found, view=wire):
    """A list in the form of every API but Instance."""
    shown = cut(ordered(list(found), request.args.get("order_by", "")), "page_size", 20)[0]
    return {key: [view(row) for row in shown], "total_count": len(found)}


def instance_page(key, found, view=wire, counted=True, collect=list):
    shown, current, last = cut(list(found), "per_page", 50)
    links = {"first": 1, "last": last} | ({"next": current + 1} if current < last else {})
    query = request.args.to_dict()
    link = ",".join(f'<{request.path}?{urlencode(query | {"page": n})}>; rel="{rel}"' for rel, n in links.items())
    return {key: collect(view(row) for row in shown)}, {"x-total-count": len(found), "link": link} if counted else {}
