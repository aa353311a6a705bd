"""The inventory plugin, and the same hosts from provision.yml, through Ansible's real commands."""

import json
import sys

import pytest
import yaml

from tests.integration.audit_and_inventory import listing
from tests.support import flows
from tests.support.commands import ROOT

# Stands in for ssh: it notes where it was to go, and runs the command here.
SSH = """#!{python}
import json, os, sys
with open({log!r}, "a") as log:
    print(json.dumps(sys.argv[1:]), file=log)
os.environ["PATH"] = {folder!r} + os.pathsep + os.environ["PATH"]
os.execv("/bin/sh", ["sh", "-c", sys.argv[-1]])
"""


def then(cloud, expression):
    """A playbook that imports provision.yml and goes on to write an expression to seen.json."""
    task = {"copy": {"content": f"{{{{ {expression} | to_json }}}}", "dest": str(cloud.folder / "seen.json")}}
    plays = [
        {"import_playbook": "slipway.cloud.provision"},
        {"hosts": "localhost", "gather_facts": False, "tasks": [{**task, "changed_when": False}]},
    ]
    (cloud.folder / "site.yml").write_text(yaml.safe_dump(plays))
    return cloud.folder / "site.yml"


@pytest.mark.soak_on("openstack", "scaleway")
def test_the_plugin_the_running_play_and_the_file_agree(cloud, subtests):
    file = cloud.cluster_file(
        groups=[
            cloud.group("cp", "control_plane"),
            cloud.group(volumes=[{"name": "data", "size_gb": 1}]),
            cloud.group("jump", "bastion", ssh_user="admin"),
        ],
        ssh={"public_key": cloud.public_key, "user": "ubuntu", "allowed_cidrs": ["198.51.100.0/24"]},
        api={"port": 8443, "dns_name": "api.example.org"},
        inventory_file=str(cloud.folder / "new folder" / "hosts.yml"),
    )
    site = then(cloud, "{'groups': groups, 'worker': hostvars['shop-workers-1']}")
    cloud.playbook(site, file).succeeded()
    source = listing.source(cloud, cluster="shop", dns_name="api.example.org")
    with cloud.recording() as seen:
        groups, hosts = listing.listed(cloud, source)
        graph = listing.run(cloud, source, "--graph").succeeded().output
    assert seen.writes == []

    with subtests.test("the plugin makes the groups"):
        assert "  |--@k8s_cluster:\n  |  |--@kube_control_plane:\n  |  |  |--shop-cp-1\n" in graph
        assert "WARNING" not in graph
        assert {name: members for name, members in groups.items() if not name.startswith("zone_")} == {
            "cluster_shop": ["shop-cp-1", "shop-jump-1", "shop-workers-1"],
            **{
                name: ["shop-cp-1"]
                for name in ("kube_control_plane", "etcd", "server", "role_control_plane", "group_cp")
            },
            **{name: ["shop-workers-1"] for name in ("kube_node", "agent", "role_worker", "group_workers")},
            **{name: ["shop-jump-1"] for name in ("bastion", "role_bastion", "group_jump")},
        }
    server, worker = cloud.server("shop-workers-1"), hosts["shop-workers-1"]
    with subtests.test("the plugin sets the host variables"):
        assert (worker["ip"], worker["ansible_user"]) == (server["private_ip"], "ubuntu")
        assert worker["ansible_host"] == (server["public_ip"] or server["private_ip"])
        jump = cloud.server("shop-jump-1")["public_ip"] if cloud.provider == "openstack" else None
        assert worker.get("slipway_bastion_address") == jump
        assert ("-l admin " in worker.get("ansible_ssh_common_args", "")) == bool(jump)
        [volume] = [volume for volume in cloud.volumes() if volume["name"] == "shop-workers-1-data"]
        provider_id, device = {
            "openstack": (f"openstack:///{server['id']}", f"virtio-{volume['id'][:20]}"),
            "digitalocean": (f"digitalocean://{server['id']}", "scsi-0DO_Volume_shop-workers-1-data"),
            "scaleway": (
                f"scaleway://instance/{server['zone']}/{server['id']}",
                f"scsi-0SCW_sbs_volume-{volume['id']}",
            ),
        }[cloud.provider]
        assert worker["slipway_provider_id"] == provider_id
        assert worker["slipway_volumes"] == [
            {"name": "data", "id": volume["id"], "device": f"/dev/disk/by-id/{device}"}
        ]
        assert hosts["shop-cp-1"]["slipway_volumes"] == []
        assert worker["loadbalancer_apiserver"] == {"address": cloud.balancer("shop-api")["address"], "port": 8443}
        assert worker["slipway_network_id"] in [network["id"] for network in cloud.list("network")]
        if cloud.provider != "digitalocean":
            assert "shop-workers-1" in groups[f"zone_{server['zone'].replace('-', '_')}"]

    with subtests.test("the inventory file agrees with the plugin"):
        in_file, file_hosts = listing.listed(cloud, file["slipway_inventory_file"])
        assert (file_hosts, unordered(in_file)) == (hosts, unordered(groups))
    with subtests.test("the running play agrees with the plugin"):
        in_play = json.loads((cloud.folder / "seen.json").read_text())
        assert unordered({name: in_play["groups"][name] for name in groups}) == unordered(groups)
        assert in_play["groups"]["k3s_cluster"] == in_play["groups"]["k8s_cluster"] == ["shop-cp-1", "shop-workers-1"]
        plain = {name: value for name, value in worker.items() if "{{" not in str(value)}
        assert {name: in_play["worker"][name] for name in plain} == plain
        assert in_play["worker"]["ansible_ssh_extra_args"] == worker["slipway_ssh_args"]


