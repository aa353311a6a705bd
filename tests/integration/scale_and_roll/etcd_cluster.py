"""A control plane on a simulated cloud, in which each server has a real etcd process that stops with it.

The test plays what the installer runs on the servers: k3s's controller for etcd members, or the kubelet's exec.
"""

import base64
import hashlib
import json
import ssl
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from kubernetes.client import ApiException

from tests.integration.scale_and_roll.running_cluster import Cluster, conditions
from tests.sandbox import faults
from tests.sandbox.kubernetes import HOST, background, free_ports, program
from tests.support.cloud import wait_until

ETCD_LABEL = "node-role.kubernetes.io/etcd"
K3S = "etcd.k3s.cattle.io"
FINALIZER = "wrangler.cattle.io/managed-etcd-controller"
# Threads start etcd and etcdctl while a module call replaces os.environ. Inheriting it then can fail with EFAULT.
NO_ENVIRONMENT: dict[str, str] = {}
# With these, the API server passes an exec on as a WebSocket, and only to an address on loopback.
EXEC_OPTIONS = {
    "feature-gates": "TranslateStreamCloseWebsocketRequests=false",
    "kubelet-preferred-address-types": "InternalDNS",
}


def kubeadm_certificates(folder):
    """etcd's flags for TLS, with certificates that the real kubeadm has made."""
    version = "kubeadm.k8s.io/v1beta4"
    init = {"apiVersion": version, "kind": "InitConfiguration", "localAPIEndpoint": {"advertiseAddress": "192.0.2.1"}}
    cluster = {"apiVersion": version, "kind": "ClusterConfiguration", "certificatesDir": str(folder / "pki")}
    # Without a version, kubeadm would ask the internet for one.
    cluster["kubernetesVersion"] = (
        subprocess.check_output([program("kubeadm"), "version", "-o", "short"]).decode().strip()
    )
    init["nodeRegistration"] = {"name": "localhost", "criSocket": f"unix://{folder}/unused.sock"}
    (config := folder / "kubeadm.yml").write_text(f"{json.dumps(init)}\n---\n{json.dumps(cluster)}\n")
    for name in ("etcd-ca", "etcd-server", "etcd-peer"):
        subprocess.run([program("kubeadm"), "init", "phase", "certs", name, f"--config={config}"], check=True)
    pki = folder / "pki" / "etcd"
    flags = {}
    for prefix, name in (("", "server"), ("peer-", "peer")):
        flags |= {f"{prefix}cert-file": pki / f"{name}.crt", f"{prefix}key-file": pki / f"{name}.key"}
        flags |= {f"{prefix}trusted-ca-file": pki / "ca.crt", f"{prefix}client-cert-auth": "true"}
    return flags


