"""A cloud with a vendor hook, without source NAT and without Octavia, which also ignores filters."""

from tests.sandbox import faults
from tests.support import flows
from tests.support.profiles import look_alike


def test_the_hook_is_loaded_and_the_plan_names_what_is_missing(openstack):
    look_alike.apply(openstack)
    headers = set()
    note = faults.call(before=lambda request: headers.add(request.headers.get(look_alike.HOOK_HEADER)))
    openstack.proxy.add(note, service="neutron", method="POST")

    assert "load_balancer: false" in flows.refused(openstack, "cluster_plan", cluster_file=openstack.cluster_file())
    openstack.module("network", cluster="shop")

    assert headers == {"loaded"}
    warnings = flows.plan(openstack, look_alike.cluster_file(openstack))["warnings"]
    assert any("enable_snat turned off" in text and "public_ip: true" in text for text in warnings)
