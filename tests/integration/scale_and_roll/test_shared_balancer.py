"""Load balancers as users have them: shared with a Service, or on another network than their targets."""

import uuid

import pytest

from tests.support import flows
from tests.support.cloud import only
from tests.support.leftovers import make_network

API = {"cluster": "shop", "name": "shop-api"}


@pytest.fixture(params=["scaleway", pytest.param("openstack", marks=pytest.mark.soak)])
def sharing(request, make_cloud):
    """The clouds whose CCM can share a load balancer. DigitalOcean's replaces all of its settings."""
    return make_cloud(request.param)


def share(cloud, cluster, servers):
    """Add port 443 to the API's load balancer as the CCM does. Return a function that reads the Service's parts."""
    balancer, addresses = only(cloud.list("load_balancer"), name="shop-api"), [one["private_ip"] for one in servers]
    if cloud.provider == "scaleway":
        uid, path = uuid.uuid4(), f"/lb/v1/zones/{balancer['zone']}/lbs/{balancer['id']}"
        check = {"port": 30443, "check_delay": 5000, "check_timeout": 5000, "check_max_retries": 5, "tcp_config": {}}
        backend = {"name": f"{uid}_tcp_30443", "forward_protocol": "tcp", "forward_port": 30443, "health_check": check}
        backend = cloud.api.post(f"{path}/backends", {**backend, "server_ip": addresses})
        frontend = {"name": f"{uid}_tcp_443", "inbound_port": 443, "backend_id": backend["id"]}
        cloud.api.post(f"{path}/frontends", frontend)

        def read():
            found = only(cloud.api.get(f"{path}/frontends")["frontends"], inbound_port=443)
            held = only(cloud.api.get(f"{path}/backends")["backends"], id=found["backend"]["id"])
            return found["id"], {key: value for key, value in held.items() if key != "lb"}

        return read

    octavia, name = cloud.http["octavia"], f"kube_service_{cluster}_default_web"
    members = [{"address": address, "protocol_port": 30443} for address in addresses]
    pool = {"name": f"pool_0_{name}", "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN"}
    listener = {"name": f"listener_0_{name}", "protocol": "TCP", "protocol_port": 443, "tags": [name]}
    listener = octavia.post("/listeners", {"listener": {**listener, "loadbalancer_id": balancer["id"]}})["listener"]
    cloud.wait_for_balancers()
    pool = octavia.post("/pools", {"pool": {**pool, "listener_id": listener["id"]}})["pool"]
    cloud.wait_for_balancers()
    octavia.put(f"/pools/{pool['id']}/members", {"members": members})
    cloud.wait_for_balancers()
    octavia.put(f"/loadbalancers/{balancer['id']}", {"loadbalancer": {"tags": [*balancer["tags"], name]}})
    cloud.wait_for_balancers()

    def read():
        found = only(cloud.list("listener"), protocol_port=443)
        held = only(cloud.list("pool"), id=found["default_pool_id"])
        assert name in only(cloud.list("load_balancer"), id=balancer["id"])["tags"]
        return found["id"], held["id"], held["members"], held.get("healthmonitor_id")

    return read


def test_a_service_keeps_its_listener_and_goes_with_its_cluster(sharing, start):
    cloud, cluster = sharing, start(sharing)
    parts = share(cloud, "shop", [cloud.server("shop-workers-1")])
    before = parts()

    assert flows.plan(cloud, cluster.file)["plan"] == []
    assert cloud.module("cluster_info", cluster="shop")["clusters"][0]["api"]["port"] == 6443
    cluster.change("cp", count=2)
    cluster.provision()
    cluster.change(image=cloud.other_image)
    assert ("delete", "server", "shop-workers-1") in flows.gist(cluster.rolled())
    cloud.module("load_balancer", **API, listeners=[{"port": 8443}], targets={"groups": ["workers"]}, tags=["blue"])
    assert (parts(), cloud.balancer("shop-api")["ports"]) == (before, [443, 8443])

    message = flows.refused(cloud, "load_balancer", **API, listeners=[{"port": 443}])
    assert "port 443 belongs to a Kubernetes Service" in message
    assert "Services share it (port 443)" in only(
        cloud.module("load_balancer", True, **API, state="absent")["warnings"]
    )

    cluster.stop_kubelets()
    flows.teardown(cloud)
    assert (cloud.balancers(), cloud.floating_ips()) == ([], [])


