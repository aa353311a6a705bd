"""Read the local OpenStack from its databases, for all projects.

Its APIs hide what a hypervisor and an amphora are told, and each request to them costs far more than a query.
"""

import base64
import sqlite3
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from tests.sandbox.boot.description import (
    ANYWHERE,
    INTERNET,
    MIRROR_ADDRESS,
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

QUERIES = {
    "nova": {
        "servers": "SELECT * FROM instances WHERE deleted = 0 AND launched_at IS NOT NULL",
        "actions": """SELECT instance_uuid, action FROM instance_actions
            WHERE id IN (SELECT action_id FROM instance_actions_events WHERE result = 'Success')""",
        "root_disks": "SELECT volume_id FROM block_device_mapping WHERE deleted = 0 AND boot_index = 0",
    },
    "cinder": {
        "volumes": """SELECT volumes.id, size, instance_uuid FROM volumes LEFT JOIN volume_attachment AS link
            ON link.volume_id = volumes.id AND NOT link.deleted AND link.attach_status = 'attached'
            WHERE NOT volumes.deleted GROUP BY volumes.id""",
    },
    "neutron": {
        "ports": """SELECT ports.*, mtu, port_security_enabled, external.network_id IS NOT NULL AS is_public FROM ports
            JOIN networks ON networks.id = ports.network_id
            LEFT JOIN externalnetworks AS external ON external.network_id = ports.network_id
            LEFT JOIN portsecuritybindings ON port_id = ports.id ORDER BY ports.standard_attr_id""",
        "addresses": """SELECT port_id, ip_address, subnet_id, cidr, gateway_ip FROM ipallocations
            JOIN subnets ON subnets.id = subnet_id WHERE ip_version = 4 ORDER BY ip_address""",
        "resolvers": 'SELECT * FROM dnsnameservers ORDER BY "order"',
        "groups": "SELECT * FROM securitygroupportbindings ORDER BY port_id, security_group_id",
        "rules": "SELECT * FROM securitygrouprules WHERE ethertype = 'IPv4' ORDER BY standard_attr_id",
        "pairs": "SELECT * FROM allowedaddresspairs",
        "routers": "SELECT * FROM routers WHERE admin_state_up",
        "floating_ips": "SELECT * FROM floatingips WHERE fixed_ip_address IS NOT NULL",
    },
    "octavia": {
        "balancers": """SELECT load_balancer.id, vip.ip_address, vrrp_port_id FROM load_balancer
            JOIN vip ON vip.load_balancer_id = load_balancer.id
            JOIN amphora ON amphora.load_balancer_id = load_balancer.id AND amphora.status = 'ALLOCATED'
            WHERE enabled AND provisioning_status IN ('ACTIVE', 'PENDING_UPDATE') GROUP BY load_balancer.id""",
        "listeners": """SELECT listener.*, pool.protocol AS pool_protocol, pool.tls_enabled AS pool_tls,
            sticky.type AS sticky FROM listener
            LEFT JOIN pool ON pool.id = default_pool_id
            LEFT JOIN session_persistence AS sticky ON sticky.pool_id = default_pool_id
            WHERE listener.enabled AND listener.protocol NOT IN ('UDP', 'SCTP')
            AND listener.provisioning_status != 'DELETED'""",
        "redirects": """SELECT * FROM l7policy WHERE enabled AND action IN ('REDIRECT_PREFIX', 'REDIRECT_TO_URL')
            AND provisioning_status != 'DELETED' ORDER BY position""",
        "conditions": "SELECT * FROM l7rule WHERE enabled AND provisioning_status != 'DELETED'",
        "cidrs": "SELECT * FROM listener_cidr",
        "members": "SELECT * FROM member WHERE enabled AND weight > 0 AND provisioning_status != 'DELETED'",
        "monitors": "SELECT * FROM health_monitor WHERE enabled AND provisioning_status != 'DELETED'",
    },
}
RECORDS = """SELECT rtrim(recordsets.name, '.'), data FROM records JOIN recordsets ON recordsets.id = recordset_id
    WHERE recordsets.type = 'A' AND records.action != 'DELETE' ORDER BY 1, 2"""
PROTOCOL_NAMES = {"6": "tcp", "17": "udp", "1": "icmp", "ipip": "4", "0": None}


class Tables:
    """The result of each query. The rows of one database are all from the same moment."""

    def __init__(self, databases: dict[str, sqlite3.Connection]) -> None:
        self.rows = {}
        self._indexes = {}
        for service, queries in QUERIES.items():
            with databases[service] as database:
                database.row_factory = sqlite3.Row
                database.execute("BEGIN")
                self.rows |= {name: database.execute(query).fetchall() for name, query in queries.items()}

    def where(self, name: str, column: str, value: str) -> list[sqlite3.Row]:
        if (name, column) not in self._indexes:
            index = self._indexes[name, column] = defaultdict(list)
            for row in self.rows[name]:
                index[row[column]].append(row)
        return self._indexes[name, column][value]


class Reader:
    def __init__(self, state: Path) -> None:
        self._state = state
        self._designate: sqlite3.Connection | None = None
        uris = {name: (state / "db" / f"{name}.sqlite").as_uri() for name in QUERIES}
        self._databases = {name: sqlite3.connect(f"{uri}?mode=ro", 30, uri=True) for name, uri in uris.items()}
        self._versions: list[int] = []
        self._description = Description()

    def read(self) -> Description:
        """Query the databases only if something was written to them since the last time."""
        versions = [database.execute("PRAGMA data_version").fetchone()[0] for database in self._databases.values()]
        if versions != self._versions:
            self._description, self._versions = _describe(Tables(self._databases), self._certificates()), versions
        return replace(self._description, records=self._records())

    def _certificates(self) -> dict[str, str]:
        """Return what Octavia has read from Barbican and sent to the amphorae, by the id of the listener."""
        return {path.stem: path.read_text() for path in (self._state / "amphora").glob("*.pem")}

    def _records(self) -> tuple[tuple[str, str], ...]:
        """Designate starts at its first request, and only then creates its database and its tables."""
        path = self._state / "db" / "designate.sqlite"
        if not self._designate and path.exists():
            self._designate = sqlite3.connect(f"{path.as_uri()}?mode=ro", 30, uri=True)
        try:
            return tuple(self._designate.execute(RECORDS)) if self._designate else ()
        except sqlite3.OperationalError as error:
            if "no such" not in str(error):
                raise
            return ()


def _describe(tables: Tables, certificates: dict[str, str]) -> Description:
    return Description(
        servers=tuple(_server(tables, server) for server in tables.rows["servers"]),
        volumes=tuple(
            # A virtio disk's serial number has room for 20 characters.
            Volume(volume["id"], volume["size"] * 2**30, f"virtio-{volume['id'][:20]}", volume["instance_uuid"])
            for volume in tables.rows["volumes"]
            if not tables.where("root_disks", "volume_id", volume["id"])
        ),
        routers=tuple(_router(tables, router) for router in tables.rows["routers"]),
        balancers=tuple(filter(None, (_balancer(tables, row, certificates) for row in tables.rows["balancers"]))),
    )


def _usable(tables: Tables, column: str, value: str) -> list[sqlite3.Row]:
    ports = tables.where("ports", column, value)
    return [port for port in ports if port["admin_state_up"] and tables.where("addresses", "port_id", port["id"])]


def _interface(tables: Tables, name: str, port: sqlite3.Row) -> Interface:
    rows = tables.where("addresses", "port_id", port["id"])
    if port["is_public"]:
        interface = public_interface(name, [row["ip_address"] for row in rows])
    else:
        addresses = tuple(f"{row['ip_address']}/{row['cidr'].partition('/')[2]}" for row in rows)
        interface = Interface(name, port["network_id"], addresses, rows[0]["gateway_ip"], mtu=port["mtu"])
    if not port["port_security_enabled"]:
        return replace(interface, other_sources=ANYWHERE)
    return replace(interface, firewall=_firewall(tables, port["id"]), other_sources=_ips(tables, "pairs", port["id"]))


def _ips(tables: Tables, name: str, port_id: str) -> tuple[str, ...]:
    return ipv4([row["ip_address"] for row in tables.where(name, "port_id", port_id)])


def _firewall(tables: Tables, port_id: str) -> Firewall:
    groups = [row["security_group_id"] for row in tables.where("groups", "port_id", port_id)]
    rules = [rule for group in groups for rule in tables.where("rules", "security_group_id", group)]
    return Firewall(
        inbound=tuple(_rule(tables, rule) for rule in rules if rule["direction"] == "ingress"),
        outbound=tuple(_rule(tables, rule) for rule in rules if rule["direction"] == "egress"),
    )


def _rule(tables: Tables, rule: sqlite3.Row) -> Rule:
    if rule["remote_group_id"]:
        ports = [row["port_id"] for row in tables.where("groups", "security_group_id", rule["remote_group_id"])]
        peers = tuple(ip for port in ports for name in ("addresses", "pairs") for ip in _ips(tables, name, port))
    elif rule["remote_address_group_id"]:
        peers = ()
    else:
        peers = (rule["remote_ip_prefix"],) if rule["remote_ip_prefix"] else ANYWHERE
    protocol = PROTOCOL_NAMES.get(rule["protocol"], rule["protocol"])
    has_ports = protocol in ("tcp", "udp", "sctp") and rule["port_range_min"]
    return Rule(peers, protocol, (rule["port_range_min"], rule["port_range_max"]) if has_ports else None)


def _server(tables: Tables, server: sqlite3.Row) -> Server:
    ports = _usable(tables, "device_id", server["uuid"])
    interfaces = [_interface(tables, f"ens{number}", port) for number, port in enumerate(ports, 3)]
    subnets = [row["subnet_id"] for port in ports for row in tables.where("addresses", "port_id", port["id"])]
    resolvers = ipv4([row["address"] for subnet in subnets for row in tables.where("resolvers", "subnet_id", subnet)])
    done = [row["action"] for row in tables.where("actions", "instance_uuid", server["uuid"])]
    return Server(
        id=server["uuid"],
        name=server["hostname"],
        running=server["vm_state"] in ("active", "resized"),
        interfaces=(*interfaces[:1], *(replace(interface, gateway=None) for interface in interfaces[1:])),
        user="ubuntu",
        keys=tuple((server["key_data"] or "").splitlines()),
        user_data=base64.b64decode(server["user_data"] or ""),
        resolvers=resolvers or (MIRROR_ADDRESS,),
        restarts=done.count("reboot") + done.count("stop"),
        rebuilds=done.count("rebuild"),
    )


def _router(tables: Tables, router: sqlite3.Row) -> Router:
    floating_ips = tuple(
        (row["floating_ip_address"], row["fixed_ip_address"])
        for row in tables.where("floating_ips", "router_id", router["id"])
    )
    interfaces, snat = [], None
    for port in _usable(tables, "device_id", router["id"]):
        interface = _interface(tables, f"r{port['id'][:8]}", port)
        if interface.network == INTERNET:
            snat = interface.ips[0] if router["enable_snat"] else None
            interfaces.append(public_interface("public", [*interface.ips, *dict(floating_ips)]))
        else:
            interfaces.append(replace(interface, gateway=None, firewall=None, other_sources=ANYWHERE))
    return Router(router["id"], tuple(interfaces), snat, floating_ips)


def _balancer(tables: Tables, balancer: sqlite3.Row, certificates: dict[str, str]) -> Balancer | None:
    """An amphora listens on the VIP, and connects to its members from the address of its own port."""
    ports = _usable(tables, "id", balancer["vrrp_port_id"])
    if not ports:
        return None
    interface = _interface(tables, "eth1", ports[0])
    interface = replace(interface, addresses=(*interface.addresses, f"{balancer['ip_address']}/32"))
    listeners = tuple(
        _listener(tables, row, certificates.get(row["id"], ""))
        for row in tables.where("listeners", "load_balancer_id", balancer["id"])
        if row["protocol"] != "TERMINATED_HTTPS" or row["id"] in certificates
    )
    return Balancer(balancer["id"], (interface,), (balancer["ip_address"],), listeners)


def _listener(tables: Tables, listener: sqlite3.Row, certificate: str) -> Listener:
    members = tables.where("members", "pool_id", listener["default_pool_id"])
    policies = tables.where("redirects", "listener_id", listener["id"])
    return Listener(
        port=listener["protocol_port"],
        backends=tuple((row["ip_address"], row["protocol_port"]) for row in members if ipv4([row["ip_address"]])),
        check=next(
            (_check(row, members) for row in tables.where("monitors", "pool_id", listener["default_pool_id"])), None
        ),
        idle_ms=min(listener["timeout_client_data"], listener["timeout_member_data"]),
        clients=only([row["cidr"] for row in tables.where("cidrs", "listener_id", listener["id"])]),
        proxy_protocol={"PROXY": 1, "PROXYV2": 2}.get(listener["pool_protocol"], 0),
        http=listener["protocol"] in ("HTTP", "TERMINATED_HTTPS"),
        certificate=certificate,
        backend_tls=bool(listener["pool_tls"]),
        redirects=tuple(filter(None, (_redirect(tables, policy) for policy in policies))),
        sticky_cookie="SRV" if listener["sticky"] == "HTTP_COOKIE" else "",
        sticky_address=listener["sticky"] == "SOURCE_IP",
    )


def _redirect(tables: Tables, policy: sqlite3.Row) -> Redirect | None:
    """A policy without rules matches no request. The lab knows two rules: every path, and one host."""
    rules = tables.where("conditions", "l7policy_id", policy["id"])
    match [(rule["type"], rule["compare_type"], rule["value"], rule["invert"]) for rule in rules]:
        case [("PATH", "STARTS_WITH", "/", 0)]:
            host = ""
        case [("HOST_NAME", "EQUAL_TO", host, 0)]:
            pass
        case _:
            return None
    is_prefix = policy["action"] == "REDIRECT_PREFIX"
    location = policy["redirect_prefix"] + "{{uri}}" if is_prefix else policy["redirect_url"]
    return Redirect(location, policy["redirect_http_code"] or 302, host=host)


def _check(monitor: sqlite3.Row, members: list[sqlite3.Row]) -> HealthCheck:
    return HealthCheck(
        protocol=monitor["type"].lower() if monitor["type"] in ("HTTP", "HTTPS") else "tcp",
        interval_ms=monitor["delay"] * 1000,
        timeout_ms=monitor["timeout"] * 1000,
        rise=monitor["rise_threshold"],
        fall=monitor["fall_threshold"],
        port=next((member["monitor_port"] for member in members), None),
        path=monitor["url_path"] or "/",
        statuses=(monitor["expected_codes"] or "200").replace(" ", ""),
    )
