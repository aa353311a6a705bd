"""A tenant with an application credential, one router, and no role for load balancers."""

from tests.support import flows
from tests.support.profiles import restricted


def test_each_refusal_names_the_key_that_leads_to_the_recommended_file(openstack):
    cloud = openstack
    restricted.apply(cloud)

    def refusal(**keys):
        return flows.refused(cloud, "cluster_plan", cluster_file=cloud.cluster_file(**keys))

    assert "set slipway_api.load_balancer: false" in refusal()
    assert "slipway_network.router" in refusal(api={"load_balancer": False})

    planned = flows.plan(cloud, restricted.cluster_file(cloud))
    kinds = {change["kind"] for change in planned["plan"]}
    assert ("server" in kinds, "router" in kinds) == (True, False)
    assert "load-balancer_member" in " ".join(planned["warnings"])
