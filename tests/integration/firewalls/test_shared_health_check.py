"""All listeners of a DigitalOcean load balancer share one health check. If it fails, none of them has a backend."""

import pytest

from tests.integration.firewalls.reachability import Reachability
from tests.support import tls
from tests.support.cloud import only
from tests.support.flows import provision


@pytest.mark.parametrize("redirects_from_the_start", [True, False])
def test_the_health_check_reaches_the_servers_beside_a_redirect(digitalocean, redirects_from_the_start):
    cloud, secure = digitalocean, tls.issue().listener(target_port=8443)

    def provision_with(**plain):
        listeners = [{"port": 80, "protocol": "http", **plain}, secure]
        entry = {"name": "ingress", "targets": {"groups": ["cp"]}, "listeners": listeners}
        provision(cloud, cloud.cluster_file(workers=0, api={"load_balancer": False}, load_balancers=[entry]))

    if redirects_from_the_start:
        provision_with(redirect_to_https=True)  # nothing listens on port 80 of the servers
    else:
        provision_with(target_port=8080)
        provision_with(target_port=8080, redirect_to_https=True)
    port = only(cloud.api.get("/load_balancers")["load_balancers"])["health_check"]["port"]
    assert port == (8443 if redirects_from_the_start else 8080)
    assert Reachability(cloud).allows("ingress", "shop-cp-1", port)
