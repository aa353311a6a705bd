"""The plans for slipway_floating_ips and slipway_load_balancers, tested on the in-memory cloud."""

from dataclasses import replace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import (
    Certificate,
    FloatingIP,
    LoadBalancer,
    Quota,
    Server,
    Status,
)
from ansible_collections.slipway.cloud.plugins.module_utils.options.modules.load_balancer import LoadBalancerOptions
from ansible_collections.slipway.cloud.plugins.module_utils.options.sections import read_options
from ansible_collections.slipway.cloud.plugins.module_utils.provision.plan import plan_provision
from ansible_collections.slipway.cloud.plugins.module_utils.resources.floating_ip import given_name
from ansible_collections.slipway.cloud.plugins.module_utils.resources.load_balancer.plan import plan_load_balancer
from ansible_collections.slipway.cloud.plugins.module_utils.roll.plan import plan_roll
from tests.support import tls
from tests.unit.in_memory_cloud import CLOUDS, InMemoryCloud, cluster_file

MAIL = {"name": "mail", "group": "web"}
INGRESS = {"name": "ingress", "targets": {"groups": ["web"]}, "listeners": [{"port": 80}]}
HTTPS = {**INGRESS, "public": False, "listeners": [tls.issue().listener()]}


def file_with(count=2, web=None, **keys):
    common = {"size": "small", "image": "ubuntu"}
    groups = [{"name": "cp", "role": "control_plane"}, {"name": "web", "count": count, **(web or {})}]
    return cluster_file(groups=[{**common, **group} for group in groups], **keys)


def provision(cloud, **keys):
    plan = cloud.ask(plan_provision, file_with(**keys))
    cloud.apply(plan)
    assert cloud.ask(plan_provision, file_with(**keys)).changes == []
    return plan


def errors(cloud, planner=plan_provision, **keys):
    return " ".join(map(str, cloud.ask(planner, file_with(**keys)).errors))


def mail(cloud):
    return next((ip for ip in cloud.all(FloatingIP) if given_name(ip) == "mail"), None)


def holder(cloud):
    target = mail(cloud).target_id
    names = (one.name for one in cloud.all(Server) if target in (one.id, one.launch and one.launch.port_id))
    return next(names, None)


def change(cloud, resource, **fields):
    cloud.resources = [replace(one, **fields) if one is resource else one for one in cloud.resources]


def delete_balancer(cloud, name):
    """Delete only the load balancer, as a run does that is killed after that."""
    [balancer] = [one for one in cloud.all(LoadBalancer) if one.mark.name == name]
    cloud.resources.remove(balancer)
    for ip in cloud.all(FloatingIP):
        if ip.target_id in (balancer.id, balancer.port_id or balancer.id):
            change(cloud, ip, target_id="")


@pytest.mark.parametrize("provider", CLOUDS)
@pytest.mark.parametrize(
    ("stopped", "expected"), [([], "shop-web-1"), (["shop-web-1"], "shop-web-2"), (["shop-web-2"], "shop-web-1")]
)
def test_a_floating_ip_is_on_a_running_member(provider, stopped, expected):
    cloud = InMemoryCloud(provider)
    provision(cloud, floating_ips=[MAIL])
    for server in cloud.all(Server):
        change(cloud, server, status=Status.STOPPED if server.name in stopped else Status.ACTIVE)
    cloud.apply(cloud.ask(plan_provision, file_with(floating_ips=[MAIL])))
    assert holder(cloud) == expected


@pytest.mark.parametrize("provider", CLOUDS)
@pytest.mark.parametrize(
    ("names_address", "prune", "is_kept"), [(False, False, True), (False, True, False), (True, True, True)]
)
def test_prune_releases_a_floating_ip_unless_its_entry_named_the_address(provider, names_address, prune, is_kept):
    cloud = InMemoryCloud(provider)
    provision(cloud, floating_ips=[MAIL])
    if names_address:
        provision(cloud, floating_ips=[{**MAIL, "address": mail(cloud).address}])
    plan = provision(cloud, prune=prune)
    assert (mail(cloud) is not None, len(plan.kept)) == (is_kept, is_kept)


def test_a_floating_ip_stays_in_its_zone():
    cloud, zones = InMemoryCloud("scaleway"), {"zones": ["z1", "z2"]}
    provision(cloud, count=3, web=zones, floating_ips=[MAIL])
    [first] = [server for server in cloud.all(Server) if server.name == holder(cloud)]
    cloud.resources.remove(first)
    change(cloud, mail(cloud), target_id="")
    provision(cloud, count=3, web=zones, floating_ips=[MAIL])
    assert holder(cloud) == "shop-web-3"
    provision(cloud, count=2, web=zones, floating_ips=[MAIL])
    assert (holder(cloud), mail(cloud).zone) == ("shop-web-1", "z1")

    moved = {"count": 2, "web": {"zones": ["z2"]}, "floating_ips": [MAIL], "roll_without_drain": True}
    assert "the floating IP cannot leave z1" in errors(cloud, plan_roll, **moved)


@pytest.mark.parametrize("provider", ["digitalocean", "openstack"])
@pytest.mark.parametrize("by_hand", [False, True])
def test_prune_deletes_a_certificate_that_the_file_left(provider, by_hand):
    cloud = InMemoryCloud(provider)
    provision(cloud, load_balancers=None if by_hand else [HTTPS])
    cloud.apply(cloud.ask(plan_load_balancer, read_options(LoadBalancerOptions, {"cluster": "shop", **HTTPS})))
    delete_balancer(cloud, "ingress")
    provision(cloud)
    assert len(cloud.all(Certificate)) == 1
    provision(cloud, prune=True)
    assert len(cloud.all(Certificate)) == by_hand


@pytest.mark.parametrize("provider", ["scaleway", "openstack"])
def test_prune_keeps_an_address_that_another_entry_named(provider):
    cloud = InMemoryCloud(provider)
    provision(cloud, load_balancers=[INGRESS])
    [address] = [ip.address for ip in cloud.all(FloatingIP) if ip.mark.name == "ingress"]
    delete_balancer(cloud, "ingress")
    provision(cloud, load_balancers=[{**INGRESS, "name": "front", "address": address}])
    provision(cloud, prune=True)
    assert address in [ip.address for ip in cloud.all(FloatingIP)]


def test_a_pruned_entry_frees_its_quota_too_late_for_a_new_one():
    cloud = InMemoryCloud("openstack", Quota(name="load_balancer", id="load_balancer", limit=2, used=0))
    provision(cloud, load_balancers=[INGRESS])
    assert "Quota for load_balancer" in errors(cloud, load_balancers=[{**INGRESS, "name": "front"}], prune=True)


def test_a_roll_records_keep_address():
    cloud = InMemoryCloud("openstack")
    provision(cloud, load_balancers=[INGRESS])
    assert not errors(cloud, plan_roll, load_balancers=[{**INGRESS, "keep_address": True}], roll_without_drain=True)


def test_a_target_that_the_run_deletes_is_refused_with_that_cause():
    cloud, entries = InMemoryCloud("digitalocean"), [{**INGRESS, "targets": {"servers": ["shop-web-2"]}}]
    provision(cloud, load_balancers=entries)
    assert "this run deletes the server shop-web-2" in errors(cloud, count=1, load_balancers=entries)
    rolled = {"web": {"user_data": "#cloud-config\n{}\n"}, "roll_without_drain": True}
    entries = [{**INGRESS, "targets": {"servers": [server.id for server in cloud.all(Server)]}}]
    assert "this run deletes the server" in errors(cloud, plan_roll, load_balancers=entries, **rolled)
