"""A plan, and the end of a run, as text."""

from dataclasses import replace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine import diff
from ansible_collections.slipway.cloud.plugins.module_utils.engine.placeholders import with_suffix
from ansible_collections.slipway.cloud.plugins.module_utils.engine.plan import Change, Plan
from ansible_collections.slipway.cloud.plugins.module_utils.kubernetes.model import Node
from ansible_collections.slipway.cloud.plugins.module_utils.model.marks import Mark
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import (
    Firewall,
    FloatingIP,
    LoadBalancer,
    MarkerTag,
    Server,
    Status,
    Volume,
)
from ansible_collections.slipway.cloud.plugins.module_utils.options.saved_plan import DangerousChange
from ansible_collections.slipway.cloud.plugins.module_utils.resources.cluster_protection import PROTECTION_ADDED
from ansible_collections.slipway.cloud.plugins.module_utils.results.plan_text import plan_lines
from ansible_collections.slipway.cloud.plugins.module_utils.results.summary_text import (
    cluster_summary,
    teardown_summary,
)
from ansible_collections.slipway.cloud.plugins.module_utils.teardown.decision_tags import KEEP, decision_tag

PLACE = "Cluster shop on a cloud"
MARK = Mark("shop", "member", "workers", 1)
SERVER = Server(name="shop-workers-1", id="1", mark=MARK)
BALANCER = LoadBalancer(name="shop-api", id="2")


def text(plan, **more):
    return "\n".join(plan_lines(PLACE, plan.changes, plan.kept, **more))


def test_a_new_cluster_has_one_line_for_each_resource_in_natural_order():
    plan = Plan()
    balancer = plan.create(LoadBalancer(name="shop-api"), "listens on tcp 6443").resource
    for number in (10, 2):
        plan.create(Server(name=f"shop-workers-{number}"), "worker, small")
    server = plan.create(Server(name="shop-cp-1"), "control_plane, big", unknown=["private_ip"]).resource
    plan.update(balancer, replace(balancer, size="big"), f"backends +{server.private_ip}")
    ip = plan.create(FloatingIP(name="shop-api"), "public", unknown=["address"]).resource
    plan.create(Firewall(name="shop"), f"tcp 1 from {with_suffix(ip.address, '/32')}")
    assert text(plan) == (
        """Cluster shop on a cloud

Create 6 resources:
+ firewall       shop             tcp 1 from floating IP shop-api
+ load balancer  shop-api         listens on tcp 6443; backends +shop-cp-1
+ floating IP    shop-api         public
+ server         shop-cp-1        control_plane, big
+ server         shop-workers-2   worker, small (the same for the next one)
+ server         shop-workers-10

Plan: 6 to create, 0 to update, 0 to delete."""
    )


def test_dangers_stand_out_and_what_is_kept_comes_before_the_totals():
    plan, node = Plan(), Node(name=SERVER.name, id="3")
    plan.update(BALANCER, replace(BALANCER, public=True), "it becomes public")
    plan.update(node, replace(node, drained=True), "evict its pods")
    plan.update(SERVER, replace(SERVER, status=Status.STOPPED), "shut it down")
    plan.delete(node, "its server is deleted")
    plan.delete(SERVER, "the group shrinks")
    plan.delete(MarkerTag(name="slipway:v1:shop"), "no server has this tag")
    plan.keep(Volume(name="data", id="4", size_gb=1), "it holds data")
    dangerous = [
        DangerousChange("delete", "server", SERVER.name, "1"),
        DangerousChange("open", "load_balancer", "shop-api"),
    ]
    assert text(plan, dangerous=dangerous, notices=["This will open the API."], batches=["Batch 1 of 1"]) == (
        """Cluster shop on a cloud

Batch 1 of 1

Update 1 load balancer:
~ load balancer  shop-api        [DANGEROUS]  it becomes public

Delete 2 resources:
- server         shop-workers-1  [DANGEROUS]  the group shrinks
- Node           shop-workers-1  its server is deleted; before that: evict its pods

Keep 1 volume:
= volume         data            it holds data

! This will delete 1 server. A deletion cannot be undone.
! This will open the API.

Plan: 0 to create, 1 to update, 2 to delete, 1 to keep."""
    )


def test_nothing_to_do_is_one_line():
    assert text(Plan()) == "Cluster shop on a cloud: nothing to change."
    assert text(Plan(), notices=["It does not exist."]) == f"{PLACE}: nothing to change. It does not exist."
    assert teardown_summary(PLACE, "shop", [], [], is_missing=True) == [
        f"{PLACE}: it does not exist, so there is nothing to delete."
    ]


def test_a_plan_that_only_writes_our_tags_does_not_claim_that_there_is_nothing_to_do():
    plan = Plan()
    plan.delete(MarkerTag(name="slipway:v1:shop"), "no server has this tag")
    assert text(plan).startswith("Cluster shop on a cloud: no resource changes, but the run updates the tags")


def test_many_updates_of_one_resource_are_all_shown():
    plan = Plan()
    for number in range(4):
        plan.update(BALANCER, replace(BALANCER, size=str(number)), f"size {number}")
    assert text(plan).splitlines()[3:7] == [
        "~ load balancer  shop-api  size 0",
        *(f"                           size {number}" for number in (1, 2, 3)),
    ]


def test_resources_of_one_name_are_told_apart():
    plan = Plan()
    for key in "ab":
        plan.delete(replace(SERVER, id=key), "it is a copy")
        plan.create(Firewall(name="shop", zone=key), f"in {key}")
    assert [" ".join(line.split()) for line in text(plan).splitlines() if line[:2] in ("+ ", "- ")] == [
        "+ firewall shop in a",
        "+ firewall shop in b",
        "- server shop-workers-1 (a) it is a copy (the same for the next one)",
        "- server shop-workers-1 (b)",
    ]


