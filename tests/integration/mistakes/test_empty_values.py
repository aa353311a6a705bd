"""An empty value is not consent."""

import copy
import json

import pytest

from tests.integration.mistakes.exposure import EVERYONE, api_clients, ssh_clients, valuables
from tests.integration.mistakes.files import with_workers
from tests.integration.production import examples
from tests.packaging.schema import every_key
from tests.support import flows
from tests.support.cloud import ADMIN_RANGE
from tests.support.commands import run_module
from tests.support.leftovers import plant_balancer
from tests.support.leftovers_flow import run_teardown, teardown_file

EMPTY = ("", None, [], [""], {})
RESTRICTED = {"allowed_cidrs": [ADMIN_RANGE]}


def refused_plan(cloud, file, goal="provision"):
    return flows.refused(cloud, "cluster_plan", cluster_file=file, goal=goal)


def test_an_unset_variable_deletes_no_worker_and_does_not_open_the_api(digitalocean):
    cloud = digitalocean
    flows.provision(cloud, cloud.cluster_file(workers=3, api=RESTRICTED))
    file = with_workers(cloud, count="{{ lookup('env', 'AN_UNSET_COUNT') }}")
    file["slipway_api"] = {"allowed_cidrs": "{{ lookup('env', 'AN_UNSET_RANGE') }}"}
    with cloud.recording() as seen:
        run = cloud.playbook("provision", file)
    assert (run.rc, seen.writes, len(cloud.servers())) == (2, [], 4)
    count, ranges = run.result["msg"].splitlines()[1:]
    assert count.startswith("- slipway_groups[workers].count: it is empty")
    assert "delete server shop-workers-3, delete server shop-workers-2" in count
    assert "write count: 1" in count
    assert ranges.startswith("- slipway_api.allowed_cidrs: it is empty")
    assert "write allowed_cidrs: [0.0.0.0/0]" in ranges


@pytest.mark.soak_on("openstack")
def test_the_remedies_work_and_the_plan_says_that_the_api_opens(cloud):
    flows.provision(cloud, cloud.cluster_file(workers=2, api=RESTRICTED))
    assert EVERYONE not in api_clients(cloud)
    assert "slipway_api: it is empty" in refused_plan(cloud, cloud.cluster_file(api={}))
    file = cloud.cluster_file(workers=1, api={"allowed_cidrs": [EVERYONE]})
    assert "! This will open the API to everyone on load balancer shop-api." in flows.plan(cloud, file)["lines"]
    flows.provision(cloud, file)
    assert (EVERYONE in api_clients(cloud), len(cloud.servers())) == (True, 2)
    assert flows.plan(cloud, file)["plan"] == []


def test_an_empty_key_that_leads_to_nothing_dangerous_works_as_if_left_out(digitalocean):
    cloud = digitalocean
    file = with_workers(cloud, count=None, tags=[], volumes="", rules=None, user_data="")
    file |= {"slipway_api": {"allowed_cidrs": [], "public": ""}, "slipway_network": None, "slipway_prune": ""}
    assert any("slipway_api.allowed_cidrs" in warning for warning in flows.plan(cloud, file)["warnings"])
    flows.provision(cloud, file)
    for count in (3, 2):  # a deletion that the file asks for, beside empty keys
        file["slipway_groups"][1]["count"] = count
        flows.provision(cloud, file)
    assert len(cloud.servers()) == 3
    del file["slipway_groups"][1]["count"]
    flows.provision(cloud, file)
    assert cloud.server_names() == ["shop-cp-1", "shop-workers-1"]


def test_an_empty_item_or_min_size_deletes_nothing(digitalocean):
    cloud = digitalocean
    file = with_workers(cloud, min_size=2)
    del file["slipway_groups"][1]["count"]
    flows.provision(cloud, file)
    file["slipway_groups"][1]["min_size"] = ""
    assert "slipway_groups[workers].min_size: it is empty" in refused_plan(cloud, file)
    file["slipway_groups"][1] = None
    assert "slipway_groups: one of its items is empty" in refused_plan(cloud, {**file, "slipway_prune": True})


