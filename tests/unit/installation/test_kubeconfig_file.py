"""The kubeconfig on the control node is private, and replaces nobody's file."""

import os

import pytest
import yaml

from ansible_collections.slipway.cloud.plugins.module_utils.installation import kubeconfig_file
from ansible_collections.slipway.cloud.plugins.module_utils.model.errors import CloudError

ENDPOINT = "https://203.0.113.10:6443"


def kubeconfig(clusters, users, key="KEY"):
    cluster = {"server": "https://10.6.0.5:6443", "certificate-authority-data": "CA"}
    user = {"client-certificate-data": "CERT", "client-key-data": key}
    content = {
        "clusters": [{"name": name, "cluster": cluster} for name in clusters],
        "contexts": [{"name": name, "context": {"cluster": name, "user": users[0]}} for name in clusters],
        "users": [{"name": name, "user": user} for name in users],
    }
    return yaml.safe_dump(content)


def write(path, key="KEY", check_mode=False):
    admin_conf = kubeconfig(["kubernetes"], ["kubernetes-admin"], key)
    return kubeconfig_file.write_kubeconfig(str(path), "shop", ENDPOINT, admin_conf, "kubeconfig_file", check_mode)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "shop.kubeconfig"


def test_it_names_the_cluster_and_the_outer_endpoint_and_is_written_once(path):
    assert (write(path, check_mode=True), path.exists()) == (True, False)
    assert (write(path), write(path)) == (True, False)
    assert yaml.safe_load(path.read_text()) == {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "shop", "cluster": {"server": ENDPOINT, "certificate-authority-data": "CA"}}],
        "contexts": [{"name": "shop", "context": {"cluster": "shop", "user": "shop"}}],
        "current-context": "shop",
        "users": [{"name": "shop", "user": {"client-certificate-data": "CERT", "client-key-data": "KEY"}}],
    }
    assert os.listdir(path.parent) == [path.name]


def test_it_is_private_from_the_moment_it_is_created(path, monkeypatch):
    modes, real_open = [], os.open

    def watched(*arguments, **options):
        descriptor = real_open(*arguments, **options)
        modes.append(os.fstat(descriptor).st_mode & 0o777)
        return descriptor

    monkeypatch.setattr(os, "open", watched)
    umask = os.umask(0)
    try:
        write(path)
    finally:
        os.umask(umask)
    assert modes == [0o600]


def test_a_file_that_others_can_read_is_made_private(path):
    write(path)
    path.chmod(0o644)
    assert (write(path), path.stat().st_mode & 0o777) == (True, 0o600)


def test_the_namespace_that_the_user_chose_is_kept(path):
    write(path)
    edited = yaml.safe_load(path.read_text()) | {"preferences": {}}
    edited["contexts"][0]["context"]["namespace"] = "web"
    path.write_text(yaml.safe_dump(edited))
    assert (write(path), write(path, key="NEW")) == (False, True)
    assert "namespace: web" in path.read_text()


@pytest.mark.parametrize("content", ["", "\n", kubeconfig(["shop"], ["shop"], "OLD")])
def test_an_empty_file_or_that_of_an_earlier_cluster_of_this_name_is_replaced(path, content):
    path.write_text(content)
    assert kubeconfig_file.kubeconfig_problem(str(path), "shop") is None
    assert write(path)
    assert "client-key-data: KEY" in path.read_text()


@pytest.mark.parametrize(
    "content",
    [
        kubeconfig(["blog"], ["blog"], "hunter2").encode(),
        kubeconfig(["shop", "blog"], ["shop"], "hunter2").encode(),
        kubeconfig(["shop"], ["shop", "anna"], "hunter2").encode(),
        b"slipway_cluster: hunter2",
        b"hunter2",
        b"- hunter2",
        b"{hunter2",
        b"# hunter2",
        b"clusters: [hunter2]",
        b"\xff\x00hunter2",
    ],
)
def test_any_other_file_is_refused_and_not_quoted(path, content):
    path.write_bytes(content)
    problem = str(kubeconfig_file.kubeconfig_problem(str(path), "shop"))
    assert "so it is not replaced" in problem
    assert "hunter2" not in problem
    with pytest.raises(CloudError, match="so it is not replaced"):
        write(path)
    assert path.read_bytes() == content


def test_a_folder_is_refused(tmp_path):
    assert "is a folder" in str(kubeconfig_file.kubeconfig_problem(str(tmp_path), "shop"))


def test_a_broken_admin_conf_is_reported_and_not_quoted():
    with pytest.raises(CloudError, match="not a kubeconfig from kubeadm") as raised:
        kubeconfig_file.for_administrator("users: hunter2", "shop", ENDPOINT)
    assert "hunter2" not in str(raised.value)
