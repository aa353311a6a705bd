"""roll.yml and its module calls, against the clouds and a real Kubernetes API server."""

import json
from pathlib import Path

import pytest
import yaml

from tests.integration.scale_and_roll.running_cluster import gist
from tests.sandbox import faults
from tests.sandbox.credentials import PROVIDERS
from tests.support import flows
from tests.support.cloud import ADMIN_RANGE, only

DAEMON_SET = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "logs", "uid": "1", "controller": True}
DISK = [{"name": "data", "size_gb": 1}]


def with_new_image(cluster, group="workers"):
    cluster.change(group, image=cluster.cloud.other_image)
    return cluster.members(group)


def assert_replaced(cluster, old, group="workers"):
    new = cluster.members(group)
    assert len(new) == len(old)
    assert set(new.values()).isdisjoint(old.values())
    cluster.assert_settled()


@pytest.mark.soak_on("openstack", "digitalocean")
def test_six_workers_get_a_new_image_through_the_playbook(each_cloud, start, tmp_path):
    cluster = start(each_cloud, workers=6, max_surge=2, max_unavailable="20%")
    before, control_plane, old = cluster.census(), cluster.members("cp"), with_new_image(cluster)
    cluster.add_pod("web", "shop-workers-2")
    cluster.add_pod("logs", "shop-workers-2", ownerReferences=[DAEMON_SET])
    cluster.add_pod("static", "shop-workers-2", annotations={"kubernetes.io/config.mirror": "1"})
    fewest = cluster.count_available()
    # A task that is not given the context would fail.
    config = yaml.safe_load(Path(cluster.kube.kubeconfig).read_text())
    (tmp_path / "kubeconfig").write_text(json.dumps(config | {"current-context": "missing"}))
    chosen = {"slipway_kubeconfig": str(tmp_path / "kubeconfig"), "slipway_kube_context": config["current-context"]}

    each_cloud.playbook("roll", cluster.file | chosen).succeeded()

    assert_replaced(cluster, old)
    assert (fewest(), cluster.most_workers <= 8) == (5, True)
    assert (cluster.pods(), cluster.members("cp"), cluster.census()) == (["logs", "static"], control_plane, before)


def test_a_small_roll_on_openstack(openstack, start):
    """Both ways round: a successor takes over behind Octavia, and another inherits a port, an address and a volume."""
    groups = [openstack.group("cp", "control_plane", public_ip=True), openstack.group(public_ip=True, volumes=DISK)]
    cluster = start(openstack, groups=groups, api={"allowed_cidrs": [ADMIN_RANGE]})

    def what_stays():
        worker, disk = openstack.server("shop-workers-1"), only(openstack.volumes(), name="shop-workers-1-data")
        assert disk["attached_to"] == worker["id"]
        return worker["private_ip"], worker["public_ip"], disk["id"], openstack.balancer("shop-api")["address"]

    before, fewest = (cluster.census(), what_stays()), cluster.count_available("cp")
    old = with_new_image(cluster, "cp") | with_new_image(cluster)
    cluster.rolled(roll_control_plane=True, etcd_handled=True)
    new = cluster.members("cp") | cluster.members()
    assert list(new) == ["shop-cp-2", "shop-workers-1"]
    assert set(new.values()).isdisjoint(old.values())
    cluster.assert_settled()
    assert (fewest(), (cluster.census(), what_stays())) == (1, before)


@pytest.mark.soak_on("openstack", "scaleway")
def test_a_blocking_budget_stops_the_roll_with_nothing_lost(each_cloud, start):
    cluster = start(each_cloud, workers=2)
    old = with_new_image(cluster)
    cluster.add_guarded_pod("shop-workers-1")

    _done, failure = cluster.roll(drain_timeout=1)

    assert all(word in failure for word in ("shop-workers-1", "default/ledger", "keep-ledger", "drain_timeout"))
    assert old.items() < cluster.members().items()
    assert {server["status"] for server in each_cloud.servers()} == {"active"}
    assert (cluster.pods(), cluster.cordoned()) == (["ledger"], ["shop-workers-1"])
    assert cluster.provision() == [], "provisioning must leave the extra member to the roll"
    cluster.lift_budget()
    cluster.rolled()
    assert_replaced(cluster, old)
    assert (cluster.pods(), cluster.most_workers) == ([], 3)


