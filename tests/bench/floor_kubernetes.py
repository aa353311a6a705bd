"""The floor for a cluster with Kubernetes: bare SDK calls, then bare kubeadm over SSH, all overlapped, with no safety.

Usage: python floor_kubernetes.py create|observe CLUSTER_FILE, in a sandbox whose servers boot. The file is JSON.
"""

import json
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openstack

FILE = json.loads(Path(sys.argv[2]).read_text())
NAME, SSH, KUBERNETES = FILE["slipway_cluster"], FILE["slipway_ssh"], FILE["slipway_kubernetes"]
CIDR, GROUP = FILE["slipway_network"]["cidr"], FILE["slipway_groups"][0]
CONTROL_PLANE, *WORKERS = SERVERS = (f"{NAME}-cp-1", f"{NAME}-workers-1", f"{NAME}-workers-2")
SCRIPT = Path(__file__).with_name("floor_node.sh").read_text()
KNOWN_HOSTS = Path(sys.argv[2]).with_name("known_hosts")

cloud = openstack.connect()
neutron, octavia, nova = cloud.network, cloud.load_balancer, cloud.compute
threads = ThreadPoolExecutor(12)


def until(done):
    deadline = time.time() + 600
    while not (result := done()):
        if time.time() > deadline:
            raise TimeoutError
        time.sleep(0.5)
    return result


def ssh(address, *command, **options):
    settings = ("BatchMode=yes", "ConnectTimeout=1", "StrictHostKeyChecking=accept-new", "IdentitiesOnly=yes")
    arguments = ["ssh", *(f"-o{setting}" for setting in settings), f"-oUserKnownHostsFile={KNOWN_HOSTS}"]
    arguments += ["-i", SSH["private_key_file"], f"{SSH['user']}@{address}", shlex.join(["sudo", *command])]
    return subprocess.run(arguments, capture_output=True, text=True, check=False, **options)


def node(address, *step):
    """Run one function of floor_node.sh on a server, and return its output."""
    versions = (KUBERNETES[key] for key in ("version", "cni_plugins_version", "helm_version", "pod_network_version"))
    result = ssh(address, "bash", "-s", *versions, *step, input=SCRIPT)
    if result.returncode:
        raise RuntimeError(f"{step[0]} failed on {address}:\n{result.stdout}{result.stderr}")
    return result.stdout


def create():
    public, image = threads.submit(neutron.find_network, "public"), threads.submit(cloud.image.find_image, "ubuntu")
    flavor = threads.submit(nova.find_flavor, GROUP["size"])
    key = threads.submit(nova.create_keypair, name=NAME, public_key=SSH["public_key"])
    firewall = threads.submit(create_firewall)
    network = neutron.create_network(name=NAME)
    subnet = neutron.create_subnet(name=NAME, network_id=network.id, cidr=CIDR, ip_version=4)
    router = threads.submit(create_router, public.result(), subnet)
    balancer = threads.submit(create_balancer, subnet)

    def floating_ip(port_id):
        router.result()
        return neutron.create_ip(floating_network_id=public.result().id, port_id=port_id).floating_ip_address

    def create_port(name):
        return neutron.create_port(name=name, network_id=network.id, security_group_ids=[firewall.result().id])

    def prepared_server(name):
        port = ports[name].result()
        common = {"image_id": image.result().id, "flavor_id": flavor.result().id, "key_name": key.result().name}
        nova.create_server(name=name, networks=[{"port": port.id}], **common)
        address = floating_ip(port.id)
        until(lambda: ssh(address, "true", stdin=subprocess.DEVNULL).returncode == 0)
        node(address, "prepare", "control-plane" if name == CONTROL_PLANE else "worker")
        return address

    ports = {name: threads.submit(create_port, name) for name in SERVERS}
    addresses = {name: threads.submit(prepared_server, name) for name in SERVERS}
    api = balancer.result()
    outer_address = floating_ip(api.vip_port_id)
    until(lambda: octavia.get_load_balancer(api.id).provisioning_status == "ACTIVE")
    backend = ports[CONTROL_PLANE].result().fixed_ips[0]["ip_address"]
    octavia.create_member(api.pools[0]["id"], address=backend, protocol_port=6443)

    first = addresses[CONTROL_PLANE].result()
    output = node(first, "init", api.vip_address, outer_address)
    join = re.search(r"kubeadm join \S+ --token \S+ \\\s+\S+ \S+", output)[0].replace("\\", "").split()
    joins = [threads.submit(lambda name: node(addresses[name].result(), *join), name) for name in WORKERS]
    node(first, "pod_network")
    for worker in joins:
        worker.result()
    kubeconfig = node(first, "ready", *SERVERS)
    Path(KUBERNETES["kubeconfig_file"]).write_text(kubeconfig.replace(f"//{api.vip_address}:", f"//{outer_address}:"))


def create_firewall():
    group = neutron.create_security_group(name=NAME)
    rule = {"security_group_id": group.id, "direction": "ingress"}
    login = {"protocol": "tcp", "port_range_min": 22, "port_range_max": 22, "remote_ip_prefix": SSH["allowed_cidrs"][0]}
    list(neutron.create_security_group_rules([rule | login, rule | {"remote_ip_prefix": CIDR}]))
    return group


def create_router(public, subnet):
    router = neutron.create_router(name=NAME, external_gateway_info={"network_id": public.id})
    neutron.add_interface_to_router(router, subnet=subnet.id)


def create_balancer(subnet):
    monitor = {"type": "TCP", "delay": 5, "timeout": 3, "max_retries": 3}
    pool = {"name": "api", "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN", "healthmonitor": monitor}
    listener = {"name": "api", "protocol": "TCP", "protocol_port": 6443, "default_pool": pool}
    return octavia.create_load_balancer(name=f"{NAME}-api", vip_subnet_id=subnet.id, listeners=[listener])


def observe():
    """List the cloud's resources, run one command on each worker, and ask for the Nodes."""
    lists = [neutron.ips, neutron.ports, neutron.networks, neutron.subnets, neutron.routers, neutron.security_groups]
    lists += [nova.servers, octavia.load_balancers, octavia.listeners, octavia.pools, octavia.health_monitors]
    ips, ports, *_others = threads.map(lambda read: list(read()), lists)
    names = {port.id: port.name for port in ports}
    addresses = {names[ip.port_id]: ip.floating_ip_address for ip in ips}
    steps = {CONTROL_PLANE: ("ready", *SERVERS), **dict.fromkeys(WORKERS, ("systemctl", "is-active", "kubelet"))}
    list(threads.map(lambda name: node(addresses[name], *steps[name]), SERVERS))


if __name__ == "__main__":
    {"create": create, "observe": observe}[sys.argv[1]]()
