"""A cluster's life on every cloud. `provision` also checks that each run does what it planned."""

import pytest

from tests.support import flows
from tests.support.flows import gist, provision, refused, teardown


def names(items):
    return [item["name"] for item in items]


@pytest.mark.live
@pytest.mark.soak_on("openstack")
def test_what_is_deleted_behind_our_back_is_repaired(cloud):
    named = cloud.named
    groups = [cloud.group("cp", "control_plane", 2), cloud.group("workers", public_ip=True)]
    file = cloud.cluster_file(groups=groups, api={"allowed_cidrs": ["198.51.100.0/24"]})
    provision(cloud, file)
    shape, balancer = cloud.shape(), cloud.balancer(named("shop-api"))

    cloud.remove_backend(named("shop-api"), cloud.server(named("shop-cp-1"))["private_ip"])
    assert gist(provision(cloud, file)) == [("update", "load_balancer", named("shop-api"))]
    assert cloud.balancer(named("shop-api")) == balancer

    cloud.delete_server(named("shop-cp-2"))
    public = cloud.server(named("shop-workers-1"))["public_ip"]
    if public in [ip["address"] for ip in cloud.floating_ips()]:
        cloud.delete_floating_ip(public)
    assert ("create", "server", named("shop-cp-2")) in gist(provision(cloud, file))
    assert cloud.server(named("shop-workers-1"))["public_ip"]
    assert cloud.balancer(named("shop-api")) == {
        **balancer,
        "backends": sorted(one["private_ip"] for one in cloud.servers()[:2]),
    }
    expected = {kind: len(items) for kind, items in shape.items()}
    if cloud.provider == "scaleway":
        expected["volume"] += 1  # the root disk of the deleted server is kept
    assert {kind: len(items) for kind, items in cloud.shape().items()} == expected
    assert provision(cloud, file) == []


@pytest.mark.live
@pytest.mark.soak_on("openstack")
def test_neighbours_with_confusable_names_are_untouched(cloud):
    named = cloud.named
    stranger = cloud.create_foreign_server(named("shop-cp-9"))
    for name in map(named, ("shop-2", "shop.eu")):
        provision(cloud, cloud.cluster_file(name, workers=0))
    before = cloud.snapshot()
    provision(cloud, cloud.cluster_file(named("shop"), workers=0))
    assert len(set(names(cloud.servers()))) == 4
    assert len(cloud.balancers()) == 3
    assert teardown(cloud, named("shop-eu")) == []
    teardown(cloud, named("shop"))
    assert cloud.snapshot() == before
    assert stranger in cloud.servers()


@pytest.mark.live
@pytest.mark.soak_on("openstack")
def test_scaling_pruning_and_going_back_to_defaults(cloud, subtests):
    """Also scenario: a group that is taken out of the file is not silently ignored."""
    named = cloud.named
    cp, disks = cloud.group("cp", "control_plane"), [{"name": "data", "size_gb": 10}]
    rules = [{"ports": [80], "cidrs": ["192.0.2.0/24"]}]
    a = cloud.group("a", count=2, volumes=disks, tags=[named("blue")], rules=rules)
    file = cloud.cluster_file(groups=[cp, a, cloud.group("b")])
    provision(cloud, file)
    data = {volume["name"]: volume["id"] for volume in cloud.volumes() if volume["name"].endswith("-data")}

    smaller = {**file, "slipway_groups": [cp, cloud.group("a", volumes=disks)]}
    with subtests.test("without prune, the plan keeps the removed group and warns"):
        report = flows.plan(cloud, smaller)
        assert {named("shop-b-1"), named("shop-a-2-data")} == set(names(report["kept"]))
        assert any("slipway_prune" in warning for warning in report["warnings"])
    pruning = {**smaller, "slipway_prune": True}
    done = [(action, kind, name.removeprefix(named(""))) for action, kind, name in gist(provision(cloud, pruning))]
    with subtests.test("pruning deletes and updates what the file no longer has"):
        deleted = [name for action, kind, name in done if (action, kind) == ("delete", "server")]
        assert deleted == ["shop-a-2", "shop-b-1"]
        assert {("update", "firewall", "shop-a"), ("delete", "firewall", "shop-b")} <= set(done)
        assert ("update", "server", "shop-a-1") in done
        assert names(cloud.servers()) == [named("shop-a-1"), named("shop-cp-1")]
        assert not any(named("blue") in server["tags"] for server in cloud.list("server"))
        assert provision(cloud, pruning) == []

    larger = [{"name": "data", "size_gb": 20}]
    provision(cloud, {**file, "slipway_groups": [cp, cloud.group("a", count=2, volumes=larger)]})
    with subtests.test("volumes come back and grow, but do not shrink"):
        for number in (1, 2):
            name, server = named(f"shop-a-{number}-data"), cloud.server(named(f"shop-a-{number}"))
            assert {"id": data[name], "name": name, "size_gb": 20, "attached_to": server["id"]} in cloud.volumes()
        assert "cannot shrink to 10 GB" in refused(cloud, "cluster_plan", cluster_file=smaller)

    newer_cp = {**cp, "user_data": "#cloud-config\n"}
    newer = {**file, "slipway_groups": [newer_cp, cloud.group("a", count=2, volumes=larger)]}
    with subtests.test("new user data only marks a member as outdated"):
        report = flows.plan(cloud, newer)
        assert report["plan"] == []
        assert report["instance_groups"][0]["members"][0]["outdated_fields"] == ["user_data"]
    with subtests.test("a change of network or API address is refused"):
        moved = {**newer, "slipway_network": {"cidr": "10.99.0.0/24"}, "slipway_api": {"public": False}}
        message = refused(cloud, "cluster_plan", cluster_file=moved)
        assert "cannot change from" in message
        assert "would lose the API address" in message
    teardown(cloud)
    assert cloud.snapshot() == {}


