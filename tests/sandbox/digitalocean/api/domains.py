"""DNS zones and their records. A record is stored under its short name and filtered by its full one."""

import re
from ipaddress import IPv4Address, IPv6Address

from flask import Blueprint, request

from ..protocol import NO_CONTENT, Refusal, body, find, page, public, require

routes = Blueprint("domains", __name__)

TTL = 1800
ADDRESS_TYPES = {"A": IPv4Address, "AAAA": IPv6Address}
DOMAIN = {"name": re.compile(r"([a-zA-Z0-9-]{1,63}\.)+[a-zA-Z]{2,63}"), "ip_address": str}
OPTIONAL = {"priority": int, "port": int, "weight": int, "flags": int, "tag": str}
RECORD = {
    "type": {"A", "AAAA", "CAA", "CNAME", "MX", "NS", "SRV", "TXT"},
    "name": re.compile(r"@|[a-zA-Z0-9_*.-]{1,253}"),
    "data": str,
    "ttl": range(30, 2**31),
    **OPTIONAL,
}


def _full_name(domain, record):
    return domain["name"] if record["name"] == "@" else f"{record['name']}.{domain['name']}"


def _short_name(domain, name):
    """Only a final dot makes a name absolute: without it, the zone is appended once more."""
    if name == f"{domain['name']}.":
        return "@"
    short = name.removesuffix(f".{domain['name']}.")
    if short.endswith("."):
        raise Refusal("Name is not within the domain.")
    return short


def _store(cloud, domain, fields):
    record = {"id": cloud.new_id(), "ttl": TTL} | dict.fromkeys(OPTIONAL) | fields
    record["name"] = _short_name(domain, record["name"].lower())
    if address_type := ADDRESS_TYPES.get(record["type"]):
        try:
            record["data"] = str(address_type(record["data"]))
        except ValueError:
            raise Refusal(f"Data must be an IPv{4 if record['type'] == 'A' else 6} address.") from None
    for other in domain["_records"].values():
        if other["name"] == record["name"] and other["id"] != record["id"]:
            if "CNAME" in (other["type"], record["type"]):
                raise Refusal("CNAME records cannot share a name with other records.")
            if (other["type"], other["data"]) == (record["type"], record["data"]):
                raise Refusal("An identical record already exists.")
    domain["_records"][record["id"]] = record
    return record


@routes.post("/domains")
def create_domain(cloud):
    fields = body(DOMAIN, "name")
    name = fields["name"].lower()
    if name in cloud.domains:
        raise Refusal("Name already exists")
    domain = {"name": name, "ttl": TTL, "zone_file": None, "_records": {}, "_project": cloud.default_project}
    _store(cloud, domain, {"type": "SOA", "name": "@", "data": str(TTL)})
    for number in (1, 2, 3):
        _store(cloud, domain, {"type": "NS", "name": "@", "data": f"ns{number}.digitalocean.com"})
    if fields.get("ip_address"):
        _store(cloud, domain, {"type": "A", "name": "@", "data": fields["ip_address"]})
    cloud.domains[name] = domain
    return {"domain": public(domain)}, 201


@routes.get("/domains")
def list_domains(cloud):
    return page(cloud, "domains", cloud.domains.values())


@routes.get("/domains/<name>")
def get_domain(cloud, name):
    return {"domain": public(find(cloud.domains, name))}


@routes.delete("/domains/<name>")
def delete_domain(cloud, name):
    del cloud.domains[find(cloud.domains, name)["name"]]
    return NO_CONTENT


@routes.post("/domains/<name>/records")
def create_record(cloud, name):
    return {"domain_record": _store(cloud, find(cloud.domains, name), body(RECORD, "type", "name", "data"))}, 201


@routes.get("/domains/<name>/records")
def list_records(cloud, name):
    domain = find(cloud.domains, name)
    records = domain["_records"].values()
    if kind := request.args.get("type"):
        records = [record for record in records if record["type"] == kind]
    if full_name := request.args.get("name"):
        records = [record for record in records if _full_name(domain, record) == full_name]
    return page(cloud, "domain_records", records)


@routes.get("/domains/<name>/records/<int:record_id>")
def get_record(cloud, name, record_id):
    return {"domain_record": find(find(cloud.domains, name)["_records"], record_id)}


@routes.route("/domains/<name>/records/<int:record_id>", methods=["PUT", "PATCH"])
def update_record(cloud, name, record_id):
    domain = find(cloud.domains, name)
    record, fields = find(domain["_records"], record_id), body(RECORD, "type")
    if fields["type"] != record["type"]:
        raise Refusal("The type of a record cannot be changed.")
    return {"domain_record": _store(cloud, domain, require(record | fields, "data"))}


@routes.delete("/domains/<name>/records/<int:record_id>")
def delete_record(cloud, name, record_id):
    records = find(cloud.domains, name)["_records"]
    if find(records, record_id)["type"] == "SOA":
        raise Refusal("The SOA record cannot be deleted.")
    del records[record_id]
    return NO_CONTENT