def test_a_name_from_the_cloud_cannot_forge_a_line_or_move_the_cursor():
    plan = Plan()
    plan.keep(Server(name="db\n+ server x\x1b[2J", id="1"), "it is used by\r\u2028- server y")
    lines = text(plan).splitlines()
    assert [line for line in lines if line[:2] in ("+ ", "- ", "= ")] == [
        "= server  db?+ server x?[2J  it is used by??- server y"
    ]


@pytest.mark.parametrize(
    ("after", "is_internal"),
    [
        (replace(SERVER, mark=MARK.with_attributes(joining="yes")), True),
        (replace(SERVER, mark=MARK.with_attributes(user="root")), False),
        (replace(SERVER, tags=frozenset({decision_tag("shop", KEEP)})), True),
        (replace(SERVER, tags=frozenset({"team"})), False),
        (replace(SERVER, mark=MARK.with_attributes(detached="yes")), False),
        (replace(SERVER, mark=MARK.with_attributes(joining="yes"), status=Status.STOPPED), False),
        (replace(SERVER, mark=None), False),
        (replace(SERVER, description="only a hidden field differs"), False),
        (None, False),
    ],
)
def test_only_our_own_marks_and_tags_are_internal(after, is_internal):
    assert diff.is_internal(Change(SERVER, after, "")) == is_internal


def entry(action, kind, name, reason="it is the cluster's", **more):
    return {"action": action, "kind": kind, "name": name, "id": name, "reason": reason, **more}


API = {"address": "192.0.2.1", "private_address": "10.0.0.1", "port": 6443, "dns_name": None}
MEMBER = {"name": "shop-cp-1", "private_ip": "10.0.0.2", "public_ip": None, "zone": "z1", "up_to_date": False}
GROUPS = [{"name": "cp", "role": "control_plane", "target_size": 1, "members": [MEMBER]}]


def test_a_provision_ends_with_the_servers_the_api_and_the_totals():
    done = [
        entry("create", "server", "shop-cp-1"),
        entry("update", "server", "shop-cp-1"),
        entry("delete", "note", "t"),
    ]
    assert cluster_summary(PLACE, done, API, GROUPS) == [
        PLACE,
        "",
        "Group cp (control plane) has 1 server:",
        "  shop-cp-1  private 10.0.0.2  zone z1  out of date",
        "",
        "API address: https://192.0.2.1:6443 (private IP address 10.0.0.1)",
        "",
        "Done: 1 created, 0 updated, 0 deleted.",
        "The cluster does not match the file yet: 1 server is out of date.",
    ]


def test_a_provision_that_changed_nothing_ends_with_one_line():
    assert cluster_summary(PLACE, [], API, [{**GROUPS[0], "members": [{**MEMBER, "up_to_date": True}]}]) == [
        f"{PLACE}: nothing to change. It has 1 server, and its API address is https://192.0.2.1:6443"
    ]


def test_a_run_that_changes_nothing_says_how_the_cluster_differs_from_the_file():
    assert text(Plan(), mismatch="it differs") == f"{PLACE}: this run changes nothing, but it differs."
    [line] = cluster_summary(PLACE, [], API, [{**GROUPS[0], "target_size": 3}], [{**GROUPS[0], "name": "old"}])
    assert line.startswith(
        f"{PLACE}: this run changed nothing, but 1 server is out of date, and group cp has 1 server instead of 3, "
        "and group old has 1 server and is not in the file. The cluster has 2 servers,"
    )


def test_a_provision_says_that_it_has_protected_the_cluster():
    done = [entry("create", "firewall", "shop-protected", PROTECTION_ADDED)]
    assert "The cluster is now protected." in cluster_summary(PLACE, done, API, GROUPS)


def test_a_teardown_ends_with_what_was_deleted_and_kept():
    done = [
        entry("update", "floating_ip", "192.0.2.9", "tag it to be kept", internal=True),
        entry("delete", "server", "shop-cp-1"),
        entry("delete", "network", "shop"),
        entry("delete", "note", "slipway:v1:shop"),
    ]
    assert teardown_summary(PLACE, "shop", done, [], planned=done)[1:] == [
        "",
        "Done: 0 created, 0 updated, 2 deleted.",
        "Cluster shop no longer exists.",
    ]
    assert teardown_summary(PLACE, "shop", done, [entry("", "volume", "data", "it holds data")], planned=done[:2]) == [
        PLACE,
        "",
        "The teardown also made changes that were not in its plan.",
        "",
        "Deleted 1 network:",
        "- network  shop  it is the cluster's",
        "",
        "Kept 1 volume:",
        "= volume   data  it holds data",
        "",
        "Done: 0 created, 0 updated, 2 deleted, 1 kept.",
        "The teardown of cluster shop has left 1 volume.",
    ]


def test_a_teardown_that_failed_does_not_say_that_it_is_done():
    assert teardown_summary(PLACE, "shop", [], [], has_failed=True)[-1].startswith("Not finished: ")


def test_the_items_in_a_reason_are_in_natural_order():
    after = replace(SERVER, tags=frozenset({"web-10", "web-2"}))
    assert diff.differences(SERVER, after) == ["tags +web-2, +web-10"]


def test_the_summary_has_the_address_of_the_nat_gateway():
    gateway = {"name": "shop", "address": "203.0.113.9"}
    assert cluster_summary(PLACE, [], API, GROUPS, gateway=gateway)[-1] == "NAT gateway shop: 203.0.113.9"
