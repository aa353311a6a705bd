"""A fresh DigitalOcean simulator. A request or reply that breaks the API's description fails the test."""

import itertools
import os
import time

import pytest

from tests.sandbox import outside
from tests.sandbox.digitalocean import Simulator
from tests.sandbox.proxy import Proxy
from tests.sandbox.serving import Served
from tests.support.cloud import TRANSITION_SECONDS, Cloud, Http, only, wait_until

COLLECTIONS = {  # kind: path, key in the reply, identifying field
    "server": ("/droplets", "droplets", "id"),
    "volume": ("/volumes", "volumes", "id"),
    "network": ("/vpcs", "vpcs", "id"),
    "nat_gateway": ("/vpc_nat_gateways", "vpc_nat_gateways", "id"),
    "firewall": ("/firewalls", "firewalls", "id"),
    "load_balancer": ("/load_balancers", "load_balancers", "id"),
    "certificate": ("/certificates", "certificates", "id"),
    "floating_ip": ("/reserved_ips", "reserved_ips", "ip"),
    "ssh_key": ("/account/keys", "ssh_keys", "id"),
    "tag": ("/tags", "tags", "name"),
    "dns_zone": ("/domains", "domains", "name"),
}


def flatten(kind, item):
    """Ids become text, and an embedded resource becomes its id, so that each fact stands once."""
    item = {**item, "id": str(item["id"])}
    for key in ("region", "size"):
        if isinstance(item.get(key), dict):
            item[key] = item[key]["slug"]
    if "droplet_ids" in item:
        item["droplet_ids"] = [str(droplet) for droplet in item["droplet_ids"] or ()]
    if kind == "floating_ip":
        item["droplet"] = item["droplet"] and str(item["droplet"]["id"])
    if kind == "tag":
        del item["resources"]
    if kind == "firewall":
        del item["status"], item["pending_changes"]  # they settle by themselves
    return item


