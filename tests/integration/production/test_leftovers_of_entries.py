"""A certificate and a DNS record can outlive their load balancer."""

import pytest

from tests.integration.production import examples
from tests.integration.walks.by_hand import delete_load_balancer
from tests.support import flows


@pytest.mark.parametrize("provider", ["digitalocean", pytest.param("openstack", marks=pytest.mark.soak)])
def test_prune_deletes_the_certificate_and_the_record_of_a_load_balancer_that_is_gone(make_cloud, provider):
    """On Scaleway, a certificate is deleted together with its load balancer."""
    cloud = make_cloud(provider)
    cloud.provide_dns_zone()
    file = cloud.cluster_file(workers=0, api={"load_balancer": False})
    flows.provision(cloud, file | {"slipway_load_balancers": [examples.ingress(cloud, "cp")]})
    delete_load_balancer(cloud, examples.INGRESS, release_address=True)
    assert flows.provision(cloud, file) == []

    flows.provision(cloud, file | {"slipway_prune": True})
    assert (cloud.resources()["certificate"], examples.dns_addresses(cloud)) == ([], {})
    assert flows.plan(cloud, file | {"slipway_prune": True})["plan"] == []


@pytest.mark.soak_on("openstack")
def test_prune_keeps_a_record_that_was_made_by_hand(cloud):
    cloud.provide_dns_zone()
    file = cloud.cluster_file(workers=0, api={"load_balancer": False})
    flows.provision(cloud, file)
    cluster, entry = file["slipway_cluster"], examples.ingress(cloud, "cp")
    cloud.module(
        "load_balancer", cluster=cluster, name=entry["name"], listeners=[{"port": 80}], targets={"groups": ["cp"]}
    )
    cloud.module(
        "dns_record", cluster=cluster, load_balancer=entry["name"], name=entry["dns_name"], zone=entry["dns_zone"]
    )
    delete_load_balancer(cloud, examples.INGRESS, release_address=True)

    planned = flows.plan(cloud, file | {"slipway_prune": True})
    assert planned["plan"] == []
    assert any(entry["dns_name"] in warning for warning in planned["warnings"])