@pytest.mark.parametrize("balancer", [True, False])
@pytest.mark.soak_on("openstack")
def test_an_empty_value_does_not_make_a_private_api_public(cloud, balancer):
    api = {"public": False, "load_balancer": balancer}
    flows.provision(cloud, cloud.cluster_file(workers=0, api=api))
    message = refused_plan(cloud, cloud.cluster_file(workers=0, api={**api, "public": ""}))
    assert "slipway_api.public: it is empty" in message or "public cannot change in place" in message


def test_an_empty_value_does_not_give_a_private_server_a_public_address(scaleway):
    cloud = scaleway
    network = cloud.api.post("/vpc/v2/regions/fr-par/private-networks", {"name": "lan", "project_id": cloud.project_id})
    file = {**with_workers(cloud, public_ip=False), "slipway_network": {"existing": network["id"]}}
    flows.provision(cloud, file)
    file["slipway_groups"][1]["public_ip"] = ""
    assert "give server shop-workers-1 a public address" in refused_plan(cloud, file)
    file["slipway_groups"][1]["image"] = cloud.other_image
    assert "public_ip: it is empty" in refused_plan(cloud, {**file, "slipway_roll_without_drain": True}, "roll")


def test_a_modules_null_and_empty_list_keep_their_meaning_but_blank_text_is_refused(digitalocean):
    cloud = digitalocean
    flows.provision(cloud, cloud.cluster_file(workers=2, api=RESTRICTED))
    scale = {"cluster": "shop", "reset_omitted": True}
    message = flows.refused(cloud, "instance_group", groups=[cloud.group(count="")], **scale)
    assert message.startswith("groups[workers].count: it is empty")
    cloud.module("instance_group", groups=[cloud.group(count=None)], **scale)
    assert len(cloud.servers()) == 2

    balancer = {"cluster": "shop", "name": "shop-api"}
    message = flows.refused(cloud, "load_balancer", listeners=[{"port": 6443, "allowed_cidrs": [""]}], **balancer)
    assert message.startswith("listeners[0].allowed_cidrs: it is empty")
    result = cloud.module("load_balancer", listeners=[{"port": 6443, "allowed_cidrs": []}], **balancer)
    assert "This will open the API to everyone on load balancer shop-api." in result["warnings"]
    assert api_clients(cloud) == {EVERYONE}


def test_the_firewall_module_does_not_open_the_api_for_an_empty_list(digitalocean):
    cloud, alone = digitalocean, {"load_balancer": False}
    flows.provision(cloud, cloud.cluster_file(workers=0, api=alone | RESTRICTED))
    options = {"cluster": "shop", "groups": [{"name": "cp", "role": "control_plane"}]}
    message = flows.refused(cloud, "firewall", api=alone | {"allowed_cidrs": []}, **options)
    assert message.startswith("api.allowed_cidrs: it is empty")
    assert "write allowed_cidrs: [0.0.0.0/0]" in message

    # A key that is removed from the file means it, also in a playbook that passes the plan's steps on by itself.
    cloud.module("firewall", **flows.plan(cloud, cloud.cluster_file(workers=0, api=alone))["steps"]["firewall"])
    rules = [rule for firewall in cloud.list("firewall") for rule in firewall["inbound_rules"]]
    assert [rule["ports"] for rule in rules if EVERYONE in rule["sources"].get("addresses", ())] == ["6443"]


def test_an_empty_project_does_not_remove_the_default_projects_cluster(scaleway):
    cloud = scaleway
    file = cloud.cluster_file(workers=0, credentials={"project_id": ""})
    warnings = " ".join(flows.plan(cloud, file)["warnings"])
    assert f"This run acts on scaleway, region fr-par, project {cloud.project_id}" in warnings
    flows.provision(cloud, file)
    file["slipway_credentials"] = {"project_id": "{{ lookup('env', 'PROJECT') }}"}
    with cloud.recording() as seen:
        run = cloud.playbook("teardown", {**file, "slipway_confirm": "shop"})
    assert (run.rc, seen.writes) == (2, [])
    assert run.result["msg"].startswith("slipway_credentials.project_id: it is empty, so the run falls back to")


def test_a_blank_kubeconfig_does_not_delete_a_load_balancer_that_its_service_might_want_kept(digitalocean):
    cloud = digitalocean
    flows.provision(cloud, cloud.cluster_file())
    assert flows.plan(cloud, teardown_file(cloud, kubeconfig=""), "teardown")["plan"]
    plant_balancer(cloud, "shop", exact=True)
    message = refused_plan(cloud, teardown_file(cloud, kubeconfig=""), "teardown")
    assert message.startswith("slipway_kubeconfig: it is empty")
    run_teardown(cloud, kubeconfig=None)
    assert cloud.balancers() == []


