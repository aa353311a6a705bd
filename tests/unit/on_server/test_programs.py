"""The commands and the files that kubectl and kubeadm get on a control-plane server."""

from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.on_server.kubeadm import local_api, programs, tokens
from ansible_collections.slipway.cloud.plugins.module_utils.on_server.kubeadm.kubeconfigs import server_of
from ansible_collections.slipway.cloud.plugins.module_utils.on_server.reconfigure import cluster_objects
from ansible_collections.slipway.cloud.plugins.module_utils.on_server.reconfigure.request import Request
from ansible_collections.slipway.cloud.plugins.module_utils.on_server.restore import start, unpack
from ansible_collections.slipway.cloud.plugins.module_utils.on_server.upgrade import files

KUBECONFIG = "clusters:\n- cluster:\n    server: https://{}\n  name: shop\n"
OWN_KUBECONFIG = KUBECONFIG.format("10.0.0.2:6443")


@pytest.fixture
def calls(tmp_path, monkeypatch):
    """Each command that was run, and the text of the files that its options name."""
    found = []

    def run(argv, **_options):
        paths = [word[2:].split("=") for word in argv if word.startswith(("--config=", "--kubeconfig="))]
        found.append(SimpleNamespace(argv=argv, **{name: Path(path).read_text() for name, path in paths}))
        return CompletedProcess(argv, 0, f"sha256:{'a' * 64} registry.k8s.io/etcd:3.6.5", "")

    (tmp_path / "admin.conf").write_text(KUBECONFIG.format("10.0.0.100:443"))
    monkeypatch.setattr(programs.subprocess, "run", run)
    monkeypatch.setattr(programs, "TemporaryDirectory", lambda **_options: TemporaryDirectory(dir=tmp_path))
    monkeypatch.setattr(local_api, "ADMIN_CONF", str(tmp_path / "admin.conf"))
    monkeypatch.setattr(local_api, "api_server_address", lambda: ("10.0.0.2", 6443))
    monkeypatch.setattr(local_api, "cluster_configuration", lambda: "kubernetesVersion: v1.33.1\n")
    yield found
    assert [path.name for path in tmp_path.iterdir()] == ["admin.conf"]  # no file with a secret is left


def test_kubectl_asks_the_servers_own_api_server(calls):
    local_api.is_ready()
    start.kubectl("get", "pods")
    cluster_objects.kubectl("get", "pods", server="https://10.0.0.3:6443")
    assert [" ".join(call.argv[2:]) for call in calls] == [
        "--server=https://10.0.0.2:6443 --request-timeout=15s get --raw /readyz",
        "--server=https://10.0.0.2:6443 --request-timeout=60s get pods",
        "--server=https://10.0.0.3:6443 -n kube-system get pods",
    ]


def test_a_token_is_created_without_the_load_balancer_and_without_a_secret_in_the_command(calls, monkeypatch):
    monkeypatch.setattr(tokens, "delete", lambda: False)
    monkeypatch.setattr(tokens, "ENCRYPTION_FILE", Path("/nonexistent"))
    credentials = tokens.create(for_control_plane=True)["control_plane_credentials"]
    assert [call.argv[1:4] for call in calls] == [
        ["token", "create", "--print-join-command"],
        ["init", "phase", "upload-certs"],
    ]
    for call in calls:
        assert call.kubeconfig == OWN_KUBECONFIG
        assert call.config.endswith("}\n---\nkubernetesVersion: v1.33.1\n")
        for secret in (credentials["token"], credentials["certificate_key"]):
            assert secret in call.config
            assert secret not in " ".join(call.argv)


def test_changed_settings_are_uploaded_without_the_load_balancer(calls):
    cluster_objects.upload(Request("cp-1", uploads=["kubelet"], documents=[{"kind": "KubeletConfiguration"}]))
    [call] = calls
    assert (call.kubeconfig, call.config) == (OWN_KUBECONFIG, '---\n{\n  "kind": "KubeletConfiguration"\n}\n')


def test_an_upgrade_pulls_the_images_of_the_new_version(calls):
    files.pull_images("1.34.3", "registry.k8s.io", is_control_plane=True)
    assert [call.config for call in calls] == ["kubernetesVersion: v1.34.3\n"]


def test_a_restore_finds_the_etcd_image_of_the_backup(calls):
    assert unpack._pull_images(None, {"imageRepository": "in the backup"}) == "registry.k8s.io/etcd:3.6.5"
    assert "in the backup" in calls[0].config


@pytest.mark.parametrize("endpoint", ["10.0.0.7:6443", "[2001:db8::7]:443"])
def test_a_restore_points_the_kubelet_at_the_new_address(tmp_path, monkeypatch, endpoint):
    path = tmp_path / "kubelet.conf"
    path.write_text(OWN_KUBECONFIG)
    monkeypatch.setattr(start.progress, "KUBELET_CONF", path)
    start.reconnect(SimpleNamespace(call=lambda *_argv: None), endpoint)
    assert (path.read_text(), server_of(path).netloc) == (KUBECONFIG.format(endpoint), endpoint)
