"""Plans that remove control-plane members must not lose etcd's quorum."""

from dataclasses import replace
from itertools import pairwise

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine.state import CloudState, NotLoaded
from ansible_collections.slipway.cloud.plugins.module_utils.kubernetes.etcd import EtcdMember
from ansible_collections.slipway.cloud.plugins.module_utils.kubernetes.model import Node, Permission, Pod
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import Server, Status
from ansible_collections.slipway.cloud.plugins.module_utils.options.roll_step import LeaveEtcd, RollStep
from ansible_collections.slipway.cloud.plugins.module_utils.provision.plan import plan_provision
from ansible_collections.slipway.cloud.plugins.module_utils.provision.step_options import group_options
from ansible_collections.slipway.cloud.plugins.module_utils.resources.instance_group.plan import plan_groups
from ansible_collections.slipway.cloud.plugins.module_utils.roll.leave_etcd import plan_leave_etcd
from ansible_collections.slipway.cloud.plugins.module_utils.roll.plan import plan_roll
from ansible_collections.slipway.cloud.plugins.module_utils.roll.step import plan_roll_step
from tests.unit.in_memory_cloud import InMemoryCloud, cluster_file

LABEL = {"node-role.kubernetes.io/etcd": "true"}
NODES = {
    "k3s": {"labels": LABEL, "annotations": {"etcd.k3s.cattle.io/node-name": "a"}},
    "rke2": {"labels": LABEL, "version": "v1.31.4+rke2r1"},
    "k3s-sqlite": {"version": "v1.31.4+k3s1"},
    "label": {"labels": LABEL},
}
STORES = {"systemd": "https://{address}:2379", "external": "https://192.0.2.7:2379", "dns": "https://etcd.example:2379"}
NO_KUBECONFIG = {"kubeconfig": None, "roll_without_drain": True}


class Cluster(InMemoryCloud):
    def __init__(self, count, installer="plain", ready=True):
        super().__init__("openstack")
        self.count = count
        self.apply(self.ask(plan_provision, self.file()))
        for server in self.all(Server):
            name = server.name
            node = Node(name=name, id=name, provider_id=f"c://{server.id}", ready=True, **NODES.get(installer, {}))
            self.resources.append(node)
            pod = {"namespace": "kube-system", "is_mirror": True, "ready": ready, "description": name}
            if installer == "kubeadm":
                self.resources.append(Pod(name=f"etcd-{name}", id=f"etcd-{name}", **pod))
            if installer in STORES:
                command = ("kube-apiserver", "--etcd-servers=" + STORES[installer].format(address=server.private_ip))
                self.resources.append(Pod(name=f"kube-apiserver-{name}", id=f"api-{name}", command=command, **pod))

    def ask(self, question, *arguments):
        """The description of a pod or a permission holds the term by which it is found."""
        seen = {}
        while True:
            try:
                return question(CloudState(self.capabilities, seen), *arguments)
            except NotLoaded as missing:
                for query in missing.queries:
                    found = self.all(query.kind)
                    by_term = query.kind in (Pod, Permission)
                    seen[query] = [
                        resource for resource in found if not by_term or resource.description == query.search
                    ]

    def file(self, count=None, group=None, **keys):
        spec = {"name": "cp", "role": "control_plane", "size": "small", "image": "ubuntu", "count": count or self.count}
        return cluster_file(**{"groups": [spec | (group or {})], "kubeconfig": "given", **keys})

    def named(self, kind, number):
        (found,) = [resource for resource in self.all(kind) if resource.name == f"shop-cp-{number}"]
        return found

    def roll(self, **keys):
        return self.ask(plan_roll, self.file(group={"user_data": "#cloud-config"}, roll_control_plane=True, **keys))


def messages(plan):
    errors = [f"refused: {error}" for error in plan.errors]
    warnings = [f"warned: {text}" for text in plan.warnings if "etcd" in text and "an even number" not in text]
    return " ".join(errors or warnings)


def assert_message(plan, severity, words):
    assert messages(plan).partition(":")[0] == severity
    assert words in messages(plan)


