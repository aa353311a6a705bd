"""Instance API: security groups with their rules, and placement groups."""

from ipaddress import ip_network

from flask import g

from .. import errors, inputs
from ..inputs import NAME, PORT, TAGS, optional
from ..lookup import NO_CONTENT, api, find, instance_page, rows, where
from ..state import ORGANIZATION, cloud, fixed_id, instance_dates, new_id, wire

routes = api("instance_groups", "/instance/v1/zones/<zone>")

POLICY = ("accept", "drop")
SECURITY_GROUP = {
    "name": NAME,
    "description": optional(str),
    "tags": TAGS,
    "stateful": optional(bool, True),
    "inbound_default_policy": optional(POLICY, "accept"),
    "outbound_default_policy": optional(POLICY, "accept"),
    "enable_default_security": optional(bool, True),
    "project_default": optional(bool, False),
}
RULE = {
    "protocol": ("TCP", "UDP", "ICMP", "ANY"),
    "direction": ("inbound", "outbound"),
    "action": POLICY,
    "ip_range": inputs.address_or_range,
    "dest_port_from": optional(PORT),
    "dest_port_to": optional(PORT),
}
PLACEMENT_GROUP = {
    "name": NAME,
    "tags": TAGS,
    "policy_mode": optional(("optional", "enforced"), "optional"),
    "policy_type": optional(("max_availability", "low_latency"), "max_availability"),
}
MAX_PLACEMENT_MEMBERS = 20


def brief(row):
    return row and {"id": row["id"], "name": row["name"]}


def add_group(kind, project, **fields):
    owner = {"organization": ORGANIZATION, "project": project, "zone": g.place}
    return cloud.add(kind, g.place, project, **fields, **owner, _servers={})


def add_security_group(project, fields):
    group = add_group("security_group", project, **fields, **instance_dates(), state="available", _rules=[])
    return keep_one_default(group)


def project_defaults(project):
    place = g.place
    groups = cloud.tables["security_group"].values()
    return (row for row in groups if row["project_default"] and (row["_place"], row["_project"]) == (place, project))


def keep_one_default(group):
    if group["project_default"]:
        for other in project_defaults(group["_project"]):
            other["project_default"] = other is group
    return group


def default_security_group(project):
    fields = inputs.read(SECURITY_GROUP, {"name": "Default security group", "project_default": True})
    return next(project_defaults(project), None) or add_security_group(project, fields)


def group_view(group):
    servers = [brief(server) for server in group["_servers"].values()]
    return wire(group, servers=servers, organization_default=group["project_default"])


def sync(group):
    cloud.transition(group, "state", "syncing", "available")


@routes.post("/security_groups")
def create_security_group():
    project, fields = inputs.project("project"), inputs.read(SECURITY_GROUP)
    cloud.check_quota("security_group")
    return {"security_group": group_view(add_security_group(project, fields))}, 201


@routes.get("/security_groups")
def list_security_groups():
    found = where(rows("security_group"), project_default=lambda group: group["project_default"])
    return instance_page("security_groups", found, group_view)


@routes.get("/security_groups/<group_id>")
def get_security_group(group_id):
    return {"security_group": group_view(find("security_group", group_id))}


@routes.patch("/security_groups/<group_id>")
def update_security_group(group_id):
    group, changes = find("security_group", group_id), inputs.given(SECURITY_GROUP)
    if any(group[key] != value for key, value in changes.items()):
        sync(keep_one_default(inputs.update(group, changes)))
    return {"security_group": group_view(group)}


@routes.delete("/security_groups/<group_id>")
def delete_security_group(group_id):
    group = find("security_group", group_id)
    if group["_servers"]:
        raise errors.in_use("group is in use, you cannot delete it")
    if group["project_default"]:
        raise errors.unusable("the default security group cannot be deleted")
    cloud.remove("security_group", group)
    return NO_CONTENT


def new_rule(source):
    if source.get("protocol") in ("ICMP", "ANY"):
        source = source | {"dest_port_from": None, "dest_port_to": None}
    rule = inputs.read(RULE, source)
    block, first, last = ip_network(rule["ip_range"]), rule["dest_port_from"], rule["dest_port_to"]
    if last and not (first and first <= last):
        raise errors.invalid("dest_port_to", "needs a dest_port_from that is not above it")
    return rule | {
        "id": new_id(),
        "ip_range": str(block[0] if block.num_addresses == 1 else block),
        "dest_ip_range": None,
        "dest_port_to": None if last == first else last,
        "editable": True,
        "zone": g.place,
    }


