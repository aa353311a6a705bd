"""The plan binds the run: within one playbook, and from a saved plan to a later run."""

import json

import pytest

from tests.integration.mistakes.exposure import EVERYONE, api_clients
from tests.sandbox import faults
from tests.support import flows
from tests.support.cloud import ADMIN_RANGE
from tests.support.leftovers import plant_balancer
from tests.support.leftovers_flow import run_teardown, teardown_file

RESTRICTED = {"allowed_cidrs": [ADMIN_RANGE]}


def refused_plan(cloud, file, approved, goal="provision"):
    return flows.refused(cloud, "cluster_plan", cluster_file={**file, "slipway_approved_plan": approved}, goal=goal)


def after_the_plan(digitalocean, meanwhile):
    """Someone else acts just before the task after the plan lists the droplets."""
    fault = faults.call(before=lambda _request: meanwhile())
    return digitalocean.proxy.add(fault, method="GET", path=r"^/v2/droplets\?", skip=1, times=1)


def test_a_run_stops_when_someone_has_grown_the_group_since_its_plan(digitalocean):
    cloud = digitalocean
    flows.provision(cloud, cloud.cluster_file(workers=2))
    after_the_plan(cloud, lambda: flows.provision(cloud, cloud.cluster_file(workers=6)))
    run = cloud.playbook("provision", cloud.cluster_file(workers=3))
    assert (run.rc, len(cloud.servers())) == (2, 7)
    assert "it has changed since this run made its plan. Going on would delete server shop-workers-6" in run.output


@pytest.mark.soak_on("openstack")
def test_a_later_task_does_not_reopen_an_api_that_someone_has_restricted_since(cloud):
    flows.provision(cloud, cloud.cluster_file(workers=0))
    planned = flows.plan(cloud, cloud.cluster_file(control_plane=3, workers=0))
    flows.provision(cloud, cloud.cluster_file(workers=0, api=RESTRICTED))
    options = {**planned["steps"]["load_balancer"], "approved_plan": planned["binding_plan"]}
    del options["earlier_resources"]  # the earlier steps do not run here
    assert "Going on would open the API to everyone" in flows.refused(cloud, "load_balancer", **options)
    assert EVERYONE not in api_clients(cloud)


def test_a_saved_plan_allows_the_deletions_that_it_lists_and_no_others(digitalocean, tmp_path):
    cloud, path = digitalocean, tmp_path / "plan.json"
    file = cloud.cluster_file(workers=1, credentials={"api_token": cloud.simulator.settings.token})
    file["slipway_groups"][1]["user_data"] = "#cloud-config\npassword: hunter2-in-user-data\n"
    flows.provision(cloud, cloud.cluster_file(workers=2))
    with cloud.recording() as seen:
        cloud.playbook("provision", {**file, "slipway_save_plan": str(path)}, check=True).succeeded()
    assert seen.writes == []
    assert "hunter2" not in path.read_text()
    assert cloud.simulator.settings.token not in path.read_text()
    second = cloud.server("shop-workers-2")
    listed = {"action": "delete", "kind": "server", "name": "shop-workers-2", "id": str(second["id"])}
    assert json.loads(path.read_text())["dangerous"] == [listed]

    flows.provision(cloud, cloud.cluster_file(workers=3))
    message = refused_plan(cloud, file, str(path))
    assert "this run would delete server shop-workers-3, which the approved plan does not list" in message
    cloud.delete_server("shop-workers-3")
    cloud.playbook("provision", {**file, "slipway_approved_plan": str(path)}).succeeded()
    assert [server["name"] for server in cloud.servers()] == ["shop-cp-1", "shop-workers-1"]

    flows.provision(cloud, cloud.cluster_file(workers=2))  # the same name, but another server
    assert "The plan has shop-workers-2 with another id" in refused_plan(cloud, file, path.read_text())
    assert refused_plan(cloud, file, "").startswith("slipway_approved_plan: it is empty")
    assert flows.plan(cloud, {**file, "slipway_approved_plan": None})["plan"]


@pytest.mark.soak_on("openstack")
def test_a_plan_for_another_cluster_place_or_playbook_is_refused(cloud):
    file = cloud.cluster_file(confirm="shop")
    saved = flows.plan(cloud, file)["saved_plan"]
    for other in ({"cluster": "blog"}, {"region": "elsewhere"}, {"account": "theirs"}, {"provider": "other"}):
        message = refused_plan(cloud, file, saved | other)
        assert message.startswith("slipway_approved_plan: the plan is for cluster")
        assert next(iter(other.values())) in message
    assert "the plan is for provision, but this run is a teardown" in refused_plan(cloud, file, saved, "teardown")


