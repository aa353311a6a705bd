"""A cluster that an earlier release built is recognised whole, is up to date, and is torn down with nothing left."""

import pytest

from tests.integration.faults.life_cycle import assert_same
from tests.integration.release import recordings, views
from tests.integration.release.replay import replay
from tests.integration.release.scenarios import SCENARIOS
from tests.sandbox.credentials import PROVIDERS
from tests.support import flows
from tests.support.leftovers_flow import run_teardown

OTHER_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
QUICK = {"openstack": "dotted", "digitalocean": "full", "scaleway": "full"}  # `make soak` runs the other scenarios


def recorded(names):
    cases = [
        pytest.param(
            provider,
            recordings.load(release, f"{provider}-{name}"),
            id=f"{release}-{provider}-{name}",
            marks=() if name == QUICK[provider] else pytest.mark.soak,
        )
        for release in recordings.RELEASES
        for provider in PROVIDERS
        for name in names
        if recordings.exists(release, f"{provider}-{name}")
    ]
    return pytest.mark.parametrize(("provider", "recording"), cases)


def outdated(cloud, file):
    groups = flows.plan(cloud, file)["instance_groups"]
    return {member["name"]: sorted(member["outdated_fields"]) for group in groups for member in group["members"]}


def assert_a_new_cluster_gets_the_same_names(cloud, recording):
    """A cluster is recognised by its marks, so a changed name would show only in what is created next."""
    file = recording["file"]
    planned = {
        f"{entry['kind']} {entry['name']} (made by slipway)"
        for entry in flows.plan(cloud, file)["plan"]
        if entry["kind"] in ("firewall", "load_balancer", "server", "volume")
    }
    assert planned
    assert planned - set(recording["audit"][file["slipway_cluster"]]["resources"]) == set()


def assert_nothing_to_do(cloud, recording):
    file = recording["file"]
    everything = {"slipway_roll_groups": [group["name"] for group in file["slipway_groups"]]}
    everything |= {"slipway_roll_control_plane": True, "slipway_roll_without_drain": True}
    with cloud.recording() as seen:
        provision, roll = flows.plan(cloud, file), flows.plan(cloud, file | everything, "roll")
        assert (provision["plan"], provision["kept"], provision["unmatched"]) == ([], [], [])
        assert (roll["plan"], roll["batches"]) == ([], [])
        members = [member for group in provision["instance_groups"] for member in group["members"]]
        assert [member["up_to_date"] for member in members] == [True] * sum(
            one["count"] for one in file["slipway_groups"]
        )
        for module, options in (*recording["before"], *recording["after"]):
            assert cloud.module(module, **options)["plan"] == [], module
    assert seen.writes == []


def assert_fingerprints_are_read(cloud, file):
    """A fingerprint that a server lacks is not compared, so one that is no longer found would look up to date."""
    changed = {"size": cloud.other_size, "image": cloud.other_image, "user_data": "#cloud-config\n# changed\n"}
    changed |= {} if cloud.provider == "digitalocean" else {"root_volume_gb": 30}
    groups = [{**group, **changed} for group in file["slipway_groups"]]
    ssh = {**file["slipway_ssh"], "public_key": OTHER_KEY}
    found = outdated(cloud, file | {"slipway_groups": groups, "slipway_ssh": ssh})
    assert found == {name: sorted([*changed, "ssh_public_key"]) for name in found}


def assert_our_tags_are_known(cloud, file):
    """Only the tags that the mark lists are taken off."""
    groups = [{key: value for key, value in group.items() if key != "tags"} for group in file["slipway_groups"]]
    planned = flows.plan(cloud, file | {"slipway_groups": groups})["plan"]
    reasons = [entry["reason"] for entry in planned if entry["kind"] == "server"]
    tagged = [group["tags"] for group in file["slipway_groups"] if "tags" in group for _n in range(group["count"])]
    assert len(reasons) == len(tagged)
    assert all(tag in reason for tags, reason in zip(tagged, reasons, strict=True) for tag in tags)


def remove_everything(cloud, recording):
    for module, options in recording["after"]:
        if "cluster" not in options:
            cloud.module(module, **options, state="absent")
    hosts = {options["cluster"] for _module, options in recording["before"]}
    for cluster in sorted(recording["audit"], key=hosts.__contains__):
        assert run_teardown(cloud, cluster)["kept"] == []


@recorded(SCENARIOS)
def test_a_released_cluster_is_recognised_up_to_date_and_removed(make_cloud, provider, recording):
    cloud = make_cloud(provider)
    cloud.provide_dns_zone()
    empty = cloud.snapshot()
    if not recording["before"]:  # otherwise the file needs a network that is not there yet
        assert_a_new_cluster_gets_the_same_names(cloud, recording)
    replay(cloud, recording["steps"])

    assert_nothing_to_do(cloud, recording)
    assert_fingerprints_are_read(cloud, recording["file"])
    assert_our_tags_are_known(cloud, recording["file"])
    assert views.audit(cloud) == recording["audit"]
    if "inventory" in recording:
        assert list(recordings.breaks(recording["inventory"], views.inventory(cloud))) == []

    remove_everything(cloud, recording)
    assert_same(cloud.snapshot(), empty)


@pytest.mark.soak
@recorded(["full"])
def test_the_playbooks_grow_and_remove_a_released_cluster(make_cloud, provider, recording):
    cloud, file = make_cloud(provider), recording["file"]
    cloud.provide_dns_zone()
    empty = cloud.snapshot()
    replay(cloud, recording["steps"])
    servers = cloud.servers()

    assert cloud.playbook("provision", file).succeeded().changed == 0
    groups = [group | {"count": 3} if group["name"] == "workers" else group for group in file["slipway_groups"]]
    cloud.playbook("provision", file | {"slipway_groups": groups}).succeeded()
    assert [server["name"] for server in cloud.servers() if server not in servers] == ["shop-workers-3"]
    assert len(cloud.servers()) == len(servers) + 1

    cloud.playbook("teardown", file | {"slipway_confirm": "shop"}).succeeded()
    assert_same(cloud.snapshot(), empty)
