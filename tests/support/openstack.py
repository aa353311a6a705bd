"""A fresh project and user in the OpenStack lab."""

import uuid
from functools import cache, cached_property

import openstack

from tests.sandbox.proxy import Proxy
from tests.support.cloud import Cloud, Http, only, wait_until

ROLES = ("member", "load-balancer_member")
COLLECTIONS = {  # kind: service, path, key in the reply
    "server": ("nova", "/servers/detail", "servers"),
    "server_group": ("nova", "/os-server-groups", "server_groups"),
    "key_pair": ("nova", "/os-keypairs", "keypairs"),
    "volume": ("cinder", "/volumes/detail", "volumes"),
    "volume_snapshot": ("cinder", "/snapshots/detail", "snapshots"),
    "network": ("neutron", "/networks", "networks"),
    "subnet": ("neutron", "/subnets", "subnets"),
    "router": ("neutron", "/routers", "routers"),
    "port": ("neutron", "/ports", "ports"),
    "floating_ip": ("neutron", "/floatingips", "floatingips"),
    "security_group": ("neutron", "/security-groups", "security_groups"),
    "load_balancer": ("octavia", "/loadbalancers", "loadbalancers"),
    "listener": ("octavia", "/listeners", "listeners"),
    "pool": ("octavia", "/pools", "pools"),
    "health_monitor": ("octavia", "/healthmonitors", "healthmonitors"),
    "l7_policy": ("octavia", "/l7policies", "l7policies"),
}
BALANCER_PARTS = ("listener", "pool", "health_monitor", "l7_policy")
API_ROOTS = {
    "keystone": "/v3",
    "glance": "/v2",
    "nova": "/v2.1",
    "cinder": "/v3",
    "neutron": "/v2.0",
    "octavia": "/v2/lbaas",
    "designate": "/v2",
    "barbican": "/v1",
}


def log_in(lab, auth):
    """A plain client for each service."""
    urls, domain = lab.urls(), {"id": "default"}
    user = {"name": auth["username"], "password": auth["password"], "domain": domain}
    identity = {"methods": ["password"], "password": {"user": user}}
    body = {"auth": {"identity": identity, "scope": {"project": {"name": auth["project_name"], "domain": domain}}}}
    token = Http(urls["keystone"], {}).request("POST", "/v3/auth/tokens?nocatalog", body).headers["X-Subject-Token"]
    clients = {service: Http(urls[service] + root, {"X-Auth-Token": token}) for service, root in API_ROOTS.items()}
    clients["nova"].session.headers["OpenStack-API-Version"] = "compute 2.79"
    return clients


def id_of(reference, items):
    """A reference that is nobody's name is an id already."""
    return next((item["id"] for item in items if item["name"] == reference), reference)


@cache
def operator(lab):
    """The admin's clients, and the ids of the roles that a tenant needs."""
    clients = log_in(lab, lab.auth("admin"))
    return clients, [role["id"] for role in clients["keystone"].get("/roles")["roles"] if role["name"] in ROLES]


