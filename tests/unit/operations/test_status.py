"""What status.yml finds in each state of a cluster, which playbook it names, and when it fails."""

import base64
import json
import sys
import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from ansible_collections.slipway.cloud.plugins.module_utils.installation.kubeadm.model import Cluster, Member
from ansible_collections.slipway.cloud.plugins.module_utils.operations.status.control_node import kubeconfig_dates
from ansible_collections.slipway.cloud.plugins.module_utils.operations.status.model import ControlNode
from ansible_collections.slipway.cloud.plugins.module_utils.operations.status.observed import Observed
from ansible_collections.slipway.cloud.plugins.module_utils.operations.status.report import (
    failure,
    status_lines,
    status_of,
)
from ansible_collections.slipway.cloud.plugins.module_utils.options.groups import GroupSpec
from ansible_collections.slipway.cloud.plugins.module_utils.options.kubernetes import read_kubernetes
from ansible_collections.slipway.cloud.plugins.plugin_utils.operations.awx_container import outlives_container
from tests.unit.installation.test_kubeadm_plan import API, BLANK, JOINED, address, serving

CP, WORKER, DAY = ("cp-1", "cp-2", "cp-3"), "workers-1", 86400
READY = {"ready": True, "schedulable": True, "conditions": []}
NEW_SERVER = {"action": "create", "kind": "server", "name": "shop-workers-2", "id": None, "reason": "it is missing"}


def certificate(days, kind="control_plane"):
    ends = int(time.time()) + days * DAY
    return {"name": "a.crt", "kind": kind, "starts": ends - 365 * DAY, "ends": ends, "seconds_left": days * DAY + 1}


def etcd(down=(), alarms=()):
    common = {"is_learner": False, "version": "3.6.5", "database_bytes": 2_500_000, "problem": "timed out"}
    members = [
        {"id": n, "name": f"shop-{n}", "address": address(n), "is_healthy": n not in down, "is_leader": n == "cp-1"}
        for n in CP
    ]
    return {"members": [common | one for one in members], "has_quorum": len(down) < 2, "alarms": list(alarms)}


def observed(servers=(), version="1.34.3", nodes=(), health=None, cloud=(), **more):
    """`servers` changes a server's node_info. With None it does not answer, and with False it does not exist."""
    states = {f"shop-{name}": state for name, state in (dict.fromkeys((*CP, WORKER), READY) | dict(nodes)).items()}
    served = serving()["cluster"] | {"node_states": {name: state for name, state in states.items() if state}}
    members = []
    for name in (*CP, WORKER):
        change, is_cp = dict(servers).get(name, {}), name in CP
        info = JOINED | {"host_checksum": None, "upgrade": {}, "stopped_static_pods": []}
        info |= {"versions": {"running_kubelet": "1.34.3", "api_server": "1.34.3" if is_cp else None}}
        info |= {"certificates": [certificate(300)], "cluster": served if is_cp else None}
        info |= {"etcd": (health or etcd()) if is_cp else None}
        if change is not False:
            group, info = GroupSpec(name.partition("-")[0]), None if change is None else info | change
            members.append(Member(f"shop-{name}", is_cp, group, private_ip=address(name), info=info))
    cluster = Cluster("shop", "digitalocean", read_kubernetes({"version": version}), API, tuple(members), True)
    cluster = replace(cluster, group_names=("cp", "workers"), other_servers=more.pop("detached", ()))
    differences = {"plan": [], "outdated": {}, "refusals": [], **dict(cloud)}
    reasons = {member.name: "It cannot be reached with SSH." for member in members}
    return Observed(cluster, differences, more.pop("statuses", {}), reasons, **more)


