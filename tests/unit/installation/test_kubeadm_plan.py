"""Which server starts the cluster, which servers join, with what configuration, and when nothing may be done."""

import json

import pytest

from ansible_collections.slipway.cloud.plugins.filter.installation_report import installation_report
from ansible_collections.slipway.cloud.plugins.filter.kubeadm_overrides import kubeadm_overrides
from ansible_collections.slipway.cloud.plugins.module_utils.installation.host.setup import fingerprint
from ansible_collections.slipway.cloud.plugins.module_utils.installation.kubeadm import configuration
from ansible_collections.slipway.cloud.plugins.module_utils.installation.kubeadm.plan import plan_installation
from ansible_collections.slipway.cloud.plugins.module_utils.installation.kubeadm.result import (
    Host,
    as_result,
    read_cluster,
)
from ansible_collections.slipway.cloud.plugins.module_utils.installation.reconfigure.plan import plan_reconfiguration
from ansible_collections.slipway.cloud.plugins.module_utils.model.errors import CloudError
from ansible_collections.slipway.cloud.plugins.module_utils.options.cluster_file import read_cluster_file
from ansible_collections.slipway.cloud.plugins.module_utils.options.kubernetes import read_kubernetes

API = {"address": "203.0.113.10", "private_address": "10.6.0.5", "port": 6443, "dns_name": None}
SPEC = read_kubernetes({"version": "1.34.3"})
SILENT, NOT_CREATED = "did not answer", "does not exist"
ETCD_VOLUME = {"volumes": [{"name": "etcd", "size_gb": 10, "mount": "/var/lib/etcd"}]}
BLANK = {
    **{
        "system": "debian",
        "system_name": "Debian 12",
        "system_version": "12",
        "machine": "x86_64",
        "interface": "eth1",
        "mounts": ["/"],
        "required_mounts": [],
        "grown_devices": [],
    },
    **{"resolv_conf": "/etc/resolv.conf", "other_installer": None, "state": "none", "installed_as": None},
    **{
        "has_been_member": False,
        "settings": {},
        "host_checksum": None,
        "ca_checksum": None,
        "cluster": None,
        "api_error": None,
        "etcd": None,
    },
    **{"certificates": [], "certificate_names": [], "needs_recovery": False},
    **{"has_etcd_data": False, "has_kubelet_data": False},
}
PREPARED = {**BLANK, "host_checksum": "current", "required_mounts": "current"}
BEGUN = {**PREPARED, "installed_as": "its name", "ca_checksum": "a", "has_kubelet_data": True}
HALF_STARTED = {**BEGUN, "state": "unfinished_init", "has_etcd_data": True}
HALF_JOINED = {**BEGUN, "state": "unfinished_join"}
JOINED = {
    **BEGUN,
    "state": "member",
    "has_been_member": True,
    "settings": configuration.cluster_settings(SPEC) | configuration.node_settings(SPEC),
}


def address(name):
    group, number = name.split("-")
    return f"10.6.{['cp', 'workers', 'old'].index(group)}.1{number}"


def etcd_member(name, at, is_healthy=True):
    health = {"is_healthy": is_healthy, "problem": "" if is_healthy else "timed out", "is_learner": False}
    return {"id": f"e{name[-1]}", "name": name, "address": at, **health}


def serving(nodes=("cp-1",), etcd=("cp-1",), dead=(), version="1.34.3", tokens=False):
    running = {
        "kubernetesVersion": f"v{version}",
        "controlPlaneEndpoint": "10.6.0.5:6443",
        "networking": {"podSubnet": "10.244.0.0/16", "serviceSubnet": "10.96.0.0/16"},
        "apiServer": {"certSANs": ["203.0.113.10", "10.6.0.5"]},
    }
    members = [etcd_member(name, address(name.removeprefix("shop-")), name not in dead) for name in (*etcd, *dead)]
    cluster = {"configuration": running, "nodes": {name: f"uid of {name}" for name in nodes}}
    cluster["pod_network"] = "flannel"
    return {**JOINED, "has_etcd_data": True, "cluster": {**cluster, "etcd_members": members, "has_join_tokens": tokens}}