class DigitalOcean(Cloud):
    """`api` is a plain client whose paths start after /v2."""

    provider = "digitalocean"
    region = "fra1"
    size, other_size = "s-2vcpu-2gb", "s-2vcpu-4gb"
    image, other_image = "ubuntu-22-04-x64", "ubuntu-24-04-x64"
    volatile = frozenset({"locked", "zone_file"})
    arbitrary = frozenset({"sha1_fingerprint"})

    def __init__(self, folder, cleanup, **settings):
        super().__init__(folder, cleanup)
        name = outside.DIGITALOCEAN
        description = outside.require(name) if os.environ.get("CI") else outside.find(name)
        defaults = {"transition_seconds": TRANSITION_SECONDS, "rate_limits": False, "openapi": description}
        self.simulator = Simulator(**{**defaults, **settings})
        cleanup.callback(self._fail_on_violations)
        served = cleanup.enter_context(Served(self.simulator))
        self.proxy = cleanup.enter_context(Proxy(served.url, direct=served))
        self.env = {**self.simulator.environment(self.proxy.url), "DIGITALOCEAN_END_POINT": f"{self.proxy.url}/v2/"}
        self.api = Http(f"{served.url}/v2", {"Authorization": f"Bearer {self.simulator.settings.token}"}, direct=served)

    def _fail_on_violations(self):
        if self.simulator.violations:
            pytest.fail("\n".join(["DigitalOcean's API was misused:", *self.simulator.violations]), pytrace=False)

    def _pages(self, path, key, **query):
        for number in itertools.count(1):
            page = self.api.get(path, page=number, per_page=200, **query)
            yield from page[key] or ()
            if not page.get("links", {}).get("pages", {}).get("next"):
                return

    def list(self, kind):
        """The account's resources of one kind, from all pages."""
        path, key, identifier = COLLECTIONS[kind]
        items = list(self._pages(path, key))
        if kind == "server":
            items += self._pages(path, key, type="gpus")  # a plain list hides them
        return [flatten(kind, {**item, "id": item[identifier]}) for item in items]

    def resources(self):
        found = {kind: self.list(kind) for kind in COLLECTIONS}
        found["server"] = [{**one, "user_data": self.user_data(one)} for one in found["server"]]
        found["dns_record"] = [
            {**record, "id": str(record["id"]), "zone": zone["name"]}
            for zone in found["dns_zone"]
            for record in self._pages(f"/domains/{zone['name']}/records", "domain_records")
        ]
        return found

    def user_data(self, server):
        """The API does not tell."""
        return self.simulator.user_data(server["id"])

    def provide_dns_zone(self):
        return self.api.post("/domains", {"name": self.dns_zone})["domain"]["name"]

    def is_built_in(self, kind, item):
        return (kind == "network" and item["default"]) or (kind == "dns_record" and item["type"] == "SOA")

    def servers(self):
        def view(droplet):
            addresses = {network["type"]: network["ip_address"] for network in reversed(droplet["networks"]["v4"])}
            return {
                "id": droplet["id"],
                "name": droplet["name"],
                "status": droplet["status"].replace("off", "stopped"),
                "private_ip": addresses.get("private"),
                "public_ip": addresses.get("public"),  # its own; a reserved one is in floating_ips()
                "zone": droplet["region"],
            }

        return sorted(map(view, self.list("server")), key=lambda server: server["name"])

    def balancers(self):
        private = {server["id"]: server["private_ip"] for server in self.servers()}
        return [
            {
                "id": balancer["id"],
                "name": balancer["name"],
                "address": balancer.get("ip") or None,
                "ports": sorted(rule["entry_port"] for rule in balancer["forwarding_rules"]),
                "backends": sorted(filter(None, map(private.get, balancer["droplet_ids"]))),
            }
            for balancer in sorted(self.list("load_balancer"), key=lambda balancer: balancer["name"])
        ]

    def floating_ips(self):
        return [{"id": ip["ip"], "address": ip["ip"], "attached_to": ip["droplet"]} for ip in self.list("floating_ip")]

    def volumes(self):
        return [
            {
                "id": volume["id"],
                "name": volume["name"],
                "size_gb": volume["size_gigabytes"],
                "attached_to": next(iter(volume["droplet_ids"]), None),
            }
            for volume in self.list("volume")
        ]

    def wait_for_actions(self):
        """Wait until no droplet, volume or reserved IP is busy."""
        wait_until(
            lambda: all(action["status"] != "in-progress" for action in self._pages("/actions", "actions")),
            "the actions to end",
        )

    def wait_for_balancers(self):
        wait_until(
            lambda: all(one["status"] != "new" for one in self.list("load_balancer")), "the load balancers to start"
        )
        time.sleep(self.transition_seconds)  # one is busy after a change, and does not show it

    @property
    def transition_seconds(self):
        return self.simulator.settings.transition_seconds

    def delete_server(self, name):
        self.wait_for_actions()
        self.api.delete(f"/droplets/{self.server(name)['id']}")
        self._wait_for_no_server(name)

    def delete_floating_ip(self, address):
        self.wait_for_actions()
        if only(self.floating_ips(), address=address)["attached_to"]:
            self.api.post(f"/reserved_ips/{address}/actions", {"type": "unassign"})
            self.wait_for_actions()
        self.api.delete(f"/reserved_ips/{address}")

    def remove_backend(self, balancer, ip):
        """A balancer that selects by tag loses the droplet only when the droplet loses the tag."""
        self.wait_for_balancers()
        balancer = only(self.list("load_balancer"), name=balancer)
        droplet = only([one for one in self.servers() if one["id"] in balancer["droplet_ids"]], private_ip=ip)["id"]
        if balancer.get("tag"):
            resources = [{"resource_id": droplet, "resource_type": "droplet"}]
            self.api.delete(f"/tags/{balancer['tag']}/resources", {"resources": resources})
        else:
            self.api.delete(f"/load_balancers/{balancer['id']}/droplets", {"droplet_ids": [int(droplet)]})
        self.wait_for_balancers()

    def create_foreign_server(self, name, network=None, **more):
        droplet = {"name": name, "region": self.region, "size": self.size, "image": self.image, **more}
        if network:
            droplet["vpc_uuid"] = self._network_id(network)
        return self._wait_for_server(str(self.api.post("/droplets", droplet)["droplet"]["id"]))

    def create_foreign_network(self, name="office", cidr="10.250.0.0/24"):
        """Create an unmarked VPC, and return its id."""
        return self.api.post("/vpcs", {"name": name, "region": self.region, "ip_range": cidr})["vpc"]["id"]

    def create_gateway(self, network, default_route=True):
        """Give the VPC of that name or id a NAT gateway, and return the gateway's public address."""
        link = {"vpc_uuid": self._network_id(network), "default_gateway": default_route}
        gateway = {"name": "nat", "type": "PUBLIC", "region": self.region, "size": 1, "vpcs": [link]}
        path = f"/vpc_nat_gateways/{self.api.post('/vpc_nat_gateways', gateway)['vpc_nat_gateway']['id']}"
        egresses = wait_until(lambda: self.api.get(path)["vpc_nat_gateway"].get("egresses"), "the gateway to start")
        return egresses["public_gateways"][0]["ipv4"]
