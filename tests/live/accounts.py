"""The harness's readers, on the account that the environment's credentials lead to."""

import os
from functools import cached_property, partial
from ipaddress import ip_network

import openstack
import requests
from keystoneauth1.exceptions import ClientException
from urllib3.util import Retry

from tests.live.own import Own, useless_key
from tests.support import digitalocean, scaleway
from tests.support import openstack as lab
from tests.support.cloud import BOOT_SECONDS, Http, wait_until

READ_ERRORS = (requests.RequestException, ClientException, openstack.exceptions.SDKException)
# urllib3 repeats only the methods that may be repeated.
PATIENCE = Retry(7, connect=3, status_forcelist=[429, 500, 502, 503, 504], backoff_factor=1, raise_on_status=False)


class Unusable(Exception):
    """The environment does not lead to an account."""


def variable(*names):
    if value := next(filter(None, (os.environ.get(name, "").strip() for name in names)), None):
        return value
    raise Unusable(f"{names[0]} is not set. Export your account's credentials first.")


def client(url, headers):
    http = Http(url, headers)
    http.session.trust_env = True  # the way out may lead through a proxy
    http.session.mount(url, requests.adapters.HTTPAdapter(max_retries=PATIENCE))
    return http


class DigitalOcean(Own, digitalocean.DigitalOcean):
    kinds = tuple(kind for kind in digitalocean.COLLECTIONS if kind != "dns_zone")
    transition_seconds = 10

    def connect(self):
        token = variable("DIGITALOCEAN_ACCESS_TOKEN", "DIGITALOCEAN_TOKEN", "DO_API_TOKEN")
        url = os.environ.get("DIGITALOCEAN_API_URL") or "https://api.digitalocean.com"
        self.api = client(url.rstrip("/").removesuffix("/v2") + "/v2", {"Authorization": f"Bearer {token}"})

    @cached_property
    def spare_cidr(self):
        """No two VPCs of an account may overlap."""
        taken = [ip_network(vpc["ip_range"]) for vpc in self.list_in_full("network")]
        ranges = ip_network("10.0.0.0/9").subnets(new_prefix=24)
        return str(next(one for one in ranges if not any(map(one.overlaps, taken))))

    def create_foreign_server(self, name, network=None):
        """Away from the default VPC's production, and with a key, or it would take a password over SSH."""
        network = network or self.module("network", cluster=self.named("foreign"))["network"]["id"]
        key_name = self.named("foreign")
        self.remember(f"key {key_name}", partial(self._remove_key, key_name))
        keys = [key for key in self.list("ssh_key") if key["name"] == key_name]
        key = (
            keys[0]
            if keys
            else self.api.post("/account/keys", {"name": key_name, "public_key": useless_key()})["ssh_key"]
        )
        return super().create_foreign_server(name, network, ssh_keys=[key["fingerprint"]])

    def _remove_key(self, name):
        for key in self.list("ssh_key"):
            if key["name"] == name:
                self.api.delete(f"/account/keys/{key['id']}")

    def remove_unused_tags(self, cluster):
        """Teardown is documented to leave the tag that the CSI driver has put on its volumes."""
        path = f"/tags/k8s:{cluster}"
        exists = any(tag["name"] == f"k8s:{cluster}" for tag in self.list("tag"))
        if exists and not self.api.get(path)["tag"]["resources"]["count"]:
            self.api.delete(path)

    def wait_for_actions(self):
        """Without reading all of the account's actions, of which a real one has years."""

        def at_rest():
            return not any(one["locked"] for kind in ("server", "floating_ip") for one in self.list(kind))

        wait_until(at_rest, "the actions to end", BOOT_SECONDS)


