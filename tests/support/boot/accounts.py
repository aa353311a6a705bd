"""An empty account on a local cloud whose servers boot. It is a Cloud, with more ways to look at the cluster."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from ipaddress import ip_address, ip_network
from itertools import compress

import yaml

from tests.sandbox.boot.description import OPERATOR_ADDRESS
from tests.sandbox.boot.image import WEB_IMAGE
from tests.sandbox.credentials import PREFIXES
from tests.sandbox.digitalocean.settings import Settings as DigitalOceanSettings
from tests.sandbox.dns_zone import DNS_ZONE
from tests.sandbox.lab import Lab, LabError
from tests.sandbox.proxy import Proxy
from tests.sandbox.scaleway.settings import Settings as ScalewaySettings
from tests.support.cloud import Cloud, Http, wait_until
from tests.support.digitalocean import DigitalOcean
from tests.support.openstack import OpenStack
from tests.support.scaleway import Scaleway

ETCD_VOLUME = {"name": "etcd", "size_gb": 10, "mount": "/var/lib/etcd"}
ETCD_PROCESS = "etcd-3.5"  # the lab's image has a script named etcd, which starts this
ETCDCTL = ("etcdctl", "--cacert=/etc/kubernetes/pki/etcd/ca.crt")
ETCDCTL += ("--cert=/etc/kubernetes/pki/etcd/peer.crt", "--key=/etc/kubernetes/pki/etcd/peer.key")


class Booted(Cloud):
    """The test itself runs in the sandbox's sealed network, where the cloud's API is on 127.0.0.1."""

    def __init__(self, folder, cleanup, sandbox):
        Cloud.__init__(self, folder, cleanup)
        self.sandbox = sandbox
        self.kubeconfig = folder / "shop.kubeconfig"
        self._file = yaml.safe_load(sandbox.cluster_file.read_text())
        self.size, self.image = (self._file["slipway_groups"][0][key] for key in ("size", "image"))
        cleanup.enter_context(sandbox.entered())
        variables = sandbox.variables()
        self._own = {name: value for name, value in variables.items() if name.startswith(PREFIXES[self.provider])}
        self._connect_to_cloud()

    def _connect_to_cloud(self):
        raise NotImplementedError

    def cluster_file(self, control_plane=1, workers=2, kubernetes=(), **overrides):  # pylint: disable=arguments-renamed
        """The sandbox's own file. `kubernetes` adds to slipway_kubernetes, and None takes it out."""
        counts = (("cp", "control_plane", control_plane), ("workers", "worker", workers))
        settings = {**self._file["slipway_kubernetes"], "kubeconfig_file": str(self.kubeconfig)}
        variables = {
            **self._file,
            "slipway_groups": [self.group(group, role, count) for group, role, count in counts if count],
            "slipway_kubernetes": None if kubernetes is None else settings | dict(kubernetes),
            **{f"slipway_{key.removeprefix('slipway_')}": value for key, value in overrides.items()},
        }
        return json.loads(json.dumps({key: value for key, value in variables.items() if value is not None}))

    def group(self, name="workers", role="worker", count=1, **more):
        return {**self._file["slipway_groups"][0], "name": name, "role": role, "count": count, **more}

    def as_operator(self, *arguments, **environment):
        """Return the command line that runs a command as the operator, with credentials that lead through the proxy."""
        removed = [f"--unset={name}" for name in self._own]
        settings = [f"{name}={value}" for name, value in {**self.env, **environment}.items()]
        return self.sandbox.command("env", *removed, *settings, *arguments)

    def start(self, *arguments, **environment):
        return super().start(*self.as_operator(*arguments, **environment), **environment)

    def console(self, server, *command, **options):
        """Run a command as root on a server, without SSH, and return its output."""
        return self.sandbox.console(server, *command, **options).stdout

    def reboot(self, server):
        """Reboot a server from the inside, and wait until systemd runs again."""

        def has_rebooted():
            with suppress(LabError):
                return self.sandbox.console(server, "test", "!", "-e", "/run/before-reboot")

        self.console(server, "sh", "-c", "touch /run/before-reboot && systemctl reboot", check=False)
        wait_until(has_rebooted, f"{server} to reboot")

    def kubectl(self, *arguments, **options):
        """Run kubectl as the operator, with the kubeconfig that the playbook wrote, and return its output."""
        return self.sandbox.run("kubectl", "--kubeconfig", self.kubeconfig, *arguments, **options).stdout

    def get(self, *arguments):
        return json.loads(self.kubectl("get", "--output=json", *arguments))

    def nodes(self):
        return {node["metadata"]["name"]: node for node in self.get("nodes")["items"]}

    def ready_nodes(self):
        return sorted(
            name
            for name, node in self.nodes().items()
            if any((state["type"], state["status"]) == ("Ready", "True") for state in node["status"]["conditions"])
        )

    def etcdctl(self, server, *arguments):
        return self.kubectl("exec", "--namespace=kube-system", f"etcd-{server}", "--", *ETCDCTL, *arguments)

    def start_web_pods(self, nodes):
        """Start the pod web-NODE on each node, behind a NodePort Service of the same name, and return the pods."""
        objects = []
        for node in nodes:
            metadata = {"name": f"web-{node}", "labels": {"app": "web", "node": node}}
            pod = {"nodeName": node, "containers": [{"name": "web", "image": WEB_IMAGE}]}
            service = {"type": "NodePort", "selector": {"node": node}, "ports": [{"port": 80, "targetPort": 8080}]}
            objects += [{"kind": "Pod", "metadata": metadata, "spec": pod}]
            objects += [{"kind": "Service", "metadata": metadata, "spec": service}]
        wait_until(lambda: self.kubectl("get", "serviceaccount", "default", check=False), "the default service account")
        manifest = yaml.safe_dump_all({"apiVersion": "v1", **item} for item in objects)
        self.kubectl("apply", "--validate=false", "--filename=-", input=manifest)
        self.kubectl("wait", "--for=condition=Ready", "pods", "--selector=app=web", "--timeout=300s")
        return {pod["spec"]["nodeName"]: pod for pod in self.get("pods", "--selector=app=web")["items"]}

    def request_from_pod(self, node, host):
        """Return what a web server answers to the pod web-NODE, or "" if there is no answer within three seconds."""
        script = 'timeout 3 wget -qO- "http://$0" || true'
        return self.kubectl("exec", f"web-{node}", "--", "sh", "-c", script, host).strip()

    def answering(self, urls, source=OPERATOR_ADDRESS):
        """Return the URLs that answer, with whatever HTTP status, when the operator's host uses this address."""

        def answers(url):
            command = ("curl", "--silent", "--insecure", "--connect-timeout", "4", "--interface", source, url)
            return self.sandbox.run(*command, check=False).returncode == 0

        with ThreadPoolExecutor(len(urls)) as pool:
            return list(compress(urls, pool.map(answers, urls)))

    def ssh_answers(self, address, port=22, source=OPERATOR_ADDRESS):
        with suppress(OSError), socket.create_connection((address, port), 3, (source, 0)) as connection:
            return connection.recv(4) == b"SSH-"
        return False

    def ssh(self, address, *command):
        """Return a command's output, or "" if the login fails. Host keys are not kept, since an address may move."""
        options = ("-oBatchMode=yes", "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null")
        login = ("-oConnectTimeout=3", "-i", self.sandbox.private_key_file, "-l", self._file["slipway_ssh"]["user"])
        return self.sandbox.run("ssh", *options, *login, address, *command, check=False).stdout.strip()

    def connects(self, server, address, port):
        """Tell whether a server can open a TCP connection."""
        command = ("timeout", "3", "bash", "-c", f": </dev/tcp/{address}/{port}")
        return self.sandbox.console(server, *command, check=False).returncode == 0

    def example(self, file):
        """An example with the sandbox's SSH key and Kubernetes. The examples allow the operator's range already."""
        own = self.cluster_file()
        keys = {key: own["slipway_ssh"][key] for key in ("public_key", "private_key_file")}
        return file | {"slipway_ssh": file["slipway_ssh"] | keys, "slipway_kubernetes": own["slipway_kubernetes"]}

    def report(self):
        """Return what helps to understand a failure: the Nodes, the pods, and the end of each server's journal."""
        parts = [self.kubectl("get", "nodes,pods", "-A", "-o", "wide", "--request-timeout=5s", check=False)]
        for name in self.server_names():
            with suppress(LabError):
                parts += [f"The journal of {name}:", self.console(name, "journalctl", "--lines=25", errors="replace")]
        return "\n".join(parts)

    def strays(self, *expected):
        """Return the unknown addresses that servers have sent packets to, except for those in the given ranges."""
        ranges = [ip_network(cidr) for cidr in expected]
        return [stray for stray in self.sandbox.strays() if not any(ip_address(stray[0]) in cidr for cidr in ranges)]


