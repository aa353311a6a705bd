"""Finding the servers that may be copies, are out of date, or are spread unevenly over zones."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.cluster import membership
from ansible_collections.slipway.cloud.plugins.module_utils.cluster.outdated import Comparison
from ansible_collections.slipway.cloud.plugins.module_utils.cluster.zones import members_to_spread
from ansible_collections.slipway.cloud.plugins.module_utils.model.marks import Mark
from ansible_collections.slipway.cloud.plugins.module_utils.model.names import member_index
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import (
    Firewall,
    FloatingIP,
    Port,
    Server,
    Size,
    Status,
    Volume,
)
from ansible_collections.slipway.cloud.plugins.module_utils.options.groups import GroupSpec, VolumeSpec
from ansible_collections.slipway.cloud.plugins.module_utils.options.modules.instance_group import InstanceGroupOptions
from ansible_collections.slipway.cloud.plugins.module_utils.provision.plan import plan_provision
from ansible_collections.slipway.cloud.plugins.module_utils.resources.instance_group.plan import plan_absent_groups
from ansible_collections.slipway.cloud.plugins.module_utils.roll.plan import plan_roll
from tests.support.cloud import only
from tests.unit.in_memory_cloud import CLOUDS, InMemoryCloud, cluster_file

MADE_FROM = {"size": "small", "image": "ubuntu"}
CP = {"name": "cp", "role": "control_plane", **MADE_FROM}
IMAGE_ID = "0f0f0f0f-0000-4000-8000-000000000000"


def with_workers(count=3, **settings):
    return cluster_file(groups=[CP, {"name": "w", "count": count, **MADE_FROM, **settings}])


def built(provider, file=None):
    cloud = InMemoryCloud(provider, numbers_in_names=provider == "digitalocean")
    cloud.apply(cloud.ask(plan_provision, file or with_workers()))
    return cloud


def add_copy(cloud, original, name, **fields):
    server = only(map(vars, cloud.all(Server)), name=original)
    mark = replace(server["mark"], index=member_index(name)) if cloud.capabilities.numbers_in_names else server["mark"]
    cloud.resources.append(Server(**{**server, "id": "copy", "name": name, "mark": mark, "launch": None, **fields}))


def deleted(plan):
    assert plan.errors == []
    return sorted(change.resource.name for change in plan.deletions.values() if isinstance(change.resource, Server))


@pytest.mark.parametrize("provider", CLOUDS)
@pytest.mark.parametrize("name", ["debug-copy", "debug-7", "shop-w-3-s-2vcpu-2gb-fra1-01", "shop-w-03"])
def test_a_copy_under_any_name_is_kept_and_changes_nothing(provider, name):
    cloud = built(provider)
    add_copy(cloud, "shop-w-3", name, status=Status.STOPPED)
    plan = cloud.ask(plan_provision, with_workers())
    assert (plan.changes, plan.errors, "copy" in [kept.resource.id for kept in plan.kept]) == ([], [], True)
    assert len(deleted(cloud.ask(plan_provision, with_workers(2)))) == 1
    absent = InstanceGroupOptions(cluster="shop", groups=(GroupSpec(name="w"),), state="absent")
    for plan in (
        cloud.ask(plan_provision, with_workers(0)),
        cloud.ask(plan_provision, cluster_file(prune=True)),
        cloud.ask(plan_absent_groups, absent),
    ):
        assert deleted(plan) == ["shop-w-1", "shop-w-2", *(["shop-w-3"] * cloud.capabilities.numbers_in_names)]


@pytest.mark.parametrize("provider", CLOUDS)
@pytest.mark.parametrize(("original", "name"), [("shop-w-3", "shop-w-3"), ("shop-cp-1", "debug-copy")])
def test_a_copy_with_the_same_name_or_in_the_control_plane_stops_the_run(provider, original, name):
    cloud = built(provider)
    add_copy(cloud, original, name)
    assert [error for error in cloud.ask(plan_provision, with_workers()).errors if "id copy" in str(error)]


@pytest.mark.parametrize("provider", CLOUDS)
def test_a_second_server_that_never_ran_is_no_doubt(provider):
    cloud = built(provider)
    add_copy(cloud, "shop-w-1", "shop-w-1", status=Status.ERROR, has_run=False)
    plan = cloud.ask(plan_provision, with_workers())
    assert (plan.errors, list(plan.deletions)) == ([], ["copy"])


@pytest.mark.parametrize("provider", CLOUDS)
def test_a_renamed_member_still_counts(provider):
    cloud = built(provider)
    add_copy(cloud, "shop-w-3", "database")
    cloud.resources = [
        resource for resource in cloud.resources if not (isinstance(resource, Server) and resource.name == "shop-w-3")
    ]
    plan = cloud.ask(plan_provision, with_workers())
    assert (plan.errors, [change for change in plan.changes if isinstance(change.resource, Server)]) == ([], [])
    assert bool(plan.kept) == cloud.capabilities.numbers_in_names


@pytest.mark.parametrize(
    ("attributes", "has_held_data", "is_kept"),
    [
        pytest.param({}, True, True, id="its-server-was-deleted-by-hand"),
        pytest.param({}, False, False, id="it-never-held-data"),
        pytest.param({"deleting": "disk"}, True, False, id="we-deleted-its-server"),
        pytest.param({"deleting": "another"}, True, True, id="a-copy-of-one-whose-server-we-deleted"),
    ],
)
def test_a_root_disk_without_a_server(attributes, has_held_data, is_kept):
    cloud, mark = built("scaleway"), Mark("shop", "root", "w", 1, attributes=attributes)
    cloud.resources.append(Volume(name="root", id="disk", mark=mark, size_gb=10, has_held_data=has_held_data))
    plan = cloud.ask(plan_provision, with_workers())
    assert ([kept.resource.id for kept in plan.kept], list(plan.deletions)) == (
        (["disk"], []) if is_kept else ([], ["disk"])
    )


@pytest.mark.parametrize("provider", CLOUDS)
def test_the_volumes_of_a_pruned_group_stay_listed(provider):
    cloud = built(provider, with_workers(1, volumes=[{"name": "data", "size_gb": 1}]))
    for file in (cluster_file(prune=True), cluster_file()):
        plan = cloud.ask(plan_provision, file)
        assert [kept.resource.name for kept in plan.kept] == ["shop-w-1-data"]
        cloud.apply(plan)


def outdated(provider, made_from, wanted, *resources, **shown):
    mark = Mark(
        "shop", "member", "w", 1, attributes=membership.fingerprints(GroupSpec(**made_from).with_defaults(), "")
    )
    member = membership.Member(Server(name="shop-w-1", id="s", mark=mark, private_ip="10.0.0.1", **shown), mark)
    cloud, group = (
        InMemoryCloud(provider, Size(name="large", id="size-2"), *resources),
        GroupSpec(**wanted).with_defaults(),
    )
    return cloud.ask(lambda state: Comparison(state, group, "").outdated_fields(member))


@pytest.mark.parametrize(
    ("made_from", "shown", "wanted", "differs"),
    [
        pytest.param("size-1", "small", "size-1", False, id="by-id"),
        pytest.param("small", "small", "size-1", False, id="now-by-id"),
        pytest.param("SMALL", "small", "SMALL", False, id="another-case"),
        pytest.param("alias", "small", "alias", False, id="an-alias"),
        pytest.param("size-1", "former-name", "size-1", False, id="renamed-in-the-catalogue"),
        pytest.param("withdrawn", "withdrawn", "withdrawn", False, id="withdrawn"),
        pytest.param("small", "", "small", False, id="not-shown"),
        pytest.param("small", "large", "size-2", False, id="resized-to-match"),
        pytest.param("size-1", "large", "size-1", True, id="resized-away"),
        pytest.param("small", "small", "large", True, id="changed-in-the-file"),
        pytest.param("small", "small", "misspelt", True, id="unknown"),
    ],
)
def test_sizes(made_from, shown, wanted, differs):
    assert outdated("openstack", {"size": made_from}, {"size": wanted}, size=shown) == ["size"] * differs


def test_an_image_is_up_to_date_by_its_fingerprint_or_by_what_the_cloud_shows():
    old = {"image": "old"}
    assert outdated("openstack", old, {"image": IMAGE_ID}, image=IMAGE_ID) == []
    assert outdated("openstack", old, old, image=IMAGE_ID) == []
    assert outdated("openstack", old, {"image": "ubuntu"}, image=IMAGE_ID) == ["image"]


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        pytest.param({"volumes": (VolumeSpec("data", 20),), "root_volume_gb": 30}, [], id="both-were-grown"),
        pytest.param({"volumes": (VolumeSpec("data", 40),), "root_volume_gb": 30}, ["volumes"], id="not-yet-grown"),
        pytest.param({"root_volume_gb": 40}, ["root_volume_gb", "volumes"], id="taken-out-and-a-larger-root"),
    ],
)
def test_volumes(wanted, expected):
    disks = [
        Volume(name=part, id=part, mark=Mark("shop", part, "w", 1, name), size_gb=size, server_id="s")
        for part, name, size in (("volume", "data", 20), ("root", "", 30))
    ]
    assert (
        outdated("scaleway", {"volumes": (VolumeSpec("data", 10),), "root_volume_gb": 10}, wanted, *disks) == expected
    )


@pytest.mark.parametrize(
    ("provider", "shown", "wanted", "differs"),
    [
        pytest.param("digitalocean", "203.0.113.1", False, True, id="should-be-private"),
        pytest.param("digitalocean", "", None, True, id="should-be-public-by-default"),
        pytest.param("digitalocean", "203.0.113.1", None, False, id="public-by-default"),
        pytest.param("digitalocean", "203.0.113.9", False, False, id="private-with-a-floating-ip"),
        pytest.param("scaleway", "", True, False, id="attached-in-place"),
        pytest.param("openstack", "", True, False, id="attached-to-its-port"),
    ],
)
def test_public_addresses(provider, shown, wanted, differs):
    floating = FloatingIP(name="mail", id="ip", address="203.0.113.9", target_id="s")
    assert outdated(provider, {}, {"public_ip": wanted}, floating, public_ip=shown) == ["public_ip"] * differs


def test_a_lone_droplet_that_serves_the_api_is_public_whatever_its_group_says():
    api = {"load_balancer": False}
    cloud = built("digitalocean", cluster_file(api=api))
    plan = cloud.ask(plan_provision, cluster_file(api=api, groups=[{**CP, "public_ip": False}]))
    assert (plan.errors, [text for text in plan.warnings if "out of date" in text]) == ([], [])


def test_spreading_replaces_members_only_until_the_zones_are_even():
    dice = random.Random(3)
    for _case in range(500):
        marks = [Mark("shop", "member", "w", index) for index in range(1, dice.randint(1, 12))]
        members = [membership.Member(Server(name="", id=str(m.index), zone=dice.choice("aaabcx")), m) for m in marks]
        target = len(members) + dice.randint(0, 2)

        def gap_after(leaving, members=members, target=target):
            used = Counter(
                member.server.zone for member in members if member not in leaving and member.server.zone != "x"
            )
            while used.total() < target:
                used[min("abc", key=used.__getitem__)] += 1
            return max(used[zone] for zone in "abc") - min(used[zone] for zone in "abc")

        leaving = members_to_spread(members, "abc", target, ())
        assert gap_after(leaving) <= 1
        assert all(gap_after([other for other in leaving if other != member]) > 1 for member in leaving)


@pytest.mark.parametrize("provider", ["openstack", "scaleway"])
@pytest.mark.parametrize(
    ("settings", "words"),
    [
        pytest.param({"count": 3}, "replaces 1 of them", id="uneven"),
        pytest.param({"count": 5}, "", id="evened-out-by-growing"),
        pytest.param({"count": 1}, "", id="evened-out-by-shrinking"),
        pytest.param({"volumes": [{"name": "data", "size_gb": 1}]}, "cannot move", id="with-volumes"),
    ],
)
def test_the_plan_says_when_a_group_stays_uneven(provider, settings, words):
    cloud = built(provider, with_workers(zones=["z1"]))
    plan = cloud.ask(plan_provision, with_workers(zones=["z1", "z2"], **settings))
    assert [words in text for text in plan.warnings if "not spread evenly" in text] == ([True] if words else [])


@pytest.mark.parametrize("provider", CLOUDS)
def test_the_protection_record_is_no_firewall_of_any_group(provider):
    def protected(*groups, **keys):
        return cluster_file(groups=[CP, *groups], roll_without_drain=True, **keys)

    workers, ssh = {"name": "w", "count": 1, **MADE_FROM}, {"allowed_cidrs": ["198.51.100.0/24"]}
    cloud = built(provider, protected(workers, protected=True))
    (record,) = [firewall for firewall in cloud.all(Firewall) if firewall.mark.part == "protection"]
    cloud.apply(cloud.ask(plan_provision, protected(workers, {**workers, "name": "new"}, ssh=ssh)))
    cloud.apply(cloud.ask(plan_roll, protected({**workers, "user_data": "#cloud-config"}, ssh=ssh)))
    absent = InstanceGroupOptions(cluster="shop", groups=(GroupSpec(name="new"),), state="absent")
    cloud.apply(cloud.ask(plan_absent_groups, absent))
    cloud.apply(cloud.ask(plan_provision, protected(workers, ssh=ssh)))

    assert (record in cloud.all(Firewall), record.rules) == (True, frozenset())
    assert not [resource for resource in (*cloud.all(Server), *cloud.all(Port)) if record.id in resource.firewall_ids]
