"""An inventory of clusters, across the two simulated clouds."""

import json
import os
import threading

import pytest
import yaml

from tests.integration.awx.controller import sliced
from tests.sandbox import faults
from tests.support.commands import ROOT


class Fleet:
    def __init__(self, digitalocean, scaleway):
        self.clouds = (digitalocean, scaleway)
        self.inventory = ROOT / "examples" / "fleet.yml"

    def describe(self, hosts):
        self.inventory = self.clouds[0].folder / "fleet.yml"
        self.inventory.write_text(yaml.safe_dump({"slipway_clusters": {"hosts": hosts}}))

    def run(self, playbook, *arguments):
        command = ("ansible-playbook", f"{playbook}.yml", "-i", self.inventory, *arguments)
        return self.clouds[0].start(*command, **self.clouds[1].env).wait()

    def clusters(self):
        names = [server["name"] for cloud in self.clouds for server in cloud.servers()]
        return {name.removesuffix("-cp-1") for name in names if name.endswith("-cp-1")}


@pytest.fixture
def fleet(digitalocean, scaleway):
    return Fleet(digitalocean, scaleway)


def test_clusters_go_at_their_own_pace_fail_alone_and_are_confirmed_each(fleet, digitalocean, scaleway):
    example = yaml.safe_load(fleet.inventory.read_text())
    example["slipway_clusters"]["children"]["on_scaleway"]["hosts"]["broken"] = {"size": "PLAY2-NONE"}
    fleet.inventory = digitalocean.folder / "fleet.yml"
    fleet.inventory.write_text(yaml.safe_dump(example))
    # Scaleway answers nothing until DigitalOcean is asked for a server, several tasks further on.
    is_ahead, waits = threading.Event(), []
    digitalocean.proxy.add(faults.call(before=lambda _: is_ahead.set()), method="POST", path="/droplets$")
    scaleway.proxy.add(faults.call(before=lambda _: waits.append(is_ahead.wait(300))))

    run = fleet.run("provision")
    assert (run.rc, set(waits)) == (2, {True}), run.output
    assert "PLAY2-NONE" in run.output
    assert fleet.clusters() == run.stats["report_provision"].keys() == {"shop", "blog", "search"}
    for name, cloud in (("shop", digitalocean), ("blog", digitalocean), ("search", scaleway)):
        assert run.stats["report_provision"][name]["api"]["address"] == cloud.balancer(f"{name}-api")["address"]
    added = [task["result"]["hosts"] for task in run.tasks if task["action"] == "slipway.cloud.add_members"]
    assert sorted(map(len, added)) == [2, 2, 3]

    run = fleet.run("teardown", "-e", "slipway_confirm=all,shop,blog-2,search", "--limit", "!search:!broken")
    assert (run.rc, fleet.clusters()) == (2, {"blog", "search"})
    assert "slipway_confirm=blog" in run.output


@pytest.mark.soak
def test_slices_share_a_fleet_and_an_empty_one_does_nothing(awx, fleet):
    for cloud in fleet.clouds:
        awx.attach_cloud(cloud)
    clusters = {name: cloud.cluster_file(name) for name, cloud in zip("ab", fleet.clouds, strict=True)}
    job = awx.launch("Slipway plan", inventory=sliced(clusters, 2, 3)).succeeded()
    assert list(job.artifacts["report_provision_plan"]) == ["b"]

    # These would be enough for localhost.
    variables = fleet.clouds[0].cluster_file()
    with fleet.clouds[0].recording() as seen:
        job = awx.launch("Slipway provision", inventory=sliced(clusters, 3, 3), inherited=variables).succeeded()
        fleet.clouds[0].playbook("provision", variables, args=("-i", fleet.inventory, "--limit", "localhost"))
    assert (seen.requests, job.artifacts) == ([], {})
    assert "no hosts matched" in job.output


