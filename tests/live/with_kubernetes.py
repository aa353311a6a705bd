"""The life of a cluster with Kubernetes, through the real playbooks, on a user's own account."""

import os
import re
import secrets
import shlex
import shutil
from functools import partial
from ipaddress import IPv4Network
from pathlib import Path

import requests
import yaml
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from tests.live.accounts import Unusable
from tests.live.kubectl import LARGE_BYTES, Kubectl, eventually, service, volume_claim, web_pod
from tests.live.life_cycle import VOLUME_GB, LifeCycle, expect, read_example, say
from tests.live.own import Failed
from tests.support import flows

UPGRADE_FROM = "1.33.4"
POD_IMAGE = "registry.k8s.io/e2e-test-images/busybox:1.36.1-1"
# Beside slipway_kubernetes, SETTINGS may have only these keys. None of them can name an existing resource.
CLOUD_KEYS = {"slipway_network": "dns_servers", "slipway_ssh": "user", "slipway_api": "driver"}


def read_settings(path):
    """The keys that the user adds to the cluster file."""
    try:
        settings = yaml.safe_load(Path(path).expanduser().read_bytes()) if path else {}
    except OSError as error:
        raise Unusable(f"SETTINGS names {path}, which cannot be read: {error.strerror}.") from None
    except yaml.YAMLError:  # its message would quote the file, which may hold credentials
        raise Unusable(f"SETTINGS names {path}, which is not valid YAML.") from None
    if not isinstance(settings, dict) or not all(isinstance(section, dict) for section in settings.values()):
        settings = None
    if settings is None or any(
        name != "slipway_kubernetes" and set(section) != {CLOUD_KEYS.get(name)} for name, section in settings.items()
    ):
        allowed = ", ".join(f"{name}.{key}" for name, key in CLOUD_KEYS.items())
        raise Unusable(f"SETTINGS names {path}, which may have only {allowed} and the mapping slipway_kubernetes.")
    return settings


def allowed_range(text):
    try:
        return str(IPv4Network(text))
    except ValueError:
        raise Unusable(
            f"ALLOWED_CIDR is {text!r}, which is not an IPv4 range. SSH and the API are opened only to this range, "
            "so give this machine's public address, as in ALLOWED_CIDR=203.0.113.7/32."
        ) from None


def check_upgrade(older, newer):
    """upgrade.yml would refuse these versions too, but only after the cluster has been built and paid for."""
    found = [re.fullmatch(r"v?1\.(\d+)\.(\d+)", version) for version in (older, newer)]
    numbers = [(int(one[1]), int(one[2])) for one in found if one]
    if len(numbers) < 2 or numbers[0] >= numbers[1] or numbers[1][0] - numbers[0][0] > 1:
        raise Unusable(
            f"Kubernetes cannot be upgraded from {older} to {newer}. Give both versions with three numbers, and set "
            "UPGRADE_FROM to an earlier release of the same minor version or of the one before it."
        )


def write_ssh_key(path):
    """Write a new private key, and return its public key."""
    key = Ed25519PrivateKey.generate()
    path.touch(mode=0o600)
    path.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()))
    return key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


