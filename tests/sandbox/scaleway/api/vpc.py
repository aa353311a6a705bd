"""VPC API: VPCs and private networks."""

from ipaddress import ip_network

from flask import g

from .. import errors, inputs
from ..inputs import NAME, TAGS, UUID, optional
from ..lookup import NO_CONTENT, api, find, page, rows, same_project, where
from ..state import ORGANIZATION, cloud, dates, new_id, wire

routes = api("vpc", "/vpc/v2/regions/<region>")

VPC = {"name": NAME, "tags": TAGS}
NETWORK = {"name": NAME, "tags": TAGS, "default_route_propagation_enabled": optional(bool, False)}


def add_vpc(project, is_default=False, transitivity=False, **fields):
    return cloud.add(
        "vpc",
        g.place,
        project,
        **fields,
        **dates(),
        organization_id=ORGANIZATION,
        project_id=project,
        region=g.place,
        is_default=is_default,
        private_network_count=0,
        routing_enabled=True,
        custom_routes_propagation_enabled=True,
        transitivity_enabled=transitivity,
        s3_integration_enabled=False,
        _ranges=set(),
    )


def default_vpc(project):
    for vpc in cloud.tables["vpc"].values():
        if vpc["is_default"] and (vpc["_place"], vpc["_project"]) == (g.place, project):
            return vpc
    return add_vpc(project, is_default=True, name="default", tags=["default"])


@routes.post("/vpcs")
def create_vpc():
    project, fields = inputs.project(), inputs.read(VPC | {"enable_transitivity": optional(bool, False)})
    cloud.check_quota("vpc")
    return wire(add_vpc(project, transitivity=fields.pop("enable_transitivity"), **fields))


@routes.get("/vpcs")
def list_vpcs():
    found = where(rows("vpc"), is_default=lambda vpc: vpc["is_default"], routing_enabled=lambda _: True)
    return page("vpcs", found)


@routes.get("/vpcs/<vpc_id>")
def get_vpc(vpc_id):
    return wire(find("vpc", vpc_id))


@routes.patch("/vpcs/<vpc_id>")
def update_vpc(vpc_id):
    return wire(inputs.update(find("vpc", vpc_id), inputs.given(VPC)))


@routes.delete("/vpcs/<vpc_id>")
def delete_vpc(vpc_id):
    vpc = find("vpc", vpc_id)
    if vpc["is_default"]:
        raise errors.unusable("the default VPC cannot be deleted")
    if vpc["private_network_count"]:
        raise errors.in_use("VPC must be empty to be deleted")
    cloud.remove("vpc", vpc)
    return NO_CONTENT


def subnet_range(value):
    block = ip_network(inputs.convert(value, str))
    if not (20 <= block.prefixlen <= 28 if block.version == 4 else block.prefixlen == 64):
        raise ValueError("the prefix length must be between /20 and /28 for IPv4, and /64 for IPv6")
    return block


def choose_ranges(wanted, taken):
    """One IPv4 and one IPv6 range: those asked for, or free ones."""

    def is_free(block):
        return not any(block.overlaps(other) for other in taken)

    chosen = {block.version: block for block in wanted}
    if len(chosen) < len(wanted):
        raise errors.invalid("subnets", "at most one subnet for each IP version")
    if not all(map(is_free, wanted)):
        raise errors.invalid("subnets", "subnet overlaps with another one in this VPC")
    if 4 not in chosen:
        candidates = ip_network("172.16.0.0/12").subnets(new_prefix=22)
        chosen[4] = next((block for block in candidates if block not in taken and is_free(block)), None)
    if chosen[4] is None:
        raise errors.unusable("no free subnet is left in this VPC")
    return [chosen[4], chosen.get(6) or ip_network((0xFD5C << 112 | cloud.serial() << 64, 64))]


@routes.post("/private-networks")
def create_network():
    project, fields = inputs.project(), inputs.read(NETWORK)
    wanted = inputs.read({"subnets": optional([subnet_range], []), "vpc_id": optional(UUID)})
    cloud.check_quota("private_network")
    vpc = same_project("vpc_id", find("vpc", wanted["vpc_id"]), project) if wanted["vpc_id"] else default_vpc(project)
    ranges = choose_ranges(wanted["subnets"], vpc["_ranges"])
    shared = {**dates(), "project_id": project, "vpc_id": vpc["id"], "region": g.place}
    network = cloud.add(
        "private_network",
        g.place,
        project,
        **fields,
        **shared,
        organization_id=ORGANIZATION,
        dhcp_enabled=True,
        has_s3_integration=False,
        _ranges=ranges,
        _addresses=set(),
        _last_offset=[1, 1],
        _left_at=None,
        _refusals=0,
    )
    network["subnets"] = [
        {"id": new_id(), "subnet": str(block), "private_network_id": network["id"], **shared} for block in ranges
    ]
    vpc["_ranges"].update(ranges)
    vpc["private_network_count"] += 1
    return wire(network)


@routes.get("/private-networks")
def list_networks():
    found = where(
        rows("private_network"),
        vpc_id=lambda network: network["vpc_id"],
        private_network_ids=lambda network: network["id"],
        dhcp_enabled=lambda network: network["dhcp_enabled"],
    )
    return page("private_networks", found)


@routes.get("/subnets")
def list_subnets():
    subnets = [subnet for network in rows("private_network") for subnet in network["subnets"]]
    return page("subnets", where(subnets, vpc_id=lambda row: row["vpc_id"], subnet_ids=lambda row: row["id"]))


@routes.get("/private-networks/<network_id>")
@routes.post("/private-networks/<network_id>/enable-dhcp")
def get_network(network_id):
    return wire(find("private_network", network_id))


@routes.patch("/private-networks/<network_id>")
def update_network(network_id):
    return wire(inputs.update(find("private_network", network_id), inputs.given(NETWORK)))


def lingers(network):
    if network["_left_at"] is None:
        return False
    network["_refusals"] += 1
    recent = cloud.now - network["_left_at"] < cloud.settings.network_in_use_seconds
    return recent or network["_refusals"] <= cloud.settings.network_in_use_refusals


@routes.delete("/private-networks/<network_id>")
def delete_network(network_id):
    network = find("private_network", network_id)
    if network["_addresses"] or lingers(network):
        raise errors.in_use("Private Network must be empty to be deleted")
    vpc = find("vpc", network["vpc_id"])
    vpc["_ranges"].difference_update(network["_ranges"])
    vpc["private_network_count"] -= 1
    cloud.remove("private_network", network)
    return NO_CONTENT