def planned(servers, recorded=False, api=None, cp=None, workers=None, others=(), renews_all=False, **kubernetes):
    """Return the result of kubernetes_plan. The group old is no longer in the cluster file."""
    sizes = {"size": "small", "image": "debian"}
    groups = [
        {"name": "cp", "role": "control_plane", **sizes, **(cp or {})},
        {"name": "workers", **sizes, **(workers or {})},
    ]
    variables = {"slipway_cluster": "shop", "slipway_kubernetes": {"version": "1.34.3", **kubernetes}}
    problems = []
    file = read_cluster_file({**variables, "slipway_groups": groups}, problems)
    assert problems == []
    members, hosts = {"cp": [], "workers": [], "old": []}, {}
    for name, info in servers.items():
        server = {"id": None if info == NOT_CREATED else f"id of {name}", "name": name, "private_ip": address(name)}
        server |= {"role": "control_plane" if name.startswith("cp") else "worker", "provider_id": f"cloud://{name}"}
        members[name.split("-")[0]].append({**server, "volumes": [{"name": "etcd", "device": f"/dev/{name}"}]})
        if isinstance(info, dict):
            mounts = [volume["mount"] for volume in (cp or {}).get("volumes", ()) if name.startswith("cp")]
            own = {"installed_as": name, "host_checksum": fingerprint(SPEC, name.startswith("cp"), mounts)}
            own["required_mounts"] = mounts
            filled = {key: value for key, value in own.items() if info[key] in ("its name", "current")}
            hosts[server["id"]] = Host(name, info | filled)
    listed = [{"name": name, "members": found} for name, found in members.items()]
    result = {"cluster": "shop", "provider": "digitalocean", "network": None, "api": API | (api or {})}
    result |= {"instance_groups": listed[:2], "unmatched": listed[2:]}
    installation = plan_installation(read_cluster(result, file, recorded, hosts, others))
    more = {"warnings": installation.warnings, "reconfigure": plan_reconfiguration(installation, renews_all)}
    return as_result(installation, result, file) | more


@pytest.mark.parametrize(
    ("servers", "options", "expected"),
    [
        pytest.param(
            {"cp-10": BLANK, "cp-2": BLANK, "workers-1": BLANK},
            {},
            {"cp-2": "prepare init", "cp-10": "prepare join_control_plane", "workers-1": "prepare join_worker"},
            id="a-new-cluster-starts-on-one-server",
        ),
        pytest.param({"cp-1": NOT_CREATED}, {"cp": ETCD_VOLUME}, {"cp-1": "mount prepare init"}, id="empty-account"),
        pytest.param(
            {"cp-1": BLANK, "cp-2": HALF_STARTED},
            {},
            {"cp-1": "prepare join_control_plane", "cp-2": "prepare init"},
            id="an-unfinished-init-is-repeated-on-the-same-server",
        ),
        pytest.param({"cp-1": serving(), "workers-1": JOINED}, {"recorded": True}, {}, id="second-run"),
        pytest.param(
            {"cp-1": BLANK, "cp-2": serving(etcd=["cp-2"])},
            {"recorded": True},
            {"cp-1": "prepare join_control_plane"},
            id="a-blank-first-server-joins",
        ),
        pytest.param(
            {"cp-1": serving(etcd=["cp-1", "cp-3"]), "cp-2": BLANK, "cp-3": {**HALF_JOINED, "has_etcd_data": True}},
            {"recorded": True},
            {"cp-2": "prepare join_control_plane", "cp-3": "continue_control_plane_join"},
            id="a-half-added-etcd-member-is-not-lost",
        ),
        pytest.param(
            {"cp-1": serving(etcd=["cp-1", "cp-3"]), "cp-2": HALF_JOINED, "cp-3": HALF_JOINED},
            {"recorded": True},
            {"cp-2": "join_control_plane", "cp-3": "continue_control_plane_join"},
            id="the-half-added-etcd-member-goes-first",
        ),
        pytest.param(
            {"cp-1": {**serving(), "mounts": ["/var/lib/etcd"], "grown_devices": ["/dev/cp-1"]}},
            {"recorded": True, "cp": ETCD_VOLUME},
            {"cp-1": "mount"},
            id="a-grown-volume",
        ),
        pytest.param(
            {"cp-1": serving(), "workers-1": SILENT, "workers-2": HALF_JOINED, "old-1": BLANK},
            {"recorded": True},
            {"workers-2": "prepare join_worker"},
            id="an-unreachable-worker-hinders-nobody-and-a-removed-group-does-not-join",
        ),
        pytest.param(
            {"cp-1": JOINED, "cp-2": {**serving(etcd=["cp-1", "cp-2"]), "mounts": ["/var/lib/etcd"]}},
            {"recorded": True, "cp": ETCD_VOLUME},
            {"cp-1": "mount prepare"},
            id="a-member-gets-only-a-missing-mount",
        ),
        pytest.param(
            {"cp-1": {**serving(), "mounts": ["/var/lib/etcd"], "required_mounts": []}},
            {"recorded": True, "cp": ETCD_VOLUME},
            {"cp-1": "prepare"},
            id="the-kubelet-does-not-yet-wait-for-a-new-mount",
        ),
        pytest.param(
            {"cp-1": {**serving(), "required_mounts": ["/var/lib/etcd"]}},
            {"recorded": True},
            {"cp-1": "prepare"},
            id="the-kubelet-still-waits-for-a-removed-mount",
        ),
        pytest.param(
            {"cp-1": serving(), "workers-1": {**JOINED, "installed_as": None}},
            {"recorded": True},
            {},
            id="a-prepared-server-that-was-joined-by-hand",
        ),
    ],
)
def test_steps(servers, options, expected):
    result = planned(servers, **options)
    assert {name: " ".join(host["steps"]) for name, host in result["hosts"].items() if host["steps"]} == expected
    assert result["has_changes"] == bool(expected)
    assert result["warnings"] == ()