@pytest.mark.soak
@pytest.mark.parametrize("each_cloud", PROVIDERS, indirect=True)
def test_a_killed_playbook_resumes_and_runs_the_join_tasks_again(each_cloud, start, tmp_path):
    log = tmp_path / "log"
    for hook in ("join", "leave"):
        line = hook + " {{ roll_members | map(attribute='name') | join(' ') }}"
        task = {"ansible.builtin.lineinfile": {"path": str(log), "line": line, "regexp": "^$", "create": True}}
        (tmp_path / f"{hook}.yml").write_text(json.dumps([task]))
    cluster = start(each_cloud, workers=2, max_surge=1, max_unavailable=1, join_tasks=str(tmp_path / "join.yml"))
    cluster.file["slipway_leave_tasks"] = "leave.yml"  # beside the cluster file
    cluster.file["slipway_kubeconfig"] = Path(cluster.kube.kubeconfig).read_text()
    before, old, fewest = cluster.census(), with_new_image(cluster), cluster.count_available()
    last = old["shop-workers-2"]

    def kill():
        command.kill()

    killing = faults.Crash(1, kill, after=True)
    each_cloud.proxy.add(killing, path=f"/{last}/action")
    command = each_cloud.start_playbook("roll", cluster.file)
    killed = command.wait()
    each_cloud.proxy.clear()
    assert killing.happened, killed.output
    assert log.read_text().splitlines() == [
        "leave shop-workers-1",
        "join shop-workers-1 shop-workers-3",
        "leave shop-workers-2",
    ]
    log.unlink()

    resumed = each_cloud.playbook("roll", cluster.file, args=["-vvv"]).succeeded()

    assert log.read_text().splitlines() == ["join shop-workers-1 shop-workers-3", "leave shop-workers-2"]
    assert_replaced(cluster, old)
    assert (fewest(), cluster.census()) == (1, before)
    assert cluster.kube.token not in resumed.output


@pytest.mark.parametrize("stride", [4, pytest.param(1, marks=pytest.mark.soak)])
@pytest.mark.soak_on("scaleway")
def test_a_roll_cut_off_at_any_write_resumes(simulated, start, stride):
    cluster = start(simulated, workers=2, max_unavailable=1)
    before, fewest = cluster.census(), cluster.count_available()
    for turn, writes in enumerate(range(0, 100, stride)):
        old = cluster.members()
        cluster.change(user_data=f"#cloud-config\n# {turn}")
        simulated.proxy.add(faults.reply(400, {"message": "cut off"}), is_write=True, skip=writes)
        _done, failure = cluster.roll()
        simulated.proxy.clear()
        if turn % 2:
            flows.provision(simulated, cluster.file, as_planned=False)
        cluster.rolled()
        assert gist(cluster.provision()) == [], "the very last write of a roll deletes a tag, and leaves no other trace"
        assert_replaced(cluster, old)
        assert cluster.census() == before, f"after {writes} writes"
        if failure is None:
            break
    assert (turn > 1, failure, fewest()) == (True, None, 1)


def test_a_successor_that_never_gets_ready_stops_the_roll_and_is_made_again_once_corrected(digitalocean, start):
    cluster = start(digitalocean, workers=2)
    old, fewest = with_new_image(cluster), cluster.count_available()
    cluster.boots = False
    _done, failure = cluster.roll(ready_timeout=1)
    assert "shop-workers-3" in failure
    assert "is not Ready" in failure
    assert (old.items() < cluster.members().items(), cluster.cordoned()) == (True, [])
    old_and_failed = cluster.members()
    cluster.boots = True
    cluster.change(user_data="#cloud-config")
    cluster.rolled()
    assert_replaced(cluster, old)
    assert cluster.members()["shop-workers-3"] != old_and_failed["shop-workers-3"]
    assert (fewest(), cluster.most_workers) == (2, 3)


@pytest.mark.soak_on("openstack", "digitalocean")
def test_the_control_plane_rolls_on_request_and_keeps_its_volumes(each_cloud, start):
    cluster = start(each_cloud, groups=[each_cloud.group("cp", "control_plane", 3, volumes=DISK)])
    address, old = each_cloud.balancer("shop-api")["address"], with_new_image(cluster, "cp")

    def disks():
        names = {server["id"]: server["name"] for server in each_cloud.servers()}
        return {one["id"]: names[one["attached_to"]] for one in each_cloud.volumes() if one["name"].endswith("-data")}

    before = disks(), each_cloud.floating_ips()
    assert cluster.rolled() == []
    cluster.set_ready("shop-cp-2", False)
    cluster.set_ready("shop-cp-3", False)
    assert "while shop-cp-3 is not Ready" in cluster.refusal(roll_control_plane=True)
    cluster.set_ready("shop-cp-2", True)
    fewest = cluster.count_available("cp")

    done = cluster.rolled(roll_control_plane=True)

    deleted = [entry["name"] for entry in done if (entry["action"], entry["kind"]) == ("delete", "server")]
    assert deleted == ["shop-cp-3", "shop-cp-1", "shop-cp-2"]
    assert_replaced(cluster, old, "cp")
    assert (fewest(), disks(), each_cloud.balancer("shop-api")["address"]) == (2, before[0], address)
    assert {ip["address"] for ip in each_cloud.floating_ips()} == {ip["address"] for ip in before[1]}


