"""examples/production.yml and examples/floating-ip.yml, from their creation to their teardown, on every cloud."""

import json

import pytest

from tests.integration.faults.life_cycle import assert_same
from tests.integration.production import examples
from tests.integration.production.examples import INGRESS
from tests.integration.scale_and_roll.running_cluster import Cluster
from tests.support import flows
from tests.support.cloud import only
from tests.support.leftovers_flow import run_teardown, teardown_file


def members(cloud, group):
    return [server for server in cloud.servers() if server["name"].startswith(f"shop-{group}-")]


def assert_backends(cloud):
    for balancer, group in (("shop-api", "cp"), (INGRESS, "web")):
        assert cloud.balancer(balancer)["backends"] == sorted(server["private_ip"] for server in members(cloud, group))


def assert_second_run_writes_nothing(cloud, file):
    with cloud.recording() as seen:
        assert flows.provision(cloud, file) == []
    assert seen.writes == []


def assert_production_cluster(cloud):
    bastions = [] if cloud.provider == "scaleway" else ["shop-bastion-1"]
    nodes = ["shop-batch-1", "shop-cp-1", "shop-cp-2", "shop-cp-3", "shop-web-1", "shop-web-2"]
    assert cloud.server_names() == bastions + nodes
    assert [server["name"] for server in cloud.servers() if server["public_ip"]] == bastions
    etcd_holders = [volume["attached_to"] for volume in cloud.volumes() if volume["name"].endswith("-etcd")]
    assert sorted(etcd_holders) == sorted(server["id"] for server in members(cloud, "cp"))
    resources = cloud.resources()
    assert len(resources["router" if cloud.provider == "openstack" else "nat_gateway"]) == 1
    assert len(resources["certificate"]) == 1
    assert cloud.balancer(INGRESS)["ports"] == [80, 443]
    addresses = {"api": cloud.balancer("shop-api")["address"], "shop": cloud.balancer(INGRESS)["address"]}
    assert examples.dns_addresses(cloud) == addresses
    assert_backends(cloud)


def roll(cluster, group):
    before = cluster.members(group)
    cluster.change(group, user_data="#cloud-config\n")
    cluster.rolled(roll_without_drain=True)
    assert len(cluster.members(group)) == len(before)
    assert not set(cluster.members(group).values()) & set(before.values())


@pytest.mark.soak_on("openstack")
def test_the_production_example(cloud):
    file = examples.production(cloud)
    cluster, empty = Cluster(cloud, None, file), cloud.snapshot()
    cluster.provision()
    assert_production_cluster(cloud)
    assert_second_run_writes_nothing(cloud, file)

    for count in (3, 2):
        cluster.change("web", count=count)
        cluster.provision()
        assert len(members(cloud, "web")) == count
        assert_backends(cloud)
    cloud.delete_server("shop-web-1")
    cluster.provision()
    assert_production_cluster(cloud)
    roll(cluster, "web")
    assert_backends(cloud)
    assert_second_run_writes_nothing(cloud, file)

    assert "protected" in flows.refused(cloud, "cluster_plan", cluster_file=teardown_file(cloud), goal="teardown")
    flows.provision(cloud, file | {"slipway_protected": False})
    run_teardown(cloud)
    assert_same(cloud.snapshot(), empty)


@pytest.mark.soak_on("digitalocean", "scaleway")
def test_the_playbooks_run_the_production_example(cloud):
    """The certificate's files keep their relative names, and lie beside the cluster file."""
    file, empty = examples.portable("production", cloud.provider, cloud.provide_dns_zone()), cloud.snapshot()
    examples.make_certificate(cloud.folder, cloud.dns_zone)
    run = cloud.playbook("provision", file, args=["-vvv"]).succeeded()
    assert_production_cluster(cloud)
    key_line = (cloud.folder / "shop.key").read_text().splitlines()[5]
    assert key_line not in run.output + json.dumps(run.stats) + json.dumps(cloud.snapshot())

    with cloud.recording() as seen:
        assert cloud.playbook("provision", file).succeeded().changed == 0
        refusal = cloud.playbook("teardown", file | {"slipway_confirm": "shop"})
    assert (seen.writes, refusal.rc) == ([], 2)
    assert "protected" in refusal.result["msg"]

    file["slipway_protected"] = False
    cloud.playbook("provision", file).succeeded()
    cloud.playbook("teardown", file | {"slipway_confirm": "shop"}).succeeded()
    assert_same(cloud.snapshot(), empty)


def test_check_mode_plans_the_production_example_with_kubernetes(digitalocean):
    cloud = digitalocean
    file = examples.portable("production", cloud.provider, cloud.provide_dns_zone())
    examples.make_certificate(cloud.folder, cloud.dns_zone)
    with cloud.recording() as seen:
        run = cloud.playbook("provision", file | {"slipway_kubernetes": {"version": "1.34.3"}}, args=["--check"])
    assert "Start the cluster on shop-cp-1." in run.succeeded().output
    assert seen.writes == []


@pytest.mark.soak_on("openstack")
def test_the_floating_ip_example(cloud):
    file = examples.portable("floating-ip", cloud.provider)
    cluster = Cluster(cloud, None, file)
    address = only([entry for entry in cluster.provision() if entry["name"] == "mail"], kind="floating_ip")["id"]

    def holder():
        return only(members(cloud, "mail"), id=only(cloud.floating_ips(), id=address)["attached_to"], status="active")

    assert_second_run_writes_nothing(cloud, file)
    cloud.delete_server(holder()["name"])
    cluster.provision()
    holder()
    roll(cluster, "mail")
    holder()
    cluster.change("mail", count=1)
    cluster.provision()
    assert [holder()] == members(cloud, "mail")
    assert_second_run_writes_nothing(cloud, file)

    run_teardown(cloud)
    assert cloud.snapshot() == {}