@pytest.mark.parametrize(
    ("playbook", "variable", "words"),
    [
        ("provision", "slipway_cluster=shop", "Cluster 'shop': blog describes it too"),
        ("provision", '{"slipway_cluster_file": "slipway_prune: true"}', "the inventory is a fleet"),
    ],
)
def test_one_clusters_variables_are_not_spread_over_a_fleet(fleet, digitalocean, playbook, variable, words):
    with digitalocean.recording() as seen:
        run = fleet.run(playbook, "-e", variable, "--limit", "on_digitalocean")
    assert (run.rc, seen.requests) == (2, [])
    assert words in run.output


def test_one_word_does_not_confirm_two_clusters_of_that_name(fleet):
    hosts = {cloud.provider: cloud.cluster_file("shop") for cloud in fleet.clouds}
    fleet.describe(hosts)
    run = fleet.run("teardown", "-e", "slipway_confirm=shop")
    assert run.rc == 2
    assert run.output.count("does not say which is meant") >= 2

    hosts["scaleway"]["slipway_confirm"] = "shop"
    fleet.describe(hosts)
    run = fleet.run("teardown")
    assert (run.rc, list(run.stats["report_teardown"])) == (2, ["scaleway"])


@pytest.mark.soak
def test_thirty_clusters(fleet):
    names = [f"team-{number}" for number in range(1, 31)]
    fleet.describe({name: fleet.clouds[number % 2].cluster_file(name) for number, name in enumerate(names)})
    run = fleet.run("provision", "--forks", "10").succeeded()
    assert fleet.clusters() == run.stats["report_provision"].keys() == set(names)
    for number, name in enumerate(names):
        cloud = fleet.clouds[number % 2]
        balancer = cloud.balancer(f"{name}-api")
        assert balancer["backends"] == [cloud.server(f"{name}-cp-1")["private_ip"]]
        assert balancer["address"] == run.stats["report_provision"][name]["api"]["address"]
    with fleet.clouds[0].recording() as first, fleet.clouds[1].recording() as second:
        assert fleet.run("provision", "--forks", "10").succeeded().changed == 0
    assert first.writes + second.writes == []
    fleet.run("teardown", "--forks", "10", "-e", f"slipway_confirm={','.join(names)}").succeeded()
    assert [cloud.snapshot() for cloud in fleet.clouds] == [{}, {}]


def test_a_blank_survey_keeps_a_hosts_own_file_and_paths_start_beside_the_fleet_file(awx, digitalocean, tmp_path):
    awx.attach_cloud(digitalocean)
    (tmp_path / "init.txt").write_text("#cloud-config\n")
    host = digitalocean.cluster_file(groups=[digitalocean.group("cp", "control_plane", user_data_file="init.txt")])
    host["slipway_cluster_file"] = "slipway_api: {port: 7443}"
    inventory = sliced({"shop": host}, 1, 1)
    inventory["all"]["vars"] = {"slipway_inventory_dir": os.path.relpath(tmp_path, ROOT)}
    job = awx.launch("Slipway plan", inventory=inventory).succeeded()
    assert "port 7443" in json.dumps(job.artifacts["report_provision_plan"]["shop"]["plan"])


@pytest.mark.soak
def test_a_slice_without_the_limits_host_fails_as_documented(awx, digitalocean):
    other_slice = sliced({name: digitalocean.cluster_file(name) for name in "ab"}, 2, 2)
    job = awx.launch("Slipway plan", inventory=other_slice, limit="a")
    assert (job.status, "no hosts to target" in job.output) == ("failed", True)


def test_two_clusters_cannot_share_a_kubeconfig_even_if_one_is_left_out(fleet, digitalocean, tmp_path):
    def host(name, path):
        kubernetes = {"version": "1.34.3", "kubeconfig_file": f"{tmp_path}/{path}"}
        return {**digitalocean.cluster_file(), "slipway_cluster": name, "slipway_kubernetes": kubernetes}

    fleet.describe({"shop": host("shop", "config"), "blog": host("blog", "a/../config"), "wiki": host("wiki", "wiki")})
    with digitalocean.recording() as seen:
        run = fleet.run("provision", "--limit", "shop,kubernetes_nodes", "--check")
    assert (run.rc, seen.requests) == (2, [])
    assert "the cluster of blog writes its kubeconfig to" in run.output
