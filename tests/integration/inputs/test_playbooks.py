"""What only the real ansible-playbook shows: how files are loaded, and what Ansible would template."""

import json
import re

import pytest
import yaml
from ansible.parsing.vault import VaultLib, VaultSecret

from tests.support.commands import ROOT

AWKWARD = "{{ 6 * 7 }} {% if x %} {# $HOME ${HOME} $(id) \\1 %s {0} \u00e9"


def play(cloud, name, content, *arguments):
    """`content` is the cluster file as it lies on disk, outside the current directory."""
    path = cloud.folder / "cluster.yml"
    path.write_bytes(content.encode())
    return cloud.start("ansible-playbook", f"{name}.yml", "-e", f"@{path}", *arguments).wait()


def planned(run):
    result = next(task["result"] for task in run.succeeded().tasks if task["action"].endswith("cluster_plan"))
    return result["cluster_file"], result["plan"]


@pytest.mark.parametrize("dump", [yaml.safe_dump, lambda file: json.dumps(file, indent=2)], ids=["yaml", "json"])
def test_a_file_saved_on_windows_and_typed_loosely_gives_the_same_plan(digitalocean, dump):
    file = yaml.safe_load((ROOT / "examples" / "digitalocean.yml").read_text())
    expected = digitalocean.module("cluster_plan", check=True, cluster_file=file)
    (digitalocean.folder / "id.pub").write_text(file["slipway_ssh"]["public_key"] + " me@laptop\n")
    file["slipway_ssh"] = {"public_key": "id.pub", "allowed_cidrs": "198.51.100.0/24", "user": None}
    file["slipway_groups"][0] |= {"count": "1", "role": "master"}
    file |= {"slipway_provider": "DigitalOcean", "slipway_timeout": "", "slipway_credentials": None}
    run = play(digitalocean, "provision", "\ufeff" + dump(file).replace("\n", "\r\n"), "--check")
    assert planned(run) == (expected["cluster_file"], expected["plan"])


@pytest.mark.parametrize("playbook", ["provision", "roll", "teardown", "audit"])
def test_every_playbook_refuses_misspelt_variables_and_keys(digitalocean, playbook):
    typos = {"confirm": "shop", "groupz": "", "api": {"prot": 1}, "credentials": {"token": "hunter2hunter2"}}
    file = {**digitalocean.cluster_file(**typos), "slipwy_keep": "group_volumes"}
    with digitalocean.recording() as seen:
        run = play(digitalocean, playbook, yaml.safe_dump(file), "-vvv")
    assert (run.rc, seen.writes) == (2, [])
    said = " ".join(run.output.split())
    for name, nearest in {
        "slipway_groupz": "slipway_groups",
        "slipwy_keep": "slipway_keep",
        "slipway_api.prot": "port",
        "slipway_credentials.token": "api_token",
    }.items():
        assert f"{name}: no such key. Similar names: {nearest}" in said
    assert "hunter2" not in run.output


def test_an_undefined_variable_is_named_before_any_request(digitalocean):
    file = digitalocean.cluster_file(api={"allowed_cidrs": ["{{ office }}"]})
    with digitalocean.recording() as seen:
        run = play(digitalocean, "provision", yaml.safe_dump(file))
    assert (run.rc, seen.requests) == (2, [])
    assert "'office' is undefined" in run.output
    assert "Traceback" not in run.output


def test_user_data_stays_text_while_the_files_own_templates_and_vault_work(digitalocean):
    folder, script = digitalocean.folder, f"#!/bin/sh\necho '{AWKWARD}' __SLIPWAY_MEMBER_NAME__\n"
    (folder / "init.sh").write_text(script)
    (folder / "password").write_text("sesame")
    token = digitalocean.simulator.settings.token
    digitalocean.env = {name: value for name, value in digitalocean.env.items() if value != token}
    vaulted = VaultLib().encrypt(token, VaultSecret(b"sesame")).decode()
    content = yaml.safe_dump(digitalocean.cluster_file(groups=None)) + (
        f"tiny: {digitalocean.size}\n"
        f"slipway_credentials: {{api_token: !vault {json.dumps(vaulted)}}}\n"
        "slipway_groups:\n"
        f"- {{name: cp, role: master, size: '{{{{ tiny }}}}', image: {digitalocean.image}, user_data_file: init.sh}}\n"
        f"- {{name: w, size: '{{{{ tiny }}}}', image: {digitalocean.image}, user_data: !unsafe {json.dumps(script)}}}\n"
    )
    with digitalocean.recording() as seen:
        run = play(digitalocean, "provision", content, "--vault-password-file", folder / "password", "--diff", "-vvv")
    run.succeeded()
    bodies = [request.json() for request in seen.writes if request.path.endswith("/droplets")]
    assert sorted(body["user_data"] for body in bodies) == [
        script.replace("__SLIPWAY_MEMBER_NAME__", name) for name in ("shop-cp-1", "shop-w-1")
    ]
    assert not re.search(rf"\$\(id\)|{re.escape(token)}", run.output)


def test_a_name_from_the_cloud_stays_text(scaleway):
    body = {"name": AWKWARD, "project_id": scaleway.project_id, "subnets": ["10.9.0.0/24"]}
    network = scaleway.api.post(f"/vpc/v2/regions/{scaleway.region}/private-networks", body)
    file = scaleway.cluster_file(workers=0, network={"existing": network["id"]}, api={"load_balancer": False})
    run = scaleway.playbook("provision", file).succeeded()
    assert run.tasks[1]["result"]["network"]["name"] == AWKWARD
    assert [server["private_ip"][:7] for server in scaleway.servers()] == ["10.9.0."]


def test_a_plays_own_module_defaults_apply_but_do_not_change_the_plan(digitalocean, tmp_path):
    defaults = {"slipway.cloud.firewall": {"timeout": 2222}, "slipway.cloud.load_balancer": {"public": False}}
    play = {"hosts": "localhost", "gather_facts": False, "module_defaults": defaults}
    playbook = tmp_path / "site.yml"
    playbook.write_text(yaml.safe_dump([{**play, "roles": ["slipway.cloud.provision"]}]))
    digitalocean.env["SLIPWAY_SEPARATE_PROCESS"] = "1"  # only an ordinary module returns the options that it got

    run = digitalocean.playbook(playbook, digitalocean.cluster_file(), args=["-vvv"]).succeeded()

    assert "timeout: 2222" in run.output
    assert digitalocean.list("load_balancer")[0]["network"] == "EXTERNAL"


@pytest.mark.parametrize("password", ["hunter2{{hunter3", "hunter2{{ hunter3 }}"])
def test_a_password_that_is_a_broken_template_is_not_printed(digitalocean, password):
    run = play(digitalocean, "backup", f'slipway_backup_password: "{password}"')
    assert run.rc != 0
    assert "write !unsafe before it" in " ".join(run.output.split())
    assert "hunter" not in run.output
