"""Read the Scaleway simulator's state."""

import re
from dataclasses import replace
from ipaddress import ip_network

from tests.sandbox.boot.description import (
    ANYWHERE,
    Balancer,
    Bastion,
    Description,
    Firewall,
    HealthCheck,
    Interface,
    Listener,
    Redirect,
    Router,
    Rule,
    Server,
    Volume,
    ipv4,
    public_interface,
)
from tests.sandbox.scaleway import Simulator

KEY_TAG = "AUTHORIZED_KEY="
BASTION_USER = "bastion"
#: The outbound rules of a group with `enable_default_security`, and of a gateway without `smtp_enabled`.
NO_MAIL = tuple(Rule(ANYWHERE, "tcp", (port, port), accept=False) for port in (25, 465, 587))
PROXY_PROTOCOLS = {"proxy_protocol_none": 0, "proxy_protocol_unknown": 0, "proxy_protocol_v1": 1}


def read(simulator: Simulator) -> Description:
    with simulator.state() as cloud:
        tables = cloud.tables
        servers = tables["server"].values()
        root_disks = {server["_volumes"].get("0", {}).get("id") for server in servers}
        return Description(
            servers=tuple(_server(tables, server) for server in servers),
            volumes=tuple(_volume(volume) for volume in tables["volume"].values() if volume["id"] not in root_disks),
            routers=_routers(tables),
            balancers=tuple(
                _balancer(tables, lb) for lb in tables["lb"].values() if lb["status"] in ("ready", "migrating")
            ),
            records=tuple(
                (f"{record['name']}.{zone['id']}".lstrip("."), record["data"])
                for zone in tables["dns_zone"].values()
                for record in zone["_records"]
                if record["type"] == "A"
            ),
        )


def _private_interface(name: str, attachment: dict) -> Interface:
    return Interface(name, attachment["private_network_id"], ipv4([ip["address"] for ip in attachment["_ips"]]))


def _server(tables: dict, server: dict) -> Server:
    # A security group filters only the public interface.
    interfaces = [_private_interface(f"ens{number}", nic) for number, nic in enumerate(server["_nics"].values(), 5)]
    if public := [ip["address"] for ip in server["_ips"] if ip["type"] == "routed_ipv4"]:
        interfaces.insert(0, public_interface("ens2", public, _firewall(server["_security_group"])))
    for link in _gateway_links(tables):
        if link["push_default_route"] and any(each.network == link["private_network_id"] for each in interfaces):
            # This route wins over the public interface's, so the server no longer answers at its public address.
            routes = {link["private_network_id"]: _private_interface("", link).ips[0]}
            interfaces = [replace(each, gateway=routes.get(each.network)) for each in interfaces]
    keys = [tag.removeprefix(KEY_TAG).replace("_", " ") for tag in server["tags"] if tag.startswith(KEY_TAG)]
    keys += [
        key["public_key"]
        for key in tables["ssh_key"].values()
        if key["project_id"] == server["project"] and not key["disabled"]
    ]
    return Server(
        id=server["id"],
        name=re.sub(r"[^a-z0-9.-]", "-", server["name"].lower()),
        running=server["state"] == "running",
        interfaces=tuple(interface for interface in interfaces if interface.addresses),
        user="root",
        keys=tuple(keys),
        user_data=server["_user_data"].get("cloud-init", b""),
        restarts=server.get("_starts", 0),
    )


def _gateway_links(tables: dict) -> list[dict]:
    return [link for link in tables["gateway_network"].values() if link["status"] == "ready"]


def _routers(tables: dict) -> tuple[Router, ...]:
    routers = {}
    for link in _gateway_links(tables):
        gateway_id, public = link["_gateway"]["id"], link["_gateway"]["_ip"]["address"]
        router = routers.get(gateway_id) or _gateway(link["_gateway"])
        inside = replace(_private_interface(f"private{len(router.interfaces)}", link), other_sources=ANYWHERE)
        snat = public if link["masquerade_enabled"] else router.snat
        routers[gateway_id] = replace(router, interfaces=(*router.interfaces, inside), snat=snat)
    return tuple(routers.values())


def _gateway(gateway: dict) -> Router:
    """The bastion has the project's keys as they were when it last imported them."""
    address, port = gateway["_ip"]["address"], gateway["bastion_port"]
    bastion, inbound = None, ()
    if gateway["bastion_enabled"]:
        bastion = Bastion(address, port, BASTION_USER, tuple(gateway["_bastion_keys"]))
        inbound = (Rule(ipv4(gateway["bastion_allowed_ips"]), "tcp", (port, port)),)
    firewall = Firewall(inbound, (*(() if gateway["smtp_enabled"] else NO_MAIL), Rule(ANYWHERE)))
    return Router(gateway["id"], (public_interface("public", [address], firewall),), bastion=bastion)


