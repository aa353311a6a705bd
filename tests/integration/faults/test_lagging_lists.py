"""A cloud whose lists show a write late, or never."""

import re
import threading

import pytest

from tests.integration.faults.life_cycle import Life
from tests.sandbox import faults
from tests.support import flows
from tests.support.roles import module_calls

ONE_RESOURCE = re.compile(r"/([0-9a-f-]{32,36}|[0-9.]{5,})$")  # the path ends with an id or an address


def lagging_lists(reads):
    """After any write, answer the next `reads` requests for each list with the reply from before that write."""
    lock, latest, left = threading.Lock(), {}, {}

    def fault(request, proceed):
        key = (request.service, request.target)
        if request.is_write:
            with lock:
                left.update(dict.fromkeys(latest, reads))
        if request.method != "GET" or ONE_RESOURCE.search(request.path):
            return proceed()
        with lock:
            if left.get(key):
                left[key] -= 1
                return latest[key]
        reply = proceed()
        if reply.status == 200:
            with lock:
                latest[key] = reply
        return reply

    return fault


@pytest.mark.soak_on("openstack")
def test_each_task_of_a_playbook_sees_what_the_tasks_before_it_made(cloud):
    life = Life(cloud, timeout=120)
    rule = cloud.proxy.add(lagging_lists(reads=2))
    flows.provision(cloud, life.file())
    cloud.proxy.remove(rule)
    assert cloud.balancer("shop-api")["backends"] == [cloud.server("shop-cp-1")["private_ip"]]
    assert life.provision() == []

    cloud.proxy.add(lagging_lists(reads=2))
    life.teardown()
    life.assert_empty()


@pytest.mark.soak_on("openstack")
def test_a_users_tasks_see_each_other_and_are_not_repeated(cloud):
    rule = cloud.proxy.add(lagging_lists(reads=2))
    web = {"name": "web", "listeners": [{"port": 80}], "targets": {"role": "worker"}}
    tasks = [
        ("network", {}),
        ("firewall", {"groups": [{"name": "workers"}]}),
        ("instance_group", {"groups": [cloud.group(count=2)]}),
        ("load_balancer", web),
        ("floating_ip", {"name": "ingress", "server": "shop-workers-1"}),
        ("floating_ip", {"name": "ingress", "server": "shop-workers-2", "move": True}),
        ("floating_ip", {"name": "ingress", "server": "shop-workers-1", "move": True}),
        ("floating_ip", {"name": "ingress", "state": "absent"}),
    ]
    for module, options in tasks:
        first, second = (cloud.module(module, cluster="shop", timeout=120, **options) for _run in range(2))
        assert (module, first["changed"], second["plan"]) == (module, True, [])
        assert not [text for text in first["warnings"] if "list" in text or "no firewall" in text]
    assert rule.fired
    assert cloud.balancer("web")["backends"] == sorted(server["private_ip"] for server in cloud.servers())


@pytest.mark.soak_on("openstack", "digitalocean")
def test_a_roll_replaces_each_member_once(cloud):
    flows.provision(cloud, cloud.cluster_file(workers=2))
    file = cloud.cluster_file(workers=2, roll_without_drain=True, timeout=120)
    file["slipway_groups"][1]["size"] = cloud.other_size
    rule = cloud.proxy.add(lagging_lists(reads=2))
    calls = list(module_calls("roll", file, flows.plan(cloud, file, "roll")))
    done = [entry for call in calls for entry in cloud.module(call.module, **call.options)["plan"]]
    cloud.proxy.remove(rule)
    actions = sorted(entry["action"] for entry in done if entry["kind"] == "server" and entry["action"] != "update")
    assert (actions, len(cloud.servers())) == (["create", "create", "delete", "delete"], 3)
    assert flows.plan(cloud, file, "roll")["plan"] == []


def test_a_write_that_is_never_listed_succeeds_with_a_warning(scaleway):
    scaleway.env["SLIPWAY_PACE"] = "0.01"
    scaleway.proxy.add(faults.stale_list(repeats=10**6), path=r"/ips\?")
    result = scaleway.module("floating_ip", name="ingress")
    assert (result["changed"], len(scaleway.floating_ips())) == (True, 1)
    assert "still without the creation of floating IP ingress" in result["warnings"][0]


def test_a_change_that_fails_after_its_first_write_reports_changed(scaleway):
    scaleway.env["SLIPWAY_PACE"] = "0.01"
    scaleway.proxy.add(faults.stale_list(repeats=10**6), path=r"/lbs\?")
    network = scaleway.create_foreign_network()
    result = scaleway.module_fails("load_balancer", name="web", public=False, network=network, listeners=[{"port": 80}])
    assert (result["changed"], len(scaleway.balancers())) == (True, 1)
    assert "has accepted it, but does not list it" in result["msg"]


def test_a_playbook_creates_no_server_while_its_firewalls_are_not_listed(digitalocean):
    digitalocean.env["SLIPWAY_PACE"] = "0.01"
    digitalocean.proxy.add(faults.stale_list(repeats=10**6), path=r"/firewalls\?")
    with pytest.raises(AssertionError, match=r"still without \d of the firewalls that an earlier task"):
        flows.provision(digitalocean, digitalocean.cluster_file())
    assert digitalocean.servers() == []
