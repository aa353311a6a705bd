"""A certificate and a DNS record can outlive their load balancer."""

import pytest

from tests.integration.production import examples
from tests.integration.walks.by_hand import delete_load_balancer
from tests.support import flows


@pytest.mark.soak_on("openstack", "scaleway")
def test_prune_deletes_the_certificate_and_the_record_of_a_load_balancer_that_is_gone(cloud):
    cloud.provide_dns_zone()
    file = cloud.cluster_file(workers=0, api={"load_balancer": False})
    flows.provision(cloud, file | {"slipway_load_balancers": [examples.ingress(cloud, "cp")]})
    delete_load_balancer(cloud, examples.INGRESS, release_address=True)
    assert flows.provision(cloud, file) == []

    flows.provision(cloud, file | {"slipway_prune": True})
    assert (cloud.resources()["certificate"], examples.dns_addresses(cloud)) == ([], {})
    assert flows.plan(cloud, file | {"slipway_prune": True})["plan"] == []
