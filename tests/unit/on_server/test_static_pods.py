"""What is read from the dry runs of each supported kubeadm, and what an interrupted restart leaves behind."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.on_server.kubeadm import (
    detached,
    local_api,
    programs,
    static_pods,
)
from ansible_collections.slipway.cloud.plugins.module_utils.on_server.kubeadm.programs import ServerError
from ansible_collections.slipway.cloud.plugins.module_utils.on_server.reconfigure import (
    certificate_files,
    earlier_files,
    kube_proxy,
    new_files,
    renewal,
    request,
    steps,
)

JOINED = "  - --initial-cluster=a,b\n  - --initial-cluster-state=existing\n"
CONFIG_MAP = "apiVersion: v1\ndata:\n  config.conf: |-\n    mode: ipvs\nkind: ConfigMap\n"


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """A control-plane server that has joined etcd."""
    for name in ("MANIFESTS", "STOPPED"):
        monkeypatch.setattr(static_pods, name, tmp_path / name)
    monkeypatch.setattr(programs, "TemporaryDirectory", lambda **_options: TemporaryDirectory(dir=tmp_path))
    monkeypatch.setattr(local_api, "api_server_address", lambda: ("10.0.0.2", 6443))
    static_pods.MANIFESTS.mkdir()
    for name in static_pods.NAMES:
        (static_pods.MANIFESTS / f"{name}.yaml").write_text(JOINED if name == "etcd" else "old\n")


def writing_to(subfolder):
    def dry_run(folder, *_phase):
        Path(folder, subfolder).mkdir(parents=True, exist_ok=True)
        for name in static_pods.NAMES:
            text = "  - --initial-cluster=b\nnew\n" if name == "etcd" else "new\n"
            Path(folder, subfolder, f"{name}.yaml").write_text(text)

    return dry_run


@pytest.mark.parametrize("subfolder", ["", "tmp/kubeadm-init-dryrun34618"], ids=["1.32", "1.31"])
def test_the_new_manifests_are_found_and_etcd_keeps_its_first_members(subfolder, monkeypatch):
    monkeypatch.setattr(static_pods, "dry_run", writing_to(subfolder))
    assert static_pods.render("", "cp-2") == {**dict.fromkeys(static_pods.NAMES, "new\n"), "etcd": f"{JOINED}new\n"}


def test_a_dry_run_without_manifests_is_an_error_and_not_an_empty_change(monkeypatch):
    monkeypatch.setattr(static_pods, "dry_run", lambda *_arguments: "")
    with pytest.raises(ServerError, match="no manifest for etcd, kube-apiserver"):
        static_pods.render("", "cp-2")


@pytest.mark.parametrize("version", ["v1.31.4", "v1.32.3"])
def test_the_config_map_of_kube_proxy_is_found(version, monkeypatch):
    def kubeadm(*arguments):
        if arguments[0] == "version":
            return f"{version}\n"
        if version == "v1.31.4":
            raise ServerError("can not mix '--config' with arguments [print-manifest]")
        return f"---\nkind: DaemonSet\n\n---\n{CONFIG_MAP}\n---\nkind: Role\n"

    with_tabs = "".join(f"\t{line}\n" for line in CONFIG_MAP.splitlines())
    heading = "[dryrun] Would perform action CREATE\n[dryrun] Attached object:\n"
    monkeypatch.setattr(kube_proxy, "kubeadm", kubeadm)
    monkeypatch.setattr(kube_proxy, "dry_run", lambda *_arguments: f"{heading}{with_tabs}{heading}\tkind: Role\n")
    assert kube_proxy._rendered_config_map(request.Request("cp-1")) == CONFIG_MAP


def test_a_worker_gets_the_kubelets_configuration_without_the_authoritys_key(tmp_path, monkeypatch):
    def dry_run(folder, _phase, option):
        cluster = json.loads(Path(option.removeprefix("--config=")).read_text().removeprefix("---"))
        if "certificatesDir" not in cluster:
            raise ServerError("invalid or incomplete external CA")
        (folder / "config.yaml").write_text(f"clientCAFile: {cluster['certificatesDir']}/ca.crt\n")

    monkeypatch.setattr(new_files, "dry_run", dry_run)
    worker = request.Request("workers-1", documents=[{"kind": "ClusterConfiguration"}])
    assert new_files.kubelet_configuration(worker, tmp_path) == "clientCAFile: /etc/kubernetes/pki/ca.crt\n"


def test_a_renewal_of_expired_certificates_leaves_no_pod_stopped(tmp_path, monkeypatch):
    """Only etcd's certificate has expired, and the kubelet does not stop the API server."""
    manifests, missing_for_the_next_run = sorted(static_pods.MANIFESTS.iterdir()), []

    def running_containers(name):
        missing_for_the_next_run.append([path.stem for path in earlier_files.changed()])
        return ["1"] if name == static_pods.API_SERVER else []

    monkeypatch.setattr(earlier_files, "FOLDER", tmp_path / "kept")
    monkeypatch.setattr(earlier_files, "_INDEX", tmp_path / "kept/index.json")
    monkeypatch.setattr(steps, "_MANIFESTS", manifests)
    monkeypatch.setattr(certificate_files, "has_expired", lambda *paths: certificate_files.ETCD_PEER in paths)
    monkeypatch.setattr(renewal, "renew_control_plane", lambda _request: None)
    monkeypatch.setattr(static_pods, "running_containers", running_containers)
    monkeypatch.setattr(static_pods, "_STOP_SECONDS", 0)
    monkeypatch.delattr(static_pods, "restart")  # it would wait for a quorum

    with pytest.raises(ServerError, match="has not stopped kube-apiserver"):
        steps._renew_expired(request.Request("cp-1"))
    assert missing_for_the_next_run[-1] == ["kube-apiserver", "kube-controller-manager", "kube-scheduler"]
    assert sorted(static_pods.MANIFESTS.iterdir()) == manifests
    assert not earlier_files.exist()


def test_no_part_of_a_long_secret_is_in_the_kubelets_log(tmp_path, monkeypatch):
    secret = "s3cret" * 100
    (tmp_path / "log").touch()
    monkeypatch.setattr(detached, "output_of", lambda _argv: f"E1231 invalid value {secret}\n")
    message = detached._with_logs("It has failed.", detached.Job(0, tmp_path / "log", [secret]), 0)
    assert message.endswith("E1231 invalid value [hidden]")


@pytest.mark.parametrize(
    ("lease_age", "ready", "expected"),
    [(3, "True", True), (3, "False", True), (3, "Unknown", False), (45, "True", False)],
)
def test_a_kubelet_reports_only_with_a_new_lease_and_a_known_status(monkeypatch, lease_age, ready, expected):
    renewed = datetime.now(UTC) - timedelta(seconds=lease_age)
    lease = {"spec": {"renewTime": renewed.strftime("%Y-%m-%dT%H:%M:%S.%fZ")}}
    node = {"status": {"conditions": [{"type": "Ready", "status": ready}]}}
    monkeypatch.setattr(static_pods.local_api, "_get", lambda path: lease if "leases" in path else node)
    assert static_pods.local_api.kubelet_reports("shop-cp-1") == expected