def unordered(groups):
    return {name: sorted(hosts) for name, hosts in groups.items()}


def test_each_cluster_of_a_fleet_is_added_and_none_overwrites_another(digitalocean):
    cloud = digitalocean
    files = {
        name: cloud.cluster_file(name, workers=0, api={"allowed_cidrs": ["0.0.0.0/0"]}) for name in ("east", "west")
    }
    for file in files.values():
        flows.provision(cloud, file)
    fleet = cloud.folder / "fleet.yml"
    fleet.write_text(yaml.safe_dump({"slipway_clusters": {"hosts": files}}))
    site, arguments = then(cloud, "groups"), ("-i", str(fleet))

    run = cloud.playbook(site, {}, args=arguments).succeeded()
    assert (run.changed, "WARNING" in run.output) == (0, False)
    groups = json.loads((cloud.folder / "seen.json").read_text())
    assert (groups["cluster_east"], groups["cluster_west"]) == (["east-cp-1"], ["west-cp-1"])

    shared = {"slipway_inventory_file": str(cloud.folder / "hosts.yml")}
    cloud.playbook("provision", shared, check=True, args=arguments).succeeded()
    run = cloud.playbook("provision", shared, args=arguments)
    assert run.rc != 0
    assert "writes to" in run.output
    assert not (cloud.folder / "hosts.yml").exists()


@pytest.mark.parametrize(("status", "succeeds"), [(2, True), (1, False)], ids=["warnings", "error"])
def test_the_wait_ends_with_cloud_init(scaleway, status, succeeds):
    cloud, folder = scaleway, scaleway.folder
    file = cloud.cluster_file(workers=0, wait_for_ssh=True)
    flows.provision(cloud, file)
    (folder / "ssh").write_text(SSH.format(python=sys.executable, log=str(folder / "calls"), folder=str(folder)))
    (folder / "cloud-init").write_text(f'#!/bin/sh\necho "$*" > {folder}/asked\nexit {status}\n')
    for program in ("grep", "sudo", "tail"):  # so that nothing of this machine's own cloud-init is read
        (folder / program).write_text("#!/bin/sh\nexit 1\n")
    for program in ("ssh", "cloud-init", "grep", "sudo", "tail"):
        (folder / program).chmod(0o755)
    cloud.env |= {"ANSIBLE_SSH_EXECUTABLE": str(folder / "ssh")}

    run = cloud.playbook("provision", file)
    assert (run.rc == 0, run.changed) == (succeeds, 0), run.output
    assert (folder / "asked").read_text() == "status --wait\n"
    assert ("shop-cp-1" in run.result.get("msg", "") and "cloud-init failed" in run.result["msg"]) != succeeds
    [call] = map(json.loads, (folder / "calls").read_text().splitlines())
    assert {cloud.server("shop-cp-1")["public_ip"], 'User="root"', "StrictHostKeyChecking=accept-new"} <= set(call)


