"""The cloud records that Kubernetes has been installed, until a teardown or the user removes the record."""

import pytest

from tests.support import flows
from tests.support.leftovers_flow import run_teardown

SMALL = {"workers": 0, "api": {"load_balancer": False}}


def audited(cloud):
    return [cluster["kubernetes_installed"] for cluster in cloud.module("cluster_info")["clusters"]]


@pytest.mark.soak_on("openstack")
def test_the_record_outlives_the_servers_and_a_teardown_removes_it(cloud):
    file = cloud.cluster_file(**SMALL)
    flows.provision(cloud, file)
    assert audited(cloud) == [False]
    assert flows.converge(cloud, "kubernetes_record", cluster="shop")["changed"]
    planned = flows.plan(cloud, file)
    assert (planned["plan"], planned["kubernetes"]) == ([], None)

    cloud.delete_server("shop-cp-1")
    assert audited(cloud) == [True]
    assert flows.converge(cloud, "kubernetes_record", cluster="shop", state="absent")["changed"]
    assert audited(cloud) == [False]

    flows.provision(cloud, file)
    cloud.module("kubernetes_record", cluster="shop")
    run_teardown(cloud)
    assert cloud.snapshot() == {}


def test_a_protected_cluster_keeps_its_record_and_a_misspelt_one_gets_none(digitalocean):
    cloud = digitalocean
    flows.provision(cloud, cloud.cluster_file(protected=True, **SMALL))
    assert "The clusters there are: shop" in flows.refused(cloud, "kubernetes_record", cluster="shpo")
    cloud.module("kubernetes_record", cluster="shop")
    assert "it is protected" in flows.refused(cloud, "kubernetes_record", cluster="shop", state="absent")


def test_a_file_without_its_kubernetes_key_removes_no_node(digitalocean):
    cloud = digitalocean
    flows.provision(cloud, cloud.cluster_file(workers=2, api=SMALL["api"]))
    cloud.module("kubernetes_record", cluster="shop")
    with cloud.recording() as seen:
        run = cloud.playbook("provision", cloud.cluster_file(workers=1, api=SMALL["api"]))
    assert "shop-workers-2 would not be drained" in " ".join(run.output.split())
    assert (run.rc, seen.writes) == (2, [])