class BootedOpenStack(Booted, OpenStack):
    def _connect_to_cloud(self):
        OpenStack.__init__(self, self.folder, self.cleanup, Lab(self.sandbox.folder / "openstack"))
        self.dns_zone = DNS_ZONE  # This account is the only one in its lab.

    def purge(self):
        """The whole cloud ends with the test."""


class BootedDigitalOcean(Booted, DigitalOcean):
    transition_seconds = DigitalOceanSettings().transition_seconds

    def _connect_to_cloud(self):
        url, token = self._own["DIGITALOCEAN_API_URL"], self._own["DIGITALOCEAN_ACCESS_TOKEN"]
        self.proxy = self.cleanup.enter_context(Proxy(url))
        self.env = self._own | {"DIGITALOCEAN_API_URL": self.proxy.url}
        self.env["DIGITALOCEAN_END_POINT"] = f"{self.proxy.url}/v2/"
        self.api = Http(f"{url}/v2", {"Authorization": f"Bearer {token}"})

    def user_data(self, server):
        """The API does not tell, and the simulator is in another process."""

    def provide_dns_zone(self):
        return DNS_ZONE

    def is_built_in(self, kind, item):
        """The sandbox starts with its DNS zone."""
        return kind == "dns_zone" or (kind == "dns_record" and item["type"] == "NS") or super().is_built_in(kind, item)


class BootedScaleway(Booted, Scaleway):
    def _connect_to_cloud(self):
        self.proxy = self.cleanup.enter_context(Proxy(self._own["SCW_API_URL"]))
        self.env = self._own | {"SCW_API_URL": self.proxy.url}
        self.project_id = self.env["SCW_DEFAULT_PROJECT_ID"]
        self.api = Http(self._own["SCW_API_URL"], {"X-Auth-Token": self.env["SCW_SECRET_KEY"]})

    def is_built_in(self, kind, item):
        if kind == "dns_zone":
            return item["id"] in ScalewaySettings().domains
        return super().is_built_in(kind, item)


ACCOUNTS = {"openstack": BootedOpenStack, "digitalocean": BootedDigitalOcean, "scaleway": BootedScaleway}