class OpenStack(Cloud):
    """`api` and `admin` are openstacksdk connections; `http[service]` and `admin_http[service]` are plain clients."""

    provider = "openstack"
    region = "RegionOne"
    external = "public"
    size, other_size = "m1.small", "m1.medium"
    image, other_image = "ubuntu", "ubuntu-next"
    # A server's `addresses` is a cache that lags; its ports and floating IPs tell the same.
    volatile = frozenset({"updated", "updated_at", "revision_number", "links", "addresses"})
    arbitrary = frozenset({"hostId", "device", "standard_attr_id", "creator_id", "default_tls_container_ref"})
    used_directly = frozenset()  # add "designate" or "barbican" when a test writes to it without the proxy

    def __init__(self, folder, cleanup, lab):
        super().__init__(folder, cleanup)
        self.lab = lab
        self.admin_http, roles = operator(lab)
        keystone = self.admin_http["keystone"]
        name, password = f"test-{uuid.uuid4().hex[:12]}", f"secret-{uuid.uuid4().hex[:12]}"
        self.dns_zone = f"{name}.example.net"  # Designate gives a name to one project only
        account = {"name": name, "domain_id": "default"}
        self.project_id = keystone.post("/projects", {"project": account})["project"]["id"]
        self.user_id = keystone.post("/users", {"user": {**account, "password": password}})["user"]["id"]
        for role in roles:
            keystone.put(f"/projects/{self.project_id}/users/{self.user_id}/roles/{role}")
        self._direct_auth = {**lab.auth("admin"), "username": name, "password": password, "project_name": name}
        self.http = log_in(lab, self._direct_auth)
        cleanup.callback(self.purge)

        self.proxy = cleanup.enter_context(Proxy(lab.urls()))
        self.auth = {**self._direct_auth, "auth_url": f"{self.proxy.urls['keystone']}/v3"}
        self.env = {f"OS_{key.upper()}": value for key, value in self.auth.items()}

    def _connect(self, auth):
        connection = openstack.connect(auth=auth, region_name=self.region, load_yaml_config=False, load_envvars=False)
        return self.cleanup.enter_context(connection)

    @cached_property
    def api(self):
        return self._connect(self._direct_auth)

    @cached_property
    def admin(self):
        return self._connect(self.lab.auth("admin"))

    def list(self, kind):
        """This project's resources of one kind, from all pages."""
        service, path, key = COLLECTIONS[kind]
        query = {"project_id": self.project_id} if service in ("neutron", "octavia") else {}
        items = []
        while True:
            page = self.http[service].get(path, **query)
            items += [
                {**item["keypair"], "id": item["keypair"]["name"]} if "keypair" in item else item for item in page[key]
            ]
            if not page[key] or all(link["rel"] != "next" for link in page.get(f"{key}_links", ())):
                return items
            query["marker"] = items[-1]["id"]

    def _members(self, pool):
        members = self.http["octavia"].get(f"/pools/{pool['id']}/members")["members"]
        return [{**member, "pool_id": pool["id"]} for member in members]

    def _was_used(self, service):
        """Designate and Barbican start at their first request, so they are read only if this account has used them."""
        requests = self.proxy.exchanges if hasattr(self, "proxy") else ()
        return service in self.used_directly or any(request.service == service for request in requests)

    def dns_zones(self):
        return self.http["designate"].get("/zones", limit=1000)["zones"] if self._was_used("designate") else []

    def record_sets(self):
        """Designate's record sets, without those whose deletion it has accepted."""
        paths = [f"/zones/{zone['id']}/recordsets" for zone in self.dns_zones()]
        found = [item for path in paths for item in self.http["designate"].get(path, limit=1000)["recordsets"]]
        return [item for item in found if item["action"] != "DELETE"]

    def dns_records(self):
        """One item for each value of a record set, with the field names of the other clouds."""
        return [
            {
                **{key: item[key] for key in ("type", "ttl", "description")},
                "id": f"{item['id']}/{value}",
                "name": item["name"].removesuffix(item["zone_name"]).rstrip(".") or "@",
                "data": value,
            }
            for item in self.record_sets()
            for value in item["records"]
            if item["type"] != "SOA"  # its serial changes with every write
        ]

    def secrets(self):
        if not self._was_used("barbican"):
            return []
        found = self.http["barbican"].get("/secrets", limit=100)["secrets"]
        return [{**item, "id": item.pop("secret_ref").rpartition("/")[2]} for item in found]

    def provide_dns_zone(self):
        """Create the zone `dns_zone`. A test that has a lab to itself may set that to example.com first."""
        self.used_directly |= {"designate"}
        if any(zone["name"] == f"{self.dns_zone}." for zone in self.dns_zones()):
            return self.dns_zone
        if self.dns_zone == Cloud.dns_zone:
            self._take_zone_of_demo()
        else:
            self.http["designate"].post("/zones", {"name": f"{self.dns_zone}.", "email": "hostmaster@example.com"})
        return self.dns_zone

    def _take_zone_of_demo(self):
        demo = log_in(self.lab, self.lab.auth("demo"))["designate"]
        zone = only(demo.get("/zones")["zones"], name=f"{self.dns_zone}.")
        offer = demo.post(f"/zones/{zone['id']}/tasks/transfer_requests", {"target_project_id": self.project_id})
        acceptance = {"key": offer["key"], "zone_transfer_request_id": offer["id"]}
        self.http["designate"].post("/zones/tasks/transfer_accepts", acceptance)

    def resources(self):
        found = {kind: self.list(kind) for kind in COLLECTIONS if kind not in BALANCER_PARTS}
        if found["load_balancer"]:
            found |= {kind: self.list(kind) for kind in BALANCER_PARTS}
            found["member"] = [member for pool in found["pool"] for member in self._members(pool)]
        found["dns_zone"] = [{"id": zone["id"], "name": zone["name"].rstrip(".")} for zone in self.dns_zones()]
        return {**found, "dns_record": self.dns_records(), "certificate": self.secrets()}

    def is_built_in(self, kind, item):
        if kind == "dns_zone" or (kind == "dns_record" and item["type"] == "NS"):
            return True
        return kind == "security_group" and item["name"] == "default"

    def servers(self):
        ports = self.list("port")
        public = {ip["port_id"]: ip["floating_ip_address"] for ip in self.list("floating_ip")}

        def view(server):
            own = [port for port in ports if port["device_id"] == server["id"]]
            return {
                "id": server["id"],
                "name": server["name"],
                "status": server["status"].lower().replace("shutoff", "stopped"),
                "private_ip": next((ip["ip_address"] for port in own for ip in port["fixed_ips"]), None),
                "public_ip": next((public[port["id"]] for port in own if port["id"] in public), None),
                "zone": server["OS-EXT-AZ:availability_zone"],
            }

        return sorted(map(view, self.list("server")), key=lambda server: server["name"])

    def balancers(self):
        public = {ip["port_id"]: ip["floating_ip_address"] for ip in self.list("floating_ip")}
        ports = {listener["id"]: listener["protocol_port"] for listener in self.list("listener")}
        return [
            {
                "id": balancer["id"],
                "name": balancer["name"],
                "address": public.get(balancer["vip_port_id"], balancer["vip_address"]),
                "ports": sorted(ports[listener["id"]] for listener in balancer["listeners"]),
                "backends": sorted({member["address"] for pool in balancer["pools"] for member in self._members(pool)}),
            }
            for balancer in sorted(self.list("load_balancer"), key=lambda balancer: balancer["name"])
        ]

    def floating_ips(self):
        owners = {port["id"]: port["device_id"].removeprefix("lb-") or port["id"] for port in self.list("port")}
        return [
            {"id": ip["id"], "address": ip["floating_ip_address"], "attached_to": owners.get(ip["port_id"])}
            for ip in self.list("floating_ip")
        ]

    def volumes(self):
        return [
            {
                "id": volume["id"],
                "name": volume["name"],
                "size_gb": volume["size"],
                "attached_to": next((attachment["server_id"] for attachment in volume["attachments"]), None),
            }
            for volume in self.list("volume")
        ]

    def delete_server(self, name):
        self.http["nova"].delete(f"/servers/{only(self.list('server'), name=name)['id']}")
        self._wait_for_no_server(name)

    def delete_floating_ip(self, address):
        self.http["neutron"].delete(f"/floatingips/{only(self.list('floating_ip'), floating_ip_address=address)['id']}")

    def wait_for_balancers(self):
        wait_until(
            lambda: all("PENDING" not in one["provisioning_status"] for one in self.list("load_balancer")),
            "the load balancers to settle",
        )

    def remove_backend(self, balancer, ip):
        pools = only(self.list("load_balancer"), name=balancer)["pools"]
        members = [member for pool in pools for member in self._members(pool) if member["address"] == ip]
        assert members, f"{ip} is no backend of {balancer}"
        for member in members:
            self.wait_for_balancers()
            self.http["octavia"].delete(f"/pools/{member['pool_id']}/members/{member['id']}")
        self.wait_for_balancers()

    def foreign_network(self):
        """An unmarked network with a subnet and a router to `external`, all named `foreign`. Made on first use."""
        name = self.named("foreign")
        if found := [network for network in self.list("network") if network["name"] == name]:
            return found[0]
        neutron = self.http["neutron"]
        network = neutron.post("/networks", {"network": {"name": name}})["network"]
        subnet = {"name": name, "network_id": network["id"], "cidr": "10.250.0.0/24", "ip_version": 4}
        subnet = neutron.post("/subnets", {"subnet": subnet})["subnet"]
        gateway = {"network_id": self._external_id()}
        router = neutron.post("/routers", {"router": {"name": name, "external_gateway_info": gateway}})["router"]
        neutron.put(f"/routers/{router['id']}/add_router_interface", {"subnet_id": subnet["id"]})
        return {**network, "subnets": [subnet["id"]]}

    def _external_id(self):
        networks = self.http["neutron"].get("/networks", **{"router:external": True})["networks"]
        return only([one for one in networks if self.external in (None, one["id"], one["name"])])["id"]

    def create_foreign_server(self, name, network=None):
        nova = self.http["nova"]
        network = network or self.foreign_network()["id"]
        server = {
            "name": name,
            "flavorRef": id_of(self.size, nova.get("/flavors")["flavors"]),
            "imageRef": id_of(self.image, self.http["glance"].get("/images", name=self.image)["images"]),
            "networks": [{"uuid": self._network_id(network)}],
        }
        return self._wait_for_server(nova.post("/servers", {"server": server})["server"]["id"])

    def purge(self):
        """Give back what the lab could run out of, and what would slow it down.

        The project and the user stay: deleting them empties Keystone's caches under the tests that are running.
        """
        self._purge("floating_ip")
        self._purge("server", "load_balancer", "volume_snapshot")
        self._purge("volume", "server_group", "key_pair")
        neutron = self.http["neutron"]
        for router in self.list("router"):
            if router["routes"]:
                neutron.put(f"/routers/{router['id']}", {"router": {"routes": []}})
        for port in self.list("port"):
            if port["device_owner"] == "network:router_interface":
                neutron.put(f"/routers/{port['device_id']}/remove_router_interface", {"port_id": port["id"]})
        self._purge("router", "port", "network", "security_group")

    def _purge(self, *kinds):
        """Delete in order and look again until nothing is left, since a busy resource refuses for a while."""
        remaining, asked, refusals = list(kinds), set(), {}

        def sweep():
            for kind in tuple(remaining):
                service, path, _key = COLLECTIONS[kind]
                client, query = self.http[service], {"cascade": "true"} if kind == "load_balancer" else {}
                items = [item for item in self.list(kind) if not self.is_built_in(kind, item)]
                for key in {item["id"] for item in items} - asked:
                    url = f"{client.url}{path.removesuffix('/detail')}/{key}"
                    response = client.session.delete(url, params=query, timeout=180)
                    if response.ok:
                        asked.add(key)
                    else:
                        refusals[key] = response.text
                if not items:
                    remaining.remove(kind)
            return not remaining

        wait_until(sweep, {"the purge of": remaining, "refused": refusals})
