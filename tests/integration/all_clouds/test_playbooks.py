"""The main job on every cloud, through the real commands."""

import pytest

from tests.support.cloud import example
from tests.support.flows import gist

MOST_REQUESTS = {"openstack": (130, 50), "digitalocean": (100, 50), "scaleway": (250, 70)}  # provision, unchanged


def done(run):
    writers = [
        task for task in run.tasks if task["action"].startswith("slipway.") and "cluster_plan" not in task["action"]
    ]
    return [entry for task in writers for entry in task["result"].get("plan", ())]


def planned(run):
    return next(task["result"]["plan"] for task in run.tasks if task["action"] == "slipway.cloud.cluster_plan")


@pytest.mark.plain_ansible
@pytest.mark.soak_on("digitalocean")
def test_the_example_is_planned_built_left_alone_and_removed(cloud, subtests):
    cloud.env["SLIPWAY_PACE"] = "1"
    file = example(cloud.provider)
    total = sum(group["count"] for group in file["slipway_groups"])
    with cloud.recording() as seen:
        check = cloud.playbook("provision", file, check=True).succeeded()
    with subtests.test("check mode writes nothing"):
        assert (seen.writes, cloud.snapshot(), check.changed) == ([], {}, 1)
    with subtests.test("check mode prints the plan"):
        assert "+ server" in check.output
        assert "shop-workers-2" in check.output

    with cloud.recording() as seen:
        first = cloud.playbook("provision", file).succeeded()
    with subtests.test("provision does what check mode planned"):
        assert gist(done(first)) == gist(planned(check))
    with subtests.test("provision needs few requests"):
        assert len(seen.requests) <= MOST_REQUESTS[cloud.provider][0]
    servers, balancer = cloud.servers(), cloud.balancer("shop-api")
    control_plane = [server for server in servers if server["name"].startswith("shop-cp-")]
    with subtests.test("all servers run"):
        assert [server["status"] for server in servers] == ["active"] * total
    with subtests.test("the load balancer sends to the control plane"):
        assert (balancer["ports"], balancer["backends"]) == ([6443], sorted(one["private_ip"] for one in control_plane))
    with subtests.test("each control-plane server has its etcd volume"):
        etcd = [volume for volume in cloud.volumes() if volume["name"].endswith("-etcd-main")]
        assert sorted(volume["attached_to"] for volume in etcd) == sorted(server["id"] for server in control_plane)
    with subtests.test("SSH reaches each server, itself or through a bastion"):
        public = {server["name"] for server in servers if server["public_ip"]}
        assert public == ({"shop-bastion-1"} if cloud.provider == "openstack" else set(cloud.server_names()))
    with subtests.test("provision prints the addresses"):
        assert f"API address: https://{balancer['address']}:6443" in first.output
        printed = " ".join(first.output.split())
        assert all(f"{server['name']} private {server['private_ip']}" in printed for server in servers)

    with cloud.recording() as seen:
        second = cloud.playbook("provision", file).succeeded()
    with subtests.test("a second run changes nothing"):
        assert (second.changed, seen.writes) == (0, [])
    with subtests.test("a second run needs few requests"):
        assert len(seen.requests) <= MOST_REQUESTS[cloud.provider][1]
        assert len(seen.logins) <= 1
    with subtests.test("a second run says that there is nothing to change"):
        address = f"https://{balancer['address']}:"
        assert f"nothing to change. It has {total} servers, and its API address is {address}" in second.output

    with cloud.recording() as seen:
        unconfirmed = cloud.playbook("teardown", file)
        check = cloud.playbook("teardown", file, check=True).succeeded()
    with subtests.test("teardown writes nothing without a confirmation or in check mode"):
        assert (unconfirmed.rc, seen.writes) == (2, [])
        assert "slipway_confirm=shop" in unconfirmed.output

    little = {key: file[key] for key in ("slipway_cluster", "slipway_provider", "slipway_region")}
    removal = cloud.playbook("teardown", {**little, "slipway_confirm": "shop"}).succeeded()
    with subtests.test("teardown does what check mode planned"):
        assert gist(done(removal)) == gist(planned(check))
    with subtests.test("teardown leaves nothing"):
        assert cloud.snapshot() == {}
    with subtests.test("a second teardown changes nothing"):
        with cloud.recording() as seen:
            assert cloud.playbook("teardown", {**little, "slipway_confirm": "shop"}).succeeded().changed == 0
        assert seen.writes == []


@pytest.mark.parametrize("provider", ["digitalocean", "scaleway"])
def test_the_examples_differ_only_in_names_the_control_planes_size_and_what_openstack_adds(provider):
    def rest(file):
        groups = [{**group, "size": None, "image": None} for group in file["slipway_groups"]]
        return {**file, "slipway_provider": None, "slipway_region": None, "slipway_groups": groups}

    openstack = example("openstack")
    assert openstack["slipway_groups"].pop()["role"] == "bastion"
    del openstack["slipway_network"]["dns_servers"], openstack["slipway_ssh"]["user"]
    assert rest(example(provider, cp=3)) == rest(openstack)


def test_no_secret_shows_even_at_the_highest_verbosity(cloud):
    """The credentials come from the cluster file alone."""
    environment, cloud.env = cloud.env, {"SLIPWAY_PACE": cloud.env["SLIPWAY_PACE"]}
    credentials = {
        "auth": getattr(cloud, "auth", None),
        "api_token": environment.get("DIGITALOCEAN_ACCESS_TOKEN"),
        "access_key": environment.get("SCW_ACCESS_KEY"),
        "secret_key": environment.get("SCW_SECRET_KEY"),
        "project_id": environment.get("SCW_DEFAULT_PROJECT_ID"),
        "api_url": environment.get("DIGITALOCEAN_API_URL") or environment.get("SCW_API_URL"),
    }
    secret = credentials["api_token"] or credentials["secret_key"] or credentials["auth"]["password"]
    groups = [cloud.group("cp", "control_plane", user_data="#cloud-config\njoin: hunter2-join-token\n")]
    file = cloud.cluster_file(groups=groups, credentials=credentials, api={"load_balancer": False})
    run = cloud.playbook("provision", file, args=("-vvvv", "--diff")).succeeded()
    assert secret not in run.output
    assert "hunter2" not in run.output
    assert f"API address: https://{cloud.server('shop-cp-1')['public_ip']}:6443" in run.output
    assert cloud.balancers() == []
