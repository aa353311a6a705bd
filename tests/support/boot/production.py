"""What must be true of a cluster with private nodes, an HTTPS ingress or a floating IP. The packets are real."""

import yaml

from tests.integration.production.examples import INGRESS_NAME, NODE_PORT
from tests.sandbox.boot.description import MIRROR_NAME, OTHER_ADDRESS
from tests.support.boot.checks import node_names
from tests.support.cloud import only, wait_until

KUBELET_PORT = 10250


def request(cloud, file, *options):
    """Return the answer to an HTTPS request by name, which trusts only the file's certificate, or else ""."""
    certificate = only(file["slipway_load_balancers"][0]["listeners"], port=443)["certificate"]
    command = ("curl", "--silent", "--fail", "--max-time", "5", "--cacert", certificate, *options)
    return cloud.sandbox.run(*command, f"https://{INGRESS_NAME}/", check=False).stdout.strip()


def wait_for_answers(cloud, file, expected):
    """Wait until each of these pods has answered. No other may."""
    answers = set()

    def all_have_answered():
        answers.update({request(cloud, file)} - {""})
        return answers >= expected

    wait_until(all_have_answered, f"answers from {sorted(expected)}", 120)
    assert answers == expected


def https_reaches_the_pods(cloud, file):
    """This needs the pods of `check_cluster`. A node answers only with its own pod, so an answer names the backend."""
    ports = [{"port": 80, "targetPort": 8080, "nodePort": NODE_PORT}]
    spec = {"type": "NodePort", "externalTrafficPolicy": "Local", "selector": {"app": "web"}, "ports": ports}
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "ingress"}, "spec": spec}
    cloud.kubectl("apply", "--validate=false", "--filename=-", input=yaml.safe_dump(service))
    (group,) = file["slipway_load_balancers"][0]["targets"]["groups"]
    wait_for_answers(cloud, file, {f"web-{node}" for node in node_names(file) if f"-{group}-" in node})


def http_redirects(cloud):
    options = ("--silent", "--max-time", "5", "--write-out", "%{http_code} %{redirect_url}", "--output", "/dev/null")
    status, location = cloud.sandbox.run("curl", *options, f"http://{INGRESS_NAME}/cart?item=1").stdout.split(" ")
    assert status in ("301", "302", "307", "308")
    assert location == f"https://{INGRESS_NAME}/cart?item=1"


def ssh_entry(cloud):
    """Return the address and the port of the bastion."""
    if cloud.provider == "scaleway":
        gateway = only(cloud.list("nat_gateway"))
        return gateway["ipv4"]["address"], gateway["bastion_port"]
    return only([server for server in cloud.servers() if server["public_ip"]])["public_ip"], 22


def check_private_nodes(cloud, file, subtests):
    with subtests.test("a node has no public address, and reaches the mirror through its gateway"):
        for node in node_names(file):
            assert cloud.server(node)["public_ip"] is None
            assert cloud.console(node, "ip", "route", "show", "default").startswith("default via 10.6.0.")
            cloud.console(node, "curl", "--fail", "--max-time", "10", f"http://{MIRROR_NAME}:5000/v2/")
    with subtests.test("SSH answers an allowed range, and no other"):
        assert cloud.ssh_answers(*ssh_entry(cloud))
        assert not cloud.ssh_answers(*ssh_entry(cloud), source=OTHER_ADDRESS)


def check_ingress(cloud, file, subtests):
    with subtests.test("an HTTPS request for the DNS name gets the certificate, and reaches each backend's pod"):
        https_reaches_the_pods(cloud, file)
    with subtests.test("HTTP redirects to HTTPS"):
        http_redirects(cloud)
    with subtests.test("the target port is closed from outside"):
        public = [ssh_entry(cloud)[0], *(balancer["address"] for balancer in cloud.balancers())]
        assert cloud.answering([f"http://{address}:{NODE_PORT}" for address in public]) == []


def check_sticky_sessions(cloud, file, subtests):
    with subtests.test("a client with its cookie stays on one backend"):
        jar = cloud.folder / "cookies"
        answers = {request(cloud, file, "--cookie", jar, "--cookie-jar", jar) for _turn in range(4)}
        assert len(answers) == 1
        assert answers != {""}


def floating_ip_answers(cloud, group):
    """The file's only floating IP leads to the server that has it. Return its address and that server's name."""
    members = {server["id"]: server for server in cloud.servers() if f"-{group}-" in server["name"]}
    held = [ip for ip in cloud.floating_ips() if ip["attached_to"] in members]
    # On Scaleway, a server's own public address is a floating IP too, and is the first that it got.
    ip = only([ip for ip in held if len(held) == 1 or ip["address"] != members[ip["attached_to"]]["public_ip"]])
    name = members[ip["attached_to"]]["name"]
    wait_until(lambda: cloud.ssh(ip["address"], "hostname") == name, f"{name} to answer at {ip['address']}", 60)
    return ip["address"], name


def is_separate(cloud, server, node):
    """A bastion with trust_members false reaches only SSH on a node, and the node does not reach it."""
    addresses = {name: cloud.server(name)["private_ip"] for name in (server, node)}
    assert cloud.connects(node, addresses[node], KUBELET_PORT)
    assert cloud.connects(server, addresses[node], 22)
    assert not cloud.connects(server, addresses[node], KUBELET_PORT)
    assert not cloud.connects(node, addresses[server], 22)
