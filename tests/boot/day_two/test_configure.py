"""Changed settings reach running nodes, a bad value is undone, and expired certificates are renewed."""

import copy

import pytest

from tests.support.boot import checks

CP, WORKER = "shop-cp-1", "shop-workers-1"
API_SERVER, KUBELET = "/etc/kubernetes/manifests/kube-apiserver.yaml", "/var/lib/kubelet/config.yaml"
EXPIRE = """
cat >/run/short.yaml <<END
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: $(kubeadm version --output=short)
certificateValidityPeriod: 1s
END
kubeadm certs renew all --config=/run/short.yaml
"""


def changed(file, **sections):
    """Return the file with more overrides. The lab's own stay."""
    file = copy.deepcopy(file)
    for name, keys in sections.items():
        file["slipway_kubernetes"][name] = file["slipway_kubernetes"].get(name, {}) | keys
    return file


def api_flag(name, value):
    return {"apiServer": {"extraArgs": [{"name": name, "value": value}]}}


def provision(cloud, file, succeeds=True, **options):
    run = cloud.playbook("provision", file, **options)
    assert (run.rc == 0) == succeeds, run.output
    return " ".join(run.output.split())


@pytest.mark.soak
def test_settings_and_certificates_of_a_running_cluster(boot, subtests):
    cloud = boot("digitalocean")
    first = cloud.cluster_file(workers=1)
    provision(cloud, first)
    file = changed(
        first,
        kubeadm=api_flag("event-ttl", "2h17m3s"),
        kubelet={"maxPods": 77},
        kube_proxy={"configSyncPeriod": "14m0s"},
        containerd={"debug": {"level": "warn"}},
    )
    zone = cloud.provide_dns_zone()
    file["slipway_api"] = file.get("slipway_api", {}) | {"dns_name": f"api.{zone}", "dns_zone": zone}

    with subtests.test("the plan says what restarts, and shows no value"):
        output = provision(cloud, file, check=True)
        assert "restart containerd, the kubelet, kube-apiserver, kube-proxy on each node" in output
        assert "2h17m3s" not in output
        assert "event-ttl" not in cloud.console(CP, "cat", API_SERVER)

    provision(cloud, file)
    assert "--event-ttl=2h17m3s" in cloud.console(CP, "cat", API_SERVER)
    assert {node["status"]["capacity"]["pods"] for node in cloud.nodes().values()} == {"77"}
    assert f"https://api.{zone}:" in cloud.kubeconfig.read_text()
    stored = cloud.kubectl("get", "configmaps", "--namespace=kube-system", "--output=json")
    assert all(text in stored for text in ("2h17m3s", "maxPods: 77", "configSyncPeriod: 14m0s"))
    checks.second_run_changes_nothing(cloud, file)

    for sections, message in (
        ({"kubelet": {"maxPodz": 1}}, 'unknown field "maxPodz"'),
        ({"kubeadm": api_flag("no-such-flag", "a")}, "unknown flag: --no-such-flag"),
        ({"kubeadm": {"clusterName": "other"}}, "kubeadm.clusterName cannot be changed"),
        ({"kubeadm": api_flag("audit-policy-file", "/missing")}, "earlier files again, and works"),
        ({"kubelet": {"imageGCHighThresholdPercent": 200}}, "earlier files again, and works"),
        ({"kube_proxy": {"oomScoreAdj": 5000}}, "kube-proxy has its earlier configuration again"),
        ({"containerd": {"debug": {"level": "no-such-level"}}}, "containerd has its earlier files again"),
    ):
        with subtests.test(f"the cluster survives {sections}"):
            assert message in provision(cloud, changed(file, **sections), succeeds=False).replace("\\", "")
            assert cloud.ready_nodes() == [CP, WORKER]

    with subtests.test("expired certificates are renewed, the kubeconfig's too"):
        earlier = cloud.kubeconfig.read_text()
        cloud.console(CP, "sh", "-ec", EXPIRE)
        provision(cloud, file)
        assert cloud.kubeconfig.read_text() != earlier
        assert cloud.ready_nodes() == [CP, WORKER]

    with subtests.test("removed overrides are undone, and a renewal can be forced"):
        assert f"renewed certificates on {CP}" in provision(cloud, {**first, "slipway_renew_certificates": True})
        assert "event-ttl" not in cloud.console(CP, "cat", API_SERVER)
        assert "maxPods" not in cloud.console(WORKER, "cat", KUBELET)
        checks.second_run_changes_nothing(cloud, first)
