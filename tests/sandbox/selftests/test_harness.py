"""The harness must see what is there, or every "nothing was left" in the other tests is empty."""

import os
import sys
import types
from contextlib import ExitStack

import pytest
import requests
from ansible.module_utils.basic import AnsibleModule

from tests.support import shapes
from tests.support.cloud import only
from tests.support.digitalocean import DigitalOcean


def plant_openstack(cloud, server):
    neutron, subnet = cloud.http["neutron"], cloud.foreign_network()["subnets"][0]
    port = only(cloud.list("port"), device_id=server["id"])
    public = neutron.get("/networks", name="public")["networks"][0]
    neutron.post("/floatingips", {"floatingip": {"floating_network_id": public["id"], "port_id": port["id"]}})
    cloud.http["cinder"].post("/volumes", {"volume": {"name": "data", "size": 10}})
    cloud.http["nova"].post("/os-keypairs", {"keypair": {"name": "key", "public_key": cloud.public_key}})
    members = [{"address": server["private_ip"], "protocol_port": 80}]
    pool = {"name": "web", "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN", "members": members}
    listeners = [{"name": "web", "protocol": "TCP", "protocol_port": 80, "default_pool": pool}]
    balancer = {"name": "web", "vip_subnet_id": subnet, "listeners": listeners}
    cloud.http["octavia"].post("/loadbalancers", {"loadbalancer": balancer})


def plant_digitalocean(cloud, server):
    droplet = int(server["id"])
    cloud.api.post("/reserved_ips", {"droplet_id": droplet})
    cloud.api.post("/volumes", {"name": "data", "size_gigabytes": 10, "region": cloud.region})
    cloud.api.post("/domains", {"name": "shop.example"})
    outbound = [{"protocol": "tcp", "ports": "443", "destinations": {"addresses": ["0.0.0.0/0"]}}]
    cloud.api.post("/firewalls", {"name": "web", "droplet_ids": [droplet], "outbound_rules": outbound})
    rules = [{"entry_protocol": "tcp", "entry_port": 80, "target_protocol": "tcp", "target_port": 80}]
    balancer = {"name": "web", "region": cloud.region, "forwarding_rules": rules, "droplet_ids": [droplet]}
    cloud.api.post("/load_balancers", balancer)
    cloud.wait_for_actions()


def plant_scaleway(cloud, server):
    zone, project = f"zones/{cloud.zone}", {"project_id": cloud.project_id}
    network = cloud.api.post(
        f"/vpc/v2/regions/{cloud.region}/private-networks", {"name": "web", "subnets": ["10.9.0.0/24"], **project}
    )
    cloud.api.post(f"/instance/v1/{zone}/servers/{server['id']}/private_nics", {"private_network_id": network["id"]})
    cloud.api.post(f"/instance/v1/{zone}/ips", {"project": cloud.project_id, "server": server["id"]})
    volume = {"name": "data", "perf_iops": 5000, "from_empty": {"size": 10**10}, **project}
    cloud.api.post(f"/block/v1/{zone}/volumes", volume)
    balancer = cloud.api.post(f"/lb/v1/{zone}/lbs", {"name": "web", "type": "LB-S", **project})
    path = f"/lb/v1/{zone}/lbs/{balancer['id']}"
    cloud.wait_for_balancers()
    cloud.api.post(f"{path}/attach-private-network", {"private_network_id": network["id"]})
    cloud.wait_for_balancers()
    backend = {
        "name": "web",
        "forward_protocol": "tcp",
        "forward_port": 80,
        "forward_port_algorithm": "roundrobin",
        "sticky_sessions": "none",
        "health_check": {
            "port": 80,
            "check_delay": 5000,
            "check_timeout": 2000,
            "check_max_retries": 3,
            "tcp_config": {},
        },
        "server_ip": [cloud.server(server["name"])["private_ip"]],
    }
    backend = cloud.api.post(f"{path}/backends", backend)
    cloud.wait_for_balancers()
    cloud.api.post(f"{path}/frontends", {"name": "web", "inbound_port": 80, "backend_id": backend["id"]})


def plant(cloud):
    """A server with a floating IP behind a balancer, and a volume."""
    planters = {"openstack": plant_openstack, "digitalocean": plant_digitalocean, "scaleway": plant_scaleway}
    planters[cloud.provider](cloud, cloud.create_foreign_server("web-1"))
    cloud.wait_for_balancers()
    return cloud.server("web-1")


@pytest.mark.simulator(max_page_size=1)
def test_views_follow_the_account(cloud):
    assert cloud.snapshot() == {}
    server = plant(cloud)
    assert {"server", "load_balancer", "floating_ip", "volume"} <= cloud.snapshot().keys()
    assert server["status"] == "active"
    assert (cloud.balancer("web")["ports"], cloud.balancer("web")["backends"]) == ([80], [server["private_ip"]])
    assert only(cloud.volumes(), name="data")["size_gb"] == 10
    address = only(cloud.floating_ips(), attached_to=server["id"])["address"]

    cloud.remove_backend("web", server["private_ip"])
    assert cloud.balancer("web")["backends"] == []
    cloud.delete_floating_ip(address)
    assert address not in [ip["address"] for ip in cloud.floating_ips()]
    cloud.delete_server("web-1")
    assert "server" not in cloud.snapshot()
    assert cloud.proxy.exchanges == []


