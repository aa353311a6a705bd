"""What the lookup does with slipway_kubernetes: its paths, a pasted file, a throw-away copy and misplaced keys."""

import pytest
import yaml
from ansible.errors import AnsibleLookupError

from ansible_collections.slipway.cloud.plugins.plugin_utils import misplaced
from tests.support import lookups


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name in ("plays/web/Chart.yaml", "plays/app.yml", "plays/key", "plays/ca.pem"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path)
    return tmp_path


def looked_up(project, pasted=None, **keys):
    variables = {f"slipway_{name}": value for name, value in {"cluster": "shop", **keys}.items()}
    if pasted:
        variables["slipway_cluster_file"] = yaml.safe_dump({f"slipway_{name}": item for name, item in pasted.items()})
    return lookups.cluster_file({"playbook_dir": str(project / "plays"), **variables})


@pytest.mark.parametrize("is_pasted", [False, True])
def test_paths_become_absolute_and_nothing_else_changes(project, is_pasted):
    not_paths = [
        {"chart": "web", "repository": "https://example.org", "values": {"ca_cert": "ca.pem", "chart": "/etc"}},
        {"chart": "oci://example.org/web"},
        {"manifest": "https://example.org/app.yml"},
        {"manifest": "kind: Namespace\n"},
    ]
    groups = [{"labels": {"ca_cert": "ca.pem"}}]
    kubernetes = {"addons": [{"chart": "web"}, {"manifest": "app.yml"}, *not_paths], "kubeconfig_file": "out/config"}
    kubernetes["cloud_controller"] = {"credentials": {"ca_cert": "ca.pem"}}
    keys = {"kubernetes": kubernetes, "ssh": {"private_key_file": "key"}, "groups": groups}
    file = looked_up(project, pasted=keys) if is_pasted else looked_up(project, **keys)
    assert file["slipway_kubernetes"] == {
        "addons": [{"chart": f"{project}/plays/web"}, {"manifest": f"{project}/plays/app.yml"}, *not_paths],
        "kubeconfig_file": f"{project}/out/config",
        "cloud_controller": {"credentials": {"ca_cert": f"{project}/plays/ca.pem"}},
    }
    assert (file["slipway_ssh"], file["slipway_groups"]) == ({"private_key_file": f"{project}/plays/key"}, groups)


@pytest.mark.parametrize("path", ["../outside", "/etc", "~/x", ".git/config"])
def test_a_pasted_path_stays_inside_the_project(project, path):
    for pasted in (
        {"ssh": {"private_key_file": path}},
        {"kubernetes": {"kubeconfig_file": path}},
        {"kubernetes": {"addons": [{"chart": path, "version": "1.0.0"}]}},
        {"kubernetes": {"addons": {"manifest": f"{path}\n"}}},
        {"kubernetes": yaml.safe_dump({"cloud_controller": {"credentials": {"ca_cert": path}}})},
    ):
        with pytest.raises(AnsibleLookupError, match="must stay inside the project"):
            looked_up(project, pasted)


def test_a_stored_slipway_kubernetes_does_not_go_to_a_pasted_endpoint(project):
    pasted = {"provider": "digitalocean", "credentials": {"api_url": "https://example.org", "api_token": "theirs"}}
    with pytest.raises(AnsibleLookupError, match="Paste slipway_kubernetes too"):
        looked_up(project, pasted, kubernetes={"version": "1.34.3"})
    looked_up(project, {**pasted, "kubernetes": {"version": "1.34.3"}})


def test_a_throwaway_copy_writes_a_kubeconfig_of_its_own(project):
    kubernetes = {"version": "1.34.3", "kubeconfig_file": "production"}
    file = looked_up(project, cluster="copy", kubernetes=kubernetes, throwaway=True)
    assert file["slipway_kubernetes"]["kubeconfig_file"] == f"{project}/copy.kubeconfig"


@pytest.mark.parametrize(
    ("file", "variable", "expected"),
    [
        ({}, "kubernetes", ["The variable kubernetes is ignored"]),
        ({"slipway_kubernetes": {"version": "1.34.3"}}, "addons", ["is not inside slipway_kubernetes"]),
        ({"slipway_ssh": {"user": "a"}}, "private_key_file", ["is not inside slipway_ssh"]),
        ({"slipway_kubernetes": {"addons": []}}, "addons", []),
        ({}, "addons", []),
    ],
)
def test_a_key_outside_its_section_gets_a_warning(file, variable, expected):
    warnings = []
    misplaced.checked(file, [variable], warnings)
    assert all(part in text for part, text in zip(expected, warnings, strict=True))
