"""Regional load balancers. PUT replaces the whole of one, and each change keeps it busy for a moment."""

import re
from ipaddress import ip_address, ip_network

from flask import Blueprint, request

from ..cloud import new_uuid
from ..protocol import NO_CONTENT, Invalid, Refusal, body, find, page, public, require
from . import catalog, certificates, droplets, tags, vpcs

routes = Blueprint("load_balancers", __name__)

BUSY = "Load Balancer can't be updated while it processes previous actions"
PORT = range(1, 65535 + 1)
UNITS = {"lb-small": 1, "lb-medium": 3, "lb-large": 6}
IMMUTABLE = ("region", "vpc_uuid", "type", "network", "network_stack")
SWITCHES = (
    "redirect_http_to_https",
    "enable_proxy_protocol",
    "enable_backend_keepalive",
    "disable_lets_encrypt_dns_records",
)
DEFAULTS = {
    "algorithm": "round_robin",
    "tag": "",
    "sticky_sessions": {"type": "none"},
    "http_idle_timeout_seconds": 60,
    "network": "EXTERNAL",
    "network_stack": "IPV4",
    "type": "REGIONAL",
    "tls_cipher_policy": "DEFAULT",
    **dict.fromkeys(SWITCHES, False),
}
HEALTH_CHECK_DEFAULTS = {
    "protocol": "http",
    "port": 80,
    "check_interval_seconds": 10,
    "response_timeout_seconds": 5,
    "unhealthy_threshold": 5,
    "healthy_threshold": 3,
}
RULE = {
    "entry_protocol": {"http", "https", "http2", "http3", "tcp", "udp"},
    "entry_port": PORT,
    "target_protocol": {"http", "https", "http2", "tcp", "udp"},
    "target_port": PORT,
    "certificate_id": str,
    "tls_passthrough": bool,
}
SHAPE = {
    "name": re.compile(r"[a-zA-Z0-9][a-zA-Z0-9.-]{0,254}"),
    "size": set(UNITS),
    "size_unit": range(1, 100 + 1),
    "algorithm": {"round_robin", "least_connections"},
    "forwarding_rules": [RULE],
    "health_check": {
        "protocol": {"http", "https", "tcp"},
        "port": PORT,
        "path": str,
        **dict.fromkeys(["check_interval_seconds", "response_timeout_seconds"], range(3, 300 + 1)),
        **dict.fromkeys(["unhealthy_threshold", "healthy_threshold"], range(2, 10 + 1)),
    },
    "sticky_sessions": {"type": {"none", "cookies"}, "cookie_name": str, "cookie_ttl_seconds": int},
    "http_idle_timeout_seconds": range(30, 600 + 1),
    "firewall": {"allow": [str], "deny": [str]},
    "network": {"EXTERNAL", "INTERNAL"},
    "network_stack": {"IPV4", "DUALSTACK"},
    "type": {"REGIONAL", "REGIONAL_NETWORK"},
    "tls_cipher_policy": {"DEFAULT", "STRONG"},
    "droplet_ids": [int],
    "tags": [tags.NAME],
    **dict.fromkeys(["region", "tag", "vpc_uuid", "project_id"], str),
    **dict.fromkeys(SWITCHES, bool),
}


def _show(cloud, balancer):
    if not balancer["tag"]:
        return public(balancer)
    tagged = tags.tagged_droplets(cloud, balancer["tag"])
    return public(balancer) | {
        "droplet_ids": [each["id"] for each in tagged if each["vpc_uuid"] == balancer["vpc_uuid"]]
    }


def _as_stored(rule):
    require(rule, "entry_protocol", "entry_port", "target_protocol", "target_port")
    return {"certificate_id": "", "tls_passthrough": False} | rule