def numbered(rules):
    return [rule | {"position": position} for position, rule in enumerate(rules, 1)]


def smtp_rules():
    drop = {"protocol": "TCP", "direction": "outbound", "action": "drop"}
    return numbered(
        new_rule(drop | {"ip_range": block, "dest_port_from": port})
        | {"id": fixed_id(block, str(port)), "editable": False}
        for block in ("0.0.0.0/0", "::/0")
        for port in (25, 465, 587)
    )


def all_rules(group):
    return (smtp_rules() if group["enable_default_security"] else []) + group["_rules"]


def store_rules(group, rules):
    if rules or group["_rules"]:
        group["_rules"] = numbered(rules)
        sync(group)


def find_rule(group, rule_id):
    for rule in group["_rules"]:
        if rule["id"] == rule_id:
            return rule
    raise errors.not_found("instance_security_group_rule", rule_id)


@routes.get("/security_groups/<group_id>/rules")
def list_rules(group_id):
    rules = smtp_rules() if group_id == "default" else all_rules(find("security_group", group_id))
    return instance_page("rules", rules, counted=False)


@routes.put("/security_groups/<group_id>/rules")
def set_rules(group_id):
    group, sent = find("security_group", group_id), inputs.read({"rules": [dict]})["rules"]
    sent.sort(key=lambda rule: inputs.read({"position": optional(inputs.COUNT, 0)}, rule)["position"])
    # As the API documents, a rule that is sent with `editable: false` is ignored.
    store_rules(group, [new_rule(rule) for rule in sent if rule.get("editable") is not False])
    return {"rules": all_rules(group)}


@routes.post("/security_groups/<group_id>/rules")
def create_rule(group_id):
    group, rule = find("security_group", group_id), new_rule(inputs.body())
    rules = list(group["_rules"])
    rules.insert((inputs.read({"position": optional(inputs.COUNT)})["position"] or len(rules) + 1) - 1, rule)
    store_rules(group, rules)
    return {"rule": find_rule(group, rule["id"])}, 201


@routes.get("/security_groups/<group_id>/rules/<rule_id>")
def get_rule(group_id, rule_id):
    return {"rule": find_rule(find("security_group", group_id), rule_id)}


@routes.patch("/security_groups/<group_id>/rules/<rule_id>")
def update_rule(group_id, rule_id):
    group = find("security_group", group_id)
    rule = find_rule(group, rule_id)
    # A port of 0 unsets it.
    changes = {key: value or None for key, value in inputs.body().items() if value is not None}
    rule.update(new_rule(rule | changes), id=rule_id)
    sync(group)
    return {"rule": rule}


@routes.delete("/security_groups/<group_id>/rules/<rule_id>")
def delete_rule(group_id, rule_id):
    group = find("security_group", group_id)
    gone = find_rule(group, rule_id)
    store_rules(group, [rule for rule in group["_rules"] if rule is not gone])
    return NO_CONTENT


@routes.post("/placement_groups")
def create_placement_group():
    project, fields = inputs.project("project"), inputs.read(PLACEMENT_GROUP)
    cloud.check_quota("placement_group")
    return {"placement_group": wire(add_group("placement_group", project, **fields, policy_respected=True))}, 201


@routes.get("/placement_groups")
def list_placement_groups():
    return instance_page("placement_groups", rows("placement_group"))


@routes.get("/placement_groups/<group_id>")
def get_placement_group(group_id):
    return {"placement_group": wire(find("placement_group", group_id))}


@routes.patch("/placement_groups/<group_id>")
def update_placement_group(group_id):
    return {"placement_group": wire(inputs.update(find("placement_group", group_id), inputs.given(PLACEMENT_GROUP)))}


@routes.get("/placement_groups/<group_id>/servers")
def list_placement_members(group_id):
    servers = find("placement_group", group_id)["_servers"].values()
    return instance_page("servers", servers, lambda server: brief(server) | {"policy_respected": True})


@routes.delete("/placement_groups/<group_id>")
def delete_placement_group(group_id):
    group = find("placement_group", group_id)
    for server in group["_servers"].values():
        server["_placement_group"] = None
    cloud.remove("placement_group", group)
    return NO_CONTENT
