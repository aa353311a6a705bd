"""Domains API: DNS zones and their records."""

from functools import partial
from ipaddress import IPv4Address, IPv6Address

from flask import request

from .. import errors, inputs
from ..inputs import optional
from ..lookup import api, named, page, rows, where
from ..state import cloud, new_id, timestamp, wire

routes = api("domain", "/domain/v2beta1/dns-zones")

NAME_SERVERS = ["ns0.dom.scw.cloud", "ns1.dom.scw.cloud"]
RECORD_TYPES = ("A", "AAAA", "ALIAS", "CAA", "CNAME", "MX", "NS", "PTR", "SRV", "TXT")
RECORD = {
    "name": optional(inputs.matching(r"([\w*-]+(\.[\w-]+)*)?"), ""),
    "type": RECORD_TYPES,
    "data": inputs.matching(".+"),
    "ttl": range(60, 2_592_001),
    "priority": optional(inputs.COUNT, 0),
    "comment": optional(str),
}


def new_record(source):
    record = inputs.read(RECORD, source)
    if family := {"A": IPv4Address, "AAAA": IPv6Address}.get(record["type"]):
        record["data"] = str(inputs.check("data", record["data"], partial(family)))  # a bare type is only compared
    if record["type"] == "MX":
        record["data"] = f"{record['priority']} {record['data']}"
    return record | {"id": new_id(), "updated_at": timestamp()}


def apex_records():
    return [new_record({"type": "NS", "data": f"{server}.", "ttl": 1800}) for server in NAME_SERVERS]


def add_zone(account, domain, subdomain, project):
    return account.add(
        "dns_zone",
        None,
        project,
        id=f"{subdomain}.{domain}".lstrip("."),
        domain=domain,
        subdomain=subdomain,
        ns=NAME_SERVERS,
        ns_default=NAME_SERVERS,
        ns_master=[],
        status="active",
        message=None,
        updated_at=timestamp(),
        project_id=project,
        linked_products=[],
        _records=apex_records(),
    )


def zone_view(zone):
    return {key: value for key, value in wire(zone).items() if key != "id"}


def find_zone(name):
    zone = cloud.tables["dns_zone"].get(name)
    if not zone or request.args.get("project_id", zone["_project"]) != zone["_project"]:
        raise errors.plain(403, "subdomain not found")
    return zone


def root_zone(name):
    for zone in cloud.tables["dns_zone"].values():
        if not zone["subdomain"] and f".{name}".endswith(f".{zone['domain']}"):
            return zone
    raise errors.plain(403, "domain not found")


@routes.get("")
def list_zones():
    found = where(
        rows("dns_zone"),
        domain=lambda zone: zone["domain"],
        dns_zone=lambda zone: zone["id"],
        dns_zones=lambda zone: zone["id"],
    )
    return page("dns_zones", found, zone_view)


@routes.post("")
def create_zone():
    project, fields = inputs.project(), inputs.read({"domain": inputs.NAME, "subdomain": optional(str, "")})
    root_zone(fields["domain"])
    if f"{fields['subdomain']}.{fields['domain']}".lstrip(".") in cloud.tables["dns_zone"]:
        raise errors.plain(409, "zone already exists")
    return zone_view(add_zone(cloud, fields["domain"], fields["subdomain"], project))


@routes.delete("/<name>")
def delete_zone(name):
    zone = find_zone(name)
    if not zone["subdomain"]:
        raise errors.plain(403, "root zone can't be deleted")
    cloud.remove("dns_zone", zone)
    return {}


@routes.get("/<name>/records")
def list_records(name):
    found = named(find_zone(name)["_records"])
    return page("records", where(found, id=lambda row: row["id"], type=lambda row: [row["type"], "unknown"]))


def selected(records, change):
    target = inputs.read({"id": optional(inputs.UUID), "id_fields": optional(dict)}, change)
    if target["id"]:
        found = [record for record in records if record["id"] == target["id"]]
        if not found:
            raise errors.not_found("record", target["id"])
        return found
    spec = {"name": optional(str, ""), "type": RECORD_TYPES, "data": optional(str), "ttl": optional(int)}
    fields = inputs.read(spec, target["id_fields"] or {})
    return [record for record in records if all(value in (None, record[key]) for key, value in fields.items())]


def apply(records, change):
    """The zone's records after one change, and those that it wrote."""
    actions = inputs.read(dict.fromkeys(("add", "set", "delete", "clear"), optional(dict)), change)
    actions = [(action, details) for action, details in actions.items() if details is not None]
    if len(actions) != 1:
        raise errors.invalid("changes", "each change needs exactly one of add, set, delete and clear")
    action, details = actions[0]
    if action == "clear":
        return apex_records(), []
    gone = [] if action == "add" else selected(records, details)
    new = [] if action == "delete" else list(map(new_record, inputs.read({"records": [dict]}, details)["records"]))
    if new and details.get("id"):
        new[0]["id"] = details["id"]
    records = [record for record in records if record not in gone]
    for record in new:
        for other in (other for other in records if other["name"] == record["name"]):
            if "CNAME" in (other["type"], record["type"]):
                raise errors.invalid("records", "a CNAME cannot share its name with another record")
            if (other["type"], other["data"]) == (record["type"], record["data"]):
                raise errors.invalid("records", "duplicate record")
        records.append(record)
    return records, new


@routes.patch("/<name>/records")
def update_records(name):
    flags = dict.fromkeys(("return_all_records", "disallow_new_zone_creation"), optional(bool))
    fields = inputs.read({"changes": [dict], **flags})
    zone = find_zone(name) if fields["disallow_new_zone_creation"] else cloud.tables["dns_zone"].get(name)
    root = root_zone(name)
    records, written = zone["_records"] if zone else apex_records(), []
    for change in fields["changes"]:
        records, new = apply(records, change)
        written += new
    zone = zone or add_zone(cloud, root["domain"], name.removesuffix(f".{root['domain']}"), root["_project"])
    inputs.update(zone, {"_records": records})
    cloud.transition(zone, "status", "pending", "active")
    return {"records": written if fields["return_all_records"] is False else records}