K3S = {**BLANK, "other_installer": {"name": "k3s", "path": "/etc/rancher/k3s"}}
RECORDED = {"recorded": True}


@pytest.mark.parametrize(
    ("servers", "options", "message"),
    [
        ({"cp-1": BLANK}, RECORDED, r"installed before \(the cloud has a record of it\).*cp-1 has no control plane"),
        ({"cp-1": NOT_CREATED}, RECORDED, "cp-1 does not exist. A second cluster is never started"),
        ({"cp-1": SILENT, "cp-2": BLANK}, RECORDED, "cp-1 could not be examined.*Correct the error above[^.]*.$"),
        ({"cp-1": HALF_STARTED}, RECORDED, "installed before"),
        ({"cp-1": {**JOINED, "api_error": "refused."}}, {}, r"API server of cp-1 does not answer \(refused\)"),
        ({"cp-1": BLANK, "workers-1": JOINED}, {}, r"installed before \(workers-1 joined it\)"),
        ({"cp-1": BLANK, "old-1": JOINED}, {}, r"installed before \(old-1 joined it\)"),
        ({"cp-1": HALF_STARTED, "workers-1": HALF_JOINED}, {}, "installed before"),
        ({"cp-1": {**BLANK, "has_been_member": True}}, {}, "installed before"),
        ({"cp-1": BLANK, "workers-1": SILENT}, {}, "workers-1 could not be examined, so it is not certain"),
        ({"cp-1": HALF_STARTED, "old-1": SILENT}, {}, "old-1 could not be examined"),
        ({"cp-1": BLANK, "cp-2": {**BLANK, "has_etcd_data": True}}, {}, "cp-2: /var/lib/etcd/member holds the data"),
        ({"cp-1": BLANK, "workers-1": {**BLANK, "has_kubelet_data": True}}, {}, "workers-1: /var/lib/kubelet/pki"),
        ({"cp-1": serving(), "workers-1": {**JOINED, "ca_checksum": "b"}}, {}, r"2 different.*\(cp-1; workers-1\)"),
        ({"cp-1": BLANK, "workers-1": K3S}, {}, "workers-1: it was set up by k3s"),
        ({"cp-1": serving(), "old-1": K3S}, RECORDED, "old-1: it was set up by k3s"),
        ({"cp-1": {**serving(), "installed_as": None}}, {}, "cp-1: it was set up by kubeadm"),
        ({"cp-1": serving(), "workers-2": {**JOINED, "installed_as": "workers-1"}}, {}, "for the node workers-1"),
        ({"cp-1": {**BLANK, "system": "rocky", "system_name": "Rocky Linux 9"}}, {}, "it runs Rocky Linux 9"),
        ({"cp-1": {**BLANK, "machine": "riscv64"}}, {}, "its processor is riscv64"),
        ({"cp-1": serving()}, {"pod_cidr": "10.200.0.0/16"}, "pod_cidr: it is 10.200.0.0/16.*Set it to 10.244.0.0/16"),
        (
            {"cp-1": serving(etcd=["cp-1", "cp-2"]), "cp-2": {**JOINED, "state": "none", "has_etcd_data": True}},
            RECORDED,
            "cp-2: its etcd member runs, but /etc/kubernetes/kubelet.conf is missing",
        ),
        ({"cp-1": serving()}, {"pod_network": "cilium"}, "it is cilium, but the cluster was installed with flannel"),
        ({"cp-1": serving()}, {"cp": ETCD_VOLUME}, "cp-1: a volume at /var/lib/etcd would hide the data"),
        ({"cp-1": serving()}, {"service_cidr": "10.97.0.0/16"}, "service_cidr: it is 10.97.0.0/16"),
        ({"cp-1": serving()}, {"api": {"port": 443}}, "at 10.6.0.5:6443, but its address is now 10.6.0.5:443"),
    ],
)
def test_refusals(servers, options, message):
    with pytest.raises(CloudError, match=message):
        planned(servers, **options)