def test_an_empty_api_address_stops_the_teardown_that_would_release_it_but_an_empty_section_does_not(scaleway):
    cloud = scaleway
    flows.provision(cloud, cloud.cluster_file(workers=0))
    message = refused_plan(cloud, teardown_file(cloud, api={"address": ""}), "teardown")
    assert message.startswith("slipway_api.address: it is empty")
    run_teardown(cloud, api={}, network=None, ssh="", groups=[])
    assert cloud.snapshot() == {}


CHOOSE_THE_PLACE = {
    "openstack": ["cloud", "auth"],
    "digitalocean": ["api_token"],
    "scaleway": ["project_id", "secret_key", "profile"],
}


@pytest.mark.soak_on("openstack")
def test_every_empty_credential_of_the_chosen_cloud_stops_a_teardown_and_no_other(cloud):
    file = cloud.cluster_file(workers=0, api={"load_balancer": False}, confirm="shop")
    flows.provision(cloud, file)
    own = CHOOSE_THE_PLACE[cloud.provider]
    for name in own:
        message = refused_plan(cloud, {**file, "slipway_credentials": {name: None}}, "teardown")
        assert message.startswith(f"slipway_credentials.{name}: it is empty")
        message = flows.refused(cloud, "cluster_teardown", cluster="shop", confirm="shop", **{name: ""})
        assert message.startswith(f"{name}: it is empty")
    for key in ("slipway_credentials", "slipway_provider"):
        assert refused_plan(cloud, {**file, key: ""}, "teardown").startswith(f"{key}: it is empty")
    if cloud.provider == "scaleway":
        environment = {**cloud.env, "SCW_DEFAULT_REGION": cloud.region}
        options = {"cluster_file": {**file, "slipway_region": ""}, "goal": "teardown"}
        assert run_module("cluster_plan", options, environment)["msg"].startswith("slipway_region: it is empty")

    others = {name: "" for names in CHOOSE_THE_PLACE.values() for name in names if name not in own}
    assert flows.plan(cloud, {**file, "slipway_credentials": others}, "teardown")["plan"]
    options = {"provider": cloud.provider, "region": cloud.region, "cluster": "shop", "confirm": "shop", own[0]: None}
    result = run_module("cluster_teardown", options, cloud.env)
    assert (result.get("msg"), cloud.snapshot()) == (None, {})


LISTS_OF_ENTRIES = ("slipway_load_balancers", "slipway_floating_ips")
DANGEROUS_WHEN_EMPTY = {"groups.1", "groups.1.user_data", "api", "api.allowed_cidrs", "api.allowed_cidrs.0"}


def full_file(cloud):
    """Every key has a value other than its default, so that emptying it matters."""
    common = {"tags": ["blue"], "ssh_user": "ops", "max_surge": 2, "max_unavailable": 1, "min_size": 2, "max_size": 5}
    workers = cloud.group(count=2, public_ip=True, user_data="#cloud-config\n", **common)
    workers["volumes"] = [{"name": "data", "size_gb": 10}]
    workers["rules"] = [{"protocol": "udp", "ports": ["20-30"], "cidrs": [EVERYONE]}]
    network, api = {"cidr": "10.9.0.0/22", "pod_cidrs": ["10.244.0.0/16"]}, {**RESTRICTED, "port": 8443}
    if cloud.provider != "digitalocean":
        workers |= {"root_volume_gb": 20, "zones": [getattr(cloud, "zone", "nova")]}
    api |= {"dns_zone": cloud.provide_dns_zone(), "dns_name": f"api.{cloud.dns_zone}"}
    return cloud.cluster_file(
        groups=[cloud.group("cp", "control_plane"), workers],
        network=network,
        api={**api, "public": True, "load_balancer": True},
        ssh={"public_key": cloud.public_key, "user": "admin", "allowed_cidrs": [ADMIN_RANGE]},
        prune=True,
        shrink_control_plane=True,
        roll_without_drain=True,
    )