def test_a_successor_is_behind_the_api_and_admitted_to_it_before_it_is_waited_for(simulated, start):
    cluster = start(simulated, workers=0, etcd_handled=True, api={"allowed_cidrs": [ADMIN_RANGE]})
    old, former = with_new_image(cluster, "cp"), simulated.server("shop-cp-1")
    cluster.boots = False
    assert "shop-cp-2" in cluster.roll(roll_control_plane=True, ready_timeout=1)[1]
    successor = simulated.server("shop-cp-2")

    def ranges():
        return json.dumps(simulated.list("load_balancer" if simulated.provider == "digitalocean" else "acl"))

    assert simulated.balancer("shop-api")["backends"] == sorted([former["private_ip"], successor["private_ip"]])
    assert f"{successor['public_ip']}/32" in ranges()
    cluster.set_ready("shop-cp-2", True)
    cluster.rolled(roll_control_plane=True)
    assert_replaced(cluster, old, "cp")
    assert f"{former['public_ip']}/32" not in ranges()


def test_successors_move_to_a_new_zone_behind_its_firewall(scaleway, start):
    cluster = start(scaleway, workers=2)
    old = cluster.members()
    cluster.change(zones=["fr-par-2"])
    cluster.rolled()
    assert_replaced(cluster, old)
    for name in cluster.members():
        server = only(scaleway.list("server"), name=name)
        assert (server["zone"], server["security_group"]["name"]) == ("fr-par-2", "shop-workers")


@pytest.mark.soak_on("digitalocean")
def test_successors_take_over_in_the_clusters_other_balancers(simulated, start):
    cluster = start(simulated, workers=2)
    targets = {"groups": ["workers"]}
    simulated.module("load_balancer", cluster="shop", name="web", listeners=[{"port": 80}], targets=targets)
    with_new_image(cluster)
    cluster.rolled(max_unavailable=1)
    workers = [simulated.server(name)["private_ip"] for name in cluster.members()]
    assert simulated.balancer("web")["backends"] == sorted(workers)


def test_a_member_that_vanishes_during_its_batch_counts_as_removed(simulated, start):
    cluster = start(simulated, workers=1)
    old = with_new_image(cluster)
    vanishing = faults.call(before=lambda _request: simulated.delete_server("shop-workers-1"))
    rule = simulated.proxy.add(vanishing, path=f"/{old['shop-workers-1']}/action", times=1)
    cluster.rolled()
    assert rule.fired == 1
    assert_replaced(cluster, old)


def test_check_mode_prints_the_order_and_a_role_user_gets_the_outcome(digitalocean, start, tmp_path):
    cluster = start(digitalocean, workers=2)
    with_new_image(cluster)
    with digitalocean.recording() as seen:
        checked = digitalocean.playbook("roll", cluster.file, check=True).succeeded()
    assert (seen.writes, cluster.cordoned(), checked.changed) == ([], [], 1)
    assert "Batch 2 of 2, workers: add shop-workers-4, then remove shop-workers-2" in checked.output

    planned = flows.plan(digitalocean, {**cluster.file, "slipway_max_surge": 2}, "roll")["plan"]
    publish = {"ansible.builtin.set_stats": {"data": {"outcome": "{{ roll_result }}"}}}
    plays = [{"import_playbook": "slipway.cloud.roll"}]
    plays += [{"hosts": "localhost", "gather_facts": False, "tasks": [publish]}]
    (tmp_path / "site.yml").write_text(json.dumps(plays))
    run = digitalocean.playbook(tmp_path / "site.yml", {**cluster.file, "slipway_max_surge": "100%"}).succeeded()
    assert flows.gist(run.stats["outcome"]["plan"]) == flows.gist(planned)


def test_what_a_roll_refuses_before_any_write(digitalocean, start):
    groups = [digitalocean.group("cp", "control_plane", volumes=DISK), digitalocean.group(count=3)]
    cluster = start(digitalocean, groups=groups)
    old = with_new_image(cluster)
    with_new_image(cluster, "cp")
    for settings, words in [
        ({"kubeconfig": None}, "slipway_roll_without_drain"),
        ({"max_surge": 0, "max_unavailable": "0%"}, "both 0"),
        ({"max_surge": "lots"}, "like 2 or 25%"),
        ({"roll_groups": "worker"}, "Similar names: workers"),
        ({"roll_groups": "cp"}, "Also set slipway_roll_control_plane"),
        ({"roll_control_plane": True}, "the API would be left without a running member"),
        ({"join_tasks": "no-such.yml"}, "slipway_join_tasks"),
        ({"cluster": "shpo"}, "run provision.yml first"),
        ({"api": {"public": False}}, "shop-api"),
    ]:
        assert words in cluster.refusal(**settings)
    cluster.change(count=4)
    cluster.provision()
    cluster.register()
    cluster.set_ready("shop-workers-4", False)
    assert (
        "would leave 3 members Ready, but at least 4 must be Ready (shop-workers-4 is not Ready)" in cluster.refusal()
    )
    assert cluster.cordoned() == []

    done = cluster.rolled(kubeconfig=None, roll_without_drain=True, max_surge=3)
    assert set(cluster.members().values()).isdisjoint(old.values())
    assert "node" not in {entry["kind"] for entry in done}