class Etcd:
    def __init__(self, folder, stack, tls=None):
        self.folder, self.stack, self.tls = folder, stack, tls or {}
        self.flags, self.processes = {}, {}

    def running(self):
        return [name for name, process in self.processes.items() if process.poll() is None]

    def ctl(self, *arguments, avoid=None):
        urls = [self.flags[name]["advertise-client-urls"] for name in self.running() if name != avoid]
        files = {"cacert": "trusted-ca-file", "cert": "peer-cert-file", "key": "peer-key-file"}
        options = [f"--{option}={self.tls[flag]}" for option, flag in files.items() if self.tls]
        command = [program("etcdctl"), f"--endpoints={','.join(urls) or f'{HOST}:1'}", *options, *arguments]
        return subprocess.run(command, env=NO_ENVIRONMENT, capture_output=True, text=True, check=False)

    def succeeds(self, *arguments, avoid=None, timeout=60):
        def attempt():
            done = self.ctl(*arguments, avoid=avoid)
            return done.returncode == 0 and done.stdout

        return wait_until(attempt, f"etcdctl {' '.join(arguments)}", timeout)

    def members(self, avoid=None):
        listed = json.loads(self.succeeds("member", "list", "--write-out=json", avoid=avoid))["members"]
        return {member.get("name", ""): f"{member['ID']:x}" for member in listed}

    def found(self, names):
        for name in names:
            self._reserve(name)
        for name in names:
            self._start(name, names, "new")
        self.succeeds("put", "ledger", "kept")

    def join(self, name):
        others = list(self.members())
        self.succeeds("member", "add", name, f"--peer-urls={self._reserve(name)}")
        self._start(name, [*others, name], "existing")
        wait_until(lambda: name in self.members(), f"{name} to start")

    def remove(self, name):
        if member_id := self.members(avoid=name).get(name):
            self.succeeds("member", "remove", member_id, avoid=name)

    def stop(self, name):
        self.processes[name].kill()
        self.processes[name].wait()

    def _reserve(self, name):
        client, peer = (f"{'https' if self.tls else 'http'}://{HOST}:{port}" for port in free_ports(2))
        self.flags[name] = {
            **self.tls,
            **dict.fromkeys(("listen-client-urls", "advertise-client-urls"), client),
            **dict.fromkeys(("listen-peer-urls", "initial-advertise-peer-urls"), peer),
        }
        return peer

    def _start(self, name, everyone, state):
        (folder := self.folder / f"{name}-{urlsplit(self.flags[name]['listen-peer-urls']).port}").mkdir()
        peers = ",".join(f"{one}={self.flags[one]['listen-peer-urls']}" for one in everyone)
        options = {"name": name, "data-dir": folder / "data", "initial-cluster": peers, "initial-cluster-state": state}
        options |= {**self.flags[name], "unsafe-no-fsync": "true"}
        self.processes[name] = self.stack.enter_context(background("etcd", options, folder, NO_ENVIRONMENT))


class EtcdCluster(Cluster):
    """On DigitalOcean. `stopped_as_members` has the servers that were shut down while etcd still counted them."""

    def __init__(self, cloud, kube, file, etcd):
        super().__init__(cloud, kube, file)
        self.etcd, self.stopped_as_members = etcd, []
        self.joins_etcd = True

    def started(self):
        self.provision()
        self.etcd.found(list(self.members("cp")))
        self.watch_shutdowns()
        return super().started()

    def watch_shutdowns(self):
        self.cloud.proxy.add(faults.call(before=self._shut_down), method="POST", path=r"/droplets/\d+/actions")

    def _shut_down(self, request):
        for name, server_id in self.members("cp").items():
            if f"/{server_id}/" in request.path:
                if name in self.etcd.members(avoid=name):
                    self.stopped_as_members.append(name)
                self.etcd.stop(name)

    def add_node(self, name, provider_id, address, ready=True):
        if "-cp-" not in name or not self.joins_etcd:
            return super().add_node(name, provider_id, address, ready)
        if name not in self.etcd.running():
            self.etcd.join(name)
        node = super().add_node(name, provider_id, address, ready=False)
        self.install(name)
        self.set_ready(name, ready)
        return node

    def assert_etcd_is_whole(self):
        assert self.stopped_as_members == []
        assert sorted(self.etcd.members()) == sorted(self.etcd.running()) == sorted(self.members("cp"))
        self.etcd.succeeds("put", "after", "the roll")
        assert self.etcd.succeeds("get", "ledger", "--print-value-only").strip() == "kept"