def production_file(cloud):
    """The keys of load balancers, floating IPs, and rules that name groups."""
    cloud.provide_dns_zone()
    ingress, web = examples.ingress(cloud) | {"public": True}, cloud.group("web", count=2)
    for listener in ingress["listeners"]:
        listener |= {"sticky_sessions": True, **RESTRICTED}
    if cloud.provider != "scaleway":
        rule = {"ports": [22], "groups": ["cp"], "load_balancers": [ingress["name"]]}
        if cloud.provider == "openstack":  # a rule for the target port admits a whole subnet, so the file must list it
            rule["ports"].append(ingress["listeners"][1]["target_port"])
        web |= {"trust_members": False, "rules": [rule]}
    return cloud.cluster_file(
        groups=[cloud.group("cp", "control_plane"), web],
        api=RESTRICTED,
        load_balancers=[ingress],
        floating_ips=[{"name": "mail", "group": "web"}],
        prune=True,
        roll_without_drain=True,
    )


def places(value, path=()):
    """The path of every key, section and list item."""
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


def with_value(file, path, value):
    parent = changed = copy.deepcopy(file)
    for key in path[:-1]:
        parent = parent.setdefault(key, {}) if isinstance(parent, dict) else parent[key]
    parent[path[-1]] = value
    return changed


def keys_left_out(file):
    present = {".".join(key for key in path if isinstance(key, str)) for path in places(file)}
    for name, _spec in every_key():
        path = name.split(".")
        if name not in present:
            if path[0] in LISTS_OF_ENTRIES and len(path) > 1:  # production_file has entries in these lists
                continue
            if name.startswith(("slipway_groups.volumes.", "slipway_groups.rules.")):
                path = [*path[:2], 0, *path[2:]]
            yield (path[0], 1, *path[1:]) if path[0] == "slipway_groups" else tuple(path)


def empty_each(cloud, file, paths):
    """Run each variant that is not refused, and look at the cloud afterwards. Returns the refused keys."""
    flows.provision(cloud, file)
    before = valuables(cloud), api_clients(cloud), ssh_clients(cloud)
    refused, carried_out = set(), set()
    for path in paths:
        for empty in EMPTY:
            variant = with_value(file, path, empty)
            options = {"provider": cloud.provider, "cluster_file": variant}
            with cloud.recording() as seen:
                provision = run_module("cluster_plan", options, cloud.env)
                is_read = "it is empty" in provision.get("msg", "it is empty")
                roll = run_module("cluster_plan", {**options, "goal": "roll"}, cloud.env) if is_read else {}
            assert seen.writes == []
            assert "Unexpected" not in provision.get("msg", "") + roll.get("msg", "")
            assert not [batch for batch in roll.get("batches", ()) if batch["leaving"]], (path, empty)
            if "is empty" in provision.get("msg", "") + roll.get("msg", ""):
                refused.add(".".join(map(str, path)).removeprefix("slipway_"))
            if provision["plan"] and (steps := json.dumps(provision["plan"])) not in carried_out:
                carried_out.add(steps)
                flows.provision(cloud, variant)
                assert valuables(cloud) >= before[0], (path, empty)
                assert api_clients(cloud) <= before[1], (path, empty)
                assert ssh_clients(cloud) <= before[2], (path, empty)
                flows.provision(cloud, file)
                before = valuables(cloud), api_clients(cloud), ssh_clients(cloud)
    assert len(carried_out) > 5
    return refused


def test_no_emptied_key_lets_a_dangerous_change_through(digitalocean):
    file = full_file(digitalocean)
    assert empty_each(digitalocean, file, list(places(file))) >= DANGEROUS_WHEN_EMPTY


@pytest.mark.soak
def test_no_emptied_or_added_empty_key_lets_a_dangerous_change_through_on_any_cloud(cloud):
    file = full_file(cloud)
    assert empty_each(cloud, file, [*places(file), *keys_left_out(file)]) >= DANGEROUS_WHEN_EMPTY


@pytest.mark.soak
def test_no_emptied_key_deletes_a_load_balancer_or_a_floating_ip(cloud):
    file = production_file(cloud)
    paths = [path for path in places(file) if path[0] in LISTS_OF_ENTRIES or {"rules", "trust_members"} & set(path)]
    assert empty_each(cloud, file, paths) >= {"load_balancers", "load_balancers.0", "floating_ips", "floating_ips.0"}