@pytest.mark.parametrize(
    ("installer", "count", "keys", "severity", "words"),
    [
        ("kubeadm", 3, {}, "refused", "Set slipway_leave_tasks to kubeadm"),
        ("kubeadm", 3, {"leave_tasks": "kubeadm"}, "", ""),
        ("kubeadm", 3, {"leave_tasks": "own.yml"}, "", ""),
        ("kubeadm", 3, {"etcd_handled": True}, "", ""),
        ("kubeadm", 3, {"leave_tasks": "k3s"}, "refused", "Set it to kubeadm"),
        ("kubeadm", 3, {"leave_tasks": "kubeadm", **NO_KUBECONFIG}, "refused", "Give slipway_kubeconfig"),
        ("kubeadm", 3, NO_KUBECONFIG, "warned", "Without a kubeconfig"),
        ("systemd", 3, {}, "refused", "a file of tasks that remove the member"),
        ("systemd", 3, {"leave_tasks": "kubeadm"}, "refused", "no etcd that kubeadm runs"),
        ("label", 3, {}, "refused", "slipway_etcd_handled"),
        ("k3s", 3, {}, "", ""),
        ("rke2", 2, {}, "", ""),
        ("external", 3, {}, "", ""),
        ("dns", 3, {}, "warned", "do not show whether etcd runs on it"),
        ("plain", 3, {}, "warned", "do not show whether etcd runs on it"),
        ("plain", 3, {"etcd_handled": True}, "", ""),
        ("plain", 1, {}, "refused", "shop-cp-1 is its only member"),
        ("plain", 1, NO_KUBECONFIG, "refused", "shop-cp-1 is its only member"),
        ("plain", 1, {"etcd_handled": True}, "", ""),
        ("k3s", 1, {}, "refused", "Set slipway_leave_tasks to k3s"),
        ("k3s", 1, {"leave_tasks": "k3s"}, "", ""),
        ("k3s-sqlite", 1, {"leave_tasks": "k3s"}, "refused", "no etcd that k3s runs"),
    ],
)
def test_a_roll_of_the_control_plane(installer, count, keys, severity, words):
    assert_message(Cluster(count, installer).roll(**keys), severity, words)


def test_the_leave_tasks_for_kubeadm_need_the_right_to_exec():
    cluster = Cluster(3, "kubeadm")
    denied = Permission(name="", verb="get", resource="pods/exec", namespace="kube-system", denied=True)
    cluster.resources.append(replace(denied, description=denied.term))
    assert_message(cluster.roll(leave_tasks="kubeadm"), "refused", "get and create pods/exec")


def test_a_control_plane_that_is_up_to_date_is_not_asked_about_etcd():
    cluster = Cluster(1, "kubeadm")
    assert messages(cluster.ask(plan_roll, cluster.file(roll_control_plane=True))) == ""


def test_a_lone_member_and_its_successor_still_count_as_one():
    cluster = Cluster(2, "k3s")
    old, new = cluster.named(Server, 1), cluster.named(Server, 2)
    cluster.resources[cluster.resources.index(new)] = replace(new, mark=new.mark.with_attributes(joining=old.id))
    plan = cluster.ask(plan_roll, cluster.file(1, roll_control_plane=True))
    assert_message(plan, "refused", "shop-cp-1 is its only member")


@pytest.mark.parametrize(
    ("installer", "earlier", "expected"),
    [
        ("k3s", "", ["delete node", "update server", "delete node", "delete server"]),
        ("k3s", "deleted the Node", ["update server", "delete node", "delete server"]),
        ("k3s", "stopped the server", ["delete node", "delete server"]),
        ("kubeadm", "", ["update server", "delete node", "delete server"]),
    ],
)
def test_each_step_of_a_deletion_waits_for_the_one_before(installer, earlier, expected):
    cluster = Cluster(3, installer)
    server = cluster.named(Server, 1)
    if earlier == "deleted the Node":
        cluster.resources.remove(cluster.named(Node, 1))
    if earlier == "stopped the server":
        cluster.resources[cluster.resources.index(server)] = replace(server, status=Status.STOPPED)
    plan = cluster.ask(plan_roll_step, group_options(cluster.file()), RollStep("cp", delete=(server.id,)))
    steps = [change for change in plan.changes if change.resource.name == server.name]
    assert [f"{change.action} {change.resource.kind}" for change in steps] == expected
    assert all(before in after.needs for before, after in pairwise(steps))


