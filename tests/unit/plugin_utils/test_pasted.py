"""The lookup refuses a pasted cluster file that could reach the job's secrets, or files outside the project."""

import json
import os

import pytest
import yaml
from ansible.errors import AnsibleLookupError

from tests.support.cloud import PUBLIC_KEY
from tests.support.lookups import cluster_file

URL = "http://127.0.0.1:1"  # nothing connects to it: these cases end in the lookup
PEM = "-----BEGIN CERTIFICATE-----\nabc\n-----END CERTIFICATE-----"
LOGIN = {"auth_url": URL, "username": "me", "password": "hunter2"}


def paste(keys, **variables):
    text = yaml.safe_dump({f"slipway_{key.removeprefix('slipway_')}": value for key, value in keys.items()})
    return cluster_file({"slipway_cluster_file": text, **{f"slipway_{key}": value for key, value in variables.items()}})


def refusal(keys, **variables):
    with pytest.raises(AnsibleLookupError, match="in slipway_cluster_file") as caught:
        paste(keys, **variables)
    assert "hunter2" not in str(caught.value)
    return str(caught.value)


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "outside.txt").write_text(PUBLIC_KEY)
    folder = tmp_path / "project"
    (folder / ".git").mkdir(parents=True)
    (folder / "inside.txt").write_text(PUBLIC_KEY)
    (folder / "link.txt").symlink_to(tmp_path / "outside.txt")
    monkeypatch.chdir(folder)
    return folder


@pytest.mark.parametrize(
    ("provider", "credentials", "key"),
    [
        ("digitalocean", {"api_url": URL}, "api_url"),
        ("Digital Ocean", {"api_url": URL, "api_token": " "}, "api_url"),
        ("digitalocean", {"api_url": URL, "secret_key": "hunter2"}, "api_url"),
        ("digitalocean", f"api_url: {URL}", "api_url"),
        ("digitalocean", {"ca_cert": PEM}, "ca_cert"),
        ("scaleway", {"api_url": URL, "access_key": "hunter2", "api_token": "hunter2"}, "api_url"),
        ("scaleway", {"api_url": URL, "profile": "production"}, "api_url"),
        ("scaleway", {"api_url": URL, "secret_key": []}, "api_url"),
        ("scaleway", {"ca_cert": PEM, "profile": "production"}, "ca_cert"),
        ("openstack", {"auth": {"auth_url": URL}}, "auth.auth_url"),
        ("openstack", {"auth": {"auth_url": URL}, "cloud": "devstack"}, "auth.auth_url"),
        ("openstack", {"auth": LOGIN, "cloud": "devstack"}, "auth.auth_url"),
        ("openstack", {"auth": {"auth-url": URL, "password": "hunter2"}}, "auth"),
        ("openstack", {"auth": {"os_auth_url": URL}, "cloud": "devstack"}, "auth"),
        ("openstack", {"auth": {"access_token_endpoint": URL}}, "auth"),
        ("openstack", {"auth": {"network_endpoint_override": URL}}, "auth"),
        ("openstack", {"auth": {"auth_type": "token", "token": "hunter2"}, "cloud": "devstack"}, "auth"),
        ("openstack", {"auth": {**LOGIN, "cert": "client.pem"}}, "auth.cert"),
        ("openstack", {"auth": {**LOGIN, "key": "client.key"}}, "auth.key"),
        ("openstack", {"auth": {**LOGIN, "auth_type": "v3kerberos"}}, "auth.auth_type"),
        ("openstack", {"auth": {**LOGIN, "auth_methods": "v3password,v3kerberos"}}, "auth.auth_methods"),
        ("openstack", {"auth": {**LOGIN, "auth_methods": {"v3kerberos": 1}}}, "auth.auth_methods"),
        ("openstack", {"auth": {"password": "hunter2"}, "ca_cert": PEM}, "ca_cert"),
        (None, {"api_url": URL, "api_token": "hunter2"}, "api_url"),
    ],
)
def test_a_pasted_endpoint_needs_a_secret_of_its_own(provider, credentials, key):
    assert f"slipway_credentials.{key} in" in refusal({"provider": provider, "credentials": credentials})
    assert paste({"provider": provider}, credentials=credentials)["slipway_credentials"]


def test_the_secret_must_be_for_the_cloud_that_the_run_uses(monkeypatch):
    keys = {"provider": "scaleway", "credentials": {"api_url": URL, "secret_key": "hunter2"}}
    assert "api_token" in refusal(keys, provider="digitalocean")
    monkeypatch.setenv("SLIPWAY_PROVIDER", "digitalocean")
    assert "api_token" in refusal(keys | {"provider": ""})


@pytest.mark.parametrize(
    ("provider", "credentials"),
    [
        ("digitalocean", {"api_url": URL, "api_token": "hunter2", "ca_cert": PEM}),
        ("digitalocean", {"api_url": "", "auth": {"auth_url": URL}}),
        ("scaleway", {"profile": "production", "project_id": "other"}),
        ("openstack", {"auth": LOGIN, "ca_cert": PEM, "api_url": URL}),
        ("openstack", {"auth": {**LOGIN, "auth_type": "v3password", "network_endpoint_override": URL}}),
        ("openstack", {"cloud": "devstack", "auth": {"project_name": "other", "project_domain_name": "Default"}}),
    ],
)
def test_harmless_credentials_pass_unchanged(provider, credentials):
    assert paste({"provider": provider, "credentials": credentials})["slipway_credentials"] == credentials


