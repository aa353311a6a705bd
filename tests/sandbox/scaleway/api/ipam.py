"""IPAM API: the addresses of private networks, booked or leased by DHCP, and the view of flexible IPs."""

from ipaddress import ip_interface

from flask import request

from .. import errors, inputs
from ..inputs import TAGS, UUID, optional
from ..lookup import NO_CONTENT, api, find, flag, page, rows, where
from ..state import cloud, dates, region_of, wire

routes = api("ipam", "/ipam/v1/regions/<region>")


def add(region, project, address, source, **fields):
    defaults = {"resource": None, "reverses": [], "tags": [], "zone": None, "_network": None, "_booked": False}
    fields = defaults | {"address": address, "is_ipv6": ":" in address, "source": source} | fields
    return cloud.add("ipam_ip", region, project, **fields, **dates(), project_id=project, region=region)


def add_public(ip, address):
    holder = {"type": "instance_ip", "id": ip["id"], "mac_address": None, "name": None}
    zone = ip["zone"]
    add(region_of(zone), ip["project"], address, {"zonal": zone}, id=ip["id"], zone=zone, resource=holder)


def free_address(network, ipv6):
    """The next one after the last handed out, so that a member which comes back gets another."""
    block = network["_ranges"][ipv6]
    usable = block.num_addresses - 3
    for step in range(usable):
        offset = 2 + (network["_last_offset"][ipv6] - 1 + step) % usable
        if block[offset] not in network["_addresses"]:
            network["_last_offset"][ipv6] = offset
            return block[offset]
    raise errors.unusable(f"no address is left in {block}")


def lease(network, project, ipv6, address=None, **fields):
    block = network["_ranges"][ipv6]
    if address is None:
        address = free_address(network, ipv6)
    elif address not in block or address in (block[0], block[1], block[-1]):
        raise errors.invalid("address", f"{address} is not a usable address of {block}")
    elif address in network["_addresses"]:
        raise errors.unusable(f"{address} is already booked")
    network["_addresses"].add(address)
    source = {"subnet_id": network["subnets"][ipv6]["id"]}
    return add(network["region"], project, f"{address}/{block.prefixlen}", source, _network=network, **fields)


def release(ip):
    ip["_network"]["_addresses"].discard(ip_interface(ip["address"]).ip)
    cloud.remove("ipam_ip", ip)


def join(network, project, booked_ids, holder, families=(False, True)):
    """Give a new member the booked addresses that it names, or else a lease in each family."""
    ips = [find("ipam_ip", ip_id, network["region"]) for ip_id in booked_ids]
    for ip in ips:
        if ip["_network"] is not network:
            raise errors.invalid("ipam_ids", f"{ip['id']} is not in this Private Network")
        if ip["resource"]:
            raise errors.in_use(f"IP {ip['id']} is already attached")
    ips = ips or [lease(network, project, ipv6) for ipv6 in families]
    for ip in ips:
        inputs.update(ip, {"resource": holder | {"mac_address": holder["mac_address"].upper()}})
    return ips


def leave(ips):
    for ip in ips:
        ip["_network"].update(_left_at=cloud.now, _refusals=0)
        ip["resource"] = None
        if not ip["_booked"]:
            release(ip)


def source_network(source, ipv6):
    if source["private_network_id"]:
        return find("private_network", source["private_network_id"]), ipv6
    if not source["subnet_id"]:
        raise errors.invalid("source", "a Private Network or a subnet is required", "required")
    for network in rows("private_network"):
        for index, subnet in enumerate(network["subnets"]):
            if subnet["id"] == source["subnet_id"]:
                return network, bool(index)
    raise errors.not_found("subnet", source["subnet_id"])


@routes.post("/ips")
def book_ip():
    project = inputs.project()
    spec = {"source": dict, "is_ipv6": optional(bool, False), "tags": TAGS, "resource": optional(dict)}
    fields = inputs.read(spec | {"address": optional(lambda value: ip_interface(inputs.convert(value, str)).ip)})
    source = inputs.read({"private_network_id": optional(UUID), "subnet_id": optional(UUID)}, fields["source"])
    network, ipv6 = source_network(source, fields["is_ipv6"])
    holder = None
    if fields["resource"]:
        custom = inputs.read({"mac_address": str, "name": optional(str)}, fields["resource"])
        holder = {"type": "custom", "id": "", **custom}
    return wire(lease(network, project, ipv6, fields["address"], tags=fields["tags"], resource=holder, _booked=True))


@routes.get("/ips")
def list_ips():
    def holder(key):
        return lambda ip: (ip["resource"] or {}).get(key)

    def network(key):
        return lambda ip: (ip["_network"] or {}).get(key)

    found = where(
        rows("ipam_ip"),
        resource_id=holder("id"),
        resource_ids=holder("id"),
        resource_type=lambda ip: [holder("type")(ip), "unknown_type"],
        resource_types=holder("type"),
        private_network_id=network("id"),
        vpc_id=network("vpc_id"),
        source_vpc_id=lambda ip: ip["source"].get("vpc_id"),
        subnet_id=lambda ip: ip["source"].get("subnet_id"),
        zonal=lambda ip: ip["zone"],
        ip_ids=lambda ip: ip["id"],
        is_ipv6=lambda ip: ip["is_ipv6"],
        attached=lambda ip: bool(ip["resource"]),
    )
    if flag("regional"):
        found = [ip for ip in found if ip["source"].get("regional")]
    if part := request.args.get("resource_name"):
        found = [ip for ip in found if part in (holder("name")(ip) or "")]
    if mac := request.args.get("mac_address"):
        found = [ip for ip in found if mac.upper() == (holder("mac_address")(ip) or "").upper()]
    return page("ips", found)


@routes.get("/ips/<ip_id>")
def get_ip(ip_id):
    return wire(find("ipam_ip", ip_id))


@routes.patch("/ips/<ip_id>")
def update_ip(ip_id):
    return wire(inputs.update(find("ipam_ip", ip_id), inputs.given({"tags": TAGS, "reverses": [dict]})))


@routes.delete("/ips/<ip_id>")
def release_ip(ip_id):
    ip = find("ipam_ip", ip_id)
    if ip["resource"] and ip["resource"]["type"] != "custom":
        raise errors.in_use("IP is attached to a resource")
    release(ip)
    return NO_CONTENT