@pytest.mark.parametrize(
    ("installer", "count", "ready", "options", "severity", "words"),
    [
        ("kubeadm", 3, True, {"replace": ("shop-cp-1",)}, "warned", "counts shop-cp-1 towards its quorum"),
        ("kubeadm", 2, True, {"replace": ("shop-cp-1",)}, "refused", "would lose its quorum without shop-cp-1"),
        ("systemd", 2, True, {"replace": ("shop-cp-1",)}, "refused", "then set shrink_control_plane"),
        ("kubeadm", 2, False, {"replace": ("shop-cp-1",), "shrink_control_plane": True}, "warned", "shop-cp-1"),
        ("k3s", 2, True, {"replace": ("shop-cp-1",)}, "warned", "must join the existing cluster"),
        ("plain", 2, True, {"replace": ("shop-cp-1",)}, "warned", "If etcd runs on it"),
    ],
)
def test_replacing_a_member(installer, count, ready, options, severity, words):
    cluster = Cluster(count, installer, ready)
    assert_message(cluster.ask(plan_groups, replace(group_options(cluster.file()), **options)), severity, words)


@pytest.mark.parametrize(
    ("installer", "ready", "count", "severity", "words"),
    [
        ("kubeadm", True, 1, "refused", "when the etcd pod there is no longer Ready"),
        ("kubeadm", False, 1, "warned", "etcdctl member remove"),
        ("kubeadm", True, 2, "warned", "etcdctl member remove"),
        ("k3s", True, 1, "", ""),
    ],
)
def test_shrinking_from_three_members(installer, ready, count, severity, words):
    cluster = Cluster(3, installer, ready)
    assert_message(
        cluster.ask(plan_groups, group_options(cluster.file(count, shrink_control_plane=True))), severity, words
    )


@pytest.mark.parametrize(("lost", "words"), [((1,), "must not be the installer's first"), ((1, 2), "restore etcd")])
def test_a_member_that_is_made_again_is_warned_of(lost, words):
    cluster = Cluster(2)
    worker = replace(cluster.named(Server, 1), name="w", id="w")
    cluster.resources.append(replace(worker, mark=replace(worker.mark.with_attributes(role="worker"), group="workers")))
    for number in lost:
        cluster.resources.remove(cluster.named(Server, number))
    assert_message(cluster.ask(plan_groups, group_options(cluster.file(kubeconfig=None))), "warned", words)


def test_a_new_cluster_is_not_warned_of():
    assert messages(InMemoryCloud("openstack").ask(plan_provision, cluster_file())) == ""


@pytest.mark.parametrize(
    ("members", "removed", "words"),
    [
        ([("shop-cp-1", 0, True), ("shop-cp-2", 0, True)], ["shop-cp-1"], ""),
        ([("etcd1", 1, True), ("etcd2", 2, True)], ["etcd1"], ""),
        ([("", 1, False), ("shop-cp-2", 2, True)], [""], ""),
        ([("shop-cp-2", 2, True)], [], ""),
        ([("shop-cp-1", 1, True), ("shop-cp-2", 2, False)], None, "'shop-cp-2': it is not a voting member"),
        ([("other", 0, True), ("shop-cp-2", 2, True)], None, "etcdctl member remove id-other"),
        ([("shop-cp-1", 2, True)], None, "do not belong to one control-plane server"),
    ],
    ids=["by-name", "by-address", "never-started", "out-already", "learner", "unknown-member", "ambiguous"],
)
def test_which_member_the_leave_tasks_for_kubeadm_remove(members, removed, words):
    cluster = Cluster(2, "kubeadm")
    for name, number, votes in members:
        address = cluster.named(Server, number).private_ip if number else "192.0.2.9"
        cluster.resources.append(
            EtcdMember(name=name, id=f"id-{name}", peer_urls=(f"https://{address}:2380",), votes=votes)
        )
    leave = LeaveEtcd("kubeadm", (cluster.named(Server, 1).id,))
    plan = cluster.ask(plan_leave_etcd, group_options(cluster.file()), leave)
    assert_message(plan, "refused" if words else "", words)
    assert words or [change.resource.name for change in plan.changes] == removed
