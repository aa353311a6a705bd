"""Cloud firewalls. Their `tags` select droplets and do not label the firewall."""

import re
from ipaddress import ip_network

from flask import Blueprint, request

from ..cloud import new_uuid
from ..protocol import NO_CONTENT, Invalid, Refusal, body, find, page, public, require
from . import droplets, tags

routes = Blueprint("firewalls", __name__)

PEER_FIELD = {"inbound_rules": "sources", "outbound_rules": "destinations"}
PEERS = {
    "addresses": [str],
    "droplet_ids": [int],
    "load_balancer_uids": [str],
    "kubernetes_ids": [str],
    "tags": [tags.NAME],
}
RULES = {key: [{"protocol": {"tcp", "udp", "icmp"}, "ports": str, peers: PEERS}] for key, peers in PEER_FIELD.items()}
SHAPE = {"name": re.compile(r"[a-zA-Z0-9][a-zA-Z0-9.-]{1,254}"), "droplet_ids": [int], "tags": [tags.NAME], **RULES}
PARTS = {"rules": RULES, "droplets": {"droplet_ids": [int]}, "tags": {"tags": [tags.NAME]}}
LISTS = ("inbound_rules", "outbound_rules", "droplet_ids", "tags")
LIMITS = {"droplet_ids": 10, "tags": 5}
MAX_RULES = 50


def _ports(rule):
    if rule["protocol"] == "icmp" or require(rule, "ports")["ports"] in ("0", "all", "1-65535"):
        return "0"
    match = re.fullmatch(r"([0-9]+)(?:-([0-9]+))?", rule["ports"])
    if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]) <= 65535:
        raise Invalid(f"invalid port range {rule['ports']}")
    return rule["ports"]


def _as_stored(fields):
    """The request's lists, with each rule as it reads back."""
    lists = {key: fields.get(key, []) for key in LISTS}
    for key, peer_field in PEER_FIELD.items():
        for rule in lists[key]:
            require(rule, "protocol", peer_field)
            rule["ports"] = _ports(rule)
            rule[peer_field] = {kind: peers for kind, peers in rule[peer_field].items() if peers}
            if not rule[peer_field]:
                raise Invalid(f"a rule must have {peer_field}")
    return lists


def _check_peers(cloud, peers):
    tags.require_existing(cloud, peers.get("tags", []))
    droplets.targets(cloud, peers.get("droplet_ids", []))
    if not set(peers.get("load_balancer_uids", [])) <= cloud.load_balancers.keys():
        raise Refusal("invalid load balancer uid")
    for address in peers.get("addresses", []):
        try:
            ip_network(address, strict=False)
        except ValueError:
            raise Invalid(f"invalid address {address}") from None


def _check_references(cloud, lists):
    _check_peers(cloud, lists)
    for key, peer_field in PEER_FIELD.items():
        for rule in lists[key]:
            _check_peers(cloud, rule[peer_field])


def _store(cloud, firewall, lists):
    lists = {key: [item for at, item in enumerate(items) if item not in items[:at]] for key, items in lists.items()}
    if not 1 <= sum(len(lists[key]) for key in PEER_FIELD) <= MAX_RULES:
        raise Refusal(f"must have at least one rule and at most {MAX_RULES}")
    for key, limit in LIMITS.items():
        if len(lists[key]) > limit:
            raise Refusal(f"must have no more than {limit} {key}")
    pending = [{"droplet_id": each, "removing": False, "status": "waiting"} for each in lists["droplet_ids"]]
    firewall.update(lists, status="waiting", pending_changes=pending)

    def settle():
        if firewall["pending_changes"] is pending:  # Otherwise a later change is under way.
            firewall.update(status="succeeded", pending_changes=[])

    cloud.later(settle)


def _replace(cloud, firewall):
    fields = body(SHAPE, "name")
    rules = [rule for key in PEER_FIELD for rule in fields.get(key, [])]
    if cloud.settings.refuses_port_zero and any(rule.get("ports") in ("0", "all") for rule in rules):
        raise Refusal("You must specify a positive value for ports.")
    lists = _as_stored(fields)
    _check_references(cloud, lists)
    if any(other["name"] == fields["name"] and other is not firewall for other in cloud.firewalls.values()):
        raise Refusal("duplicate name", 409)
    _store(cloud, firewall, lists)
    firewall["name"] = fields["name"]
    cloud.firewalls[firewall["id"]] = firewall
    return {"firewall": public(firewall)}


@routes.post("/firewalls")
def create_firewall(cloud):
    return _replace(cloud, {"id": new_uuid(), "created_at": cloud.timestamp()}), 202


@routes.get("/firewalls")
def list_firewalls(cloud):
    return page(cloud, "firewalls", cloud.firewalls.values())


@routes.get("/droplets/<int:droplet_id>/firewalls")
def list_firewalls_of_droplet(cloud, droplet_id):
    names = set(find(cloud.droplets, droplet_id)["tags"])
    found = [each for each in cloud.firewalls.values() if droplet_id in each["droplet_ids"] or names & {*each["tags"]}]
    return page(cloud, "firewalls", found)


@routes.get("/firewalls/<firewall_id>")
def get_firewall(cloud, firewall_id):
    return {"firewall": public(find(cloud.firewalls, firewall_id))}


@routes.put("/firewalls/<firewall_id>")
def replace_firewall(cloud, firewall_id):
    return _replace(cloud, find(cloud.firewalls, firewall_id))


@routes.delete("/firewalls/<firewall_id>")
def delete_firewall(cloud, firewall_id):
    del cloud.firewalls[find(cloud.firewalls, firewall_id)["id"]]
    return NO_CONTENT


@routes.route("/firewalls/<firewall_id>/<any(rules, droplets, tags):part>", methods=["POST", "DELETE"])
def change_part(cloud, firewall_id, part):
    firewall, sent = find(cloud.firewalls, firewall_id), _as_stored(body(PARTS[part]))
    if not any(sent.values()):
        raise Invalid(f"no {part} were given")
    if request.method == "POST":
        _check_references(cloud, sent)
        _store(cloud, firewall, {key: firewall[key] + sent[key] for key in LISTS})
    else:
        _store(cloud, firewall, {key: [item for item in firewall[key] if item not in sent[key]] for key in LISTS})
    return NO_CONTENT
