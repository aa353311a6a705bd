"""The boot lab itself does what the cloud holds. These tests install no Kubernetes."""

import json
import os
import signal
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from tests.sandbox.boot.description import MIRROR_ADDRESS, OPERATOR_ADDRESS, OPERATOR_RANGE, OTHER_ADDRESS
from tests.sandbox.boot.layout import ROOT, Layout
from tests.sandbox.boot.sandbox import Sandbox
from tests.sandbox.boot.world.processes import Cgroup, wait_until
from tests.sandbox.lab import Lab, LabError
from tests.support.cloud import Http
from tests.support.openstack import log_in

API_PORT, OPEN_PORT, CLOSED_PORT = 6443, 8000, 8001
# On each port, the server answers with its name and the client's address.
USER_DATA = f"""#!/bin/sh
cat >/etc/systemd/system/echo.socket <<END
[Socket]
ListenStream=0.0.0.0:{API_PORT}
ListenStream=0.0.0.0:{OPEN_PORT}
ListenStream=0.0.0.0:{CLOSED_PORT}
Accept=yes
[Install]
WantedBy=sockets.target
END
cat >/etc/systemd/system/echo@.service <<'END'
[Service]
ExecStart=-echo %H $REMOTE_ADDR
StandardOutput=socket
END
systemctl enable --now echo.socket
"""
ASK = """
import socket, sys
try:
    print(socket.create_connection((sys.argv[1], sys.argv[2]), 2, (sys.argv[3], 0)).recv(200).decode().strip())
except OSError:
    pass
"""
SHAPES = {  # the user, the public and the private interface, and how a volume's name begins
    "openstack": ("ubuntu", None, "ens3", "virtio-"),
    "digitalocean": ("root", "eth0", "eth1", "scsi-0DO_Volume_"),
    "scaleway": ("root", "ens2", "ens5", "scsi-0SCW_sbs_volume-"),
}
INSTANCES = "/instance/v1/zones/fr-par-1/servers"
CP, WORKER = "shop-cp-1", "shop-workers-1"


class Cluster:
    """The sandbox's own cluster file, with one server in each group and without Kubernetes."""

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.file = yaml.safe_load(sandbox.cluster_file.read_text())
        del self.file["slipway_kubernetes"]
        for group in self.file["slipway_groups"]:
            group.update(count=1, user_data=USER_DATA)
        self.cp, self.workers = self.file["slipway_groups"]

    def play(self, name, *arguments):
        file = self.sandbox.folder / "cluster.json"
        file.write_text(json.dumps(self.file))
        self.sandbox.run("ansible-playbook", ROOT / f"{name}.yml", "-e", f"@{file}", *arguments)
        self.sandbox.settle()

    def provision(self):
        """Return the variables of each server, once all have booted."""
        inventory = self.sandbox.folder / "hosts.yml"
        self.play("provision", "-e", f"slipway_inventory_file={inventory}")
        hosts = json.loads(self.sandbox.run("ansible-inventory", "-i", inventory, "--list").stdout)["_meta"]["hostvars"]
        for name in hosts:
            wait_for_boot(self.sandbox, name)
        return hosts


def boot_id(sandbox, name):
    """Return what tells one boot of a server from another, or None unless it has finished booting."""
    script = "test -e /run/cloud-init/result.json && systemctl show --value --property UserspaceTimestampMonotonic"
    try:
        return sandbox.console(name, "sh", "-c", script).stdout
    except LabError:
        return None


def wait_for_boot(sandbox, name, other_than=None):
    wait_until(lambda: boot_id(sandbox, name) not in (None, other_than), f"{name} to boot", 240, pause=1)


def ask(sandbox, address, port, source="", on=None):
    """Return the answer in words, which are none if the connection fails."""
    command = ("python3", "-c", ASK, address, str(port), source)
    return (sandbox.console(on, *command) if on else sandbox.run(*command)).stdout.split()


def ssh(sandbox, target, *command):
    options = ("-i", sandbox.private_key_file, "-o", "StrictHostKeyChecking=accept-new", "-o", "BatchMode=yes")
    return sandbox.run("ssh", *options, target, *command, check=False).stdout.strip()


def addresses(sandbox, name):
    links = json.loads(sandbox.console(name, "ip", "-4", "-json", "address").stdout)
    return {link["ifname"]: link["addr_info"][0]["local"] for link in links if link["ifname"] != "lo"}


