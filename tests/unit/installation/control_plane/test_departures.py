"""What provision.yml does with a running control plane before its first write in the cloud."""

from dataclasses import replace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.installation.control_plane.examination import examined
from ansible_collections.slipway.cloud.plugins.module_utils.installation.control_plane.login import with_kubeconfig
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import Server, Status
from ansible_collections.slipway.cloud.plugins.module_utils.on_server.etcd.health import removal_problem
from ansible_collections.slipway.cloud.plugins.module_utils.provision.control_plane import plan_for_role
from ansible_collections.slipway.cloud.plugins.module_utils.provision.plan import plan_provision
from tests.unit.installation.test_kubeadm_plan import BLANK, JOINED, etcd_member, serving
from tests.unit.installation.test_preflight import SSH, account, file_for, group

SHRINK = {"shrink_control_plane": True, "kubeconfig": "given"}
LOST, STOPPED, FAILED, SILENT, NO_SSH, LEFT, SICK = "lost", "stopped", "failed", "silent", "no ssh", "left", "sick"
NO_KUBELET_CONF = "no kubelet.conf"


def file(count, workers=0, **keys):
    groups = [group(count=count), group("workers", "worker", count=workers)]
    return file_for("digitalocean", groups=groups, **keys)


def planned(states, wanted, workers=0):
    """Plan for a cluster of three control-plane servers, of which `states` lists the unusual ones by number."""
    cloud = account("digitalocean")
    cloud.apply(cloud.ask(plan_provision, file(3, workers)))
    members, present = [], []
    for server in cloud.all(Server):
        state = states.get(server.mark.index) if server.mark.group == "cp" else None
        status = {STOPPED: Status.STOPPED, FAILED: Status.ERROR}.get(state, Status.ACTIVE)
        cloud.resources.remove(server)
        if state != LOST:
            cloud.resources.append(replace(server, status=status, state=str(status), has_run=True))
        if server.mark.group == "cp":
            present += [(server, status, state)] * (state != LOST)
            is_healthy = state in (None, NO_SSH, NO_KUBELET_CONF)
            members += [etcd_member(server.name, server.private_ip, is_healthy)] * (state != LEFT)
    has_quorum = 2 * sum(member["is_healthy"] for member in members) > len(members)
    etcd = {"members": members, "has_quorum": has_quorum, "alarms": []}
    answers = {None: {**serving(), "etcd": etcd}, LEFT: {**JOINED, "state": "left"}, SICK: JOINED}
    answers[NO_KUBELET_CONF] = {**JOINED, "state": "none"}
    results = []
    for server, status, state in present:
        variables = {"inventory_hostname": server.name, "slipway_name": server.name, "slipway_id": server.id}
        result = answers.get(state, {"skipped": state == STOPPED, "msg": "timed out"})
        results.append(({**variables, "slipway_status": str(status)}, result))
    found = examined("shop", True, results)

    def plan(state):
        # The in-memory cloud has no Nodes, so only the refusal of a missing kubeconfig gets to see it.
        steps = plan_for_role(state, replace(wanted, kubeconfig=None), found)
        steps.errors = [e for e in steps.errors if not (wanted.kubeconfig and "cannot be drained" in str(e))]
        return steps

    return cloud.ask(plan)


