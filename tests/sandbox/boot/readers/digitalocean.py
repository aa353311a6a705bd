"""Read the DigitalOcean simulator. Its API never returns a droplet's user data or keys, so this reads its state."""

from dataclasses import replace

from tests.sandbox.boot.description import (
    ANYWHERE,
    Balancer,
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
    only,
    public_interface,
)
from tests.sandbox.digitalocean import Simulator
from tests.sandbox.digitalocean.cloud import Cloud

TO_HTTPS = Redirect("https://{{host}}{{uri}}", 307)


def read(simulator: Simulator) -> Description:
    with simulator.state() as cloud:
        return Description(
            servers=tuple(_server(cloud, droplet) for droplet in cloud.droplets.values() if droplet["status"] != "new"),
            volumes=tuple(map(_volume, cloud.volumes.values())),
            routers=tuple(_router(cloud, each) for each in cloud.nat_gateways.values() if each["state"] == "ACTIVE"),
            balancers=tuple(_balancer(cloud, each) for each in cloud.load_balancers.values() if each["ip"]),
            records=tuple(
                (f"{record['name']}.{domain['name']}".removeprefix("@."), record["data"])
                for domain in cloud.domains.values()
                for record in domain["_records"].values()
                if record["type"] == "A"
            ),
        )


def _ips(droplet: dict, *kinds: str) -> list[str]:
    return [network["ip_address"] for network in droplet["networks"]["v4"] if network["type"] in kinds]


def _private_interface(cloud: Cloud, name: str, vpc_id: str, ip: str) -> Interface:
    return Interface(name, vpc_id, (f"{ip}/{cloud.vpcs[vpc_id]['_network'].prefixlen}",))


def _server(cloud: Cloud, droplet: dict) -> Server:
    firewall, public = _firewall(cloud, droplet), _ips(droplet, "public")
    private = _private_interface(cloud, "eth1" if public else "eth0", droplet["vpc_uuid"], *_ips(droplet, "private"))
    private = replace(private, firewall=firewall)
    if public:
        interfaces = (public_interface("eth0", public, firewall), private)
    else:
        gateways = (vpc for each in cloud.nat_gateways.values() for vpc in each["vpcs"] if vpc["default_gateway"])
        gateway = next((vpc["gateway_ip"] for vpc in gateways if vpc["vpc_uuid"] == droplet["vpc_uuid"]), None)
        interfaces = (replace(private, gateway=gateway),)
    done = [action["type"] for action in droplet["_actions"].values() if action["status"] == "completed"]
    return Server(
        id=str(droplet["id"]),
        name=droplet["name"],
        running=droplet["status"] == "active",
        interfaces=interfaces,
        user="root",
        keys=tuple(droplet["_keys"]),
        user_data=(cloud.user_data[droplet["id"]] or "").encode(),
        restarts=sum(kind in ("reboot", "power_cycle", "power_on") for kind in done),
        rebuilds=done.count("rebuild"),
    )


def _selected(cloud: Cloud, ids: list[int], tags: list[str]) -> list[dict]:
    return [each for each in cloud.droplets.values() if each["id"] in ids or set(tags) & set(each["tags"])]


def _firewall(cloud: Cloud, droplet: dict) -> Firewall | None:
    """The rules of all the droplet's firewalls add up. A droplet without a firewall is open."""
    firewalls = [
        firewall
        for firewall in cloud.firewalls.values()
        if droplet["id"] in firewall["droplet_ids"] or set(firewall["tags"]) & set(droplet["tags"])
    ]
    if not firewalls:
        return None
    return Firewall(
        inbound=tuple(_rule(cloud, rule, "sources") for each in firewalls for rule in each["inbound_rules"]),
        outbound=tuple(_rule(cloud, rule, "destinations") for each in firewalls for rule in each["outbound_rules"]),
    )


