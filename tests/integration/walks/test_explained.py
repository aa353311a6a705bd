"""Differences between a run and its plan, or between a cluster and a new one, that are not faults."""

import pytest

from tests.integration.walks.by_hand import delete_load_balancer
from tests.integration.walks.comparing import admitted
from tests.support import flows
from tests.support.cloud import ADMIN_RANGE, only


@pytest.mark.parametrize("public", [False, pytest.param(True, marks=pytest.mark.soak)])
def test_a_planned_dns_update_is_left_out_only_if_the_load_balancer_gets_its_address_again(digitalocean, public):
    cloud = digitalocean
    cloud.provide_dns_zone()
    api = {"public": public, "dns_name": f"api.{cloud.dns_zone}", "dns_zone": cloud.dns_zone}
    file = cloud.cluster_file(workers=0, api=api)
    flows.provision(cloud, file)
    former = cloud.balancer("shop-api")["address"]
    delete_load_balancer(cloud, "shop-api")

    planned = only(flows.plan(cloud, file)["plan"], kind="dns_record")
    done = flows.provision(cloud, file, as_planned=False)

    address = cloud.balancer("shop-api")["address"]
    assert planned["reason"].endswith(f"unless the cloud assigns {former} again")
    assert (address != former) == public
    assert [entry["action"] for entry in done if entry["kind"] == "dns_record"] == (["update"] if public else [])
    assert only(cloud.resources()["dns_record"], type="A")["data"] == address


def test_a_rule_added_by_hand_keeps_its_own_entry_only_while_the_file_has_that_rule_too(digitalocean):
    """We write all sources of a port in one entry. DigitalOcean appends another entry for a rule added by hand."""
    cloud, office, stranger = digitalocean, "192.0.2.0/24", "203.0.113.0/24"
    cloud.module("network", cluster="shop", cidr="10.6.0.0/24")

    def run(*cidrs):
        return cloud.module("firewall", cluster="shop", ssh_allowed_cidrs=list(cidrs))["changed"]

    def firewall():
        return only(cloud.list("firewall"))

    def add_by_hand(cidr):
        rule = {"protocol": "tcp", "ports": "22", "sources": {"addresses": [cidr]}}
        cloud.api.post(f"/firewalls/{firewall()['id']}/rules", {"inbound_rules": [rule]})

    run(ADMIN_RANGE, office)
    new = firewall()
    run(ADMIN_RANGE)
    add_by_hand(office)

    assert not run(ADMIN_RANGE, office)
    assert firewall() != new
    assert admitted(firewall()) == admitted(new)

    add_by_hand(stranger)
    assert admitted(firewall()) != admitted(new)
    assert run(ADMIN_RANGE, office)
    assert firewall() == new