@pytest.mark.parametrize(
    ("provider", "name", "reason"),
    [
        ("scaleway", "", "its port 443 leads to server stranger"),
        pytest.param("openstack", "other", "a Service of the cluster 'other' shares it", marks=pytest.mark.soak),
        pytest.param("openstack", "kubernetes", "its port 443 leads to server stranger", marks=pytest.mark.soak),
    ],
)
def test_teardown_keeps_what_another_clusters_service_shares(make_cloud, provider, name, reason):
    cloud = make_cloud(provider)
    network = make_network(cloud, "common", "10.77.0.0/24")
    flows.provision(cloud, cloud.cluster_file(workers=0, network={"existing": network.network_id}))
    cloud.create_foreign_server("stranger", network.network_id)
    parts = share(cloud, name, [cloud.server("stranger")])
    before, address = parts(), cloud.balancer("shop-api")["address"]

    result = cloud.module("cluster_teardown", cluster="shop", confirm="shop")

    assert reason in only(result["kept"], kind="load_balancer")["reason"]
    assert (parts(), cloud.balancer("shop-api")["address"], cloud.server_names()) == (before, address, ["stranger"])
    cloud.module("load_balancer", cluster="shop", name=cloud.balancer("shop-api")["id"], state="absent")
    flows.teardown(cloud)
    assert cloud.balancers() == []


@pytest.mark.soak
def test_a_member_carries_its_own_subnet_also_after_a_roll(openstack, start):
    def subnets():
        return {member["address"]: member["subnet_id"] for member in openstack.resources()["member"]}

    front, back = make_network(openstack, "front", "10.77.0.0/24"), make_network(openstack, "back", "10.78.0.0/24")
    cluster = start(openstack, network={"existing": back.network_id}, api={"load_balancer": False})
    worker, first = openstack.server("shop-workers-1")["private_ip"], openstack.server("shop-cp-1")["private_ip"]
    web = {"cluster": "shop", "name": "web", "public": False}
    targets = {"servers": ["shop-workers-1"], "addresses": [first, "192.0.2.9"]}

    openstack.module("load_balancer", **web, subnet=front.subnet_id, listeners=[{"port": 80}], targets=targets)
    assert subnets() == {worker: back.subnet_id, first: back.subnet_id, "192.0.2.9": front.subnet_id}

    openstack.module("load_balancer", **web, listeners=[{"port": 81}], targets={"groups": ["workers"]})
    cluster.change(image=openstack.other_image)
    cluster.rolled()
    successor = only([server for server in openstack.servers() if "-workers-" in server["name"]])
    assert subnets() == {successor["private_ip"]: back.subnet_id}


def test_a_droplet_in_another_vpc_is_refused_before_any_write(digitalocean):
    front = make_network(digitalocean, "front", "10.77.0.0/24")
    digitalocean.create_foreign_server("app", make_network(digitalocean, "back", "10.78.0.0/24").network_id)
    options = {"name": "web", "listeners": [{"port": 80}], "targets": {"servers": ["app"]}}
    for network in (front.network_id, None):
        assert "cannot reach" in flows.refused(digitalocean, "load_balancer", **options, network=network)
    flows.converge(digitalocean, "load_balancer", **options, network="back")


def test_a_scaleway_server_in_another_vpc_is_reached_through_its_public_address(scaleway):
    flows.provision(scaleway, scaleway.cluster_file(workers=0, api={"load_balancer": False}))
    front = make_network(scaleway, "front", "10.77.0.0/24")
    scaleway.create_foreign_server("app", make_network(scaleway, "back", "10.78.0.0/24").network_id)
    options = {"cluster": "shop", "name": "web", "network": front.network_id, "listeners": [{"port": 80}]}

    assert "cannot reach" in flows.refused(scaleway, "load_balancer", **options, targets={"groups": ["cp"]})
    flows.converge(scaleway, "load_balancer", **options, targets={"servers": ["app", "shop-cp-1"]})

    expected = {scaleway.server("app")["private_ip"], scaleway.server("shop-cp-1")["public_ip"]}
    assert set(scaleway.balancer("web")["backends"]) == expected
