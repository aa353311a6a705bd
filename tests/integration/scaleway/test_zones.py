"""Every zone of a region is used and searched."""

from tests.sandbox import faults
from tests.support.flows import provision, refused, teardown


def test_a_cluster_can_span_milan(scaleway):
    scaleway.region, scaleway.zones = "it-mil", ("it-mil-1", "it-mil-2", "it-mil-3")
    group = scaleway.group("cp", "control_plane", count=3, zones=list(scaleway.zones))
    provision(scaleway, scaleway.cluster_file(groups=[group]))
    assert sorted(server["zone"] for server in scaleway.servers()) == list(scaleway.zones)
    teardown(scaleway)
    assert scaleway.snapshot() == {}


def test_an_outage_in_a_zone_that_has_load_balancers_is_not_an_empty_list(scaleway):
    scaleway.proxy.add(faults.reply(501, {"message": "unknown service"}), path="^/lb/v1/zones/nl-ams-3/")
    assert "501" in refused(scaleway, "cluster_teardown", cluster="shop", confirm="shop", region="nl-ams")
