"""A member is compared with its group by what the cloud shows, whoever changed it and whoever runs the file."""

import pytest

from tests.integration.mistakes.files import rollable
from tests.support import flows
from tests.support.cloud import only, wait_until

WORKER = "shop-workers-1"
SLOW = pytest.mark.soak


def outdated(cloud, file):
    """The first worker's keys that differ, on which provisioning, a roll and instance_group_info must agree."""
    planned, rolled = flows.plan(cloud, file), flows.plan(cloud, file, "roll")
    info = cloud.module("instance_group_info", cluster="shop", groups=file["slipway_groups"])
    fields, same = (
        only(result["instance_groups"], name="workers")["members"][0]["outdated_fields"] for result in (planned, info)
    )
    warned = any("out of date" in text for text in planned["warnings"])
    assert (same, warned, bool(rolled["batches"])) == (fields, bool(fields), bool(fields))
    return fields


def resize(cloud, name, size):
    server = cloud.server(name)["id"]

    def reach(status):
        wait_until(lambda: cloud.server(name)["status"] == status, f"{name} to be {status}")

    if cloud.provider == "digitalocean":
        for action in ({"type": "power_off"}, {"type": "resize", "size": size}, {"type": "power_on"}):
            cloud.api.post(f"/droplets/{server}/actions", action)
            cloud.wait_for_actions()
    else:
        path = f"/instance/v1/zones/{cloud.zone}/servers/{server}"
        cloud.api.post(f"{path}/action", {"action": "poweroff"})
        reach("stopped")
        cloud.api.patch(path, {"commercial_type": size})
        cloud.api.post(f"{path}/action", {"action": "poweron"})
    reach("active")


# The OpenStack lab finds no host for a resize. test_sizes in tests/unit/cluster/test_members.py has OpenStack's cases.
@pytest.mark.parametrize("provider", ["digitalocean", pytest.param("scaleway", marks=SLOW)])
def test_a_server_that_was_resized_by_hand_is_compared_by_its_real_size(make_cloud, provider):
    cloud = make_cloud(provider)
    flows.provision(cloud, rollable(cloud))
    resize(cloud, WORKER, cloud.other_size)
    assert outdated(cloud, rollable(cloud, size=cloud.other_size)) == []
    assert outdated(cloud, rollable(cloud)) == ["size"]


@pytest.mark.parametrize(
    "provider", ["digitalocean", *(pytest.param(one, marks=SLOW) for one in ("scaleway", "openstack"))]
)
def test_volumes_change_in_place_and_one_that_is_taken_out_is_listed(make_cloud, provider):
    cloud = make_cloud(provider)

    def with_volumes(**sizes):
        return rollable(cloud, volumes=[{"name": name, "size_gb": size} for name, size in sizes.items()])

    flows.provision(cloud, with_volumes(data=1))
    server = cloud.server(WORKER)["id"]
    flows.provision(cloud, with_volumes(data=1, logs=1))
    logs = only(cloud.volumes(), name=f"{WORKER}-logs", attached_to=server)["id"]
    for goal in ("provision", "roll"):
        planned = flows.plan(cloud, with_volumes(data=1), goal)
        assert (planned["plan"], [one["id"] for one in planned["kept"]]) == ([], [logs])

    grown = with_volumes(data=2, logs=1)
    assert not [text for text in flows.plan(cloud, grown)["warnings"] if "out of date" in text]
    flows.provision(cloud, grown)
    assert only(cloud.volumes(), name=f"{WORKER}-data", attached_to=server)["size_gb"] == 2
    assert outdated(cloud, grown) == []


def test_a_droplet_is_out_of_date_in_public_ip_but_never_because_of_a_floating_ip(digitalocean):
    digitalocean.api.post("/vpcs", {"name": "office", "region": digitalocean.region})
    keys = {"network": {"existing": "office"}}
    public, private = (rollable(digitalocean, keys, public_ip=value) for value in (True, False))
    flows.provision(digitalocean, public)
    digitalocean.module("floating_ip", cluster="shop", name="mail", server=WORKER)
    assert (outdated(digitalocean, public), outdated(digitalocean, private)) == ([], ["public_ip"])

    digitalocean.module("floating_ip", cluster="shop", name="mail", state="absent")
    rolled = flows.plan(digitalocean, private, "roll")
    for step in ("start", "finish"):
        options = {**rolled["steps"]["instance_group"], "groups": private["slipway_groups"]}
        digitalocean.module("instance_group", **options | {"roll_step": only(rolled["batches"])["steps"][step]})
    assert [one["public_ip"] for one in digitalocean.servers() if "workers" in one["name"]] == [None]
    assert (outdated(digitalocean, private), outdated(digitalocean, public)) == ([], ["public_ip"])


def test_a_group_that_gains_zones_is_uneven_and_up_to_date(scaleway):
    flows.provision(scaleway, rollable(scaleway, count=2))
    file = rollable(scaleway, count=2, zones=list(scaleway.zones))
    (warning,) = [text for text in flows.plan(scaleway, file)["warnings"] if "not spread evenly" in text]
    assert "2 in fr-par-1, 0 in fr-par-2" in warning
    assert "slipway_roll_spread_zones" in warning
    assert outdated(scaleway, file) == []


def test_an_operators_default_zone_does_not_move_a_cluster(scaleway):
    scaleway.env["SCW_DEFAULT_ZONE"] = "fr-par-2"
    flows.provision(scaleway, scaleway.cluster_file())
    scaleway.env["SCW_DEFAULT_ZONE"] = "fr-par-1"
    assert flows.provision(scaleway, scaleway.cluster_file()) == []

    grown = rollable(scaleway, count=2)
    grown["slipway_groups"].append(scaleway.group("new"))
    flows.provision(scaleway, grown)
    found = scaleway.snapshot()
    assert {one["zone"] for kind in ("server", "security_group") for one in found[kind].values()} == {"fr-par-2"}
    scaleway.env["SCW_DEFAULT_ZONE"] = "fr-par-3"
    assert flows.plan(scaleway, grown)["plan"] == []

    grown["slipway_groups"].append(scaleway.group("far"))
    scaleway.region = "fr-par-1"  # a zone that the file names is the same for every operator
    flows.provision(scaleway, grown | {"slipway_region": scaleway.region})
    assert scaleway.server("shop-far-1")["zone"] == "fr-par-1"


def test_the_tags_of_a_droplet_that_was_deleted_by_hand_go_in_the_run_that_replaces_it(digitalocean):
    flows.provision(digitalocean, rollable(digitalocean, user_data="#cloud-config\n", tags=["old", "same"]))
    digitalocean.delete_server(WORKER)
    file = rollable(digitalocean, image=digitalocean.other_image, tags=["new", "same"])
    flows.provision(digitalocean, file)
    assert flows.provision(digitalocean, file) == []
    assert {"old", "new", "same"} & digitalocean.snapshot()["tag"].keys() == {"new", "same"}
    flows.teardown(digitalocean)
    assert digitalocean.snapshot() == {}
