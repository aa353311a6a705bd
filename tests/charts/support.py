"""Runs the addons' code in this process, with the real helm and kubectl, and serves files to it on loopback."""

import hashlib
import json
import os
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from ansible_collections.slipway.cloud.plugins.module_utils.installation.addons.run import ensure_addons
from ansible_collections.slipway.cloud.plugins.module_utils.on_server.addons.work import do_work
from tests.sandbox.kubernetes import program

CREDENTIALS = {
    "openstack": {
        "auth": {
            "auth_url": "https://keystone.example.com/v3",
            "application_credential_id": "credential-id",
            "application_credential_secret": 'the "controller" secret',
        },
        "ca_cert": "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----",
    },
    "digitalocean": {"api_token": "the-controller-secret"},
    "scaleway": {"access_key": "SCWCONTROLLER", "secret_key": "the-controller-secret", "project_id": "project-id"},
}


def cluster_on(provider, **api):
    """The option `cluster` of the module kubernetes_addons."""
    return {
        "cluster": "shop.eu",
        "provider": provider,
        "region": {"openstack": "RegionOne", "digitalocean": "fra1", "scaleway": "nl-ams"}[provider],
        "api": {"address": "203.0.113.7", "private_address": "10.6.0.7", "port": 443, **api},
        "network": {"id": "network-id", "subnet_id": "subnet-id", "external_id": "external-id", "cidr": "10.6.0.0/22"},
    }


def path_with_programs():
    return os.pathsep.join([*(os.path.dirname(program(name)) for name in ("helm", "kubectl")), os.environ["PATH"]])


def run_addons(kubernetes, cluster, kubeconfig, folder, check=False, timeout=30):
    """Do what the action does, but call the module's code directly. `folder` stands for the module's temporary one."""

    def on_server(work):
        return json.loads(json.dumps(do_work(json.loads(json.dumps(work)), kubeconfig, timeout, str(folder))))

    return ensure_addons({"kubernetes": kubernetes, "cluster": cluster, "interface": None}, on_server, check_mode=check)


def write_checksum(file):
    file.with_name(f"{file.name}.sha256").write_text(f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n")


@contextmanager
def serving(folder):
    """Serve the folder over HTTP. The server has `url`, and `paths`, which lists what was asked for."""

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *arguments):
            server.paths.append(self.path)

        def log_error(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        server.url, server.paths = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
