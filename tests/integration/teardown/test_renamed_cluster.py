"""When its cluster's name changes, OpenStack's CCM renames and retags a load balancer, but changes no description."""

import pytest

from tests.support import flows
from tests.support.leftovers import plant_balancer, site_of


@pytest.mark.soak
def test_the_floating_ip_of_a_renamed_load_balancer_is_released(openstack):
    openstack.module("network", cluster="shop")

    def plant(service, **fields):
        name = f"kube_service_shop_default_{service}"
        return plant_balancer(
            openstack, "kubernetes", service, site_of(openstack, "shop"), name=name, tags=[name], **fields
        )

    plant("web")
    text = "Floating IP for Kubernetes external service default/earlier from cluster kubernetes"
    reused = plant("mail", address_description=text)

    flows.teardown(openstack)

    assert (openstack.balancers(), [ip["id"] for ip in openstack.floating_ips()]) == ([], [reused.address_id])