NO_API = {"cluster": None, "api_error": "timed out"}
CASES = {
    "healthy": ({}, []),
    "silent-worker": ({"servers": {WORKER: None}}, [("problem", None, "SSH")]),
    "stopped-worker": (
        {"servers": {WORKER: None}, "statuses": {"shop-workers-1": "stopped"}},
        [("problem", "provision", "stopped")],
    ),
    "not-joined": ({"servers": {WORKER: BLANK}, "nodes": {WORKER: None}}, [("problem", "provision", "not installed")]),
    "interrupted-change-of-a-worker": (
        {"servers": {WORKER: {"needs_recovery": True}}},
        [("problem", "provision", "Server shop-workers-1 needs repair")],
    ),
    "not-ready": ({"nodes": {WORKER: READY | {"ready": False}}}, [("problem", None, "not Ready")]),
    "deleted-node": ({"nodes": {WORKER: None}}, [("problem", None, "have no Node")]),
    "cordoned": ({"nodes": {WORKER: READY | {"schedulable": False}}}, [("warning", None, "uncordon")]),
    "full-disk": ({"nodes": {WORKER: READY | {"conditions": ["DiskPressure"]}}}, [("warning", None, "DiskPressure")]),
    "one-api-server": ({"servers": {"cp-1": NO_API}}, [("problem", None, "API server on shop-cp-1")]),
    "lost-server": (
        {"servers": {"cp-3": False}, "health": etcd(["cp-3"])},
        [("problem", "provision", "member shop-cp-3"), ("problem", "provision", "no server")],
    ),
    "member-that-is-cut-off": (
        {"servers": {"cp-1": {"etcd": etcd(CP)}}, "health": etcd(["cp-1"])},
        [("problem", None, "shop-cp-1 is not healthy")],
    ),
    "no-quorum": (
        {"servers": {"cp-1": NO_API, "cp-2": False, "cp-3": False}, "health": etcd(CP)},
        [("problem", "restore", "no quorum")],
    ),
    "no-control-plane": ({"servers": dict.fromkeys(CP, False)}, [("problem", "restore", "no server with")]),
    "unfinished-restore": (
        {"servers": {"cp-2": {"unfinished_restore": {"backup": "a", "began": 1, "serves": True}}}},
        [("problem", "restore", "has not finished")],
    ),
    "detached-server": ({"nodes": {"workers-2": READY}, "detached": ("shop-workers-2",)}, []),
    "machine-joined-by-hand": ({"nodes": {"gpu-1": READY}}, []),
    "alarm": ({"health": etcd(alarms=["NOSPACE"])}, [("problem", None, "NOSPACE")]),
    "certificate-ends": ({"servers": {"cp-1": {"certificates": [certificate(100)]}}}, [("warning", None, "100 days")]),
    "certificate-due": ({"servers": {"cp-1": {"certificates": [certificate(9)]}}}, [("warning", "provision", "near")]),
    "expired": ({"servers": {"cp-1": {"certificates": [certificate(-1)]}}}, [("problem", "provision", "has passed")]),
    "kubeconfig-ends": ({"control_node": ControlNode(certificate(9))}, [("warning", "provision", "kubeconfig")]),
    "api-out-of-reach": ({"control_node": ControlNode(api_problem="timed out")}, [("warning", None, "allowed_cidrs")]),
    "newer-file": ({"version": "1.34.10"}, [("difference", "upgrade", "1.34.10")]),
    "older-file": ({"version": "1.33.9"}, [("difference", None, "downgraded")]),
    "old-kubelet": (
        {"servers": {WORKER: {"versions": {"running_kubelet": "1.33.9"}}}},
        [("difference", "upgrade", "shop-workers-1")],
    ),
    "half-upgraded": (
        {"servers": {"cp-2": {"upgrade": {"version": "1.34.3", "finished": False}}}},
        [("problem", "upgrade", "shop-cp-2")],
    ),
    "changed-override": (
        {"servers": {WORKER: {"settings": {"kubelet": "x"}}}},
        [("difference", "provision", "kubelet")],
    ),
    "cloud": ({"cloud": {"plan": [NEW_SERVER]}}, [("difference", "provision", "create server shop-workers-2")]),
    "refused-file": ({"cloud": {"refusals": ["It is wrong."]}}, [("difference", None, "It is wrong")]),
    "refused-changes": (
        {"cloud": {"refusals": ["It is wrong."], "plan": [NEW_SERVER]}},
        [("difference", None, "It is wrong"), ("difference", None, "create server")],
    ),
    "unfinished-roll": ({"joining": ("shop-workers-1",)}, [("warning", "roll", "not finished with shop-workers-1")]),
    "roll-interrupted-before-the-join": (
        {
            "joining": ("shop-workers-1",),
            "servers": {WORKER: BLANK},
            "nodes": {WORKER: None},
            "cloud": {"plan": [NEW_SERVER]},
        },
        [("problem", "roll", "not yet running on shop-workers-1"), ("difference", None, "so finish it first")],
    ),
    "out-of-date": ({"cloud": {"outdated": {"shop-cp-1": ["image"]}}}, [("difference", "roll", "shop-cp-1 (image)")]),
}


