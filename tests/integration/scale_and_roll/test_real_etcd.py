"""Rolls of a control plane whose servers run a real etcd."""

from contextlib import ExitStack

import pytest

from tests.integration.scale_and_roll.etcd_cluster import (
    EXEC_OPTIONS,
    Etcd,
    K3sCluster,
    KubeadmCluster,
    kubeadm_certificates,
)
from tests.sandbox import faults, kubernetes
from tests.support import flows

DISK = [{"name": "etcd", "size_gb": 1}]


@pytest.fixture
def outdated(digitalocean, tmp_path, request):
    """outdated(kind, count) is a running cluster whose control plane has a new image in its file."""
    with ExitStack() as stack:

        def outdated(kind, count, volumes=None, **settings):
            if kind is KubeadmCluster:
                (folder := tmp_path / "api").mkdir()
                kube = stack.enter_context(kubernetes.running(folder, EXEC_OPTIONS))
                etcd = Etcd(tmp_path, stack, kubeadm_certificates(tmp_path))
            else:
                kube, etcd = request.getfixturevalue("kube"), Etcd(tmp_path, stack)
            groups = [digitalocean.group("cp", "control_plane", count, volumes=volumes or [])]
            file = digitalocean.cluster_file(groups=groups, kubeconfig=kube.kubeconfig, roll_control_plane=True)
            cluster = kind(
                digitalocean, kube, file | {f"slipway_{key}": value for key, value in settings.items()}, etcd
            )
            stack.callback(cluster.stop_kubelets)
            cluster.started().change("cp", image=digitalocean.other_image)
            cluster.old = cluster.members("cp")
            return cluster

        yield outdated


def assert_rolled(cluster):
    new = cluster.members("cp")
    assert (len(new), set(new.values()) & set(cluster.old.values())) == (len(cluster.old), set())
    cluster.assert_etcd_is_whole()
    assert sorted(cluster.nodes()) == sorted(new)
    cluster.assert_settled()


def leave(cluster, installer, name, **options):
    step = {"group": "cp", "leave_etcd": {"installer": installer, "members": [cluster.old[name]]}}
    groups, kubeconfig = cluster.file["slipway_groups"], cluster.kube.kubeconfig
    return {"cluster": "shop", "groups": groups, "kubeconfig": kubeconfig, "roll_step": step, **options}


def test_k3s_removes_a_lone_member_while_it_still_votes(outdated):
    cluster = outdated(K3sCluster, 1)
    assert "shop-cp-1 is its only member" in cluster.refusal()

    cluster.removes = False
    _done, failure = cluster.roll(etcd_handled=True, drain_timeout=1)
    assert "its etcd member may not have been removed" in failure
    assert {server["status"] for server in cluster.cloud.servers()} == {"active"}

    cluster.removes = cluster.registers_again = True
    cluster.roll(etcd_handled=True)
    assert_rolled(cluster)


@pytest.mark.soak
@pytest.mark.parametrize("volumes", [None, DISK], ids=["successor-first", "deletion-first"])
def test_k3s_needs_no_leave_tasks_and_a_roll_cut_off_at_any_write_resumes(outdated, volumes):
    cluster = outdated(K3sCluster, 2, volumes)
    for attempt in range(60):
        cluster.cloud.proxy.clear()
        cluster.cloud.proxy.add(faults.reply(400, {"message": "cut off"}), is_write=True, skip=1 + attempt // 30 * 9)
        cluster.watch_shutdowns()
        _done, failure = cluster.roll()
        if failure is None:
            break
        assert "cut off" in failure
    assert (failure, attempt > 2) == (None, True)
    cluster.cloud.proxy.clear()
    cluster.provision()
    assert_rolled(cluster)


@pytest.mark.soak
@pytest.mark.parametrize(
    ("kind", "installer", "count", "volumes"),
    [
        (KubeadmCluster, "kubeadm", 1, None),
        (KubeadmCluster, "kubeadm", 3, None),
        (KubeadmCluster, "kubeadm", 2, DISK),
        (K3sCluster, "k3s", 1, None),
    ],
)
def test_the_shipped_leave_tasks_keep_etcd_whole(outdated, kind, installer, count, volumes):
    cluster = outdated(kind, count, volumes)
    assert f"Set slipway_leave_tasks to {installer}" in cluster.refusal()
    run = cluster.cloud.playbook("roll", {**cluster.file, "slipway_leave_tasks": installer}, args=["-v"]).succeeded()
    assert run.output.count("kind: etcd_member") >= count
    assert cluster.kube.token not in run.output
    assert_rolled(cluster)


@pytest.mark.parametrize(
    ("kind", "installer"), [pytest.param(KubeadmCluster, "kubeadm", marks=pytest.mark.soak), (K3sCluster, "k3s")]
)
def test_leaving_etcd_again_changes_nothing_and_the_last_member_stays(outdated, kind, installer):
    cluster = outdated(kind, 2)
    result = flows.converge(cluster.cloud, "instance_group", **leave(cluster, installer, "shop-cp-1"))
    assert flows.gist(result["plan"]) == [("delete", "etcd_member", "shop-cp-1")]
    assert list(cluster.etcd.members(avoid="shop-cp-1")) == ["shop-cp-2"]

    last = leave(cluster, installer, "shop-cp-2", ready_timeout=1)
    assert "etcd" in flows.refused(cluster.cloud, "instance_group", **last)
    assert list(cluster.etcd.members(avoid="shop-cp-1")) == ["shop-cp-2"]


@pytest.mark.soak
def test_no_member_leaves_for_a_successor_that_joined_as_a_worker(outdated):
    cluster = outdated(KubeadmCluster, 2, leave_tasks="kubeadm", ready_timeout=10)
    cluster.joins_etcd = False
    run = cluster.cloud.playbook("roll", cluster.file)
    assert run.rc != 0
    assert "'shop-cp-3': it is not a voting member of etcd" in run.output
    assert sorted(cluster.etcd.members()) == sorted(cluster.etcd.running()) == ["shop-cp-1", "shop-cp-2"]
