"""Which running nodes get which change, in which order, and when certificates are renewed."""

import json
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509 as library
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from ansible_collections.slipway.cloud.plugins.module_utils.installation.host.setup import fingerprint
from ansible_collections.slipway.cloud.plugins.module_utils.installation.kubeadm import configuration
from ansible_collections.slipway.cloud.plugins.module_utils.installation.reconfigure import text
from ansible_collections.slipway.cloud.plugins.module_utils.installation.reconfigure.request import node_request
from ansible_collections.slipway.cloud.plugins.module_utils.on_server.reconfigure import (
    earlier_files,
    fixed_keys,
    new_files,
    x509,
)
from ansible_collections.slipway.cloud.plugins.module_utils.on_server.reconfigure.request import Request
from ansible_collections.slipway.cloud.plugins.module_utils.options.kubernetes import read_kubernetes
from tests.unit.installation.test_kubeadm_plan import BLANK, JOINED, planned, serving

DAY = 86400
PODS = {"maxPods": 50}
CP = serving(nodes=["cp-1", "cp-2", "workers-1"], etcd=["cp-1", "cp-2"])
NODES = {"workers-1": JOINED, "cp-2": CP, "cp-1": CP}


def spec(**keys):
    return read_kubernetes({"version": "1.34.3", **keys})


def having(info, **overrides):
    return {**info, "settings": info["settings"] | configuration.cluster_settings(spec(**overrides))}


def ending(info, kind, days, lasts=365):
    ends = int(1.8e9)
    dates = {"name": f"/{kind}.crt", "kind": kind, "starts": ends - lasts * DAY, "ends": ends}
    return {**info, "certificates": [{**dates, "seconds_left": int(days * DAY)}]}


def plan(servers, **options):
    return planned(servers, recorded=True, **options)["reconfigure"]


def work(servers, **options):
    """A + marks a key that this node also stores in the ConfigMaps."""
    return [
        " ".join([node["name"], *(key + "+" * (key in node["uploads"]) for key in node["changes"]), *node["renewals"]])
        for node in plan(servers, **options)["nodes"]
    ]


@pytest.mark.parametrize(
    ("servers", "options", "expected"),
    [
        pytest.param({}, {}, [], id="unchanged"),
        pytest.param({}, {"kubelet": PODS}, ["cp-1 kubelet", "cp-2 kubelet+", "workers-1 kubelet"], id="kubelet"),
        pytest.param({}, {"kubeadm": {"featureGates": {}}}, ["cp-1 kubeadm", "cp-2 kubeadm+"], id="kubeadm"),
        pytest.param({}, {"kube_proxy": {"mode": "ipvs"}}, ["cp-1 kube_proxy", "cp-2 kube_proxy+"], id="kube-proxy"),
        pytest.param({}, {"containerd": {"oom_score": 1}}, ["cp-1 host", "cp-2 host", "workers-1 host"], id="host"),
        pytest.param({}, {"helm_version": "4.0.0"}, ["cp-1 host", "cp-2 host"], id="helm"),
        pytest.param({}, {"api": {"dns_name": "a.example.com"}}, ["cp-1 api_names", "cp-2 api_names+"], id="name"),
        pytest.param({}, {"version": "1.35.0"}, [], id="version"),
        pytest.param({}, {"renews_all": True}, ["cp-1 control_plane", "cp-2 control_plane"], id="forced"),
        pytest.param(
            {"cp-1": having(CP, kubelet=PODS)}, {"kubelet": PODS}, ["cp-2 kubelet+", "workers-1 kubelet"], id="killed"
        ),
        pytest.param({"cp-1": having(CP, kubelet=PODS)}, {}, ["cp-1 kubelet+"], id="reverted"),
        pytest.param(
            {"workers-1": BLANK}, {"kubelet": PODS}, ["cp-1 kubelet", "cp-2 kubelet+", "workers-1 kubelet"], id="joins"
        ),
        pytest.param({"workers-1": None}, {"kubelet": PODS}, ["cp-1 kubelet", "cp-2 kubelet+"], id="silent-worker"),
        pytest.param({"cp-2": {**CP, "versions": {"api_server": "1.35.0"}}}, {"kubelet": PODS}, [], id="upgrading"),
    ],
)
def test_the_order_of_the_work(servers, options, expected):
    assert work(NODES | servers, **options) == expected