@pytest.mark.parametrize(("state", "expected"), CASES.values(), ids=CASES)
def test_findings(state, expected):
    status = status_of(observed(**state))
    assert [(one["level"], one["playbook"]) for one in status["findings"]] == [entry[:2] for entry in expected]
    text = "\n".join(status_lines("Cluster shop", status, lambda playbook, _variables: [f"run {playbook}"]))
    assert [words for _level, _playbook, words in expected if words not in text] == []
    assert status["healthy"] == all(level != "problem" for level, *_rest in expected)


def test_a_roll_is_told_to_include_the_control_plane_and_a_bastion():
    outdated = {"shop-cp-1": ["image"], "shop-jump-1": ["size"]}
    [finding] = status_of(observed(cloud={"outdated": outdated}, bastion_groups={"shop-jump-1": "jump"}))["findings"]
    assert finding["variables"] == {"slipway_roll_control_plane": "true", "slipway_roll_groups": "cp,jump"}
    [unfinished] = status_of(observed(joining=tuple(outdated), bastion_groups={"shop-jump-1": "jump"}))["findings"]
    assert unfinished["variables"] == finding["variables"]


@pytest.mark.parametrize(
    ("case", "failing"),
    [
        ("healthy", []),
        ("alarm", ["problem", "warning", "difference"]),
        ("cordoned", ["warning", "difference"]),
        ("cloud", ["difference"]),
    ],
)
def test_the_playbook_fails_for_a_finding_that_is_serious_enough(case, failing):
    status = status_of(observed(**CASES[case][0]))
    assert [one for one in ("problem", "warning", "difference", "never") if failure("shop", status, one)] == failing


@pytest.mark.parametrize("content", ["", "notes", "users: [{name: shop, user: {client-certificate-data: AAAA}}]"])
def test_a_file_without_a_certificate_has_no_dates(tmp_path, content):
    (tmp_path / "config").write_text(content)
    assert kubeconfig_dates(str(tmp_path / "config"), "shop") is None


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/backups/shop/a", True),
        ("/our backups/a", True),
        ("/backups-2/a", False),
        ("/runner/project/a", False),
        ("/dev/shm/a", False),
    ],
)
def test_only_a_mounted_volume_outlives_a_jobs_container(path, expected):
    mounts = ["overlay / overlay", "tmpfs /dev/shm tmpfs", "/dev/vda1 /runner ext4", "nas:/a /backups nfs4"]
    assert outlives_container(Path(path), "\n".join([*mounts, r"/dev/vdb /our\040backups xfs"])) is expected


@pytest.mark.parametrize(("etcd_settings", "is_healthy"), [(None, False), ({"external": {"endpoints": ["a"]}}, True)])
def test_only_a_cluster_with_an_external_etcd_is_healthy_without_members_on_its_servers(etcd_settings, is_healthy):
    seen = observed(servers={name: {"etcd": None} for name in CP})
    cluster = replace(seen.cluster, spec=replace(seen.cluster.spec, kubeadm={"etcd": etcd_settings}))
    assert status_of(replace(seen, cluster=cluster))["healthy"] == is_healthy


@pytest.mark.parametrize("year", [2031, 2051], ids=["two-digit-year", "four-digit-year"])
def test_the_dates_of_a_kubeconfig_are_read_without_a_new_release_of_cryptography(tmp_path, monkeypatch, year):
    """Debian 12 has release 38, and the attributes for dates in UTC came with 42."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=admin")
    starts, ends = datetime(2026, 1, 2, tzinfo=UTC), datetime(year, 3, 4, tzinfo=UTC)
    signed = x509.CertificateBuilder(name, name, key.public_key(), 1, starts, ends).sign(key, hashes.SHA256())
    user = {"client-certificate-data": base64.b64encode(signed.public_bytes(serialization.Encoding.PEM)).decode()}
    (tmp_path / "kubeconfig").write_text(json.dumps({"users": [{"name": "shop", "user": user}]}))
    monkeypatch.setitem(sys.modules, "cryptography", None)
    dates = kubeconfig_dates(str(tmp_path / "kubeconfig"), "shop")
    assert (dates["starts"], dates["ends"]) == (starts.timestamp(), ends.timestamp())
