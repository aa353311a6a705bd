"""DNS records in Designate, and what a cluster without any needs of it."""

import pytest

from tests.sandbox import faults
from tests.support.cloud import only
from tests.support.flows import converge, provision, refused, teardown
from tests.support.profiles import _catalog

FORBIDDEN = {"code": 403, "type": "forbidden", "request_id": "req-1"}


def record(cloud, label="www", **more):
    zone = cloud.provide_dns_zone()
    return {"cluster": "shop", "name": f"{label}.{zone}", "zone": zone, **more}


def values(cloud):
    return sorted((one["name"], one["data"]) for one in cloud.dns_records() if one["type"] != "NS")


def markers(cloud):
    return [group["tags"] for group in cloud.list("security_group") if group["name"].endswith("-services")]


def plant(cloud, label, **more):
    body = {"name": f"{label}.{cloud.dns_zone}.", "type": "A", "records": ["192.0.2.99"], **more}
    return cloud.http["designate"].post(f"/zones/{only(cloud.dns_zones())['id']}/recordsets", body)


def test_the_values_of_a_name_share_one_record_set(openstack):
    www = record(openstack)
    converge(openstack, "dns_record", **www, addresses=["192.0.2.1", "192.0.2.2"], ttl=60)
    made = only(openstack.record_sets(), type="A")
    assert (sorted(made["records"]), made["ttl"], made["status"]) == (["192.0.2.1", "192.0.2.2"], 60, "ACTIVE")
    assert made["description"] == "slipway:v1:shop:dns:scope:_52egion_4fne"
    assert markers(openstack) == [["dns"]]

    converge(openstack, "dns_record", **www, addresses=["192.0.2.2", "192.0.2.3", "192.0.2.4"])
    changed = only(openstack.record_sets(), type="A")
    assert (changed["id"], changed["ttl"]) == (made["id"], 60)
    assert sorted(changed["records"]) == ["192.0.2.2", "192.0.2.3", "192.0.2.4"]

    converge(openstack, "dns_record", **www, state="absent")
    assert openstack.snapshot() == {}


def test_a_cluster_without_records_or_certificates_asks_neither_service(openstack):
    file = openstack.cluster_file(workers=0, api={"load_balancer": False})
    with openstack.recording() as seen:
        provision(openstack, file)
        openstack.module("cluster_info")
        teardown(openstack)
    assert not {"designate", "barbican"} & {request.service for request in seen.requests}


def drop_from_catalog(cloud):
    _catalog.move(cloud, "dns", lambda url: url, new_type="something-else")


def forbid(cloud):
    cloud.proxy.add(faults.reply(403, FORBIDDEN), service="designate", path="/v2/.")


@pytest.mark.parametrize(
    ("break_it", "words"),
    [
        (drop_from_catalog, "This region has no Designate"),
        (forbid, "it needs the dns service"),
        pytest.param(lambda cloud: _catalog.kill(cloud, "dns"), "it needs the dns service", marks=pytest.mark.soak),
    ],
)
def test_a_record_is_refused_by_name_without_designate(openstack, break_it, words):
    break_it(openstack)
    file = openstack.cluster_file(workers=0, api={"dns_name": "api.example.org", "dns_zone": "example.org"})
    assert words in refused(openstack, "cluster_plan", cluster_file=file)


@pytest.mark.soak
def test_teardown_keeps_the_marker_until_it_can_read_the_records(openstack):
    openstack.module("dns_record", **record(openstack), addresses=["192.0.2.1"])
    forbid(openstack)
    assert "shop-services is left as it is" in str(openstack.module("cluster_teardown", cluster="shop", confirm="shop"))
    assert (values(openstack), markers(openstack)) == ([("www", "192.0.2.1")], [["dns"]])
    openstack.proxy.clear()
    assert "shop" in str(openstack.module("cluster_info")["clusters"])
    teardown(openstack)
    assert openstack.snapshot() == {}