@pytest.mark.parametrize("broken", [None, {**JOINED, "api_error": "refused"}])
def test_nothing_restarts_while_the_control_plane_is_not_healthy(broken):
    found = plan(NODES | {"cp-2": broken}, kubelet=PODS)
    assert not found["nodes"]
    assert "does not work on cp-2" in found["problem"]
    assert not plan(NODES | {"cp-2": broken})["problem"]


@pytest.mark.parametrize(
    ("had_mount", "containerd", "steps", "changes"),
    [
        pytest.param(False, {}, ["mount", "prepare"], [], id="only-a-new-mount"),
        pytest.param(False, {"root": "/data"}, ["mount"], ["cp-1 host"], id="one-node-at-a-time"),
        pytest.param(True, {"root": "/data"}, ["mount", "prepare"], ["cp-1 host"], id="a-lost-mount-is-repaired-first"),
    ],
)
def test_a_change_of_containerd_is_checked_also_when_the_mounts_change(had_mount, containerd, steps, changes):
    earlier = {} if had_mount else {"required_mounts": [], "host_checksum": fingerprint(spec(), True, [])}
    options = {"cp": {"volumes": [{"name": "data", "size_gb": 10, "mount": "/data"}]}, "containerd": containerd}
    servers = {"cp-1": serving() | earlier}
    assert list(planned(servers, recorded=True, **options)["hosts"]["cp-1"]["steps"]) == steps
    assert work(servers, **options) == changes


def test_a_node_that_joins_during_a_half_made_change_is_compared_later():
    result = planned(NODES | {"cp-1": having(CP, kubelet=PODS), "workers-1": BLANK}, recorded=True, kubelet=PODS)
    assert result["settings"]["kubelet"] == "unknown"


@pytest.mark.parametrize(
    ("kind", "days", "period", "is_renewed", "warning"),
    [
        ("control_plane", 121, None, False, ""),
        ("control_plane", 100, None, False, "ends in 100 days, on 2027-01-15. This affects cp-1. provision.yml renews"),
        ("control_plane", 89, None, True, ""),
        ("control_plane", -1, None, True, ""),
        ("control_plane", 29, "720h", False, ""),
        ("control_plane", 7, "720h", True, ""),
        ("control_plane", 0.02, "1h30m", False, "ends in 28 minutes"),
        ("kubelet_client", 40, None, False, ""),
        ("kubelet_client", 20, None, True, ""),
        ("kubelet_serving", 80, None, True, ""),
        ("authority", 100, None, False, "no playbook renews"),
    ],
)
def test_certificates(kind, days, period, is_renewed, warning):
    kubeadm = {"certificateValidityPeriod": period} if period else {}
    found = plan({"cp-1": ending(having(serving(), kubeadm=kubeadm), kind, days)}, kubeadm=kubeadm)
    assert [node["renewals"] for node in found["nodes"]] == [[kind]] * is_renewed
    assert [warning in line for line in found["warnings"]] == [True] * bool(warning)


def test_only_the_request_has_values_and_it_keeps_the_running_version():
    kubeadm = {"apiServer": {"extraArgs": [{"name": "oidc-client-id", "value": "very-secret"}]}}
    found = plan({"cp-1": serving(version="1.33.4")}, kubeadm=kubeadm)
    assert "very-secret" not in json.dumps(found)
    request = Request.read(json.dumps(node_request(found["nodes"][0], spec(kubeadm=kubeadm))))
    assert request.document("ClusterConfiguration")["kubernetesVersion"] == "v1.33.4"
    assert request.secrets == ["very-secret"]
    assert text.plan_lines(found["nodes"], {"cp-1": {"restarts": ["kube-apiserver"]}})[1] == (
        "~ cp-1  apply slipway_kubernetes.kubeadm; update the cluster's ConfigMaps; restart kube-apiserver"
    )


