"""When its cluster's name changes, OpenStack's CCM renames and retags a load balancer, but changes no description."""

import pytest

from tests.support import flows
from tests.support.leftovers import plant_balancer, plant_security_groups, site_of


@pytest.mark.soak
def test_what_a_renamed_load_balancer_had_under_the_former_name_goes_with_it(openstack):
    flows.provision(openstack, openstack.cluster_file(workers=0, api={"load_balancer": False, "public": False}))
    nodes, site = openstack.servers(), site_of(openstack, "shop")

    def plant(former, service, **fields):
        name = f"kube_service_shop_default_{service}"
        return plant_balancer(openstack, former, service, site, name=name, tags=[name], listeners=[], **fields)

    plant("kubernetes", "web")
    # This address was allocated for another Service, and a person has given it to this one.
    text = "Floating IP for Kubernetes external service default/earlier from cluster staging"
    reused = plant("staging", "mail", address_description=text)
    plant_security_groups(openstack, "staging", ["mail"], nodes)
    others = plant_security_groups(openstack, "staging", ["earlier"])

    flows.teardown(openstack)

    left = {kind: list(items) for kind, items in openstack.snapshot().items()}
    assert left == {"floating_ip": [reused.address_id], "security_group": others}