@pytest.mark.soak
@pytest.mark.parametrize("writes", [1, 2])
def test_teardown_removes_what_an_interrupted_run_left(openstack, writes):
    www = record(openstack)
    openstack.proxy.add(faults.reply(501, {}), is_write=True, skip=writes)
    openstack.module_fails("dns_record", **www, addresses=["192.0.2.1"])
    openstack.proxy.clear()
    assert markers(openstack)
    teardown(openstack)
    assert openstack.snapshot() == {}


@pytest.mark.soak
def test_every_page_is_read_and_a_record_of_another_region_stays(openstack):
    www = record(openstack)
    plant(openstack, "first")
    plant(openstack, "www", description="slipway:v1:shop:dns:scope:elsewhere")

    def small_pages(request, proceed):
        request.query = request.query.replace("limit=100", "limit=1")
        return proceed()

    openstack.proxy.add(small_pages, service="designate")
    assert "not this cluster's" in refused(openstack, "dns_record", **www, addresses=["192.0.2.1"])
    converge(openstack, "dns_record", **record(openstack, "last"), addresses=["192.0.2.1"])
    teardown(openstack)
    assert values(openstack) == [("first", "192.0.2.99"), ("www", "192.0.2.99")]


@pytest.mark.soak
def test_in_a_shared_zone_each_project_has_only_its_own_records(make_cloud):
    owner, guest = make_cloud("openstack"), make_cloud("openstack")
    www = record(owner)
    owner.http["designate"].post(
        f"/zones/{only(owner.dns_zones())['id']}/shares", {"target_project_id": guest.project_id}
    )
    api = {**www, "name": f"api.{owner.dns_zone}"}
    converge(owner, "dns_record", **www, addresses=["192.0.2.1"])
    converge(guest, "dns_record", **api, addresses=["192.0.2.2"])
    assert "not this cluster's" in refused(guest, "dns_record", **www, addresses=["192.0.2.3"])
    assert "not this cluster's" in refused(owner, "dns_record", **api, addresses=["192.0.2.3"])
    teardown(guest)
    assert values(owner) == [("www", "192.0.2.1")]


@pytest.mark.soak
def test_a_record_that_the_name_servers_do_not_show_is_reported(openstack):
    www = record(openstack, addresses=["192.0.2.1"])

    def fail(document):
        for item in document["recordsets"]:
            item["status"] = "ERROR"

    openstack.proxy.add(faults.rewrite(fail), service="designate", method="GET", path=r"/recordsets\?")
    assert "its name servers do not show it" in openstack.module_fails("dns_record", **www)["msg"]
    again = openstack.module("dns_record", **www)
    assert not again["changed"]
    assert "has the status ERROR" in str(again)
    teardown(openstack)
    assert openstack.snapshot() == {}


@pytest.mark.soak
def test_an_unknown_zone_is_refused_with_a_similar_name(openstack):
    zone = openstack.provide_dns_zone()
    message = refused(
        openstack, "dns_record", cluster="shop", name=f"a.x{zone}", zone=f"x{zone}", addresses=["192.0.2.1"]
    )
    assert "this project has no such zone" in message
    assert f": {zone}" in message


@pytest.mark.soak
def test_teardown_fails_while_an_outage_hides_the_records(openstack):
    openstack.module("dns_record", **record(openstack), addresses=["192.0.2.1"])
    outage = openstack.proxy.add(faults.server_error(503), service="designate")
    message = openstack.module_fails("cluster_teardown", cluster="shop", confirm="shop")["msg"]
    assert "it may still have DNS records" in message
    openstack.proxy.remove(outage)
    teardown(openstack)
    assert openstack.snapshot() == {}


@pytest.mark.soak
@pytest.mark.parametrize("path", ["/security-groups$", "/recordsets$"])
def test_two_runs_at_once_make_one_record_set_and_teardown_leaves_nothing(openstack, path):
    www = record(openstack, addresses=["192.0.2.1"])
    other_run = faults.call(before=lambda _request: openstack.module("dns_record", **www))
    openstack.proxy.add(other_run, method="POST", path=path, times=1)
    if path == "/recordsets$":
        assert "already has a record set" in openstack.module_fails("dns_record", **www)["msg"]
    else:
        openstack.module("dns_record", **www)
    assert values(openstack) == [("www", "192.0.2.1")]
    teardown(openstack)
    assert openstack.snapshot() == {}
