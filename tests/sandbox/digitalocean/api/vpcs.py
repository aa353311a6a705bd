"""VPCs and their members. A region's first VPC becomes its default."""

import itertools
import re
from ipaddress import IPv4Network

from flask import Blueprint, request

from ..cloud import new_uuid
from ..protocol import NO_CONTENT, Refusal, body, find, page, public
from . import catalog

routes = Blueprint("vpcs", __name__)

LABELS = {"name": re.compile(r"[a-zA-Z0-9.-]{1,255}"), "description": re.compile(r".{0,255}", re.DOTALL)}
PRIVATE = [IPv4Network(text) for text in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")]
AUTOMATIC_RANGES = IPv4Network("10.112.0.0/12")
# The page "How to Plan Your Custom VPC Network" says that ranges are reserved. These figures are from its readers.
RESERVED = [IPv4Network(text) for text in ("10.229.0.0/16", "10.244.0.0/16", "10.245.0.0/16", "10.246.0.0/24")]
OVERLAP = "This range/size overlaps with another VPC network in your account"
UNUSABLE_ADDRESSES = 3  # Network, gateway and broadcast.


def _overlapping(cloud, network):
    return next((vpc for vpc in cloud.vpcs.values() if vpc["_network"].overlaps(network)), None)


def _range(cloud, text):
    if not text:
        if cloud.settings.take("vpc_range_races"):
            raise Refusal(OVERLAP)
        for network in AUTOMATIC_RANGES.subnets(new_prefix=20):
            if not _overlapping(cloud, network):
                return network
        raise Refusal("no free range is left; specify ip_range")
    try:
        network = IPv4Network(text)
    except ValueError:
        raise Refusal("ip_range must be a network in CIDR notation") from None
    if not 16 <= network.prefixlen <= 28 or not any(network.subnet_of(block) for block in PRIVATE):
        raise Refusal("ip_range must be an RFC1918 range no smaller than /28 and no larger than /16")
    if any(network.overlaps(block) for block in RESERVED):
        raise Refusal("This range is reserved for internal use.")
    if other := _overlapping(cloud, network):
        raise Refusal(f"{OVERLAP}: {other['name']}")
    return network


def _require_free_name(cloud, name):
    if any(vpc["name"] == name for vpc in cloud.vpcs.values()):
        raise Refusal("a VPC with the same name already exists")


def default_of(cloud, region):
    return next((vpc for vpc in cloud.vpcs.values() if vpc["default"] and vpc["region"] == region), None)


def _add(cloud, name, region, description="", ip_range=""):
    catalog.open_region(region)
    _require_free_name(cloud, name)
    network, vpc_id = _range(cloud, ip_range), new_uuid()
    cloud.vpcs[vpc_id] = {
        "id": vpc_id,
        "urn": f"do:vpc:{vpc_id}",
        "name": name,
        "description": description,
        "region": region,
        "ip_range": str(network),
        "default": not default_of(cloud, region),
        "created_at": cloud.timestamp(),
        "_network": network,
        "_members": {},
        "_addresses": {},
        "_fresh_offsets": itertools.count(2),
        "_freed_addresses": [],
        "_last_left": 0,
    }
    return cloud.vpcs[vpc_id]


def place(cloud, region, vpc_id, newcomers=1):
    """The VPC for new members. It may make the region's default, so call it after every other check."""
    if not vpc_id:
        vpc = default_of(cloud, region) or _add(cloud, f"default-{region}", region)
    elif not (vpc := cloud.vpcs.get(vpc_id)):
        raise Refusal("VPC not found", 404)
    if vpc["region"] != region:
        raise Refusal("The VPC is not in the requested region.")
    if len(vpc["_members"]) + newcomers > vpc["_network"].num_addresses - UNUSABLE_ADDRESSES:
        raise Refusal("The VPC has no free IP addresses.")
    return vpc


def join(vpc, urn, resource):
    """Add a member and return its private address."""
    freed = vpc["_freed_addresses"]
    vpc["_members"][urn] = resource
    vpc["_addresses"][urn] = freed.pop() if freed else str(vpc["_network"][next(vpc["_fresh_offsets"])])
    return vpc["_addresses"][urn]


def leave(cloud, urn, resource):
    vpc = cloud.vpcs[resource["vpc_uuid"]]
    del vpc["_members"][urn]
    vpc["_freed_addresses"].append(vpc["_addresses"].pop(urn))
    vpc["_last_left"] = cloud.now


@routes.get("/vpcs")
def list_vpcs(cloud):
    return page(cloud, "vpcs", cloud.vpcs.values())


@routes.post("/vpcs")
def create_vpc(cloud):
    return {"vpc": public(_add(cloud, **body(LABELS | {"region": str, "ip_range": str}, "name", "region")))}, 201


@routes.get("/vpcs/<vpc_id>")
def get_vpc(cloud, vpc_id):
    return {"vpc": public(find(cloud.vpcs, vpc_id))}


@routes.route("/vpcs/<vpc_id>", methods=["PUT", "PATCH"])
def update_vpc(cloud, vpc_id):
    vpc, shape = find(cloud.vpcs, vpc_id), LABELS | {"default": bool}
    fields = {"description": ""} | body(shape, "name") if request.method == "PUT" else body(shape)
    if fields.get("name", vpc["name"]) != vpc["name"]:
        _require_free_name(cloud, fields["name"])
    if vpc["default"] and fields.get("default") is False:
        raise Refusal("A region keeps its default VPC until another is made the default.")
    if fields.get("default"):
        default_of(cloud, vpc["region"])["default"] = False
    vpc.update(fields)
    return {"vpc": public(vpc)}


@routes.delete("/vpcs/<vpc_id>")
def delete_vpc(cloud, vpc_id):
    vpc, settings = find(cloud.vpcs, vpc_id), cloud.settings
    if vpc["default"]:
        raise Refusal("Can not delete default VPCs", 403)
    lingering = cloud.now < vpc["_last_left"] + settings.vpc_linger_seconds
    if vpc["_members"] or lingering or settings.take("vpc_delete_refusals"):
        raise Refusal("Can not delete VPC with members", settings.vpc_refusal_status)
    del cloud.vpcs[vpc_id]
    return NO_CONTENT


@routes.get("/vpcs/<vpc_id>/members")
def list_members(cloud, vpc_id):
    members = find(cloud.vpcs, vpc_id)["_members"]
    kind = request.args.get("resource_type", "").replace("_", "")
    urns = [urn for urn in members if not kind or urn.startswith(f"do:{kind}:")]
    urns = [urn for urn in urns if not urn.startswith("do:nat_gateway:")]  # the description allows no such URN

    def show(urn):
        return {"urn": urn, "name": members[urn]["name"], "created_at": members[urn]["created_at"]}

    return page(cloud, "members", urns, show)
