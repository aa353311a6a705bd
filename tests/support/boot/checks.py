"""What must be true of every cluster. The clouds are read with their own APIs, and the packets are real."""

from ipaddress import ip_address, ip_network

import yaml

from tests.sandbox.boot.description import OTHER_ADDRESS
from tests.support.boot.ssh_commands import SshCommands
from tests.support.cloud import wait_until


def node_names(file):
    return sorted(
        f"{file['slipway_cluster']}-{group['name']}-{number}"
        for group in file["slipway_groups"]
        if group["role"] != "bastion"
        for number in range(1, group["count"] + 1)
    )


def ranges(cloud):
    """Return the pod range and the Service range that the cluster really has."""
    configuration = cloud.get("configmap", "kubeadm-config", "--namespace=kube-system")["data"]["ClusterConfiguration"]
    networking = yaml.safe_load(configuration)["networking"]
    return networking["podSubnet"], networking["serviceSubnet"]


def nodes_are_ready(cloud, file):
    assert cloud.ready_nodes() == node_names(file)
    private = {server["name"]: server["private_ip"] for server in cloud.servers()}
    for name, node in cloud.nodes().items():
        assert node["status"]["nodeInfo"]["kubeletVersion"] == f"v{file['slipway_kubernetes']['version']}"
        assert {"type": "InternalIP", "address": private[name]} in node["status"]["addresses"]


def pods_reach_each_other(cloud, file):
    nodes = node_names(file)
    pods = cloud.start_web_pods(nodes)
    assert all(ip_address(pod["status"]["podIP"]) in ip_network(ranges(cloud)[0]) for pod in pods.values())
    for source, target in zip(nodes, nodes[1:] + nodes[:1], strict=True):
        wait_until(
            lambda source=source, target=target: cloud.request_from_pod(source, f"web-{target}") == f"web-{target}",
            f"the pod on {source} to reach the Service of the pod on {target}",
            timeout=120,
        )


def api_answers_only_the_allowed_range(cloud):
    endpoint = yaml.safe_load(cloud.kubeconfig.read_text())["clusters"][0]["cluster"]["server"]
    assert cloud.answering([endpoint]) == [endpoint]
    direct = [f"https://{server['public_ip']}:6443" for server in cloud.servers() if server["public_ip"]]
    assert cloud.answering([endpoint, *direct], source=OTHER_ADDRESS) == []


def node_ports_are_closed(cloud, file):
    """This needs the pods of `pods_reach_each_other`."""
    first, *_others, last = node_names(file)
    port = cloud.get("service", f"web-{last}")["spec"]["ports"][0]["nodePort"]
    servers = cloud.servers()
    for server in (server for server in servers if server["name"] in node_names(file)):
        url = f"http://{server['private_ip']}:{port}"
        assert cloud.console(first, "curl", "--silent", "--max-time", "5", "--retry", "5", url) == f"web-{last}\n"
    public = [server["public_ip"] for server in servers] + [balancer["address"] for balancer in cloud.balancers()]
    urls = [f"http://{address}:{port}" for address in public if address]
    assert urls
    assert cloud.answering(urls) == []


def second_run_changes_nothing(cloud, file):
    def most_ssh_commands():
        before, ssh = cloud.kubeconfig.read_text(), SshCommands(cloud)
        with cloud.recording() as recording:
            run = cloud.playbook("provision", file, PATH=ssh.path).succeeded()
        assert run.changed == 0, run.output
        assert recording.requests
        assert recording.writes == []
        assert cloud.kubeconfig.read_text() == before
        assert len(ssh.counts()) >= len(node_names(file))
        return max(ssh.counts().values())

    # After a kubelet has restarted, its pods are briefly not Ready. A run waits for them with one more command.
    assert most_ssh_commands() <= 3 or most_ssh_commands() <= 3


def check_cluster(cloud, file, subtests):
    """Check a cluster that has just been provisioned."""
    with subtests.test("all nodes are Ready, at their private addresses"):
        nodes_are_ready(cloud, file)
    with subtests.test("a pod reaches a pod on another node by the name of its Service"):
        pods_reach_each_other(cloud, file)
    with subtests.test("the API answers an allowed range, and no other"):
        api_answers_only_the_allowed_range(cloud)
    with subtests.test("a NodePort is open inside the cluster and closed from outside"):
        node_ports_are_closed(cloud, file)
    with subtests.test("a second run changes nothing"):
        second_run_changes_nothing(cloud, file)


def check_teardown(cloud, file, subtests, before=None):
    """Tear the cluster down. `before` is the snapshot of an account that was not empty."""
    with subtests.test("no packet went to an unknown address"):
        # A node sends packets for a pod or a Service to its default route until it has a route or a rule for them.
        assert cloud.strays(*ranges(cloud)) == []
    with subtests.test("teardown leaves nothing"):
        assert cloud.snapshot() != (before or {})
        cloud.playbook("teardown", file | {"slipway_confirm": file["slipway_cluster"]}).succeeded()
        assert cloud.snapshot() == (before or {})
