"""A real kube-apiserver and etcd on loopback. There is no kubelet, scheduler or controller manager."""

import json
import random
import secrets
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import requests
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from kubernetes import client, config

from tests.sandbox import certificates, outside
from tests.sandbox.lab import ENVIRONMENT

HOST = "127.0.0.1"
CACHE = Path(ENVIRONMENT.get("XDG_CACHE_HOME") or Path(ENVIRONMENT.get("HOME", ""), ".cache"), "slipway", "kubernetes")
START_TIMEOUT_SECONDS = 180
COLLECTIONS = (  # what empty() deletes: API group and resource
    ("/apis/policy/v1", "poddisruptionbudgets"),
    ("/apis/apps/v1", "daemonsets"),
    ("/apis/apps/v1", "deployments"),
    ("/apis/apps/v1", "replicasets"),
    ("/apis/apps/v1", "statefulsets"),
    ("/api/v1", "pods"),
    ("/api/v1", "services"),
    ("/api/v1", "persistentvolumeclaims"),
    ("/api/v1", "persistentvolumes"),
    ("/api/v1", "nodes"),
)
SYSTEM_NAMESPACES = ("default", "kube-node-lease", "kube-public", "kube-system")


def program(name):
    return (
        shutil.which(name)
        or shutil.which(name, path=CACHE / "bin")
        or outside.unavailable(
            f"{name} is missing: put it on PATH, or run "
            f"`micromamba create -y -p {CACHE} -c conda-forge kubernetes-server kubernetes-client kubernetes-helm etcd`"
        )
    )


def free_ports(count):
    """Return free ports below those that the kernel hands out, which any connection could take before they are used."""
    ports = []
    for port in random.SystemRandom().sample(range(12000, 21000), 100):
        with suppress(OSError), socket.create_server((HOST, port)):
            ports.append(port)
        if len(ports) == count:
            return ports
    raise RuntimeError("Found no free ports for Kubernetes.")


class Kubernetes:
    """`kubeconfig` is a path. `client` is the official ApiClient; `core`, `apps` and `policy` are its APIs."""

    def __init__(self, folder, port):
        self.url = f"https://{HOST}:{port}"
        self.token = secrets.token_hex(16)
        self.operator_token = secrets.token_hex(16)  # of the user `operator`, who has no role until a test binds one
        self.ca_file = folder / "certificates" / "apiserver.crt"
        self.client_authority = certificates.issue(folder, "client-authority")
        self.kubeconfig = str(folder / "kubeconfig")
        self._session = requests.Session()
        self._session.trust_env = False
        self._session.verify = str(self.ca_file)
        self._session.headers["Authorization"] = f"Bearer {self.token}"

    def _request(self, method, path, **options):
        response = self._session.request(method, self.url + path, timeout=30, **options)
        if response.status_code != 404 or method == "GET":
            response.raise_for_status()
        return response

    def is_ready(self):
        with suppress(OSError):
            return all(self._request("GET", path) for path in ("/readyz", "/api/v1/namespaces/default"))
        return False

    def connect(self):
        document = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "lab",
            "clusters": [{"name": "lab", "cluster": {"server": self.url, "certificate-authority": str(self.ca_file)}}],
            "users": [{"name": "admin", "user": {"token": self.token}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "admin"}}],
        }
        Path(self.kubeconfig).write_text(json.dumps(document))
        self.client = config.new_client_from_config(self.kubeconfig)
        self.core = client.CoreV1Api(self.client)
        self.apps = client.AppsV1Api(self.client)
        self.policy = client.PolicyV1Api(self.client)

    def empty(self):
        """Delete what tests make. No controller runs, so finalizers are cleared here."""
        for group, resource in COLLECTIONS:
            for item in self._request("GET", f"{group}/{resource}").json()["items"]:
                name, namespace = item["metadata"]["name"], item["metadata"].get("namespace")
                if (resource, namespace, name) == ("services", "default", "kubernetes"):
                    continue
                path = (
                    f"{group}/namespaces/{namespace}/{resource}/{name}" if namespace else f"{group}/{resource}/{name}"
                )
                if item["metadata"].get("finalizers"):
                    merge = {"Content-Type": "application/merge-patch+json"}
                    self._request("PATCH", path, json={"metadata": {"finalizers": None}}, headers=merge)
                self._request("DELETE", path, params={"gracePeriodSeconds": 0})
        for item in self._request("GET", "/api/v1/namespaces").json()["items"]:
            if (name := item["metadata"]["name"]) not in SYSTEM_NAMESPACES:
                namespace = self._request("DELETE", f"/api/v1/namespaces/{name}").json()
                self._request("PUT", f"/api/v1/namespaces/{name}/finalize", json={**namespace, "spec": {}})


@contextmanager
def background(name, options, folder, env=None):
    command = [program(name), *(f"--{option}={value}" for option, value in options.items())]
    with (folder / f"{name}.log").open("w") as log:
        process = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    try:
        yield process
    finally:
        process.kill()  # there is nothing to save, and a graceful stop is slow
        process.wait()


@contextmanager
def running(folder, api_options=None):
    port, *etcd_ports = free_ports(3)
    store, peer = (f"http://{HOST}:{etcd_port}" for etcd_port in etcd_ports)
    kube = Kubernetes(folder, port)
    tokens, key = folder / "tokens.csv", folder / "service-account.key"
    tokens.write_text(f"{kube.token},admin,admin,system:masters\n{kube.operator_token},operator,operator\n")
    key.write_bytes(
        ec.generate_private_key(ec.SECP256R1()).private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        )
    )
    programs = {
        "etcd": {
            "data-dir": folder / "etcd",
            "listen-client-urls": store,
            "advertise-client-urls": store,
            "listen-peer-urls": peer,
            "initial-advertise-peer-urls": peer,
            "initial-cluster": f"default={peer}",
            "unsafe-no-fsync": "true",
        },
        "kube-apiserver": {
            "etcd-servers": store,
            "bind-address": HOST,
            "advertise-address": HOST,
            "secure-port": port,
            "cert-dir": kube.ca_file.parent,
            "client-ca-file": kube.client_authority.file,
            "token-auth-file": tokens,
            "authorization-mode": "RBAC",
            "service-account-issuer": kube.url,
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
            "service-cluster-ip-range": "10.96.0.0/16",
            "endpoint-reconciler-type": "none",
            "disable-admission-plugins": "ServiceAccount",
            **(api_options or {}),
        },
    }
    with ExitStack() as stack:
        processes = {name: stack.enter_context(background(name, options, folder)) for name, options in programs.items()}
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while not kube.is_ready():
            if time.monotonic() > deadline or any(process.poll() is not None for process in processes.values()):
                logs = "\n".join((folder / f"{name}.log").read_text()[-2000:] for name in processes)
                raise RuntimeError(f"The Kubernetes API server did not start:\n{logs}")
            time.sleep(0.2)
        kube.connect()
        stack.callback(kube.client.close)
        yield kube
