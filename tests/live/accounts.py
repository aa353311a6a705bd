"""The harness's readers, on the account that the environment's credentials lead to."""

import os
import sys

import openstack
import requests
from keystoneauth1.exceptions import ClientException

from tests.support import digitalocean, scaleway
from tests.support import openstack as lab
from tests.support.cloud import Cloud, Http, wait_until

# In a session of its own, a playbook gets no Ctrl-C from the terminal: we choose which one to stop.
DETACHED = (sys.executable, "-c", "import os, sys; os.setsid(); os.execvp(sys.argv[1], sys.argv[1:])")
READ_ERRORS = (requests.RequestException, ClientException, openstack.exceptions.SDKException)


class Unusable(Exception):
    """The environment does not lead to an account."""


def variable(*names):
    if value := next(filter(None, (os.environ.get(name, "").strip() for name in names)), None):
        return value
    raise Unusable(f"{names[0]} is not set. Export your account's credentials first.")


def client(url, headers):
    http = Http(url, headers)
    http.session.trust_env = True  # the way out may lead through a proxy
    return http


class Own(Cloud):
    """The playbooks inherit the credentials, and talk to the cloud with no proxy of ours between."""

    kinds: tuple

    def __init__(self, folder, cleanup, region, size, image):
        Cloud.__init__(self, folder, cleanup)
        self.region, self.size, self.image = region, size, image
        # An inventory from the environment could make a fleet the playbooks' target.
        (folder / "no-hosts.ini").touch()
        self.env = {"ANSIBLE_INVENTORY": str(folder / "no-hosts.ini")}
        self.connect()

    def start(self, *arguments, **environment):
        return super().start(*DETACHED, *arguments, **environment)

    def holdings(self):
        """{(kind, id): name} of all that the account holds, of the kinds that a cluster could leave behind."""
        return {
            (kind, str(item["id"])): item.get("name") or ""
            for kind in self.kinds
            for item in self.list(kind)
            if not self.is_built_in(kind, item)
        }


class DigitalOcean(Own, digitalocean.DigitalOcean):
    kinds = tuple(kind for kind in digitalocean.COLLECTIONS if kind != "dns_zone")

    def connect(self):
        token = variable("DIGITALOCEAN_ACCESS_TOKEN", "DIGITALOCEAN_TOKEN", "DO_API_TOKEN")
        url = os.environ.get("DIGITALOCEAN_API_URL") or "https://api.digitalocean.com"
        self.api = client(url.rstrip("/").removesuffix("/v2") + "/v2", {"Authorization": f"Bearer {token}"})

    def delete_server(self, name):
        """Without the wait for all of the account's actions, of which a real one has years."""
        wait_until(lambda: not self.api.get(f"/droplets/{self.server(name)['id']}")["droplet"]["locked"], name)
        self.api.delete(f"/droplets/{self.server(name)['id']}")
        self._wait_for_no_server(name)


class Scaleway(Own, scaleway.Scaleway):
    kinds = tuple(kind for kind in scaleway.COLLECTIONS if kind != "dns_zone")

    def connect(self):
        self.project_id = variable("SCW_DEFAULT_PROJECT_ID")
        url = os.environ.get("SCW_API_URL") or "https://api.scaleway.com"
        self.api = client(url.rstrip("/"), {"X-Auth-Token": variable("SCW_SECRET_KEY")})
        # The readers cover one zone, so the cluster is kept to it.
        self.region = self.zone = self.region if self.region[-1].isdigit() else f"{self.region}-1"
        self.zones = (self.zone,)

    def list(self, kind):
        """A key may see the other projects of its organisation."""
        ours = (self.project_id, None)
        return [item for item in super().list(kind) if (item.get("project_id") or item.get("project")) in ours]


class Service(Http):
    """A plain client whose endpoint and token, renewed when it expires, come from the SDK's login."""

    def __init__(self, adapter, root="", **options):
        self.adapter, self.root, self.options = adapter, root, options

    def request(self, method, path, body=None, **query):
        return self.adapter.request(self.root + path, method, json=body, params=query, raise_exc=True, **self.options)


class OpenStack(Own, lab.OpenStack):
    kinds = tuple(lab.COLLECTIONS)

    def connect(self):
        region = {"region_name": self.region} if self.region else {}
        connection = self.cleanup.enter_context(openstack.connect(**region))
        self.project_id = connection.current_project_id
        self.http = {
            "nova": Service(connection.compute, microversion="2.1"),
            "cinder": Service(connection.block_storage),
            "neutron": Service(connection.network),
            "octavia": Service(connection.load_balancer, "/lbaas"),
        }


ACCOUNTS = {"openstack": OpenStack, "digitalocean": DigitalOcean, "scaleway": Scaleway}