def _rule(cloud: Cloud, rule: dict, side: str) -> Rule:
    named = rule[side]
    peers = list(named.get("addresses", []))
    for droplet in _selected(cloud, named.get("droplet_ids", []), named.get("tags", [])):
        peers += _ips(droplet, "public", "private")
    for balancer_id in named.get("load_balancer_uids", []):
        if balancer := cloud.load_balancers.get(balancer_id):
            peers.append(_private_ip(cloud, balancer))
    first, _dash, last = rule["ports"].partition("-")
    return Rule(ipv4(peers), rule["protocol"], None if first == "0" else (int(first), int(last or first)))


def _router(cloud: Cloud, gateway: dict) -> Router:
    public = [address["ipv4"] for address in gateway["egresses"]["public_gateways"]]
    inside = (
        _private_interface(cloud, f"private{number}", vpc["vpc_uuid"], vpc["gateway_ip"])
        for number, vpc in enumerate(gateway["vpcs"])
    )
    interfaces = (public_interface("public", public), *(replace(each, other_sources=ANYWHERE) for each in inside))
    return Router(gateway["id"], interfaces, snat=public[0])


def _volume(volume: dict) -> Volume:
    server_id = next(map(str, volume["droplet_ids"]), None)
    return Volume(volume["id"], volume["size_gigabytes"] * 2**30, f"scsi-0DO_Volume_{volume['name']}", server_id)


def _private_ip(cloud: Cloud, balancer: dict) -> str:
    return cloud.vpcs[balancer["vpc_uuid"]]["_addresses"][f"do:loadbalancer:{balancer['id']}"]


def _http_settings(cloud: Cloud, balancer: dict, rule: dict) -> dict:
    if rule["entry_protocol"] == "tcp" or rule["tls_passthrough"]:
        return {}
    sticky = balancer["sticky_sessions"]
    return {
        "http": True,
        "certificate": cloud.certificates[rule["certificate_id"]]["_pem"] if rule["certificate_id"] else "",
        "backend_tls": rule["target_protocol"] != "http",
        "redirects": (TO_HTTPS,) if balancer["redirect_http_to_https"] and rule["entry_port"] == 80 else (),
        "sticky_cookie": sticky["cookie_name"] if sticky["type"] == "cookies" else "",
    }


def _balancer(cloud: Cloud, balancer: dict) -> Balancer:
    interfaces = [_private_interface(cloud, "private", balancer["vpc_uuid"], _private_ip(cloud, balancer))]
    if balancer["network"] == "EXTERNAL":
        interfaces.append(public_interface("public", [balancer["ip"]]))
    targets = [
        ip
        for droplet in _selected(cloud, balancer["droplet_ids"], [balancer["tag"]])
        if droplet["vpc_uuid"] == balancer["vpc_uuid"]
        for ip in _ips(droplet, "private")
    ]
    allow, deny = ([entry.partition(":")[2] for entry in balancer["firewall"][key]] for key in ("allow", "deny"))
    check = balancer["health_check"]
    listeners = tuple(
        Listener(
            port=rule["entry_port"],
            backends=tuple((ip, rule["target_port"]) for ip in targets),
            check=HealthCheck(
                protocol=check["protocol"],
                interval_ms=check["check_interval_seconds"] * 1000,
                timeout_ms=check["response_timeout_seconds"] * 1000,
                rise=check["healthy_threshold"],
                fall=check["unhealthy_threshold"],
                port=check["port"],
                path=check["path"] or "/",
            ),
            idle_ms=balancer["http_idle_timeout_seconds"] * 1000,
            clients=((Rule(ipv4(deny), accept=False),) if deny else ()) + only(allow),
            proxy_protocol=int(balancer["enable_proxy_protocol"]),
            **_http_settings(cloud, balancer, rule),
        )
        for rule in balancer["forwarding_rules"]
        if rule["entry_protocol"] not in ("udp", "http3")
    )
    return Balancer(balancer["id"], tuple(interfaces), (balancer["ip"],), listeners)