class K3sCluster(EtcdCluster):
    """As k3s does, it removes a member in a finalizer of its Node, or when an annotation asks for it."""

    removes = True
    registers_again = False  # whether the kubelet of a removed member does

    def install(self, name):
        annotations = {f"{K3S}/node-name": name, f"{K3S}/node-address": HOST}
        metadata = {"labels": {ETCD_LABEL: "true"}, "annotations": annotations, "finalizers": [FINALIZER]}
        self._patch(name, metadata)

    def _patch(self, name, metadata):
        merge = {"Content-Type": "application/merge-patch+json"}
        self.kube._request("PATCH", f"/api/v1/nodes/{name}", json={"metadata": metadata}, headers=merge)

    def register(self):
        for name, node in self.nodes().items() if self.removes else ():
            metadata = node["metadata"]
            annotations = metadata.get("annotations", {})
            if "deletionTimestamp" in metadata:
                self.etcd.remove(name)
                self._patch(name, {"finalizers": None})
                if self.registers_again:
                    Cluster.add_node(self, name, node["spec"]["providerID"], node["status"]["addresses"][0]["address"])
            elif annotations.get(f"{K3S}/remove") == "true" and f"{K3S}/node-name" in annotations:
                self.etcd.remove(name)
                gone = {f"{K3S}/node-name": None, f"{K3S}/node-address": None, f"{K3S}/removed-node-name": name}
                self._patch(name, {"annotations": gone})
        super().register()


class KubeadmCluster(EtcdCluster):
    """Each member has a mirror pod, in which an exec runs the real etcdctl."""

    def __init__(self, cloud, kube, file, etcd):
        super().__init__(cloud, kube, file, etcd)
        self.kubelet = ThreadingHTTPServer((HOST, 0), _Exec)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(etcd.tls["cert-file"], etcd.tls["key-file"])
        self.kubelet.socket = context.wrap_socket(self.kubelet.socket, server_side=True)
        threading.Thread(target=self.kubelet.serve_forever, daemon=True).start()
        etcd.stack.callback(self.kubelet.server_close)
        etcd.stack.callback(self.kubelet.shutdown)

    def install(self, name):
        endpoint = {"kubeletEndpoint": {"Port": self.kubelet.server_port}}
        status = {"addresses": [{"type": "InternalDNS", "address": HOST}], "daemonEndpoints": endpoint}
        self.kube.core.patch_node_status(name, {"status": status})
        command = ["etcd", *(f"--{flag}={value}" for flag, value in self.etcd.flags[name].items())]
        add_static_pod(self.kube, name, "etcd", command)


def add_static_pod(kube, node, component, command):
    name = f"{component}-{node}"
    with suppress(ApiException):  # that of an earlier server of this name
        kube.core.delete_namespaced_pod(name, "kube-system", grace_period_seconds=0)
    metadata = {"name": name, "labels": {"component": component}, "annotations": {"kubernetes.io/config.mirror": "1"}}
    spec = {"nodeName": node, "containers": [{"name": component, "image": component, "command": command}]}
    kube.core.create_namespaced_pod("kube-system", {"metadata": metadata, "spec": spec})
    kube.core.patch_namespaced_pod_status(name, "kube-system", {"status": {"phase": "Running", **conditions(True)}})


class _Exec(BaseHTTPRequestHandler):
    """The kubelet's side of the protocol v4.channel.k8s.io."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        name, *arguments = parse_qs(urlsplit(self.path).query)["command"]
        assert name == "etcdctl"
        done = subprocess.run([program(name), *arguments], env=NO_ENVIRONMENT, capture_output=True, check=False)
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header("Sec-WebSocket-Accept", base64.b64encode(hashlib.sha1(key.encode()).digest()).decode())
        self.send_header("Sec-WebSocket-Protocol", "v4.channel.k8s.io")
        self.end_headers()
        failure = {
            "status": "Failure",
            "details": {"causes": [{"reason": "ExitCode", "message": str(done.returncode)}]},
        }
        status = json.dumps(failure if done.returncode else {"status": "Success"}).encode()
        for channel, data in enumerate((done.stdout, done.stderr, status), 1):
            size = len(data) + 1
            length = bytes([size]) if size < 126 else b"\x7e" + size.to_bytes(2)
            self.wfile.write(b"\x82" + length + bytes([channel]) + data)
        self.wfile.write(b"\x88\x00")
        self.rfile.read(6)  # the client's own closing frame
        self.close_connection = True

    def log_message(self, *_arguments):
        pass