def _firewall(group: dict) -> Firewall:
    def rules(direction: str) -> tuple[Rule, ...]:
        default = Rule(ANYWHERE, accept=group[f"{direction}_default_policy"] == "accept")
        return (*(_rule(rule) for rule in group["_rules"] if rule["direction"] == direction), default)

    no_mail = NO_MAIL if group["enable_default_security"] else ()
    return Firewall(rules("inbound"), no_mail + rules("outbound"), group["stateful"])


def _rule(rule: dict) -> Rule:
    first, last = rule["dest_port_from"], rule["dest_port_to"]
    return Rule(
        peers=ipv4([rule["ip_range"]]),
        protocol=None if rule["protocol"] == "ANY" else rule["protocol"].lower(),
        ports=(first, last or first) if first else None,
        accept=rule["action"] == "accept",
    )


def _volume(volume: dict) -> Volume:
    servers = (each["product_resource_id"] for each in volume["references"] if each["status"] == "attached")
    return Volume(volume["id"], volume["size"], f"scsi-0SCW_sbs_volume-{volume['id']}", next(servers, None))


def _balancer(tables: dict, lb: dict) -> Balancer:
    attachments = (attachment for attachment in lb["_networks"].values() if attachment["status"] == "ready")
    interfaces = [_private_interface(f"private{number}", each) for number, each in enumerate(attachments)]
    if public := ipv4([ip["ip_address"] for ip in lb["_ips"]]):
        interfaces.append(public_interface("public", list(public)))
    addresses = tuple(ip for interface in interfaces for ip in interface.ips)
    listeners = tuple(_listener(tables, frontend) for frontend in lb["_frontend"].values())
    return Balancer(lb["id"], tuple(interfaces), addresses, listeners)


def _listener(tables: dict, frontend: dict) -> Listener:
    """The first ACL that matches a client decides, so a client that is allowed is not redirected by a later one."""
    backend = frontend["_backend"]
    clients, redirects = [], []
    for acl in sorted(frontend["_acl"].values(), key=lambda acl: acl["index"]):
        match, action = acl["match"], acl["action"]
        if match["http_filter_value"]:
            continue
        peers = _others(match["ip_subnet"]) if match["invert"] else ipv4(match["ip_subnet"])
        if action["type"] == "redirect":
            earlier = tuple(peer for rule in clients for peer in rule.peers)
            redirects.append(_redirect(action["redirect"], peers, earlier))
        clients.append(Rule(peers, accept=action["type"] != "deny"))
    is_http = backend["forward_protocol"] == "http"
    http_idle_ms = min(backend["timeout_server"], frontend["timeout_client"] or backend["timeout_server"])
    return Listener(
        port=frontend["inbound_port"],
        backends=tuple((ip, backend["forward_port"]) for ip in ipv4(backend["pool"])),
        check=_check(backend["health_check"]),
        idle_ms=http_idle_ms if is_http else backend["timeout_tunnel"],
        clients=tuple(clients),
        proxy_protocol=PROXY_PROTOCOLS.get(backend["proxy_protocol"], 2),
        http=is_http,
        certificate=next((tables["certificate"][each]["_pem"] for each in frontend["certificate_ids"]), ""),
        backend_tls=backend["ssl_bridging"],
        redirects=tuple(redirects),
        sticky_cookie=backend["sticky_sessions_cookie_name"] if backend["sticky_sessions"] == "cookie" else "",
        sticky_address=backend["sticky_sessions"] == "table",
    )


def _redirect(redirect: dict, clients: tuple[str, ...], except_for: tuple[str, ...]) -> Redirect:
    location = redirect["target"] + ("://{{host}}{{uri}}" if redirect["type"] == "scheme" else "")
    return Redirect(location, redirect.get("code") or 302, clients, except_for)


def _others(cidrs: list[str]) -> tuple[str, ...]:
    """Return the ranges that hold every address outside these ranges."""
    others = [ip_network(ANYWHERE[0])]
    for taken in map(ip_network, ipv4(cidrs)):
        kept = [block for block in others if not block.overlaps(taken)]
        others = kept + [part for block in others if taken.subnet_of(block) for part in block.address_exclude(taken)]
    return tuple(map(str, sorted(others)))


def _check(check: dict) -> HealthCheck:
    protocol = next((name for name in ("http", "https") if f"{name}_config" in check), "tcp")
    http = check.get(f"{protocol}_config", {})
    return HealthCheck(
        protocol=protocol,
        interval_ms=check["check_delay"],
        timeout_ms=check["check_timeout"],
        rise=2,  # The API has no such setting. This is the default of HAProxy, which Scaleway runs.
        fall=check["check_max_retries"],
        port=check["port"],
        path=http.get("uri") or "/",
        statuses=str(http.get("code") or "200-399"),
    )