def test_secrets_in_variables_do_not_go_to_a_pasted_endpoint():
    keys = {"provider": "digitalocean", "credentials": {"api_url": URL, "api_token": "pasted"}}
    assert paste(keys, credentials={"api_token": "hunter2"})["slipway_credentials"] == {"api_token": "hunter2"}
    assert "user data" in refusal(keys, groups=[{"name": "cp", "user_data": "token: hunter2"}])
    assert "api_url" in refusal(keys | {"credentials": {"api_url": URL}}, credentials="")


@pytest.mark.parametrize("region", ["{auth[password]}", "127.0.0.1:1/"])
def test_a_pasted_region_cannot_change_the_endpoint_or_name_a_secret(region):
    assert "a pasted region" in refusal({"provider": "openstack", "region": region})


def kubeconfig(user, **cluster):
    return {"clusters": [{"name": "a", "cluster": {"server": URL, **cluster}}], "users": [{"name": "a", "user": user}]}


@pytest.mark.parametrize("form", [dict, json.dumps, yaml.safe_dump])
def test_a_pasted_kubeconfig_may_neither_run_a_plugin_nor_read_a_file(form):
    for key, content in {
        "exec": kubeconfig({"exec": {"command": "true", "args": ["hunter2"]}}),
        "auth-provider": kubeconfig({"auth-provider": {"name": "gcp"}}),
        "tokenFile": kubeconfig({"tokenFile": "token"}),
        "client-key": kubeconfig({"client-key": "key.pem"}),
        "client-certificate": kubeconfig({"client-certificate": "user.pem"}),
        "certificate-authority": kubeconfig({"token": "hunter2"}, **{"certificate-authority": "ca.pem"}),
    }.items():
        assert f"it has {key}," in refusal({"kubeconfig": form(content)})
        assert paste({}, kubeconfig=form(content))["slipway_kubeconfig"] == form(content)
    embedded = kubeconfig({"token": "hunter2", "client-key-data": "YWJj", "exec": None})
    assert paste({"kubeconfig": form(embedded)})["slipway_kubeconfig"] == embedded


PATH_KEYS = {
    "user_data_file": lambda path: {"groups": [{"name": "cp", "user_data_file": path}]},
    "user_data_file-as-text": lambda path: {"groups": json.dumps({"name": "cp", "user_data_file": path})},
    "public_key": lambda path: {"ssh": {"public_key": path}},
    "ca_cert": lambda path: {"credentials": {"ca_cert": path}},
    **{
        key: lambda path, key=key: {key: path}
        for key in (
            "kubeconfig",
            "join_tasks",
            "leave_tasks",
            "approved_plan",
            "inventory_file",
            "audit_file",
            "save_plan",
        )
    },
}


@pytest.mark.parametrize("key", PATH_KEYS)
def test_a_pasted_path_stays_inside_the_project(project, key):
    outside = project.parent / "outside.txt"
    for path in (str(outside), "../outside.txt", " ../new/file ", "link.txt", "~/file", ".git/config", f"{project}2/a"):
        assert "must stay inside the project" in refusal(PATH_KEYS[key](path))
    assert "contain $" in refusal(PATH_KEYS[key]("./$SCW_SECRET_KEY"))
    assert "contain $ or {" in refusal(PATH_KEYS[key]("./{auth[password]}"))
    assert str(project / "inside.txt") in json.dumps(paste(PATH_KEYS[key]("inside.txt")))
    assert str(outside) in json.dumps(paste({}, **PATH_KEYS[key](str(outside))))


def test_each_of_several_pasted_kubeconfig_paths_stays_inside_the_project(project):
    for paths in (f"inside.txt:{project.parent / 'outside.txt'}", "missing:~/.kube/config", ":link.txt"):
        assert "must stay inside the project" in refusal({"kubeconfig": paths})
    joined = paste({"kubeconfig": "inside.txt:second.txt"})["slipway_kubeconfig"]
    assert joined == f"{project / 'inside.txt'}:{project / 'second.txt'}"


def test_a_pasted_path_is_not_found_beside_the_jobs_own_files(project):
    variables = {"slipway_cluster_file": "slipway_kubeconfig: outside.txt", "inventory_dir": os.fspath(project.parent)}
    with pytest.raises(AnsibleLookupError, match="must stay inside the project"):
        cluster_file(variables)


def test_empty_values_and_content_are_left_as_they_are():
    keys = {
        "slipway_api": {"allowed_cidrs": [], "dns_name": ""},
        "slipway_groups": [{"count": None, "user_data_file": ""}],
        "slipway_credentials": {},
        "slipway_kubeconfig": "",
        "slipway_leave_tasks": "kubeadm",
        "slipway_ssh": {"public_key": PUBLIC_KEY},
        "slipway_approved_plan": '{"version": 1}',
    }
    assert paste(keys) == cluster_file(keys) == keys
