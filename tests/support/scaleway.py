"""A fresh Scaleway simulator."""

import itertools
from ipaddress import ip_interface

from tests.sandbox.proxy import Proxy
from tests.sandbox.scaleway import Simulator
from tests.sandbox.scaleway.api.gateways import ZONES_WITHOUT_GATEWAYS
from tests.sandbox.serving import Served
from tests.support.cloud import TRANSITION_SECONDS, Cloud, Http, only, wait_until

PAGE_SIZE = 100
COLLECTIONS = {  # kind: path, key in the reply
    "server": ("/instance/v1/zones/{zone}/servers", "servers"),
    "floating_ip": ("/instance/v1/zones/{zone}/ips", "ips"),
    "security_group": ("/instance/v1/zones/{zone}/security_groups", "security_groups"),
    "placement_group": ("/instance/v1/zones/{zone}/placement_groups", "placement_groups"),
    "volume": ("/block/v1/zones/{zone}/volumes", "volumes"),
    "local_volume": ("/instance/v1/zones/{zone}/volumes", "volumes"),
    "load_balancer": ("/lb/v1/zones/{zone}/lbs", "lbs"),
    "load_balancer_ip": ("/lb/v1/zones/{zone}/ips", "ips"),
    "vpc": ("/vpc/v2/regions/{region}/vpcs", "vpcs"),
    "network": ("/vpc/v2/regions/{region}/private-networks", "private_networks"),
    "nat_gateway": ("/vpc-gw/v2/zones/{zone}/gateways", "gateways"),
    "nat_gateway_address": ("/vpc-gw/v2/zones/{zone}/ips", "ips"),
    "private_ip": ("/ipam/v1/regions/{region}/ips", "ips"),
    "ssh_key": ("/iam/v1alpha1/ssh-keys", "ssh_keys"),
    "dns_zone": ("/domain/v2beta1/dns-zones", "dns_zones"),
}
PARTS = {  # kind: the parent's kind, path, key in the reply
    "security_group_rule": ("security_group", "/instance/v1/zones/{zone}/security_groups/{id}/rules", "rules"),
    "backend": ("load_balancer", "/lb/v1/zones/{zone}/lbs/{id}/backends", "backends"),
    "frontend": ("load_balancer", "/lb/v1/zones/{zone}/lbs/{id}/frontends", "frontends"),
    "certificate": ("load_balancer", "/lb/v1/zones/{zone}/lbs/{id}/certificates", "certificates"),
    "acl": ("frontend", "/lb/v1/zones/{zone}/frontends/{id}/acls", "acls"),
    "load_balancer_network": ("load_balancer", "/lb/v1/zones/{zone}/lbs/{id}/private-networks", "private_network"),
    "dns_record": ("dns_zone", "/domain/v2beta1/dns-zones/{id}/records", "records"),
}
EMBEDDED = ("lb", "backend", "frontend", "certificate")


def flatten(item, **defaults):
    """An embedded resource becomes its id, so that each fact stands once."""
    item = {**defaults, **item, **{key: item[key]["id"] for key in EMBEDDED if item.get(key)}}
    if "subdomain" in item:
        item["id"] = f"{item['subdomain']}.{item['domain']}".lstrip(".")
    elif "id" not in item:
        item["id"] = f"{item['lb']}/{item['private_network_id']}"
    return item