@pytest.mark.soak_on("openstack")
def test_equal_accounts_have_one_shape(cloud, make_cloud):
    twin = make_cloud(cloud.provider)
    server = plant(cloud)
    twin.create_foreign_server("earlier")  # so that ids and addresses differ
    plant(twin)
    assert twin.shape() != cloud.shape()
    twin.delete_server("earlier")
    for volume in twin.volumes():
        if volume["name"] != "data" and not volume["attached_to"]:  # Scaleway keeps a deleted server's root volume
            twin.api.delete(f"/block/v1/zones/{twin.zone}/volumes/{volume['id']}")
    assert twin.snapshot() != cloud.snapshot()
    assert twin.shape() == cloud.shape()
    cloud.remove_backend("web", server["private_ip"])
    assert twin.shape() != cloud.shape()


@pytest.mark.soak
def test_purge_empties_the_project(openstack):
    plant(openstack)
    openstack.purge()
    assert openstack.snapshot() == {}


def test_an_openstack_client_stays_behind_the_proxy(openstack):
    connection = openstack._connect(openstack.auth)
    with openstack.recording() as seen:
        assert len(list(connection.compute.flavors(limit=1))) >= 3
        connection.network.create_network(name="one")
    assert [(write.service, write.path) for write in seen.writes] == [("neutron", "/v2.0/networks")]
    assert len(seen.logins) == 1
    assert any("marker=" in request.query for request in seen.requests)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("lb-0b5c7a52-0f3e-4d0a-9c55-6d1f1f0a7e11", "lb-<id>"),
        ("10.0.0.5 and 10.0.0.6/32", "<known> and <address>/32"),
        ("ip:203-0-113-7", "ip:<address>"),
        ("10.0.0.7/24 02:00:00:00:00:0F", "<address>/24 <mac>"),
        ("10.0.0.0/24", "10.0.0.0/24"),
        ("30000-32767", "30000-32767"),
    ],
)
def test_a_shape_keeps_only_what_two_runs_share(text, expected):
    assert shapes.anonymous(text, {"10.0.0.5": "<known>"}) == expected


def test_misusing_digitalocean_fails_the_test(tmp_path):
    with ExitStack() as cleanup:
        with pytest.raises(requests.HTTPError):
            DigitalOcean(tmp_path, cleanup).api.post("/tags", {"name": "no.dots"})
        with pytest.raises(pytest.fail.Exception, match="POST /v2/tags"):
            cleanup.close()


def test_the_default_endpoints_lead_nowhere():
    for variable in ("DIGITALOCEAN_API_URL", "SCW_API_URL"):
        assert os.environ[variable].startswith("http://127.0.0.1:")
        with pytest.raises(requests.ConnectionError):
            requests.get(os.environ[variable], timeout=30)


def test_a_module_runs_in_process(digitalocean, monkeypatch):
    def main():
        module = AnsibleModule({"provider": {}, "region": {}, "name": {}}, supports_check_mode=True)
        module.warn(module.params["name"])
        module.exit_json(
            check=module.check_mode, region=module.params["region"], url=os.environ["DIGITALOCEAN_API_URL"]
        )

    name = "ansible_collections.slipway.cloud.plugins.modules.probe"
    monkeypatch.setitem(sys.modules, name, types.SimpleNamespace(main=main))
    digitalocean.module("probe", name="first")
    result = digitalocean.module("probe", check=True, name="second")
    assert (result["check"], result["region"], result["warnings"]) == (True, digitalocean.region, ["second"])
    assert result["url"].startswith(digitalocean.proxy.url)
    assert "colour" in digitalocean.module_fails("probe", colour="red")["msg"]
    with pytest.raises(AssertionError, match="colour"):
        digitalocean.module("probe", colour="red")


TAGGING_PLAYBOOK = """
- hosts: localhost
  gather_facts: false
  tasks:
    - ansible.builtin.uri:
        url: "{{ url }}/v2/tags"
        method: POST
        headers: {Authorization: "Bearer {{ lookup('env', 'DIGITALOCEAN_ACCESS_TOKEN') }}"}
        body_format: json
        body: {name: "{{ item }}"}
        status_code: 201
      loop: [one, two]
      changed_when: true
    - ansible.builtin.set_stats: {data: {tags: 2}}
"""


def test_a_playbook_is_killed_and_run_again(digitalocean, tmp_path):
    playbook, variables = tmp_path / "tag.yml", {"url": digitalocean.proxy.url}
    playbook.write_text(TAGGING_PLAYBOOK)
    assert digitalocean.playbook_killed(playbook, variables, at_write=1, after=True)
    assert list(digitalocean.snapshot()["tag"]) == ["one"]
    run = digitalocean.playbook(playbook, variables).succeeded()
    assert (run.changed, run.stats) == (1, {"tags": 2})


@pytest.mark.parametrize("attempt", ["first", "again"])
def test_kubernetes_starts_each_test_empty(kube, attempt):
    assert kube.core.list_node().items == kube.core.list_pod_for_all_namespaces().items == []
    kube.core.create_node({"metadata": {"name": "one"}})
    kube.core.create_namespace({"metadata": {"name": "shop"}})
    spec = {"nodeName": "one", "containers": [{"name": "web", "image": "web"}]}
    kube.core.create_namespaced_pod("shop", {"metadata": {"name": "web", "finalizers": ["test/hold"]}, "spec": spec})
    assert [pod.spec.node_name for pod in kube.core.list_pod_for_all_namespaces().items] == ["one"]


@pytest.mark.simulator(transition_seconds=1)
def test_a_snapshot_does_not_depend_on_when_a_transition_ends(scaleway):
    body = {"name": "web", "project_id": scaleway.project_id, "type": "LB-S"}
    scaleway.api.post("/lb/v1/zones/fr-par-1/lbs", body)
    assert [balancer["status"] for balancer in scaleway.snapshot()["load_balancer"].values()] == ["ready"]