@pytest.mark.parametrize(
    ("server", "options", "message"),
    [
        (serving(version="1.33.4"), {}, "never upgrades, and new servers get 1.33.4"),
        (serving(nodes=["cp-1", "shop-metal-3", "bare-metal-1"]), {}, "kubectl delete node shop-metal-3"),
        (serving(dead=["old-2"]), {}, "member remove e2"),
    ],
)
def test_warnings(server, options, message):
    result = planned({"cp-1": server}, recorded=True, **options)
    [warning] = result["warnings"]
    assert message in warning
    assert not result["has_changes"]
    assert result["kubeconfig"] == {"file": "shop.kubeconfig", "endpoint": "https://203.0.113.10:6443"}


def test_a_new_server_gets_what_the_cluster_runs_and_takes_the_place_of_its_old_node():
    servers = {"cp-1": serving(["cp-1", "workers-1", "workers-2"], version="1.33.4"), "workers-1": BLANK}
    result = planned({**servers, "workers-2": HALF_JOINED}, recorded=True, kubelet={"maxPods": 50})
    assert (result["version"], result["settings"]) == ("1.33.4", JOINED["settings"])
    assert result["stale_nodes"] == {"workers-1": "uid of workers-1"}
    assert result["lines"] == [
        "Kubernetes 1.33.4 on cluster shop:",
        "+ workers-1  install containerd and Kubernetes, delete the Node of the earlier server, join as a worker",
        "+ workers-2  apply the settings for containerd and the kubelet, finish joining as a worker",
    ]


@pytest.mark.parametrize(
    ("second", "is_removed"), [(BLANK, True), (NOT_CREATED, True), (SILENT, False), (JOINED, False)]
)
def test_a_dead_etcd_member_is_removed_only_if_its_server_is_gone(second, is_removed):
    result = planned({"cp-1": serving(etcd=["cp-1", "cp-3"], dead=["cp-2"]), "cp-2": second}, recorded=True)
    assert result["lost_etcd_members"] == [{"id": "e2", "name": "cp-2"}] * is_removed


def test_what_a_lost_server_has_left_is_removed_without_a_replacement_unless_it_is_detached():
    servers = {"cp-1": serving(["cp-1", "shop-cp-2", "shop-workers-1"], dead=["shop-cp-2"])}
    assert planned(servers, recorded=True)["lines"][1:] == [
        "- remove the etcd member of the lost server shop-cp-2",
        "- delete the Node shop-cp-2, whose server is gone",
        "- delete the Node shop-workers-1, whose server is gone",
    ]
    assert not planned(servers, recorded=True, others=["shop-cp-2", "shop-workers-1"])["has_changes"]


def test_old_etcd_data_is_set_aside_and_the_plan_and_the_result_say_where():
    result = planned({"cp-1": serving(), "cp-2": {**BLANK, "has_etcd_data": True}}, recorded=True)
    path = result["hosts"]["cp-2"]["set_aside_as"]
    assert path.startswith("/var/lib/etcd/member-set-aside-20")
    assert path in result["lines"][1]
    assert path in result["summary"][0]


def test_a_server_that_has_left_neither_joins_nor_is_waited_for():
    result = planned({"cp-1": serving(["cp-1", "cp-2"]), "cp-2": {**JOINED, "state": "left"}}, recorded=True)
    assert (result["has_changes"], [node["host"] for node in result["nodes"]]) == (False, ["cp-1"])
    assert "has taken cp-2 out of the control plane" in result["warnings"][0]


def test_a_missing_record_and_a_forgotten_token_are_changes():
    result = planned({"cp-1": serving(tokens=True)})
    assert (result["is_new"], result["steps"], result["has_old_tokens"]) == (False, [], True)
    assert [line[:8] for line in result["lines"][1:]] == ["+ record", "- delete"]


def flags(document):
    return {flag["name"]: flag["value"] for flag in document["nodeRegistration"]["kubeletExtraArgs"]}