class Scaleway(Cloud):
    """`api` is a plain client that takes whole paths. The readers cover `zones`; set it to look at other regions."""

    provider = "scaleway"
    region = "fr-par"
    zone = "fr-par-1"
    zones = ("fr-par-1", "fr-par-2", "fr-par-3")
    size, other_size = "PLAY2-NANO", "PLAY2-MICRO"
    image, other_image = "ubuntu_jammy", "ubuntu_noble"
    volatile = frozenset({"modification_date", "updated_at"})
    arbitrary = frozenset({"location", "reverse", "fingerprint"})

    def __init__(self, folder, cleanup, **settings):
        super().__init__(folder, cleanup)
        self.simulator = Simulator(**{"transition_seconds": TRANSITION_SECONDS, **settings})
        served = cleanup.enter_context(Served(self.simulator))
        self.proxy = cleanup.enter_context(Proxy(served.url, direct=served))
        self.env = self.simulator.environment(self.proxy.url)
        self.project_id = self.env["SCW_DEFAULT_PROJECT_ID"]
        self.api = Http(served.url, {"X-Auth-Token": self.env["SCW_SECRET_KEY"]}, direct=served)

    def _pages(self, path, key, **query):
        size = {"per_page" if path.startswith("/instance") else "page_size": PAGE_SIZE}
        items = []
        for number in itertools.count(1):
            response = self.api.request("GET", path, page=number, **size, **query)
            page = response.json()
            items += page[key]
            total = page.get("total_count", response.headers.get("x-total-count"))
            if not page[key] or (total is not None and len(items) >= int(total)):
                break
        return items

    def list(self, kind):
        """The resources of one kind, from all zones and pages."""
        if kind in PARTS:
            parent_kind, path, key = PARTS[kind]
            return [
                flatten(item, parent=parent["id"], zone=parent.get("zone"))
                for parent in self.list(parent_kind)
                for item in self._pages(path.format(**parent), key)
            ]
        path, key = COLLECTIONS[kind]
        zones = [zone for zone in self.zones if not (path.startswith("/vpc-gw") and zone in ZONES_WITHOUT_GATEWAYS)]
        paths = sorted({path.format(zone=zone, region=zone.rpartition("-")[0]) for zone in zones})
        return [flatten(item) for path in paths for item in self._pages(path, key)]

    def resources(self):
        found = {kind: self.list(kind) for kind in COLLECTIONS}
        for kind, (parent_kind, _path, _key) in PARTS.items():
            found[kind] = self.list(kind) if found[parent_kind] else []
        # Every group lists the same fixed rules, under the same ids.
        found["security_group_rule"] = [rule for rule in found["security_group_rule"] if rule["editable"]]
        found["server"] = [{**server, "user_data": self.user_data(server)} for server in found["server"]]
        return found

    def user_data(self, server):
        """{key: text} for an entry of servers()."""
        path = f"{self._path('server', server)}/user_data"
        return {key: self.api.request("GET", f"{path}/{key}").text for key in self.api.get(path)["user_data"]}

    def is_built_in(self, kind, item):
        if kind == "dns_zone":
            return item["id"] in self.simulator.settings.domains
        if kind == "dns_record":
            return item["type"] == "NS" and not item["name"]
        return bool(item.get({"security_group": "project_default", "vpc": "is_default"}.get(kind)))

    def servers(self):
        private = {
            ip["resource"]["id"]: str(ip_interface(ip["address"]).ip)
            for ip in self.list("private_ip")
            if ip["resource"] and not ip["is_ipv6"]
        }

        def view(server):
            return {
                "id": server["id"],
                "name": server["name"],
                "status": {"running": "active", "stopped in place": "stopped"}.get(server["state"], server["state"]),
                "private_ip": next((private.get(nic["id"]) for nic in server["private_nics"]), None),
                "public_ip": next((ip["address"] for ip in server["public_ips"] if ip["family"] == "inet"), None),
                "zone": server["zone"],
            }

        return sorted(map(view, self.list("server")), key=lambda server: server["name"])

    def balancers(self):
        frontends, backends = self.list("frontend"), self.list("backend")
        return [
            {
                "id": balancer["id"],
                "name": balancer["name"],
                "address": next((ip["ip_address"] for ip in balancer["ip"] if ":" not in ip["ip_address"]), None),
                "ports": sorted(one["inbound_port"] for one in frontends if one["parent"] == balancer["id"]),
                "backends": sorted({ip for one in backends if one["parent"] == balancer["id"] for ip in one["pool"]}),
            }
            for balancer in sorted(self.list("load_balancer"), key=lambda balancer: balancer["name"])
        ]

    def floating_ips(self):
        """The servers' flexible IPs, then the balancers'."""
        return [
            {"id": ip["id"], "address": ip["address"], "attached_to": ip["server"] and ip["server"]["id"]}
            for ip in self.list("floating_ip")
        ] + [
            {"id": ip["id"], "address": ip["ip_address"], "attached_to": ip["lb_id"]}
            for ip in self.list("load_balancer_ip")
        ]

    def volumes(self):
        """Root volumes too."""
        return [
            {
                "id": volume["id"],
                "name": volume["name"],
                "size_gb": volume["size"] // 10**9,
                "attached_to": next((user["product_resource_id"] for user in volume["references"]), None),
            }
            for volume in self.list("volume")
        ]

    def _path(self, kind, item):
        return f"{COLLECTIONS[kind][0].format(**item)}/{item['id']}"

    def wait_for_balancers(self):
        wait_until(
            lambda: all(
                one["status"] in ("ready", "error")
                for one in self.list("load_balancer") + self.list("load_balancer_network")
            ),
            "the load balancers to settle",
        )

    def delete_server(self, name):
        """Its root volume stays behind, detached, as on the real cloud."""
        wait_until(lambda: self.server(name)["status"] not in ("starting", "stopping"), f"server {name} to settle")
        server = only(self.list("server"), name=name)
        if "terminate" in server["allowed_actions"]:
            self.api.post(f"{self._path('server', server)}/action", {"action": "terminate"})
        else:
            self.api.delete(self._path("server", server))
        self._wait_for_no_server(name)
        wait_until(lambda: all(one["attached_to"] != server["id"] for one in self.volumes()), "its volumes to detach")

    def delete_floating_ip(self, address):
        key = only(self.floating_ips(), address=address)["id"]
        for kind in ("floating_ip", "load_balancer_ip"):
            for ip in self.list(kind):
                if ip["id"] == key:
                    self.api.delete(self._path(kind, ip))

    def remove_backend(self, balancer, ip):
        key = only(self.list("load_balancer"), name=balancer)["id"]
        backends = [backend for backend in self.list("backend") if backend["parent"] == key and ip in backend["pool"]]
        assert backends, f"{ip} is no backend of {balancer}"
        for backend in backends:
            self.wait_for_balancers()
            rest = [other for other in backend["pool"] if other != ip]
            self.api.put(f"/lb/v1/zones/{backend['zone']}/backends/{backend['id']}/servers", {"server_ip": rest})
        self.wait_for_balancers()

    def create_foreign_server(self, name, network=None):
        query = {"image_label": self.image, "zone": self.zone, "type": "instance_sbs"}
        images = self._pages("/marketplace/v2/local-images", "local_images", **query)
        image = next(one for one in images if self.size in one["compatible_commercial_types"])
        server = {"name": name, "commercial_type": self.size, "image": image["id"], "project": self.project_id}
        server["dynamic_ip_required"] = False  # a dynamic address would give way to the first flexible one
        server = self.api.post(f"/instance/v1/zones/{self.zone}/servers", server)["server"]
        path = self._path("server", server)
        if network:
            self.api.post(f"{path}/private_nics", {"private_network_id": self._network_id(network)})
        self.api.post(f"{path}/action", {"action": "poweron"})
        return self._wait_for_server(server["id"])

    def create_foreign_network(self, name="office", cidr="10.250.0.0/24", **more):
        """Create an unmarked private network in the default VPC, and return its id."""
        network = {"name": name, "project_id": self.project_id, "subnets": [cidr], **more}
        return self.api.post(f"/vpc/v2/regions/{self.region}/private-networks", network)["id"]

    def create_gateway(self, network, default_route=True):
        """Attach a new Public Gateway to the network of that name or id, and return the gateway's public address."""
        root = f"/vpc-gw/v2/zones/{self.zone}"
        gateway = self.api.post(f"{root}/gateways", {"name": "nat", "type": "VPC-GW-S", "project_id": self.project_id})

        def is_running():
            return self.api.get(f"{root}/gateways/{gateway['id']}")["status"] == "running"

        wait_until(is_running, "the gateway to start")
        link = {"gateway_id": gateway["id"], "private_network_id": self._network_id(network)}
        self.api.post(
            f"{root}/gateway-networks", link | {"enable_masquerade": True, "push_default_route": default_route}
        )
        wait_until(is_running, "the gateway to be attached")
        return gateway["ipv4"]["address"]