def _checked_rules(rules, balancer_type):
    rules = [_as_stored(rule) for rule in rules]
    if not rules:
        raise Refusal("must have at least one forwarding rule")
    if len({(rule["entry_port"], rule["entry_protocol"] in ("udp", "http3")) for rule in rules}) < len(rules):
        raise Refusal("forwarding rules must have unique entry ports")
    for rule in rules:
        entry, target = rule["entry_protocol"], rule["target_protocol"]
        if entry != target and {entry, target} & {"tcp", "udp"}:
            raise Invalid(f"cannot forward {entry} to {target}")
        if entry in ("https", "http2", "http3") and not (rule["certificate_id"] or rule["tls_passthrough"]):
            raise Invalid(f"{entry} needs a certificate or TLS passthrough")
        if rule["certificate_id"] and (rule["tls_passthrough"] or entry in ("http", "tcp", "udp")):
            raise Invalid(f"this {entry} rule cannot have a certificate")
        passes_through = entry in ("tcp", "udp") and rule["entry_port"] == rule["target_port"]
        if balancer_type == "REGIONAL_NETWORK" and not passes_through:
            raise Invalid("a network load balancer forwards tcp or udp to the same port")
    return rules


def _health_check(sent):
    check = HEALTH_CHECK_DEFAULTS | sent
    if check["protocol"] == "tcp" and check.get("path"):
        raise Invalid("a tcp health check cannot have a path")
    return check | {"path": "" if check["protocol"] == "tcp" else check.get("path") or "/"}


def _firewall(sent):
    firewall = {"allow": [], "deny": []} | sent
    for entry in firewall["allow"] + firewall["deny"]:
        kind, _separator, source = entry.partition(":")
        try:
            {"ip": ip_address, "cidr": ip_network}[kind](source)
        except (KeyError, ValueError):
            raise Invalid(f"invalid firewall rule {entry}: use ip:ADDRESS or cidr:RANGE") from None
    return firewall


def _check_targets(cloud, droplet_ids, vpc_id):
    if any(droplet["vpc_uuid"] != vpc_id for droplet in droplets.targets(cloud, droplet_ids)):
        raise Refusal("Droplets must be in the same region and VPC as the load balancer.")


def _check_disputed(settings, fields):
    limit = settings.max_balancer_droplets
    if limit is not None and len(fields.get("droplet_ids", [])) > limit:
        raise Refusal("too many droplets")
    if settings.requires_healthy_threshold and "healthy_threshold" not in fields.get("health_check", {}):
        raise Refusal("healthy_threshold is invalid")
    if settings.refuses_internal_firewall and fields.get("network") == "INTERNAL" and "firewall" in fields:
        raise Refusal("an internal load balancer cannot have a firewall")


def _requested(cloud, balancer=None):
    """The load balancer that the request describes, with all that it omits at the default."""
    fields = body(SHAPE, "name", "region", "forwarding_rules")
    if fields.get("tag") and fields.get("droplet_ids"):
        raise Invalid("tag and droplet_ids are mutually exclusive")
    if "size" in fields and "size_unit" in fields:
        raise Invalid("size and size_unit are mutually exclusive")
    _check_disputed(cloud.settings, fields)
    fields.pop("tags", None)  # Accepted, and never returned.
    wanted = DEFAULTS | fields
    default_vpc = vpcs.default_of(cloud, fields["region"]) or {}
    wanted.update(
        region=catalog.open_region(fields["region"]),
        size_unit=fields.get("size_unit") or UNITS[fields.get("size", "lb-small")],
        size=fields.get("size", "lb-small"),
        forwarding_rules=_checked_rules(fields["forwarding_rules"], wanted["type"]),
        health_check=_health_check(fields.get("health_check", {})),
        firewall=_firewall(fields.get("firewall", {})),
        droplet_ids=list(dict.fromkeys(fields.get("droplet_ids", []))),
        project_id=cloud.project(fields),
        vpc_uuid=fields.get("vpc_uuid") or default_vpc.get("id"),
    )
    for key in IMMUTABLE:
        if balancer and wanted[key] != balancer[key]:
            raise Refusal(f"{key} cannot be changed")
    tags.require_existing(cloud, [wanted["tag"]] if wanted["tag"] else [])
    certificates.check_use(cloud, wanted)
    if wanted["sticky_sessions"].get("type") == "cookies":
        require(wanted["sticky_sessions"], "cookie_name", "cookie_ttl_seconds")
    _check_targets(cloud, wanted["droplet_ids"], wanted["vpc_uuid"])
    if any(other["name"] == wanted["name"] and other is not balancer for other in cloud.load_balancers.values()):
        raise Refusal("There is already a load balancer with that name.")
    return wanted