def test_a_plan_of_format_version_1_is_read(scaleway):
    """Saved plans are stored data. Never change this document: add one for the next version."""
    cloud = scaleway
    flows.provision(cloud, cloud.cluster_file(workers=2, api=RESTRICTED))
    file = cloud.cluster_file(workers=1, api={"allowed_cidrs": [ADMIN_RANGE, "203.0.113.0/24"]})
    opened = {"action": "open", "kind": "load_balancer", "name": "shop-api", "service": "api"}
    leaving = cloud.server("shop-workers-2")
    (address,) = [one for one in cloud.floating_ips() if one["attached_to"] == leaving["id"]]
    saved = {
        "format": "slipway.cloud/plan",
        "version": 1,
        "goal": "provision",
        "cluster": "shop",
        "provider": "scaleway",
        "region": "fr-par",
        "account": cloud.project_id,
        "dangerous": [
            {"action": "delete", "kind": "server", "name": "shop-workers-2", "id": leaving["id"]},
            {"action": "delete", "kind": "floating_ip", "name": address["address"], "id": address["id"]},
            {**opened, "source": "203.0.113.0/24"},
        ],
    }
    for left_out in saved["dangerous"]:
        fewer = [one for one in saved["dangerous"] if one is not left_out]
        assert left_out["name"] in refused_plan(cloud, file, {**saved, "dangerous": fewer})
    flows.provision(cloud, {**file, "slipway_approved_plan": saved})
    assert ("203.0.113.0/24" in api_clients(cloud), len(cloud.servers())) == (True, 2)


def test_a_plan_that_cannot_be_read_or_saved_stops_the_run(digitalocean, tmp_path):
    cloud, path = digitalocean, tmp_path / "plan.json"
    file = cloud.cluster_file()
    saved = flows.plan(cloud, file)["saved_plan"]
    assert "No such file" in refused_plan(cloud, file, str(path))
    for content, cause in {
        json.dumps(saved)[:-9]: "it was cut short",
        "api_token: a-secret\n": "it is not JSON",
        "[" * 100_000: "it is not JSON",
        "{}": "it is not a saved plan",
        json.dumps({**saved, "version": 2}): "Upgrade slipway.cloud",
        json.dumps({**saved, "dangerous": [{}]}): "missing or damaged",
    }.items():
        path.write_text(content)
        message = refused_plan(cloud, file, str(path))
        assert cause in message
        assert "a-secret" not in message
    for encoding in ("utf-8-sig", "utf-16"):  # as Windows programs save it
        path.write_text(json.dumps(saved, indent=2), encoding=encoding, newline="\r\n")
        assert flows.plan(cloud, {**file, "slipway_approved_plan": str(path)})["plan"]

    assert "Add --check" in flows.refused(cloud, "cluster_plan", cluster_file={**file, "slipway_save_plan": str(path)})
    path.write_text("slipway_cluster: shop\n")
    over_a_file = {**file, "slipway_save_plan": str(path)}
    assert "is not a saved plan" in flows.refused(cloud, "cluster_plan", check=True, cluster_file=over_a_file)
    assert path.read_text() == "slipway_cluster: shop\n"
    into_folder = {**file, "slipway_save_plan": str(tmp_path)}
    assert "folder" in flows.refused(cloud, "cluster_plan", check=True, cluster_file=into_folder)


def test_teardown_deletes_what_a_controller_made_since_its_plan_unless_a_plan_was_approved(digitalocean, tmp_path):
    cloud, path = digitalocean, tmp_path / "plan.json"
    flows.provision(cloud, cloud.cluster_file())
    cloud.playbook("teardown", teardown_file(cloud, save_plan=str(path)), check=True).succeeded()
    planned = flows.plan(cloud, teardown_file(cloud), "teardown")
    plant_balancer(cloud, "shop", exact=True)
    assert "would delete load balancer a" in refused_plan(cloud, teardown_file(cloud), str(path), "teardown")
    cloud.module("cluster_teardown", **planned["steps"]["cluster_teardown"], approved_plan=planned["binding_plan"])
    assert (cloud.servers(), cloud.balancers()) == ([], [])


@pytest.mark.soak_on("openstack")
def test_teardown_stops_for_a_server_that_was_added_since_its_plan(cloud):
    flows.provision(cloud, cloud.cluster_file(workers=0))
    planned = flows.plan(cloud, teardown_file(cloud), "teardown")
    flows.provision(cloud, cloud.cluster_file(workers=1))
    options = {**planned["steps"]["cluster_teardown"], "approved_plan": planned["binding_plan"]}
    assert "delete server shop-workers-1" in flows.refused(cloud, "cluster_teardown", **options)

    plant_balancer(cloud, "shop", exact=True)
    run_teardown(cloud, approved_plan=flows.plan(cloud, teardown_file(cloud), "teardown")["saved_plan"])
    assert (cloud.servers(), cloud.balancers()) == ([], [])


@pytest.mark.soak_on("openstack")
def test_the_plan_shows_that_a_new_load_balancer_opens_a_running_private_api(cloud):
    first = flows.plan(cloud, cloud.cluster_file(workers=0))["lines"]
    assert not [line for line in first if "DANGEROUS" in line or line.startswith("!")]
    flows.provision(cloud, cloud.cluster_file(workers=0, api={"load_balancer": False, "public": False}))

    lines = flows.plan(cloud, cloud.cluster_file(workers=0, api={"allowed_cidrs": [EVERYONE]}))["lines"]

    assert "! This will open the API to everyone on load balancer shop-api." in lines
    assert "[DANGEROUS]" in next(line for line in lines if line.startswith("+ load balancer"))


def test_the_plan_shows_a_new_ssh_user(digitalocean):
    file = digitalocean.cluster_file(workers=0)
    flows.provision(digitalocean, file)
    file["slipway_groups"][0]["ssh_user"] = "ops"
    assert "~ server  shop-cp-1  the inventory logs in as ops from now on" in flows.plan(digitalocean, file)["lines"]
