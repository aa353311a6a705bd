"""When the teardown of a cluster with slipway_kubernetes contacts its servers, and what it does if none answers."""

import pytest

from tests.integration.installation.without_ssh import has_tried_ssh, installed_file, without_ssh
from tests.support import flows
from tests.support.leftovers import plant_balancer


def test_the_kubeconfig_is_fetched_only_if_the_services_matter_and_the_teardown_is_not_refused(digitalocean):
    cloud, file = digitalocean, installed_file(digitalocean)
    options = {"goal": "teardown", "examine_first": True}

    def needs_kubeconfig(**keys):
        return "examination" in cloud.module("cluster_plan", check=True, cluster_file=file | keys, **options)

    flows.provision(cloud, file)
    assert not needs_kubeconfig()
    plant_balancer(cloud, "shop")
    assert needs_kubeconfig()
    assert not needs_kubeconfig(slipway_kubernetes=None)
    assert "not confirmed" in flows.refused(cloud, "cluster_plan", cluster_file=file, **options)
    confirmed = file | {"slipway_confirm": "shop"}
    cloud.module("cluster_protection", cluster="shop", protected=True)
    assert "it is protected" in flows.refused(cloud, "cluster_plan", cluster_file=confirmed, **options)
    cloud.module("cluster_protection", cluster="shop", protected=False)
    cloud.module("cluster_teardown", cluster="shop", confirm="shop", state="stopped")
    assert not needs_kubeconfig()


def test_no_server_is_contacted_unless_the_cloud_records_an_installation(digitalocean):
    cloud, file = digitalocean, installed_file(digitalocean)
    flows.provision(cloud, cloud.cluster_file())
    plant_balancer(cloud, "shop")
    assert "steps" in cloud.module("cluster_plan", check=True, cluster_file=file, goal="teardown", examine_first=True)
    for goal in ("upgrade", "backup", "status"):
        assert "has no record" in flows.refused(cloud, "cluster_plan", cluster_file=file, goal=goal)


@pytest.mark.soak
def test_a_cluster_that_does_not_answer_is_deleted_with_a_warning(digitalocean):
    cloud, file = digitalocean, installed_file(digitalocean)
    flows.provision(cloud, file)
    plant_balancer(cloud, "shop")
    run = cloud.playbook("teardown", file | without_ssh(cloud) | {"slipway_confirm": "shop"}).succeeded()
    warning = "The Services of cluster 'shop' could not be read. shop-cp-1 could not be examined over SSH"
    assert warning in " ".join(run.output.split())
    assert (has_tried_ssh(cloud), cloud.snapshot()) == (True, {})