class Scaleway(Own, scaleway.Scaleway):
    kinds = tuple(kind for kind in scaleway.COLLECTIONS if kind != "dns_zone")
    volatile = scaleway.Scaleway.volatile | {"state_detail", "instances"}

    def connect(self):
        self.project_id = variable("SCW_DEFAULT_PROJECT_ID")
        url = os.environ.get("SCW_API_URL") or "https://api.scaleway.com"
        self.api = client(url.rstrip("/"), {"X-Auth-Token": variable("SCW_SECRET_KEY")})
        # The readers cover one zone, so the clusters are kept to it.
        self.region = self.zone = self.region if self.region[-1].isdigit() else f"{self.region}-1"
        self.zones, self._roots = (self.zone,), set()

    def list_in_full(self, kind):
        """A key may see the other projects of its organisation. SSH keys need a permission that we do not ask for."""
        if kind == "ssh_key":
            return []
        ours = (self.project_id, None)
        return [one for one in super().list_in_full(kind) if (one.get("project_id") or one.get("project")) in ours]

    def _remove_foreign_server(self, name):
        """Its root volume stays, and nothing then shows whose it was."""
        ids = [server["id"] for server in self.servers() if server["name"] == name]
        self._roots |= {volume["id"] for volume in self.volumes() if volume["attached_to"] in ids}
        super()._remove_foreign_server(name)
        for volume in self.list("volume"):
            if volume["id"] in self._roots and not volume["references"]:
                self.api.delete(self._path("volume", volume))


class Service(Http):
    """A plain client whose endpoint and token, renewed when it expires, come from the SDK's login."""

    def __init__(self, adapter, root="", **options):
        self.adapter, self.root, self.options = adapter, root, options

    def request(self, method, path, body=None, **query):
        return self.adapter.request(self.root + path, method, json=body, params=query, raise_exc=True, **self.options)


class OpenStack(Own, lab.OpenStack):
    kinds = tuple(lab.COLLECTIONS)
    # Health checks fail by and by, since nothing listens. The others could hold a stranger's secrets.
    volatile = lab.OpenStack.volatile | {"operating_status", "metadata", "OS-EXT-SRV-ATTR:user_data"}

    def connect(self):
        region = {"region_name": self.region} if self.region else {}
        connection = self.cleanup.enter_context(openstack.connect(**region))
        self.project_id = connection.current_project_id
        self.http = {
            "nova": Service(connection.compute, microversion="2.52"),  # as the collection; it shows tags
            "glance": Service(connection.image),
            "cinder": Service(connection.block_storage),
            "neutron": Service(connection.network),
            "octavia": Service(connection.load_balancer, "/lbaas"),
        }
        if self.dns_zone:
            self.http["designate"] = Service(connection.dns)

    def dns_zones(self):
        return self.http["designate"].get("/zones", name=f"{self.dns_zone}.")["zones"] if self.dns_zone else []

    def is_built_in(self, kind, item):
        """Neutron's agents make and remove their own ports when they get round to it."""
        return (kind == "port" and item["device_owner"].startswith("network:")) or super().is_built_in(kind, item)

    def cluster_file(self, name=None, control_plane=1, workers=1, **overrides):
        network = overrides.pop("network", {})
        network = network if "existing" in network else {"external": self.external, **network}
        return super().cluster_file(name, control_plane, workers, network=network, **overrides)

    def _options(self, module, options):
        option = {"network": "external", "floating_ip": "network"}.get(module)
        allocates = option and not options.keys() & {"state", "address"}
        return super()._options(module, {option: self.external, **options} if allocates else options)

    def create_foreign_server(self, name, network=None):
        """The network is remembered first, so that it is removed last."""
        return super().create_foreign_server(name, network or self.foreign_network()["id"])

    def foreign_network(self):
        self.remember(f"network {self.named('foreign')}", self._remove_foreign_network)
        return super().foreign_network()

    def _remove_foreign_network(self):
        neutron, name = self.http["neutron"], self.named("foreign")
        for router in neutron.get("/routers", name=name)["routers"]:
            for port in neutron.get("/ports", device_id=router["id"])["ports"]:
                if "interface" in port["device_owner"]:
                    neutron.put(f"/routers/{router['id']}/remove_router_interface", {"port_id": port["id"]})
            neutron.delete(f"/routers/{router['id']}")
        for network in neutron.get("/networks", name=name)["networks"]:
            neutron.delete(f"/networks/{network['id']}")


ACCOUNTS = {"openstack": OpenStack, "digitalocean": DigitalOcean, "scaleway": Scaleway}