def post(sandbox, path, body):
    """Call the API of the sandbox's cloud. On OpenStack, that is Nova's."""
    variables = sandbox.variables()
    with sandbox.entered():
        if variables["SLIPWAY_PROVIDER"] == "openstack":
            lab = Lab(sandbox.folder / "openstack")
            api = log_in(lab, lab.auth("demo"))["nova"]
        elif variables["SLIPWAY_PROVIDER"] == "digitalocean":
            token = variables["DIGITALOCEAN_ACCESS_TOKEN"]
            api = Http(f"{variables['DIGITALOCEAN_API_URL']}/v2", {"Authorization": f"Bearer {token}"})
        else:
            api = Http(variables["SCW_API_URL"], {"X-Auth-Token": variables["SCW_SECRET_KEY"]})
        return api.post(path, body)


def act(sandbox, provider, server_id, action):
    path, bodies = {
        "openstack": ("/servers/{}/action", ({"os-stop": None}, {"os-start": None}, {"reboot": {"type": "HARD"}})),
        "digitalocean": ("/droplets/{}/actions", [{"type": name} for name in ("power_off", "power_on", "reboot")]),
        "scaleway": (INSTANCES + "/{}/action", [{"action": name} for name in ("poweroff", "poweron", "reboot")]),
    }[provider]
    post(sandbox, path.format(server_id), bodies[("stop", "start", "reboot").index(action)])


def reaches_mirror(sandbox, name, *options):
    command = ("curl", "--fail", "--max-time", "3", *options, f"http://{MIRROR_ADDRESS}:5000/v2/")
    return sandbox.console(name, *command, check=False).returncode == 0


@pytest.mark.soak
def test_servers_and_packets_follow_the_cloud(sandbox, provider, subtests):
    user, public_name, private_name, device = SHAPES[provider]
    cluster = Cluster(sandbox)
    cluster.workers["rules"] = [{"protocol": "tcp", "ports": [OPEN_PORT], "cidrs": [OPERATOR_RANGE]}]
    cluster.workers["volumes"] = [{"name": "data", "size_gb": 1}]
    hosts = cluster.provision()
    public, private = ({name: hosts[name][f"slipway_{kind}_ip"] for name in hosts} for kind in ("public", "private"))
    api = urlsplit(hosts[CP]["slipway_api_endpoint"]).hostname

    with subtests.test("a server has its cloud's user and interfaces"):
        assert ssh(sandbox, f"{user}@{public[CP]}", "sudo hostname") == CP
        assert (ssh(sandbox, f"root@{public[CP]}", "hostname") == CP) == (user == "root")
        assert addresses(sandbox, CP) == {private_name: private[CP]} | (
            {public_name: public[CP]} if public_name else {}
        )

    with subtests.test("a firewall admits only its ports and ranges"):
        assert ask(sandbox, public[WORKER], OPEN_PORT) == [WORKER, OPERATOR_ADDRESS]
        assert ask(sandbox, public[WORKER], OPEN_PORT, OTHER_ADDRESS) == []
        assert ask(sandbox, public[WORKER], CLOSED_PORT) == []

    with subtests.test("only members reach a private address"):
        assert ask(sandbox, private[WORKER], CLOSED_PORT, on=CP) == [WORKER, private[CP]]
        assert ask(sandbox, private[WORKER], OPEN_PORT) == []

    with subtests.test("the load balancer filters clients and connects from its private address"):
        wait_until(lambda: ask(sandbox, api, API_PORT), "the health check", 120, pause=1)
        name, source = ask(sandbox, api, API_PORT)
        assert name == CP
        assert source.startswith("10.6.0.")
        assert source not in private.values()
        assert ask(sandbox, api, API_PORT, OTHER_ADDRESS) == []
        assert ask(sandbox, api, API_PORT, on=WORKER) == ask(sandbox, api, API_PORT, on=CP) == [CP, source]

    with subtests.test("a server reaches the mirror and nothing else"):
        sandbox.console(CP, "curl", "--fail", "http://mirror.test:5000/v2/")
        assert sandbox.strays() == []
        assert ask(sandbox, "198.51.100.99", 80, on=CP) == []
        assert sandbox.strays() == [("198.51.100.99", 80)]

    with subtests.test("a server restarts, stops and starts with its disk"):
        sandbox.console(CP, "touch", "/root/kept")
        before = boot_id(sandbox, CP)
        sandbox.console(CP, "systemctl", "reboot", check=False)
        wait_for_boot(sandbox, CP, other_than=before)
        before = boot_id(sandbox, CP)
        act(sandbox, provider, hosts[CP]["slipway_id"], "reboot")
        wait_for_boot(sandbox, CP, other_than=before)
        act(sandbox, provider, hosts[CP]["slipway_id"], "stop")
        wait_until(lambda: not boot_id(sandbox, CP), "the server to stop", pause=1)
        assert ask(sandbox, private[CP], CLOSED_PORT, on=WORKER) == []
        act(sandbox, provider, hosts[CP]["slipway_id"], "start")
        wait_for_boot(sandbox, CP)
        assert ssh(sandbox, f"{user}@{public[CP]}", "sudo ls /root") == "kept"

    with subtests.test("a volume outlives its server, and a firewall changes"):
        sandbox.console(WORKER, "sh", "-c", f"touch /root/lost; echo kept 1<>$(ls /dev/disk/by-id/{device}*)")
        cluster.workers["user_data"] += "touch /root/new\n"
        cluster.workers["rules"][0]["ports"] = [CLOSED_PORT]
        cluster.play("roll", "-e", "slipway_roll_without_drain=true")
        address = cluster.provision()[WORKER]["slipway_public_ip"]
        script = f"ls /root; head -c 4 /dev/disk/by-id/{device}*"
        assert sandbox.console(WORKER, "sh", "-c", script).stdout.split() == ["new", "kept"]
        assert [ask(sandbox, address, port) for port in (OPEN_PORT, CLOSED_PORT)] == [[], [WORKER, OPERATOR_ADDRESS]]

    cluster.play("teardown", "-e", "slipway_confirm=shop")
    assert list(Layout(sandbox.folder).servers.iterdir()) == []