def test_the_configuration_uses_private_addresses_and_adds_the_overrides():
    audit = {"name": "audit-log-path", "value": "-"}
    overrides = {
        "kubeadm": {"apiServer": {"extraArgs": [audit], "certSANs": ["vpn.example.com"]}},
        "kubelet": {"maxPods": 50},
        "kube_proxy": {"mode": "nftables"},
    }
    hosts = planned(
        {"cp-1": BLANK, "cp-2": BLANK, "workers-1": {**BLANK, "resolv_conf": "/run/resolv.conf"}},
        api={"dns_name": "api.example.com", "port": 443},
        workers={"taints": ["gpu=true:NoSchedule", "slow:NoExecute"]},
        cloud_controller={"credentials": {"api_token": "secret"}},
        **overrides,
    )["hosts"]
    settings = {"version": "1.34.3", **overrides}
    init, cluster, kubelet, kube_proxy = kubeadm_overrides(hosts["cp-1"]["configuration"], settings)
    [second], [worker] = hosts["cp-2"]["configuration"], hosts["workers-1"]["configuration"]

    assert init["localAPIEndpoint"] == {"advertiseAddress": "10.6.0.11", "bindPort": 443}
    assert second["controlPlane"]["localAPIEndpoint"] == {"advertiseAddress": "10.6.0.12", "bindPort": 443}
    assert (
        cluster["controlPlaneEndpoint"] == worker["discovery"]["bootstrapToken"]["apiServerEndpoint"] == "10.6.0.5:443"
    )
    assert cluster["apiServer"]["certSANs"] == ["api.example.com", "203.0.113.10", "10.6.0.5", "vpn.example.com"]
    assert [flag["name"] for flag in cluster["apiServer"]["extraArgs"]] == ["encryption-provider-config", audit["name"]]
    assert (kubelet["maxPods"], kubelet["cgroupDriver"], kube_proxy["mode"]) == (50, "systemd", "nftables")
    assert flags(worker) == {
        "node-ip": "10.6.1.11",
        "resolv-conf": "/run/resolv.conf",
        "cloud-provider": "external",
        "provider-id": "cloud://workers-1",
    }
    assert worker["nodeRegistration"]["taints"] == [
        {"key": "gpu", "value": "true", "effect": "NoSchedule"},
        {"key": "slow", "value": "", "effect": "NoExecute"},
    ]
    assert "controlPlane" not in worker
    assert [word for word in ("secret", "audit", "maxPods", "nftables") if word in json.dumps(hosts)] == []


@pytest.mark.parametrize(
    ("others", "is_reserved"), [({}, False), ({"workers-1": BLANK}, True), ({"old-1": BLANK}, False)]
)
def test_the_control_plane_takes_pods_only_without_workers(others, is_reserved):
    result = planned({"cp-1": BLANK, **others})
    node, init = result["nodes"][0]["node"], result["hosts"]["cp-1"]["configuration"][0]
    assert len(init["nodeRegistration"]["taints"]) == len(node["taints"]) == int(is_reserved)
    assert bool(node["absent_labels"]) != is_reserved
    assert flags(init) == {"node-ip": "10.6.0.11", "resolv-conf": "/etc/resolv.conf"}


@pytest.mark.parametrize(
    ("check_mode", "results", "active", "expected"),
    [
        pytest.param(False, {}, ["cp-1", "workers-1"], (False, [], "Cluster shop runs"), id="nothing-to-change"),
        pytest.param(False, {}, ["cp-1"], (False, ["workers-1"], ""), id="no-summary-after-a-failure"),
        pytest.param(
            True, {"kubeconfig": {"changed": True}}, ["cp-1"], (True, ["workers-1"], "+ write the kubeconfig")
        ),
        pytest.param(True, {"addons": {"plan": ["~ web"]}}, ["cp-1", "workers-1"], (True, [], "cluster shop:\n~ web")),
        pytest.param(True, {}, ["cp-1", "workers-1"], (False, [], "cluster shop: nothing to change.")),
        pytest.param(False, {"nodes": {"lines": ["Node a"]}}, ["cp-1", "workers-1"], (True, [], "Node a\n\nCluster")),
    ],
)
def test_the_report(check_mode, results, active, expected):
    plan = planned({"cp-1": serving(), "workers-1": JOINED}, recorded=True)
    report = installation_report(plan, ["cp-1", "workers-1"], active, check_mode, **results)
    assert (report["has_changes"], report["failed_hosts"]) == expected[:2]
    assert expected[2] in "\n".join(report["lines"])
    assert bool(report["lines"]) == bool(expected[2])
