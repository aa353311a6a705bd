"""The reasons in a plan use names and plain words."""

from dataclasses import replace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import FloatingIP, LoadBalancer, Server
from ansible_collections.slipway.cloud.plugins.module_utils.provision.plan import plan_provision
from ansible_collections.slipway.cloud.plugins.module_utils.resources.floating_ip import release_reason
from ansible_collections.slipway.cloud.plugins.module_utils.resources.load_balancer.net_changes import net_reasons
from ansible_collections.slipway.cloud.plugins.module_utils.roll.plan import plan_roll
from tests.unit.in_memory_cloud import CLOUDS, InMemoryCloud, cluster_file
from tests.unit.provision.test_plan import built, group

OFFICE, HOME = "203.0.113.0/24", "198.51.100.7/32"
WORKERS = {"name": "web", "size": "small", "image": "ubuntu"}


def reasons(plan, kind):
    return [change.reason for change in plan.changes if change.resource.kind == kind]


@pytest.mark.parametrize("provider", CLOUDS)
@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [(1, 3, "port 6443: add shop-cp-2, shop-cp-3"), (3, 2, "port 6443: remove shop-cp-3")],
)
def test_backends_are_named(provider, before, after, reason):
    cloud = built(InMemoryCloud(provider), cluster_file(groups=[group(count=before)]))
    plan = cloud.ask(plan_provision, cluster_file(groups=[group(count=after)], shrink_control_plane=True))
    assert reasons(plan, LoadBalancer.kind) == [reason]


@pytest.mark.parametrize("provider", CLOUDS)
def test_no_reason_shows_a_placeholder(provider):
    groups = [group(count=3, public_ip=True), WORKERS]
    plan = InMemoryCloud(provider).ask(plan_provision, cluster_file(groups=groups, api={"allowed_cidrs": [OFFICE]}))
    assert plan.errors == []
    assert any("the new address of shop-cp-1" in change.reason for change in plan.changes)
    assert [change.reason for change in plan.changes if " of new " in change.reason] == []


def balancer_text(cloud, planner, file):
    plan = cloud.ask(planner, file)
    assert plan.errors == []
    [text] = cloud.ask(lambda state, file: net_reasons(state, plan.changes, file), file).values()
    return text


@pytest.mark.parametrize("provider", CLOUDS)
@pytest.mark.parametrize(
    ("api", "clients"), [({"allowed_cidrs": [OFFICE]}, f"{OFFICE} and the cluster's own servers"), ({}, "everyone")]
)
def test_a_new_load_balancer_says_who_may_reach_the_api(provider, api, clients):
    file = cluster_file(groups=[group(count=1), WORKERS], api=api)
    text = balancer_text(InMemoryCloud(provider), plan_provision, file)
    assert text == f"allows tcp 6443 from {clients}; forwards to shop-cp-1"


def test_a_large_roll_has_one_short_text_for_the_load_balancer_and_one_warning():
    def file(**more):
        groups = [group(), {**WORKERS, "count": 13, **more}]
        return cluster_file(groups=groups, api={"allowed_cidrs": [OFFICE]}, roll_without_drain=True)

    cloud, changed = built(InMemoryCloud("digitalocean"), file()), file(user_data="#cloud-config\n")
    text = balancer_text(cloud, plan_roll, changed)
    assert text.endswith(" and 10 more, no longer allow shop-web-1, shop-web-2, shop-web-3 and 10 more")
    assert len(text) < 160
    assert sum("not drained" in warning for warning in cloud.ask(plan_roll, changed).warnings) == 1


def test_a_new_firewall_sums_up_its_rules():
    web = {**WORKERS, "rules": [{"ports": [443, 80], "cidrs": ["0.0.0.0/0"]}]}
    file = cluster_file(groups=[group(), web], ssh={"allowed_cidrs": [OFFICE]})
    assert reasons(InMemoryCloud("digitalocean").ask(plan_provision, file), "firewall") == [
        f"for all servers: allows SSH from {OFFICE}; traffic inside the cluster",
        "for group cp: allows the API (tcp 6443) from the cluster's network",
        "for group web: allows tcp 80, tcp 443 from everyone",
    ]


def test_a_changed_firewall_lists_what_it_adds_and_removes():
    cloud = built(InMemoryCloud("digitalocean"), cluster_file(ssh={"allowed_cidrs": [OFFICE]}))
    plan = cloud.ask(plan_provision, cluster_file(ssh={"allowed_cidrs": [HOME]}))
    assert reasons(plan, "firewall") == [f"allow SSH from {HOME}; no longer allow SSH from {OFFICE}"]


@pytest.mark.parametrize(("count", "words"), [(1, "Its server is kept. To delete it,"), (2, "Its 2 servers are kept")])
def test_plurals(count, words):
    cloud = built(InMemoryCloud("digitalocean"), cluster_file(groups=[group(), {**WORKERS, "count": count}]))
    assert words in " ".join(cloud.ask(plan_provision, cluster_file(groups=[group()])).warnings)


def test_a_floating_ip_that_was_moved_is_kept_with_the_name_of_its_server():
    neighbour = Server(name="mail", id="100025")
    cloud = built(InMemoryCloud("scaleway", neighbour), cluster_file(groups=[group(), WORKERS]))
    cloud.resources = [
        replace(ip, target_id=neighbour.id) if isinstance(ip, FloatingIP) and ip.mark.group == "web" else ip
        for ip in cloud.resources
    ]
    plan = cloud.ask(plan_provision, cluster_file(groups=[group(), {**WORKERS, "count": 0}]))
    assert [kept.reason for kept in plan.kept] == ["it is now attached to server mail"]


def test_released_floating_ips_share_one_reason_unless_their_name_hides_the_address():
    first, second = (FloatingIP(name=address, address=address) for address in ("192.0.2.1", "192.0.2.2"))
    assert release_reason(first) == release_reason(second)
    assert "192.0.2.1" in release_reason(replace(first, name="mail"))


@pytest.mark.parametrize("provider", CLOUDS)
def test_listeners_with_the_same_change_share_a_phrase(provider):
    listeners = [{"port": port, "target_port": 30080} for port in (80, 443)]
    entry = {"name": "shop-ingress", "targets": {"groups": ["web"]}, "listeners": listeners}
    one, two = (cluster_file(groups=[group(count=1), {**WORKERS, "count": n}], load_balancers=[entry]) for n in (1, 2))
    cloud = built(InMemoryCloud(provider), one)
    assert balancer_text(cloud, plan_provision, two) == "ports 80, 443: add shop-web-2"


def test_a_listener_that_redirects_is_not_said_to_forward():
    listeners = [{"port": 80, "target_port": 30080, "redirect_to_https": True}, {"port": 443, "target_port": 30443}]
    entry = {"name": "shop-ingress", "targets": {"groups": ["web"]}, "listeners": listeners}
    groups = [group(count=1), {**WORKERS, "count": 1}]
    cloud = built(InMemoryCloud("scaleway"), cluster_file(groups=groups))
    assert balancer_text(cloud, plan_provision, cluster_file(groups=groups, load_balancers=[entry])) == (
        "allows http 80 from everyone; redirects to HTTPS; allows tcp 443 from everyone; forwards to shop-web-1"
    )