def test_a_private_droplet_gets_out_only_through_a_gateway_and_its_firewall(start_sandbox):
    sandbox = start_sandbox("digitalocean")
    vpc = post(sandbox, "/vpcs", {"name": "net", "region": "fra1", "ip_range": "10.6.0.0/24"})["vpc"]["id"]
    body = {"name": "private", "region": "fra1", "size": "s-1vcpu-1gb", "image": "debian-12-x64", "vpc_uuid": vpc}
    droplet = post(sandbox, "/droplets", body | {"public_networking": False})["droplet"]["id"]
    wait_for_boot(sandbox, "private")
    assert addresses(sandbox, "private") == {"eth0": "10.6.0.2"}
    assert not reaches_mirror(sandbox, "private")

    link = {"vpc_uuid": vpc, "default_gateway": True}
    post(sandbox, "/vpc_nat_gateways", {"name": "nat", "type": "PUBLIC", "region": "fra1", "size": 1, "vpcs": [link]})
    wait_until(lambda: reaches_mirror(sandbox, "private"), "the gateway", pause=1)

    sandbox.console("private", "ip", "address", "add", "10.6.0.99/32", "dev", "eth0")
    assert not reaches_mirror(sandbox, "private", "--interface", "10.6.0.99")

    rule = {"protocol": "tcp", "ports": "80", "destinations": {"addresses": ["0.0.0.0/0"]}}
    post(sandbox, "/firewalls", {"name": "only-http", "droplet_ids": [droplet], "outbound_rules": [rule]})
    sandbox.settle()
    assert not reaches_mirror(sandbox, "private")
    sandbox.console("private", "curl", "--max-time", "10", f"http://{MIRROR_ADDRESS}/")


@pytest.mark.soak
def test_a_gateways_bastion_has_the_imported_keys_and_its_route_cuts_off_a_public_server(boot):
    cloud = boot("scaleway")
    sandbox, gateways = cloud.sandbox, f"/vpc-gw/v2/zones/{cloud.zone}/gateways"
    key = sandbox.private_key_file.with_suffix(".pub").read_text()
    key = cloud.api.post("/iam/v1alpha1/ssh-keys", {"name": "key", "public_key": key, "project_id": cloud.project_id})
    server = cloud.create_foreign_server("web", cloud.create_foreign_network("office"))
    body = {"project": cloud.project_id, "server": server["id"]}
    public = cloud.api.post(f"/instance/v1/zones/{cloud.zone}/ips", body)["ip"]["address"]
    wait_until(lambda: cloud.ssh(public, "hostname") == "web", "the server to boot", pause=1)

    address = cloud.create_gateway("office")
    path = f"{gateways}/{cloud.list('nat_gateway')[0]['id']}"

    def change(method, tail="", body=None):
        cloud.api.request(method, path + tail, body or {})
        wait_until(lambda: cloud.api.get(path)["status"] == "running", "the gateway")
        sandbox.settle()

    def forwards(user="bastion"):
        options = ("-i", sandbox.private_key_file, "-oStrictHostKeyChecking=accept-new", "-oBatchMode=yes", "-p2222")
        command = ("ssh", *options, "-W", f"{server['private_ip']}:22", f"{user}@{address}")
        return sandbox.run(*command, check=False).stdout.startswith("SSH-")

    change("PATCH", body={"enable_bastion": True, "bastion_port": 2222})
    assert not cloud.ssh_answers(public)
    wait_until(forwards, "the bastion", pause=0.5)
    assert not forwards("root")
    change("PUT", "/bastion-allowed-ips", {"ip_ranges": [OPERATOR_RANGE]})
    assert [cloud.ssh_answers(address, 2222, source) for source in (OPERATOR_ADDRESS, OTHER_ADDRESS)] == [True, False]
    cloud.api.delete(f"/iam/v1alpha1/ssh-keys/{key['id']}")
    sandbox.settle()
    assert forwards()
    change("POST", "/refresh-ssh-keys")
    assert not forwards()