class WithKubernetes(LifeCycle):
    """The SSH key, the host keys, the kubeconfig and the backup are in the run's temporary folder."""

    def __init__(self, cloud, given):
        super().__init__(cloud)
        self.allowed, self.settings = allowed_range(given.allowed_cidr), read_settings(given.settings)
        self.kubernetes = read_example("kubernetes")["slipway_kubernetes"] | self.settings.get("slipway_kubernetes", {})
        versions = (given.upgrade_from or UPGRADE_FROM, str(self.kubernetes["version"]))
        check_upgrade(*versions)
        self.version, self.newer = (version.removeprefix("v") for version in versions)
        if missing := [program for program in ("kubectl", "ssh") if not shutil.which(program)]:
            raise Unusable(f"KUBERNETES=1 needs {' and '.join(missing)}. Install what is missing on this machine.")
        self.pod_image = given.pod_image or POD_IMAGE
        self.has_controller = bool(controller := self.kubernetes.get("cloud_controller"))
        self.has_csi = isinstance(controller, dict) and controller.get("csi", True)
        self.nodes = [f"{self.name}-cp-1", f"{self.name}-workers-1"]
        self.key_file, self.kubeconfig = cloud.folder / "ssh-key", cloud.folder / "kubeconfig"
        self.kubectl = Kubectl(self.kubeconfig, cloud.folder)
        self.public_key = write_ssh_key(self.key_file)
        known_hosts = shlex.quote(f'UserKnownHostsFile="{cloud.folder / "known_hosts"}"')
        users_own = os.environ.get("ANSIBLE_SSH_EXTRA_ARGS", "")
        cloud.env["ANSIBLE_SSH_EXTRA_ARGS"] = f"-o {known_hosts} -o IdentitiesOnly=yes {users_own}".strip()
        if self.has_controller:
            # These replace the usual removal, which would keep the volume of the PersistentVolumeClaim.
            cloud.remember(f"tags of {self.name}", partial(cloud.remove_unused_tags, self.name))
            cloud.remember(f"cluster {self.name}", partial(flows.teardown, cloud, self.name, delete_data_volumes=True))

    def file(self, workers=1):
        file, clouds_example = super().file(workers), read_example(self.cloud.provider)
        file["slipway_api"]["allowed_cidrs"] = file["slipway_ssh"]["allowed_cidrs"] = [self.allowed]
        file["slipway_ssh"] |= {"public_key": self.public_key, "private_key_file": str(self.key_file)}
        for name, key in CLOUD_KEYS.items():
            if value := (clouds_example[name] | self.settings.get(name, {})).get(key):
                file[name] = {**file.get(name, {}), key: value}
        file["slipway_groups"] = [group | {"public_ip": True} for group in file["slipway_groups"]]
        file["slipway_groups"][0]["volumes"][0]["mount"] = "/var/lib/etcd"
        own = {"version": self.version, "kubeconfig_file": str(self.kubeconfig)}
        return file | {"slipway_kubernetes": self.kubernetes | own}

    def announcement(self):
        lines = [
            f"At your cost, this builds the above, and installs Kubernetes {self.version} on its 2 servers.",
            f"It upgrades the cluster to {self.newer}, backs it up, restores it, and removes it.",
            f"Only {self.allowed} may connect to SSH and to the API.",
        ]
        if self.has_controller:
            lines += ["The cloud's controller creates one more load balancer, with a public address open to everyone."]
        if self.has_csi:
            lines += [f"The CSI driver creates one more volume of {VOLUME_GB} GB."]
        return lines

    def exercise(self):
        expect("Made by the plan", self.cloud.snapshot(), {})
        try:
            self.install()
            if self.has_controller:
                self.use_load_balancer()
            if self.has_csi:
                self.use_volume()
            self.upgrade()
            self.back_up_and_restore()
        except Failed as error:
            raise Failed(f"{error}\n{self.kubectl.overview() if self.kubeconfig.exists() else ''}".strip()) from None
        say("Tearing down")
        self.play("teardown", self.file() | {"slipway_confirm": self.name, "slipway_delete_data_volumes": True})
        if self.has_csi:
            self.cloud.remove_unused_tags(self.name)
        expect("Left by teardown", self.cloud.snapshot(), {})

    def install(self):
        say(f"Provisioning, with Kubernetes {self.version}")
        self.check_cluster(self.play("provision", self.file()).stats["report_provision"][self.name], workers=1)
        expect("Ready nodes", self.kubectl.ready_nodes(), dict.fromkeys(self.nodes, self.version))
        self.check_pod_network()

        say("Provisioning again, which must change nothing")
        servers = self.cloud.servers()
        expect("Changed tasks", self.play("provision", self.file()).changed, 0)
        expect("Servers", self.cloud.servers(), servers)
        self.check_status()

    def check_pod_network(self):
        say("Sending requests between pods on the two nodes, through their Services")
        pods = {"web-1": self.nodes[0], "web-2": self.nodes[1]}
        self.kubectl.apply(*(web_pod(pod, self.pod_image, node) for pod, node in pods.items()), *map(service, pods))

        def request(source, target):
            fetch = f"timeout 10 wget -qO- http://{target}"
            answer = self.kubectl.shell(source, f"{fetch} && {fetch}/large | wc -c").split()
            expect(f"The answer of {target} to {source}", answer, [target, str(LARGE_BYTES)])

        eventually(partial(request, "web-1", "web-2"))
        eventually(partial(request, "web-2", "web-1"))

    def check_status(self):
        say("Reading the status")
        status = self.play("status", self.file()).stats["report_status"][self.name]["status"]
        expect("The findings of status.yml", [finding["text"] for finding in status["findings"]], [])
        expect("The version in status.yml", status["versions"]["cluster"], self.version)

    def use_load_balancer(self):
        """The Service stays, so that the teardown must find its load balancer."""
        say("Sending a request through a Service of the type LoadBalancer")
        self.kubectl.apply(web_pod("public", self.pod_image), service("public", "LoadBalancer"))

        def request():
            ingress = self.kubectl.get("service", "public")["status"]["loadBalancer"].get("ingress")
            if not ingress:
                raise Failed("The cloud's controller has given the Service no address.")
            url = f"http://{ingress[0].get('ip') or ingress[0]['hostname']}"
            try:
                expect(f"The answer of {url}", requests.get(url, timeout=10).text.strip(), "public")
            except requests.RequestException as error:
                raise Failed(f"The load balancer at {url} does not answer: {error}") from None

        eventually(request)
        expect("The number of load balancers", len(self.cloud.balancers()), 2)

    def use_volume(self):
        """The claim stays, so that the teardown must find its volume."""
        say("Writing to a PersistentVolume, and reading it from another pod")
        before = len(self.cloud.volumes())
        self.kubectl.apply(volume_claim("data", VOLUME_GB), web_pod("writer", self.pod_image, claim="data"))
        eventually(lambda: self.kubectl.shell("writer", f"echo {self.name} >/data/name && sync"))
        self.kubectl.run("delete", "pod", "writer")
        self.kubectl.apply(web_pod("reader", self.pod_image, claim="data"))
        expect("The volume's content", eventually(lambda: self.kubectl.shell("reader", "cat /data/name")), self.name)
        expect("The number of volumes", len(self.cloud.volumes()), before + 1)

    def upgrade(self):
        say(f"Upgrading to Kubernetes {self.newer}")
        # These pods have no controller, so a drain would end them, and nothing would start them again.
        self.kubectl.run("delete", "pods", "--all")
        self.version = self.newer
        self.play("upgrade", self.file())
        expect("Ready nodes", self.kubectl.ready_nodes(), dict.fromkeys(self.nodes, self.version))
        self.check_pod_network()

    def back_up_and_restore(self):
        say("Backing up")
        backup = {
            "slipway_backup_file": str(self.cloud.folder / "backup"),
            "slipway_backup_password": secrets.token_hex(),
        }
        self.kubectl.run("create", "configmap", "before-backup")
        self.play("backup", self.file() | backup)
        self.kubectl.run("delete", "configmap", "before-backup")
        self.kubectl.run("create", "configmap", "after-backup")

        say("Restoring")
        self.play("restore", self.file() | backup | {"slipway_confirm": self.name})
        # The load balancer needs a few health checks before it uses the new API server.
        names = [one["metadata"]["name"] for one in eventually(lambda: self.kubectl.get("configmaps"))["items"]]
        expect("The restored ConfigMaps", [name for name in names if name.endswith("-backup")], ["before-backup"])
        expect("Ready nodes", self.kubectl.ready_nodes(), dict.fromkeys(self.nodes, self.version))
        self.check_pod_network()
        self.check_status()
