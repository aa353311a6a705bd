"""Our values for the pod networks, on the lab's stand-in charts. Scaleway's firewall filters only the public side."""

import pytest

from tests.support.boot import checks
from tests.support.cloud import wait_until

pytestmark = pytest.mark.soak
CP, WORKER = "shop-cp-1", "shop-workers-1"


def test_cilium_with_ranges_of_the_users_choice(boot, subtests):
    cloud = boot("scaleway")
    ranges = {"pod_cidr": "172.20.0.0/16", "service_cidr": "172.21.0.0/20"}
    file = cloud.cluster_file(workers=1, kubernetes={"pod_network": "cilium", **ranges})
    cloud.playbook("provision", file).succeeded()
    assert checks.ranges(cloud) == tuple(ranges.values())
    assert cloud.get("daemonset", "cilium", "--namespace=kube-system")["status"]["numberReady"] == 2
    checks.check_cluster(cloud, file, subtests)
    checks.check_teardown(cloud, file, subtests)


def test_flannel_on_the_public_interface_breaks_pod_traffic_and_our_values_repair_it(boot, subtests):
    cloud = boot("scaleway")
    public_interface = {"flannel": {"args": ["--ip-masq", "--kube-subnet-mgr", "--iface=ens2"]}}
    wrong = cloud.cluster_file(workers=1, kubernetes={"pod_network_values": public_interface})
    cloud.playbook("provision", wrong).succeeded()
    addresses = {node: f"{pod['status']['podIP']}:8080" for node, pod in cloud.start_web_pods([CP, WORKER]).items()}
    tunnel_end = f"dst {cloud.server(WORKER)['public_ip']} "
    wait_until(lambda: tunnel_end in cloud.console(CP, "bridge", "fdb", "show"), "a tunnel to the public address")
    assert cloud.request_from_pod(CP, addresses[CP]) == f"web-{CP}"
    assert cloud.request_from_pod(CP, addresses[WORKER]) == ""

    file = cloud.cluster_file(workers=1)
    cloud.playbook("provision", file).succeeded()
    checks.pods_reach_each_other(cloud, file)

    with subtests.test("pod traffic returns after a reboot"):
        cloud.reboot(WORKER)
        wait_until(lambda: cloud.request_from_pod(CP, f"web-{WORKER}") == f"web-{WORKER}", "the worker's pod to answer")