def test_the_cache_spares_the_cloud_and_holds_no_secret(digitalocean):
    cloud, cache = digitalocean, digitalocean.folder / "cache"
    for name in ("east", "west"):
        flows.provision(cloud, cloud.cluster_file(name, workers=0, api={"load_balancer": False}))
    token = cloud.env.pop("DIGITALOCEAN_ACCESS_TOKEN")
    cloud.env |= {"MY_TOKEN": token, "SLIPWAY_PROVIDER": "digitalocean"}
    options = {
        **{"provider": None, "api_token": "{{ lookup('env', 'MY_TOKEN') }}", "strict": True},
        **{"cache": True, "cache_plugin": "jsonfile", "cache_connection": str(cache)},
        "compose": {"ansible_host": "slipway_private_ip", "label": "slipway_cluster | upper"},
        "groups": {"eastern": "label == 'EAST'"},
        "keyed_groups": [{"key": "slipway_status", "prefix": "status"}],
    }
    groups, hosts = first = listing.listed(cloud, listing.source(cloud, **options))
    assert (groups["eastern"], groups["status_active"]) == (["east-cp-1"], ["east-cp-1", "west-cp-1"])
    server = cloud.server("west-cp-1")
    assert hosts["west-cp-1"]["ansible_host"] == server["private_ip"]
    assert hosts["west-cp-1"]["slipway_api_endpoint"] == f"https://{server['public_ip']}:6443"
    with cloud.recording() as seen:
        assert listing.listed(cloud, listing.source(cloud, **options)) == first
    assert len(seen.requests) == 0
    assert list(listing.listed(cloud, listing.source(cloud, **options, cluster="west"))[1]) == ["west-cp-1"]
    stored = "".join(path.read_text() for path in cache.iterdir())
    assert "west-cp-1" in stored
    assert token not in stored + str(hosts)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"clustre": "shop"}, "clustre: no such option. Similar names: cluster"), ({"api_token": "wrong-secret"}, "401")],
)
def test_a_bad_source_is_explained(digitalocean, options, message):
    run = listing.run(digitalocean, listing.source(digitalocean, **options), "--graph")
    assert run.rc != 0
    assert message in " ".join(run.output.split())
    assert "wrong-secret" not in run.output
    assert "Traceback" not in run.output


def test_the_example_source_is_valid(openstack):
    run = listing.run(openstack, ROOT / "examples/installers/shop.slipway.yml", "--graph").succeeded()
    assert "There is no cluster 'shop' on openstack" in run.output


def test_a_name_that_matches_nothing_is_explained_also_from_the_cache(digitalocean, tmp_path):
    cloud = digitalocean
    flows.provision(cloud, cloud.cluster_file(workers=0, api={"load_balancer": False}))
    cache = {"cache": True, "cache_plugin": "jsonfile", "cache_connection": str(tmp_path / "cache")}
    source = listing.source(cloud, cluster="shpo", **cache)
    for is_cached in (False, True):
        with cloud.recording() as seen:
            output = " ".join(listing.run(cloud, source, "--graph").succeeded().output.split())
        assert output.count(f"There is no cluster 'shpo' on digitalocean, region {cloud.region}") == 1
        assert "The clusters there are: shop." in output
        assert (len(seen.requests) == 0) == is_cached


@pytest.mark.soak
def test_a_cluster_that_has_lost_its_servers_is_not_called_missing(digitalocean):
    flows.provision(digitalocean, digitalocean.cluster_file(workers=0))
    digitalocean.delete_server("shop-cp-1")
    run = listing.run(digitalocean, listing.source(digitalocean, cluster="shop"), "--graph").succeeded()
    assert "Cluster 'shop' has no server on digitalocean" in run.output