def test_every_problem_is_reported_together_before_any_write(cloud):
    groups = [
        cloud.group("a", size=cloud.size[:-1] + "x", colour="red"),
        cloud.group("b", image=cloud.image + "x"),
        cloud.group("b"),
    ]
    file = cloud.cluster_file("Shop!", groups=groups, network={"cidr": "10.6.0.0/33"}, prun=True)
    message = refused(cloud, "cluster_plan", cluster_file=file)
    lines = message.splitlines()
    for words in (
        ["slipway_prun:", "slipway_prune"],
        ["slipway_groups[a].colour", "no such key"],
        ["'Shop!'", "lower-case"],
        ["'10.6.0.0/33'"],
        ["Group 'b'", "2 times"],
        ["no control plane"],
        ["Group 'a': size", f"{cloud.size[:-1]}x", "Similar names", cloud.size],
        ["Group 'b': image", "Similar names", cloud.image],
    ):
        assert any(all(word in line for word in words) for line in lines), (words, message)


def test_wrong_credentials_and_regions_are_explained(cloud):
    file = cloud.cluster_file()
    message = refused(cloud, "cluster_plan", cluster_file={**file, "slipway_region": cloud.region + "x"})
    assert f"Similar names: {cloud.region}" in message
    wrong = "11111111-2222-4333-8444-555555555555"
    cloud.env |= {"OS_PASSWORD": wrong, "DIGITALOCEAN_ACCESS_TOKEN": wrong, "SCW_SECRET_KEY": wrong}
    with cloud.recording() as seen:
        message = refused(cloud, "cluster_plan", cluster_file={**file, "slipway_colour": "red"})
    assert "401" in message
    assert "slipway_colour" in message
    assert wrong not in message
    assert len(seen.requests) == len({(request.path, request.query) for request in seen.requests})


@pytest.mark.live
@pytest.mark.soak_on("openstack")
def test_an_existing_network_is_used_and_never_changed(cloud):
    named = cloud.named
    landlord = cloud.module("network", cluster=named("landlord"))["network"]
    before = cloud.snapshot()
    file = cloud.cluster_file(workers=0, network={"existing": landlord["name"]})
    assert not {"network", "subnet", "router", "vpc"} & {entry["kind"] for entry in provision(cloud, file)}
    assert cloud.balancer(named("shop-api"))["backends"] == [cloud.server(named("shop-cp-1"))["private_ip"]]
    assert "cannot move" in refused(cloud, "cluster_plan", cluster_file=cloud.cluster_file(workers=0))
    blocked = cloud.module_fails("network", cluster=named("landlord"), state="absent", check=True)
    assert cloud.server(named("shop-cp-1"))["id"] in blocked["msg"]
    teardown(cloud)
    assert cloud.snapshot() == before


@pytest.mark.parametrize("provider", ["digitalocean", "scaleway"])
def test_lists_longer_than_a_page(make_cloud, provider):
    """OpenStack's turn is in tests/integration/openstack, since its page size is not ours to set."""
    cloud = make_cloud(provider, max_page_size=2)
    for number in range(3):
        cloud.create_foreign_server(f"other-{number}")
    before = cloud.snapshot()
    file = cloud.cluster_file(control_plane=3, workers=4)
    provision(cloud, file)
    assert len(cloud.servers()) == 10
    assert provision(cloud, file) == []
    teardown(cloud)
    assert cloud.snapshot() == before