@pytest.mark.parametrize(
    ("states", "wanted", "expected"),
    [
        pytest.param({}, file(1, **SHRINK), ["stop 2", "stop 3"], id="three-to-one"),
        pytest.param({2: LOST}, file(1, **SHRINK), ["remove 2", "stop 3"], id="the-lost-member-goes-first"),
        pytest.param({2: STOPPED}, file(1, **SHRINK), ["remove 2", "stop 3"], id="the-stopped-member-goes-first"),
        pytest.param({3: LEFT}, file(1, **SHRINK), ["stop 3", "stop 2"], id="after-an-interruption"),
        pytest.param({3: NO_KUBELET_CONF}, file(2, **SHRINK), ["stop 3"], id="a-running-member-always-leaves-etcd"),
        pytest.param({2: FAILED}, file(3), ["remove 2"], id="a-failed-server-is-replaced"),
        pytest.param({2: LOST}, file(3), [], id="the-installation-removes-a-lost-member"),
        pytest.param({2: SILENT}, file(3, workers=1), [], id="a-silent-server-keeps-its-member"),
        pytest.param({1: LOST, 2: STOPPED}, file(3), [], id="a-stopped-server-is-started-without-a-quorum"),
        pytest.param(
            dict.fromkeys((1, 2, 3), NO_SSH),
            file(3, workers=1, ssh={**SSH, "allowed_cidrs": ["192.0.2.0/24"]}),
            [],
            id="a-firewall-change-may-restore-ssh",
        ),
    ],
)
def test_who_leaves(states, wanted, expected):
    plan = planned(states, wanted)
    assert plan.errors == []
    leaving = plan.departures.leaving
    assert [f"{'stop' if step['host'] else 'remove'} {step['name'][-1]}" for step in leaving] == expected
    assert plan.departures.staying_host == ("shop-cp-1" if expected else None)


@pytest.mark.parametrize(
    ("states", "wanted", "message"),
    [
        ({2: LOST, 3: LOST}, file(3), "nothing was changed.*etcd has no quorum of its 3 members.*restore.yml"),
        ({1: LOST, 2: LOST, 3: LOST}, file(3), "restore.yml"),
        ({2: STOPPED, 3: STOPPED}, file(1, **SHRINK), "would delete shop-cp-2, shop-cp-3, but the control plane"),
        ({2: SICK}, file(2, **SHRINK), "shop-cp-3 cannot leave etcd, because the member shop-cp-2 is not healthy"),
        ({3: NO_SSH}, file(2, **SHRINK), "shop-cp-3: its etcd member runs, but the server does not answer"),
        ({}, file(1), "would delete shop-cp-3, shop-cp-2. If you mean that, set shrink_control_plane"),
        ({}, file(2, shrink_control_plane=True), "shop-cp-3 cannot be drained"),
        ({}, file(3, workers=1, kubernetes={"pod_cidr": "10.200.0.0/16"}), "pod_cidr: it is 10.200.0.0/16"),
        ({}, file(3, workers=1, kubernetes={"pod_network": "cilium"}), "installed with flannel"),
    ],
)
def test_refusals(states, wanted, message):
    with pytest.raises(Exception, match=f"(?s){message}"):
        planned(states, wanted).raise_errors()


@pytest.mark.parametrize(
    ("healthy", "problem"),
    [("yyy", ""), ("nyy", ""), ("yy", ""), ("yny", "is not healthy"), ("nnn", "no quorum"), ("y", "only voting")],
)
def test_whether_the_first_member_may_be_removed(healthy, problem):
    members = [etcd_member(f"cp-{number}", "", flag == "y") for number, flag in enumerate(healthy)]
    found = removal_problem({"members": members, "has_quorum": "y" in healthy, "alarms": []}, members[0])
    assert problem in found
    assert bool(found) == bool(problem)


@pytest.mark.parametrize(("recorded", "remedy"), [(True, "restore.yml"), (False, "Run provision.yml")])
def test_only_a_cluster_that_was_installed_is_told_to_restore(recorded, remedy):
    server = {"inventory_hostname": "cp-1", "slipway_name": "cp-1", "slipway_id": "1", "slipway_status": "active"}
    assert remedy in examined("shop", recorded, [(server, BLANK)])["problem"]


def test_the_kubeconfig_that_was_read_never_replaces_the_users_or_reaches_another_cluster():
    login, shop = {"cluster": "shop", "kubeconfig": "read"}, {"slipway_cluster": "shop"}
    assert with_kubeconfig({**shop, "slipway_kube_context": "mine"}, login) == {**shop, "slipway_kubeconfig": "read"}
    for unchanged in ({**shop, "slipway_kubeconfig": "mine"}, {"slipway_cluster": "blog"}):
        assert with_kubeconfig(unchanged, login) == unchanged