def test_a_reason_that_several_nodes_give_is_shown_once():
    nodes = plan(NODES, kubelet=PODS)["nodes"]
    checks = {"cp-1": {"msg": "Wrong."}, "cp-2": {"msg": "Wrong."}, "workers-1": {"restarts": []}}
    assert text.refusal(nodes, checks).startswith("On cp-1, cp-2: Wrong.\nNo node was changed.")


@pytest.mark.parametrize(
    ("compare", "arguments", "expected"),
    [
        (fixed_keys.in_kubeadm, ({"networking": {"dnsDomain": "cluster.local"}}, {"dns": {"disabled": False}}), []),
        (fixed_keys.in_kubeadm, ({"etcd": {"local": {"dataDir": "/data"}}}, {}), ["kubeadm.etcd.local.dataDir"]),
        (fixed_keys.in_manifest, ("etcd", "", "  - --wal-dir=/a"), ["kubeadm.etcd.local.extraArgs[wal-dir]"]),
        (fixed_keys.in_kubelet, ("maxPods: 5", "cpuManagerPolicy: none"), []),
        (fixed_keys.in_kubelet, ("", "cpuManagerPolicy: static"), ["kubelet.cpuManagerPolicy"]),
        (fixed_keys.in_containerd, ("version = 2", 'root = "/data"'), ["containerd (root)"]),
    ],
)
def test_keys_that_cannot_change(compare, arguments, expected):
    assert compare(*arguments) == expected


def test_a_changed_manifest_keeps_its_version():
    have, rendered = "  image: r:5000/etcd:3.5\n", "  - --a=b\n  image: other/etcd:3.6\n"
    assert new_files.with_present_version(have, rendered) == "  - --a=b\n  image: other/etcd:3.5\n"


def test_the_flag_for_resolv_conf_gives_way_to_the_override():
    without = new_files.with_resolv_conf('ARGS="--node-ip=a --resolv-conf=/b"\n', None)
    assert without == 'ARGS="--node-ip=a"\n'
    assert new_files.with_resolv_conf(without, "/b") == 'ARGS="--resolv-conf=/b --node-ip=a"\n'


def test_earlier_files_come_back_and_new_ones_go(tmp_path, monkeypatch):
    monkeypatch.setattr(earlier_files, "FOLDER", tmp_path / "kept")
    monkeypatch.setattr(earlier_files, "_INDEX", tmp_path / "kept/index.json")
    old, new = tmp_path / "old", tmp_path / "new"
    old.write_text("before")
    earlier_files.keep([old, new])
    for path in (old, new):
        path.write_text("after")
    earlier_files.put_back(earlier_files.changed())
    assert (old.read_text(), new.exists(), earlier_files.changed()) == ("before", False, [])


@pytest.mark.parametrize("years", [1, 100])  # dates from 2050 on have another form
def test_a_certificate_is_read_as_a_library_writes_it(years):
    key, name, starts = ec.generate_private_key(ec.SECP256R1()), library.Name([]), datetime(2026, 1, 1, tzinfo=UTC)
    ends = starts + timedelta(days=365 * years)
    names = library.SubjectAlternativeName([library.DNSName("a.example.com"), library.IPAddress(ip_address("fd00::1"))])
    builder = library.CertificateBuilder(name, name, key.public_key(), 1, starts, ends).add_extension(names, True)
    pem = builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()
    assert x509.parse(pem) == x509.Certificate(starts.timestamp(), ends.timestamp(), {"a.example.com", "fd00::1"})
    assert x509.parse(pem[:60] + pem[-27:]) is None
