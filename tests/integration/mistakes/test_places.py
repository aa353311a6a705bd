"""A run says where it acts, and says so when a cluster's name matches nothing there."""

import pytest

from tests.support import flows
from tests.support.leftovers_flow import teardown_file

ESCAPE = "\x1b"


def place(cloud):
    """The beginning of the place's name, and the account's id as the cloud gives it."""
    if cloud.provider == "digitalocean":
        account = cloud.api.get("/account")["account"]
        return f"digitalocean, region {cloud.region}, team ", account["team"]["uuid"]
    return f"{cloud.provider}, region {cloud.region}, project ", cloud.project_id


@pytest.mark.soak_on("openstack")
def test_every_plan_and_report_names_the_place_and_a_misspelt_name_lists_the_clusters(cloud):
    file = cloud.cluster_file(workers=0, api={"load_balancer": False}, roll_without_drain=True)
    flows.provision(cloud, file)
    where, account = place(cloud)
    for goal in ("provision", "roll", "teardown"):
        heading = flows.plan(cloud, file, goal)["lines"][0]
        assert heading.startswith(f"Cluster shop on {where}")
        assert account in heading
    assert where in cloud.module("cluster_info")["lines"][0]

    for module, options in (
        ("cluster_plan", {"cluster_file": teardown_file(cloud, "shpo"), "goal": "teardown"}),
        ("cluster_teardown", {"confirm": "shpo"}),
        ("lb_cleanup", {}),
        ("volume_cleanup", {}),
        ("instance_group_info", {}),
        ("cluster_info", {}),
    ):
        result = cloud.module(module, cluster="shpo", **options)
        (warning,) = [one for one in result["warnings"] if one.startswith("There is no cluster 'shpo'")]
        assert where in warning, module
        assert warning.endswith("The clusters there are: shop."), module
    assert cloud.module("instance_group_info", cluster="shop")["warnings"] == []


def test_teardown_in_the_wrong_region_succeeds_and_says_that_the_cluster_is_not_there(scaleway):
    cloud = scaleway
    flows.provision(cloud, cloud.cluster_file(workers=0))
    with cloud.recording() as seen:
        run = cloud.playbook("teardown", teardown_file(cloud, region="nl-ams")).succeeded()
    assert (seen.writes, run.changed) == ([], 0)
    (summary,) = [task["result"]["lines"] for task in run.tasks if task["name"].endswith("and what was kept")]
    assert summary[0].startswith("Cluster shop on scaleway, region nl-ams, project")
    assert summary[0].endswith(": it does not exist, so there is nothing to delete.")
    assert run.output.count("There is no cluster 'shop' on scaleway, region nl-ams") == 1


def test_control_characters_in_another_servers_name_stay_text(scaleway):
    cloud = scaleway
    flows.provision(cloud, cloud.cluster_file(workers=0))
    cloud.create_foreign_server(f"db{ESCAPE}[2J\rhidden", network="shop")
    run = cloud.playbook("teardown", teardown_file(cloud), check=True)
    assert "it is still used by server db?[2J?hidden" in run.output
    assert ESCAPE not in run.output