@pytest.mark.soak
def test_networks_with_equal_ranges_are_separate(start_sandbox):
    sandbox = start_sandbox("scaleway")
    project, root = sandbox.variables()["SCW_DEFAULT_PROJECT_ID"], "/vpc/v2/regions/fr-par"
    for letter, count in {"a": 2, "b": 1}.items():
        vpc = post(sandbox, f"{root}/vpcs", {"name": letter, "project_id": project})["id"]
        body = {"name": letter, "project_id": project, "vpc_id": vpc, "subnets": ["10.6.0.0/24"]}
        network = post(sandbox, f"{root}/private-networks", body)["id"]
        for number in range(1, count + 1):
            body = {"name": f"{letter}-{number}", "commercial_type": "PLAY2-NANO", "image": "ubuntu_noble"}
            server = post(sandbox, INSTANCES, body | {"project": project})["server"]["id"]
            post(sandbox, f"{INSTANCES}/{server}/private_nics", {"private_network_id": network})
            act(sandbox, "scaleway", server, "start")
    for name in ("a-1", "a-2", "b-1"):
        wait_for_boot(sandbox, name)
        sandbox.console(name, "sh", input=USER_DATA)
    assert addresses(sandbox, "a-1")["ens5"] == addresses(sandbox, "b-1")["ens5"] == "10.6.0.2"
    assert ask(sandbox, "10.6.0.2", OPEN_PORT, on="a-2") == ["a-1", "10.6.0.3"]
    assert ask(sandbox, "10.6.0.3", OPEN_PORT, on="a-1") == ["a-2", "10.6.0.2"]
    assert ask(sandbox, "10.6.0.3", OPEN_PORT, on="b-1") == []


def test_a_folder_with_other_files_is_refused(tmp_path):
    (tmp_path / "boot").mkdir()
    (tmp_path / "boot/mine").touch()
    with pytest.raises(LabError, match="holds files that are not a sandbox's"):
        Sandbox(tmp_path).start("scaleway")
    assert (tmp_path / "boot/mine").exists()


def test_a_command_in_the_sandbox_has_only_the_sealed_network(start_sandbox, tmp_path):
    sandbox = start_sandbox("scaleway")
    script = """
import os, requests
requests.get("http://mirror.test:5000/v2/").raise_for_status()
requests.get(os.environ["SCW_API_URL"])
print(os.getcwd(), [name for name in os.environ if name.lower().endswith("_proxy")])
"""
    environment = {**os.environ, "http_proxy": "http://127.0.0.1:9"}
    assert sandbox.run("python", "-c", script, cwd=tmp_path, env=environment).stdout == f"{tmp_path} []\n"
    assert sandbox.run("ip", "route", "show", "default").stdout == ""
    assert "floating_ip" in sandbox.run("ansible-doc", "slipway.cloud.floating_ip", cwd=tmp_path).stdout
    newest = sandbox.cluster_file.read_text().splitlines()[0].split()[-1]
    assert f"v{newest}" in sandbox.run("kubectl", "version", "--client").stdout
    assert f"userknownhostsfile {sandbox.folder}/" in sandbox.run("ssh", "-G", "anywhere").stdout


def test_a_killed_watcher_is_reported_and_a_new_start_cleans_up(start_sandbox, tmp_path):
    sandbox = start_sandbox("digitalocean")
    layout = Layout(sandbox.folder)

    def kill(word):
        (pid,) = (pid for pid in Cgroup.find(layout.name).members() if word in Path(f"/proc/{pid}/cmdline").read_text())
        os.kill(pid, signal.SIGKILL)

    with Sandbox(tmp_path / "other").start("digitalocean") as other:
        left_behind = subprocess.Popen(sandbox.command("sleep", "600"))
        kill("docker-registry")
        with pytest.raises(LabError, match="registry has stopped"):
            sandbox.settle()
        assert "registry has stopped" in sandbox.run("true").stderr

        kill("boot.watcher")
        wait_until(lambda: sandbox.run("true", check=False).returncode, "the watcher to end")
        assert "watcher has stopped" in sandbox.run("true", check=False).stderr

        sandbox.start("scaleway").run("curl", "--fail", "http://mirror.test:5000/v2/")
        assert left_behind.wait() == -signal.SIGKILL
        sandbox.stop()
        assert (Cgroup.find(layout.name).folders, layout.namespace.exists()) == ([], False)
        other.settle()