def _changeable(cloud, balancer_id):
    balancer = find(cloud.load_balancers, balancer_id)
    if balancer["status"] == "new" or balancer["_busy"] or cloud.settings.take("busy_load_balancer_updates"):
        raise Refusal(BUSY, 403)
    return balancer


def _change(cloud, balancer, **changes):
    balancer.update(changes, _busy=True)
    cloud.later(lambda: balancer.update(_busy=False))


@routes.post("/load_balancers")
def create_load_balancer(cloud):
    balancer = _requested(cloud)
    if len(cloud.load_balancers) >= cloud.settings.load_balancer_limit:
        raise Refusal("You have reached your load balancer limit.")
    vpc = vpcs.place(cloud, balancer["region"]["slug"], balancer["vpc_uuid"])
    balancer.update(id=new_uuid(), ip="", status="new", created_at=cloud.timestamp(), vpc_uuid=vpc["id"])
    balancer.update(_busy=False, _resized=0)
    cloud.load_balancers[balancer["id"]] = balancer
    private_address = vpcs.join(vpc, f"do:loadbalancer:{balancer['id']}", balancer)

    def activate():
        balancer.update(
            status="active", ip=private_address if balancer["network"] == "INTERNAL" else cloud.public_ipv4()
        )
        if balancer["network_stack"] == "DUALSTACK":
            balancer["ipv6"] = cloud.public_ipv6()

    if cloud.settings.take("failing_load_balancers"):
        cloud.later(lambda: balancer.update(status="errored"))
    elif not cloud.settings.take("stuck_load_balancers"):
        cloud.later(activate)
    return {"load_balancer": _show(cloud, balancer)}, 202


@routes.get("/load_balancers")
def list_load_balancers(cloud):
    return page(cloud, "load_balancers", cloud.load_balancers.values(), lambda balancer: _show(cloud, balancer))


@routes.get("/load_balancers/<balancer_id>")
def get_load_balancer(cloud, balancer_id):
    return {"load_balancer": _show(cloud, find(cloud.load_balancers, balancer_id))}


@routes.put("/load_balancers/<balancer_id>")
def replace_load_balancer(cloud, balancer_id):
    balancer = _changeable(cloud, balancer_id)
    wanted = _requested(cloud, balancer)
    if wanted["size_unit"] != balancer["size_unit"]:
        if cloud.now < balancer["_resized"] + 3600:
            raise Refusal("A load balancer can be resized only once per hour.")
        wanted["_resized"] = cloud.now
    _change(cloud, balancer, **wanted)
    return {"load_balancer": _show(cloud, balancer)}


@routes.delete("/load_balancers/<balancer_id>")
def delete_load_balancer(cloud, balancer_id):
    balancer = find(cloud.load_balancers, balancer_id)
    del cloud.load_balancers[balancer_id]
    cloud.later(lambda: vpcs.leave(cloud, f"do:loadbalancer:{balancer_id}", balancer))
    return NO_CONTENT


@routes.route("/load_balancers/<balancer_id>/droplets", methods=["POST", "DELETE"])
def change_droplets(cloud, balancer_id):
    balancer = _changeable(cloud, balancer_id)
    sent = body({"droplet_ids": [int]}, "droplet_ids")["droplet_ids"]
    if balancer["tag"]:
        raise Refusal("Droplets cannot be added to or removed from a load balancer that selects them by tag.")
    _check_targets(cloud, sent, balancer["vpc_uuid"])
    kept = [each for each in balancer["droplet_ids"] if each not in sent]
    _change(cloud, balancer, droplet_ids=kept + list(dict.fromkeys(sent)) if request.method == "POST" else kept)
    return NO_CONTENT


@routes.route("/load_balancers/<balancer_id>/forwarding_rules", methods=["POST", "DELETE"])
def change_forwarding_rules(cloud, balancer_id):
    balancer = _changeable(cloud, balancer_id)
    sent = [_as_stored(rule) for rule in body({"forwarding_rules": [RULE]}, "forwarding_rules")["forwarding_rules"]]
    rules = balancer["forwarding_rules"]
    if request.method == "DELETE" and any(rule not in rules for rule in sent):
        raise Refusal("forwarding rule not found")
    rules = rules + sent if request.method == "POST" else [rule for rule in rules if rule not in sent]
    _change(cloud, balancer, forwarding_rules=_checked_rules(rules, balancer["type"]))
    return NO_CONTENT
