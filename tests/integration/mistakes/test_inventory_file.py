"""The inventory that an installer reads never names a deleted server, nor a blank one first."""

import json
import stat
import time
from pathlib import Path

import pytest
import yaml

from tests.integration.audit_and_inventory import listing
from tests.support import flows
from tests.support.cloud import wait_until

ROOT = Path(__file__).parents[3]
CONTROL_PLANE_GROUPS = ("server", "etcd", "kube_control_plane")


def hosts_in(path):
    return yaml.safe_load(path.read_text())["all"]["hosts"]


def test_a_roll_rewrites_the_inventory_file_and_keeps_its_mode(digitalocean, tmp_path):
    path, seen_by_join_tasks = tmp_path / "hosts.yml", tmp_path / "seen.yml"
    copy = {"ansible.builtin.copy": {"src": str(path), "dest": str(seen_by_join_tasks)}}
    (tmp_path / "join.yml").write_text(json.dumps([copy]))
    file = digitalocean.cluster_file(inventory_file=str(path), roll_without_drain=True)
    digitalocean.playbook("provision", file).succeeded()
    before = yaml.safe_load(path.read_text())["all"]["children"]["cluster_shop"]["vars"]
    path.chmod(0o600)
    file["slipway_groups"][1]["image"] = digitalocean.other_image

    digitalocean.playbook("roll", {**file, "slipway_join_tasks": str(tmp_path / "join.yml")}).succeeded()

    assert {name: host["ip"] for name, host in hosts_in(path).items()} == {
        server["name"]: server["private_ip"] for server in digitalocean.servers()
    }
    assert list(hosts_in(path)) == ["shop-cp-1", "shop-workers-2"]
    assert list(hosts_in(seen_by_join_tasks)) == ["shop-cp-1", "shop-workers-1", "shop-workers-2"]
    assert yaml.safe_load(path.read_text())["all"]["children"]["cluster_shop"]["vars"] == before
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("playbook", "path", "words"),
    [
        ("provision", "", "is a folder"),
        pytest.param("roll", "file/hosts.yml", "is not a folder", marks=pytest.mark.soak),
    ],
)
def test_an_inventory_file_that_cannot_be_written_is_refused_first(digitalocean, tmp_path, playbook, path, words):
    (tmp_path / "file").touch()
    file = digitalocean.cluster_file(inventory_file=str(tmp_path / path), roll_without_drain=True)
    if playbook == "roll":
        flows.provision(digitalocean, file)
        file["slipway_groups"][1]["image"] = digitalocean.other_image
    with digitalocean.recording() as seen:
        run = digitalocean.playbook(playbook, file)
    assert (run.rc != 0, seen.writes) == (True, [])
    assert f"slipway_inventory_file: {str(tmp_path / path)!r}" in run.output
    assert words in run.output


@pytest.mark.parametrize(
    "provider", ["digitalocean", *(pytest.param(name, marks=pytest.mark.soak) for name in ("scaleway", "openstack"))]
)
def test_a_control_plane_member_that_is_made_again_comes_last(make_cloud, provider, tmp_path):
    cloud, path = make_cloud(provider), tmp_path / "hosts.yml"
    file = cloud.cluster_file(control_plane=2, workers=0, inventory_file=str(path))
    flows.provision(cloud, file)
    built = int(time.time())
    cloud.delete_server("shop-cp-1")
    wait_until(lambda: int(time.time()) > built, "the next second, since a cloud may tell times no more exactly")
    publish = {"ansible.builtin.set_stats": {"data": {"running": "{{ groups }}"}}}
    plays = [{"import_playbook": "slipway.cloud.provision"}]
    plays += [{"hosts": "localhost", "gather_facts": False, "tasks": [publish]}]
    (tmp_path / "site.yml").write_text(json.dumps(plays))

    run = cloud.playbook(tmp_path / "site.yml", file).succeeded()

    static = {
        name: list(group.get("hosts", ()))
        for name, group in yaml.safe_load(path.read_text())["all"]["children"].items()
    }
    plugin = listing.listed(cloud, listing.source(cloud, cluster="shop"))[0]
    for groups in (static, run.stats["running"], plugin):
        assert [groups[name] for name in CONTROL_PLANE_GROUPS] == [["shop-cp-2", "shop-cp-1"]] * 3
    assert "not a member of etcd yet: shop-cp-1" in run.output


@pytest.mark.soak
def test_the_k3s_example_hands_on_the_token_and_builds_nothing_without_one(digitalocean, tmp_path):
    """A playbook that shows what it is given stands in for k3s-ansible."""
    show = {"ansible.builtin.set_stats": {"data": {"token": "{{ token }}", "flags": "{{ extra_server_args }}"}}}
    show["vars"] = {"ansible_facts": {"eth7": {"device": "eth7", "ipv4": {"address": "{{ slipway_private_ip }}"}}}}
    (tmp_path / "k3s.yml").write_text(json.dumps([{"hosts": "server", "gather_facts": False, "tasks": [show]}]))
    example = (ROOT / "examples/installers/k3s.yml").read_text().replace("k3s.orchestration.site", "k3s.yml")
    (site := tmp_path / "site.yml").write_text(example)
    with digitalocean.recording() as seen:
        run = digitalocean.playbook(site, digitalocean.cluster_file())
    assert (run.rc != 0, seen.writes, "K3S_TOKEN is not set" in run.output) == (True, [], True)
    digitalocean.env["K3S_TOKEN"] = "chosen"
    given = digitalocean.playbook(site, digitalocean.cluster_file()).succeeded().stats
    flags, address = given["flags"].split(), digitalocean.server("shop-cp-1")["private_ip"]
    assert (given["token"], flags[0], flags[-1]) == ("chosen", f"--node-ip={address}", "--flannel-iface=eth7")
