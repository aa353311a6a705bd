"""Clients that use a cluster all the time, and record for how long it did not answer."""

import base64
import http.client
import itertools
import json
import ssl
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit

import yaml

from tests.sandbox.boot.image import WEB_IMAGE

NODE_PORT = 30080
PAUSE_SECONDS, TIMEOUT_SECONDS = 0.5, 3


class Client:
    """Sends one request after the other, each on a new connection. Its thread inherits the test's sealed network."""

    def __init__(self):
        self._answers = []
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_details):
        self._stop.set()
        self._thread.join()

    def _run(self):
        while not self._stop.wait(PAUSE_SECONDS):
            with suppress(OSError, http.client.HTTPException):
                if self.request():
                    self._answers.append(time.monotonic())

    def request(self):
        raise NotImplementedError

    def longest_gap(self, since):
        """Return the most seconds that passed without a good answer."""
        moments = [since, *(moment for moment in self._answers if moment > since), time.monotonic()]
        return max(later - earlier for earlier, later in itertools.pairwise(moments))


def status_of(connection, *request):
    try:
        connection.request(*request)
        return connection.getresponse().status
    finally:
        connection.close()


class Writer(Client):
    """Creates ConfigMaps through the API's load balancer, with the first kubeconfig that the cluster had."""

    def __init__(self, cloud):
        super().__init__()
        self._cloud, self._numbers, self._acknowledged = cloud, itertools.count(), []
        kubeconfig = yaml.safe_load(cloud.kubeconfig.read_text())
        cluster, user = kubeconfig["clusters"][0]["cluster"], kubeconfig["users"][0]["user"]
        login = cloud.folder / "writer.pem"
        login.write_bytes(b"".join(base64.b64decode(user[f"client-{part}-data"]) for part in ("certificate", "key")))
        self._host = urlsplit(cluster["server"]).netloc
        self._tls = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
        self._tls.load_cert_chain(login)
        cloud.kubectl("create", "namespace", "writes")

    def request(self):
        name = f"write-{next(self._numbers)}"
        connection = http.client.HTTPSConnection(self._host, timeout=TIMEOUT_SECONDS, context=self._tls)
        body, headers = json.dumps({"metadata": {"name": name}}), {"Content-Type": "application/json"}
        if status_of(connection, "POST", "/api/v1/namespaces/writes/configmaps", body, headers) != 201:
            return False
        self._acknowledged.append(name)
        return True

    def lost_writes(self):
        acknowledged = set(self._acknowledged)
        assert acknowledged
        stored = self._cloud.get("configmaps", "--namespace=writes")["items"]
        return sorted(acknowledged - {item["metadata"]["name"] for item in stored})


class Caller(Client):
    """Calls a Service with two pods and a disruption budget, through a load balancer that leads to NODE_PORT."""

    def __init__(self, cloud, address):
        super().__init__()
        self._address = address
        metadata, selector = {"name": "site", "labels": {"app": "site"}}, {"matchLabels": {"app": "site"}}
        container = {"name": "web", "image": WEB_IMAGE, "lifecycle": {"preStop": {"sleep": {"seconds": 3}}}}
        container["readinessProbe"] = {"tcpSocket": {"port": 8080}, "periodSeconds": 2}
        template = {"metadata": metadata, "spec": {"containers": [container]}}
        ports = [{"port": 80, "targetPort": 8080, "nodePort": NODE_PORT}]
        specs = {
            ("apps/v1", "Deployment"): {"replicas": 2, "selector": selector, "template": template},
            ("v1", "Service"): {"type": "NodePort", "selector": metadata["labels"], "ports": ports},
            ("policy/v1", "PodDisruptionBudget"): {"minAvailable": 1, "selector": selector},
        }
        manifest = yaml.safe_dump_all(
            {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}
            for (version, kind), spec in specs.items()
        )
        cloud.kubectl("apply", "--validate=false", "--filename=-", input=manifest)
        cloud.kubectl("rollout", "status", "deployment/site", "--timeout=300s")

    def request(self):
        return status_of(http.client.HTTPConnection(self._address, timeout=TIMEOUT_SECONDS), "GET", "/") == 200
